"""What every request passes through: the key check on the way in, the records on the way out."""

import asyncio
import logging
import math
import time
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from newsprism.serve_deploy.api.refusals import Refusal, request_id
from newsprism.serve_deploy.audit import AuditLog
from newsprism.serve_deploy.metrics import MODEL_ROUTES, Reporter
from newsprism.serve_deploy.quota.keys import bearer
from newsprism.serve_deploy.quota.meter import Meter
from newsprism.serve_deploy.quota.store import Account, StoreUnavailable

_ROUTES = (*MODEL_ROUTES, "/v1/quota", "/v1/models", "/v1/topics")
_HUNG_UP = 499
_log = logging.getLogger(__name__)


@dataclass
class Visit:
    """What is known of one request so far. Routes find it at `request.state.visit`."""

    request_id: str
    caller: str  # the key's hash or, without keys, the address
    account: Account | None = None
    articles: int = 0
    units: int = 0
    cost: int = 0
    status: int = _HUNG_UP
    outcome: str = "hung_up"


def invalid_key() -> Refusal:
    return Refusal("invalid_key", "This key is unknown or has been revoked.")


@dataclass
class Gate:
    """ASGI middleware. Without a meter, no key is asked for."""

    app: ASGIApp
    meter: Meter | None
    audit: AuditLog
    reporter: Reporter

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        started = time.perf_counter()
        headers = Headers(scope=scope)
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        guarded = f"{path}/".startswith("/v1/")
        visit = Visit(request_id(headers.get("x-request-id")), (scope.get("client") or [""])[0])
        scope.setdefault("state", {})["visit"] = visit
        answered = False

        def record() -> None:
            if guarded:
                # An unknown path is the caller's own text, and may hold anything.
                route = path if path in _ROUTES else "other"
                self._record(visit, route, time.perf_counter() - started)

        async def answer(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                visit.status = message["status"]
                if visit.status < 400:
                    visit.outcome = "ok"
                message["headers"] = [*message["headers"], *_headers(visit)]
                record()
            await send(message)

        try:
            if guarded and self.meter:
                visit.account = await _identify(self.meter, headers)
                visit.caller = visit.account.digest
            await self.app(scope, receive, answer)
        except (asyncio.CancelledError, ClientDisconnect) as error:
            if not answered:
                record()
            if isinstance(error, asyncio.CancelledError):
                raise
        except Exception as error:
            if answered:
                raise
            refusal = _as_refusal(error, visit)
            visit.outcome = refusal.code
            await refusal.response(visit.request_id)(scope, receive, answer)

    def _record(self, visit: Visit, route: str, seconds: float) -> None:
        report = self.reporter.record
        report("requests", route, str(visit.status))
        if visit.cost:
            report("units", route, amount=visit.cost)
        if visit.outcome == "ok":
            report("request_seconds", route, amount=seconds)
            if visit.articles:
                report("articles", route, amount=visit.articles)
        elif visit.status != _HUNG_UP:
            report("refusals", visit.outcome)
        write = self.audit.write_some if visit.status == 401 else self.audit.write
        if not write(
            request_id=visit.request_id,
            key=visit.account.name if visit.account else None,
            route=route,
            articles=visit.articles,
            units_asked=visit.units,
            units=visit.cost if visit.account else 0,
            status=visit.status,
            outcome=visit.outcome,
            ms=round(seconds * 1000, 1),
        ):
            report("audit_failures")


async def _identify(meter: Meter, headers: Headers) -> Account:
    if not (key := bearer(headers.get("authorization", ""))):
        raise Refusal(
            "missing_key",
            "Send the header 'Authorization: Bearer KEY'. "
            "The server's operator makes a key with: newsprism keys create NAME",
        )
    if account := await meter.identify(key):
        return account
    raise invalid_key()


def _as_refusal(error: Exception, visit: Visit) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, StoreUnavailable):
        return Refusal("store_unavailable", "Keys and quotas cannot be checked now. Try again.")
    _log.error("Request %s failed.", visit.request_id, exc_info=error)
    return Refusal("internal_error", "The server failed. Its log has the cause, by request id.")


def _headers(visit: Visit) -> list[tuple[bytes, bytes]]:
    values: dict[str, object] = {"x-content-type-options": "nosniff"}
    if visit.account or not visit.cost:  # the edge paces the answers that say 0
        values["x-quota-charged"] = visit.cost
    if account := visit.account:
        for period, window in (("minute", account.minute), ("day", account.day)):
            values[f"x-quota-limit-{period}"] = window.limit
            values[f"x-quota-remaining-{period}"] = window.remaining
            values[f"x-quota-reset-{period}"] = math.ceil(window.resets_in)
    return [(name.encode(), str(value).encode()) for name, value in values.items()]
