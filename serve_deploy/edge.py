"""Middleware for Serve's HTTP proxy, for the three things that no replica can do.

The proxy buffers a body of any size, echoes and logs any request id, and answers in plain text,
or not at all, when an ingress replica is missing or dies.
"""

import asyncio
import os

from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from newsprism.serve_deploy.api.refusals import Refusal, request_id
from newsprism.serve_deploy.config import BODY_CEILING

PROXY_ENVIRONMENT = {"RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH": f"{__name__}.middlewares"}
# The proxy cannot see the application's cap, so `newsprism serve` tells it through this.
CAP_VARIABLE = "NEWSPRISM_PROXY_BODY_BYTES"
# With these, a caller could steer Serve's routing, batches, time limits and hang-up checks.
_DROPPED = (
    b"serve-multiplexed-model-id",
    b"x-request-disconnect-disabled",
    b"x-request-id",
    b"x-request-timeout-seconds",
    b"x-session-id",
)


def middlewares() -> list[Middleware]:
    return [Middleware(Edge)]


class Edge:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._cap = int(os.environ.get(CAP_VARIABLE, BODY_CEILING))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in ("/-/healthz", "/-/routes"):
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        identity = request_id(headers.get("x-request-id"))
        scope["headers"] = [
            (name, value)
            for name, value in scope["headers"]
            if value.isascii() and name.replace(b"_", b"-") not in _DROPPED
        ] + [(b"x-request-id", identity.encode())]
        start: Message | None = None
        passing = False

        async def pass_on(message: Message) -> None:
            # The status waits for the body, since a replica can die between the two.
            nonlocal start, passing
            if message["type"] == "http.response.start":
                start = message
                return
            if start and not passing and not _is_plain_error(start):
                passing = True
                await send(start)
            if passing:
                await send(message)

        bounded = _bounded(receive, headers.get("content-length", ""), self._cap)
        await self._app(scope, bounded, pass_on)
        if not passing:
            refusal = Refusal(
                "unavailable",
                "The server is starting, stopping, overloaded or replacing a replica. Try again.",
                headers={"X-Request-ID": identity},
            )
            await refusal.response(identity)(scope, receive, send)


def _is_plain_error(start: Message) -> bool:
    kinds = [value for name, value in start["headers"] if name.lower() == b"content-type"]
    return start["status"] >= 400 and kinds != [b"application/json"]


def _bounded(receive: Receive, declared: str, cap: int) -> Receive:
    """Stops reading a body that is over the cap, which leaves the ingress to refuse it."""
    room = -1 if declared.isdecimal() and float(declared) > cap else cap

    async def receive_some() -> Message:
        nonlocal room
        if room < 0:
            await asyncio.Event().wait()  # the proxy cancels this once it has the answer
        message = await receive()
        room -= len(message.get("body", b""))
        return message

    return receive_some
