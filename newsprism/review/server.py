"""The desk over HTTP, on loopback.

Data moves only for a request whose header has the key that the terminal printed. Another web site
cannot send that header, and another user of the machine does not know it.
"""

import secrets
import socket
import webbrowser
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from threading import Thread
from typing import Annotated, Any, Literal, TypeVar

import uvicorn
from pydantic import BaseModel, StringConstraints, ValidationError
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import Response

from newsprism.models.article import Comment
from newsprism.models.errors import NewsprismError, UsageError
from newsprism.review.csv_export import verdicts_csv
from newsprism.review.desk import Desk, View, standing
from newsprism.review.query import Query
from newsprism.review.scan import Place
from newsprism.runtime.table.filters import Condition
from newsprism.serve_deploy.api import pages

Body = TypeVar("Body", bound=BaseModel)

HOST = "127.0.0.1"
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_NO_KEY = "open the whole address that `newsprism review` printed. Each start makes a new one."


@dataclass
class Keys:
    """`once` is for the browser that the command opens, whose arguments any user can list.

    It admits one request, in whose answer the page finds the `lasting` key.
    """

    lasting: str
    once: str | None = None

    def admit(self, authorization: str) -> bool:
        def is_(key: str) -> bool:
            return secrets.compare_digest(authorization.encode(), f"Bearer {key}".encode())

        if self.once and is_(self.once):
            self.once = None
            return True
        return is_(self.lasting)


class _PageFilters(BaseModel):
    """The page's filters, which narrow those of the command."""

    topic: str = ""
    field: str = ""
    value: str = ""
    view: View = "all"
    at: Place | int | None = None
    with_rejected: bool = False

    def query(self, desk: Desk) -> Query:
        where = desk.filters.where
        if self.field and self.value:
            where += (Condition(f"kept.{self.field}", "=", self.value),)
        return Query(replace(desk.filters, where=where), self.topic)


class _Decision(BaseModel):
    row: dict[str, Any]
    comment: Comment
    verdict: Literal["accepted", "rejected"] | None
    text: Annotated[str, StringConstraints(pattern=r"\S", max_length=5000)]


def create_app(desk: Desk, keys: Keys) -> Starlette:
    app = Starlette()
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])
    pages.add_routes(app, {"/": "review.html"})

    def judge(asked: _Decision) -> Response:
        accept = None if asked.verdict is None else asked.verdict == "accepted"
        verdict = desk.judge(asked.row, asked.comment, accept, asked.text)
        return _json(standing(asked.comment, verdict))

    def stories(asked: _PageFilters) -> Response:
        return _json(desk.batch(asked.query(desk), asked.view, asked.at))

    def export(asked: _PageFilters) -> Response:
        given = desk.uncorrected(asked.query(desk).verdicts(desk.folder))
        data = verdicts_csv(given, asked.with_rejected)
        return Response(data, headers=_HEADERS, media_type="text/csv")

    routes = {
        "about": _endpoint(
            keys, _PageFilters, lambda _: _json(desk.about() | {"key": keys.lasting})
        ),
        "stories": _endpoint(keys, _PageFilters, stories),
        "verdict": _endpoint(keys, _Decision, judge),
        "export": _endpoint(keys, _PageFilters, export),
    }
    for name, endpoint in routes.items():
        app.add_route(f"/api/{name}", endpoint, ["POST"])
    return app


def run(desk: Desk, port: int, announce: Callable[[str], None], browser: bool) -> None:
    """Serve until a signal. `announce` gets the page's address, once the port takes calls."""
    keys = Keys(secrets.token_urlsafe(16), secrets.token_urlsafe(16) if browser else None)
    config = uvicorn.Config(create_app(desk, keys), log_level="warning", ws="none", lifespan="off")
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise UsageError(f"cannot listen on port {port}: {error}. Try another --port.") from error
    with listener:
        address = f"http://{HOST}:{listener.getsockname()[1]}/#key="
        announce(address + keys.lasting)
        if keys.once:
            Thread(target=webbrowser.open, args=[address + keys.once], daemon=True).start()
        uvicorn.Server(config).run([listener])


def _endpoint(
    keys: Keys, shape: type[Body], answer: Callable[[Body], Response]
) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        if not keys.admit(request.headers.get("authorization", "")):
            return _json({"error": _NO_KEY}, 403)
        try:
            return await run_in_threadpool(answer, shape.model_validate_json(await request.body()))
        except ValidationError as invalid:
            first = invalid.errors()[0]
            return _json({"error": f"{'.'.join(map(str, first['loc']))}: {first['msg']}."}, 400)
        except NewsprismError as error:
            return _json({"error": str(error)}, 400 if isinstance(error, UsageError) else 503)

    return endpoint


def _json(value: Any, status: int = 200) -> Response:
    return Response(to_json(value, inf_nan_mode="null"), status, _HEADERS, "application/json")
