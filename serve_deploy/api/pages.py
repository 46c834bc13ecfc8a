"""Serves the files in `page/`, under a policy that lets them load nothing from elsewhere."""

from collections.abc import Awaitable, Callable, Mapping
from importlib.resources import files

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response

_FOLDER = files("newsprism.serve_deploy").joinpath("page")
_SERVICE_PAGES = {"/": "index.html", "/docs": "docs.html"}
_ASSETS = {"css": "text/css", "js": "text/javascript", "json": "application/json"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def add_routes(app: Starlette, pages: Mapping[str, str] = _SERVICE_PAGES) -> None:
    """Each of `pages` at its path, and under /page/ the scripts and styles that all share."""
    routes = {path: _endpoint(name, "text/html") for path, name in pages.items()}
    for file in _FOLDER.iterdir():
        if media_type := _ASSETS.get(file.name.rpartition(".")[2]):
            routes[f"/page/{file.name}"] = _endpoint(file.name, media_type)
    for path, endpoint in routes.items():
        app.add_route(path, endpoint, ["GET"], include_in_schema=False)


def _endpoint(name: str, media_type: str) -> Callable[[Request], Awaitable[Response]]:
    content = _FOLDER.joinpath(name).read_bytes()

    async def send(_: Request) -> Response:
        return Response(content, headers=_HEADERS, media_type=media_type)

    return send
