"""The routes."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException

from newsprism.models.article import LANGUAGES
from newsprism.models.commenter.planner.topics import list_topics
from newsprism.runtime.home import newsprism_home
from newsprism.serve_deploy.api import openapi, pages
from newsprism.serve_deploy.api.billing import charged
from newsprism.serve_deploy.api.callers import Callers
from newsprism.serve_deploy.api.gate import Gate, Traffic
from newsprism.serve_deploy.api.payload import Ask, parse_order, read_body
from newsprism.serve_deploy.api.refusals import Refusal
from newsprism.serve_deploy.audit import AuditLog
from newsprism.serve_deploy.config import ServeConfig
from newsprism.serve_deploy.metrics import Reporter
from newsprism.serve_deploy.quota.meter import Meter
from newsprism.serve_deploy.quota.store import Store, Window
from newsprism.serve_deploy.work import Started

_LEASE_MARGIN_S = 30.0
_MONITORING_S = 20.0


class Backend(Protocol):
    """The models, wherever they run. Its methods raise Refusal."""

    async def answer(self, order: Ask, caller: str, progress: Started) -> list[bytes]:
        """Each article's result, as JSON. `progress` is up to date however this ends."""

    async def model_ids(self) -> dict[str, str | None]: ...

    async def replicas(self) -> Mapping[str, int]:
        """How many replicas of each deployment are running. A model's runs once it has loaded."""


@dataclass(frozen=True)
class _Service:
    config: ServeConfig
    backend: Backend
    meter: Meter | None
    reporter: Reporter

    async def store_is_up(self) -> bool:
        return self.meter is None or await self.meter.is_up()


def create_app(config: ServeConfig, backend: Backend, store: Store, reporter: Reporter) -> FastAPI:
    lease_s = config.limits.timeout_s + _LEASE_MARGIN_S
    meter = Meter(store, lease_s) if config.require_keys else None

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        reporting = asyncio.create_task(reporter.flush_forever())
        yield
        reporting.cancel()
        if meter:
            await meter.close()
        await reporter.flush()

    # FastAPI's own documentation pages load their scripts from other hosts.
    app = FastAPI(docs_url=None, redoc_url=None, redirect_slashes=False, lifespan=lifespan)
    audit = AuditLog(config.audit_log or newsprism_home() / "audit.jsonl")
    app.state.traffic = traffic = Traffic()
    app.add_middleware(Gate, meter=meter, audit=audit, reporter=reporter, traffic=traffic)
    app.add_exception_handler(HTTPException, _no_such_route)
    service = _Service(config, backend, meter, reporter)
    _add_model_routes(app, service)
    _add_lookup_routes(app, service)
    _add_monitoring_routes(app, service)
    pages.add_routes(app)
    openapi.describe(app, config)
    return app


def _add_model_routes(app: FastAPI, service: _Service) -> None:
    config, limits = service.config, service.config.limits
    # Without keys, callers are told apart by address, and many may share one.
    callers = Callers(limits.max_open_calls if config.require_keys else None)

    def endpoint(tasks: tuple[str, ...]) -> Callable[[Request], Awaitable[Response]]:
        async def run(request: Request) -> Response:
            visit = request.state.visit
            caller = visit.account.digest if visit.account else (request.client or [""])[0]
            with callers.open_call(caller):
                raw = await read_body(request, limits.max_body_bytes)
                async with callers.holding_the_loop(caller):
                    order = parse_order(raw, tasks, config)
                visit.articles, visit.units = len(order.articles), order.units
                async with (
                    charged(service.meter, visit, limits.timeout_s) as progress,
                    _within(limits.timeout_s),
                ):
                    results = await service.backend.answer(order, caller, progress)
            body = b'{"results":[%b]}' % b",".join(results)
            return Response(body, media_type="application/json")

        return run

    for name, tasks in (
        ("profile", ("profile",)),
        ("comments", ("comment",)),
        ("analyze", ("profile", "comment")),
    ):
        if set(tasks) <= set(config.settings.tasks):
            app.post(f"/v1/{name}", tags=["Models"], operation_id=name)(endpoint(tasks))


def _add_lookup_routes(app: FastAPI, service: _Service) -> None:
    @app.get("/v1/quota", tags=["Account"], summary="Remaining quota")
    async def quota(request: Request) -> dict[str, Any]:
        """What is left of this key's quota. Costs nothing."""
        if not (account := request.state.visit.account):
            return {"name": None, "minute": None, "day": None}
        return {
            "name": account.name,
            "minute": _standing(account.minute),
            "day": _standing(account.day),
        }

    @app.get("/v1/models", tags=["Account"], summary="Models and caps")
    async def models() -> dict[str, Any]:
        """The models, the kinds of article that the guard withholds, and the caps on one call.

        Costs nothing.
        """
        async with _within(service.config.limits.timeout_s):
            ids = await service.backend.model_ids()
        return {"models": ids, **service.config.published()}

    if "comment" not in service.config.settings.tasks:
        return
    every = [topic.model_dump() for topic in list_topics(service.config.settings)]

    @app.get("/v1/topics", tags=["Models"], summary="Topics")
    async def topics(request: Request) -> dict[str, Any]:
        """The angles that comments may take, by the names that `topics` accepts. Costs nothing."""
        lang = request.query_params.get("lang") or None
        if lang not in (None, *LANGUAGES):
            message = f"lang must be {' or '.join(LANGUAGES)}."
            raise Refusal("invalid_request", message, field="lang")
        return {"topics": [topic for topic in every if lang in (None, topic["lang"])]}


def _add_monitoring_routes(app: FastAPI, service: _Service) -> None:
    @app.get("/healthz", tags=["Monitoring"], summary="Liveness")
    async def healthz() -> dict[str, str]:
        """200 while the ingress takes calls."""
        return {"status": "alive"}

    @app.get("/readyz", tags=["Monitoring"], summary="Readiness")
    async def readyz() -> dict[str, str]:
        """200 when every model is loaded in some replica and the store of keys answers."""
        replicas = await service.backend.replicas()
        for model in ("profiler", "commenter"):
            if replicas.get(model) == 0:
                raise Refusal("unavailable", f"The {model} is not loaded yet.")
        if not await service.store_is_up():
            raise Refusal("store_unavailable", "The store of keys and quotas does not answer.")
        return {"status": "ready"}

    @app.get("/metrics", tags=["Monitoring"], summary="Metrics", response_class=Response)
    async def metrics() -> Response:
        """Totals over all replicas, in Prometheus's text format."""
        async with _within(_MONITORING_S):
            replicas = await service.backend.replicas()
            text = await service.reporter.scrape(replicas, await service.store_is_up())
        return Response(text, media_type="text/plain; version=0.0.4")


@asynccontextmanager
async def _within(seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        message = f"No answer within {seconds:g} s. Try again, or send fewer articles."
        raise Refusal("timed_out", message) from None


def _standing(window: Window) -> dict[str, int]:
    return {
        "limit": window.limit,
        "used": window.used,
        "remaining": window.remaining,
        "resets_in": math.ceil(window.resets_in),
    }


async def _no_such_route(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException) and error.status_code == 405 and error.headers:
        message = f"This route takes {error.headers['Allow']}."
        raise Refusal("method_not_allowed", message, headers=error.headers)
    raise Refusal("not_found", "There is no such route. They are listed at /docs.")
