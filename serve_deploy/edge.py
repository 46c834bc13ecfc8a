"""Middleware for the process that holds the connections: Serve's proxy, or a `listener`.

The proxy passes on any flood in order of arrival, buffers a body of any size, echoes and logs any
request id, and answers in plain text, or not at all, when an ingress replica is missing or dies.
"""

import asyncio
import os
import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from newsprism.serve_deploy.api.refusals import Refusal, request_id
from newsprism.serve_deploy.config import BODY_CEILING, Limits
from newsprism.serve_deploy.pacing import Lanes
from newsprism.serve_deploy.quota.keys import bearer

# The ingress cannot count the calls that are on their way to it. These few reach it, to be refused.
_SPARE_CALLS = 8
# With these, a caller could steer Serve's routing, batches, time limits and hang-up checks.
_DROPPED = (
    b"serve-multiplexed-model-id",
    b"x-request-disconnect-disabled",
    b"x-request-id",
    b"x-request-timeout-seconds",
    b"x-session-id",
)
_MONITORING = ("/healthz", "/readyz", "/metrics")
_FRESH_S = 2.0
_PAUSE_S = 0.5  # before an answer of the proxy's own, or a caller who asks again at once would spin


def middlewares() -> list[Middleware]:
    """For the proxy, which a Serve config file points here. It cannot see the app's caps."""
    calls = os.environ.get("NEWSPRISM_PROXY_OPEN_CALLS", Limits().max_open_calls)
    return [Middleware(Edge, int(calls))]


class Edge:
    def __init__(self, app: ASGIApp, open_calls: int) -> None:
        self._app = app
        self._lanes = Lanes(most_unanswered=open_calls + _SPARE_CALLS)
        self._recent: dict[str, tuple[float, Message, bytes]] = {}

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
        bounded = _bounded(receive, headers.get("content-length", ""))
        if answer := await self._pass_in_turn(scope, bounded, send, identity):
            answer.headers["X-Request-ID"] = identity
            await answer(scope, receive, send)

    async def _pass_in_turn(
        self, scope: Scope, receive: Receive, send: Send, identity: str
    ) -> Response | None:
        """The answer that is still to be sent, if the application did not give one."""
        address, path = (scope.get("client") or [""])[0], scope["path"]
        monitoring = path in _MONITORING and scope["method"] == "GET"
        if monitoring and (again := await self._again(path, address)):
            return again
        checked = path.startswith("/v1/")  # elsewhere a made-up key would pass for a good one
        key = bearer(Headers(scope=scope).get("authorization", "")) if checked else ""
        ticket = await self._lanes.enter(address, key, path if monitoring else "no key")
        if not ticket:
            await asyncio.sleep(2 * _PAUSE_S)
            message = "Too many requests of this caller are waiting. Send fewer at once."
            closing = {"Connection": "close"}
            return Refusal("too_many_calls", message, headers=closing).response(identity)
        start: Message | None = None
        passing, began = False, time.monotonic()

        async def receive_paced() -> Message:
            message = await receive()
            if (body := message.get("body")) and (wait := ticket.lane.carry(len(body))):
                await asyncio.sleep(wait)
            return message

        async def pass_on(message: Message) -> None:
            # The status waits for the body, since a replica can die between the two.
            nonlocal start, passing
            if message["type"] == "http.response.start":
                start = message
                return
            if start and not passing and not _is_plain_error(start):
                passing = True
                free = (b"x-quota-charged", b"0") in start["headers"]
                ticket.answered(start["status"], free, time.monotonic() - began)
                if monitoring and not message.get("more_body"):
                    self._recent[path] = time.monotonic(), start, message.get("body", b"")
                MutableHeaders(scope=start)["X-Request-ID"] = identity
                await send(start)
            if passing:
                await send(message)

        ticket.lane.unanswered += 1
        try:
            await self._app(scope, receive_paced, pass_on)
        finally:
            ticket.lane.unanswered -= 1
        if passing:
            return None
        message = "The server is starting, stopping, overloaded or replacing a replica. Try again."
        return Refusal("unavailable", message).response(identity)

    async def _again(self, path: str, address: str) -> Response | None:
        """In a flood of checks, those that find no ticket get another's answer, not a refusal."""
        oldest = time.monotonic() - _FRESH_S
        while not self._lanes.lane(path, address).is_open():
            await asyncio.sleep(_PAUSE_S)
            if path in self._recent and self._recent[path][0] > oldest:
                _, start, body = self._recent[path]
                return Response(body, start["status"], Headers(raw=list(start["headers"])))
        return None


def _is_plain_error(start: Message) -> bool:
    kinds = [value for name, value in start["headers"] if name.lower() == b"content-type"]
    return start["status"] >= 400 and kinds != [b"application/json"]


def _bounded(receive: Receive, declared: str) -> Receive:
    """Stops reading a body that is over any cap, which leaves the ingress to refuse it."""
    room = -1 if declared.isdecimal() and float(declared) > BODY_CEILING else BODY_CEILING

    async def receive_some() -> Message:
        nonlocal room
        if room < 0:
            await asyncio.Event().wait()  # the proxy cancels this once it has the answer
        message = await receive()
        room -= len(message.get("body", b""))
        return message

    return receive_some
