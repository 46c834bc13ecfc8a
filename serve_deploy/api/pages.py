"""Serves the files in `page/`, under a policy that lets them load nothing from elsewhere."""

from collections.abc import Awaitable, Callable
from importlib.resources import files

from fastapi import FastAPI, Request, Response

_FILES = {
    "/": ("index.html", "text/html"),
    "/docs": ("docs.html", "text/html"),
    "/page/page.css": ("page.css", "text/css"),
    "/page/dom.js": ("dom.js", "text/javascript"),
    "/page/index.js": ("index.js", "text/javascript"),
    "/page/docs.js": ("docs.js", "text/javascript"),
    "/page/samples.json": ("samples.json", "application/json"),
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def add_routes(app: FastAPI) -> None:
    for path, (name, media_type) in _FILES.items():
        app.add_route(path, _endpoint(name, media_type), ["GET"], include_in_schema=False)


def _endpoint(name: str, media_type: str) -> Callable[[Request], Awaitable[Response]]:
    content = files("newsprism.serve_deploy").joinpath("page", name).read_bytes()

    async def send(_: Request) -> Response:
        return Response(content, headers=_HEADERS, media_type=media_type)

    return send
