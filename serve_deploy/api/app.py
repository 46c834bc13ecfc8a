"""The routes."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, Literal

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from newsprism.models.commenter.planner.topics import list_topics
from newsprism.runtime.home import newsprism_home
from newsprism.serve_deploy.api import openapi, pages, payload
from newsprism.serve_deploy.api.billing import charged
from newsprism.serve_deploy.api.callers import Callers
from newsprism.serve_deploy.api.gate import Gate
from newsprism.serve_deploy.api.refusals import ERRORS, Refusal
from newsprism.serve_deploy.audit import AuditLog
from newsprism.serve_deploy.backend import Backend
from newsprism.serve_deploy.config import ServeConfig
from newsprism.serve_deploy.metrics import Reporter
from newsprism.serve_deploy.quota.meter import Meter
from newsprism.serve_deploy.quota.store import QuotaWindow, Store

_LEASE_MARGIN_S = 30.0
_MONITORING_S = 20.0
_GUARD = "An article without comments says why in `withheld`. A call cannot lift the guard."
_MODEL_ROUTES = {
    "profile": (("profile",), "Label each sentence", "Costs one unit for each ordinary article."),
    "comments": (("comment",), "Draft comments", f"Costs one unit for each comment. {_GUARD}"),
    "analyze": (("profile", "comment"), "Label and draft", f"Costs the units of both. {_GUARD}"),
}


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
    app.add_middleware(Gate, meter=meter, audit=audit, reporter=reporter)
    app.exception_handler(HTTPException)(_no_such_route)
    app.exception_handler(RequestValidationError)(payload.refuse_invalid)
    _add_model_routes(app, config, backend, meter)
    _add_lookup_routes(app, config, backend)
    _add_monitoring_routes(app, backend, meter, reporter)
    pages.add_routes(app)
    openapi.describe(app, config)
    return app


def _add_model_routes(
    app: FastAPI, config: ServeConfig, backend: Backend, meter: Meter | None
) -> None:
    limits, timeout_s = config.limits, config.limits.timeout_s
    body_type = payload.capped_body(limits)
    # Without keys, callers are told apart by address, and many may share one.
    callers = Callers(limits.max_open_calls if config.require_keys else None)

    class FairRoute(APIRoute):
        """Counts the upload, and the time that FastAPI takes to check it, against the caller."""

        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            check_and_run = super().get_route_handler()

            async def handle(request: Request) -> Response:
                caller = request.state.visit.caller
                with callers.open_call(caller):
                    raw = await payload.read_body(request, limits.max_body_bytes)
                    async with AsyncExitStack() as checking:
                        request.state.checking = checking
                        await checking.enter_async_context(callers.holding_the_loop(caller))
                        return await check_and_run(payload.JsonRequest(request.scope, raw))

            return handle

    def endpoint(tasks: tuple[str, ...]) -> Callable[..., Any]:
        async def run(body: body_type, request: Request) -> Response:  # type: ignore[valid-type]
            call, visit = payload.as_call(body, tasks, config), request.state.visit
            await request.state.checking.aclose()
            visit.articles, visit.units = len(call.articles), call.units
            async with charged(meter, visit, timeout_s) as started, _within(timeout_s):
                results = await backend.answer(call, visit.caller, started)
            # The replicas have written each result's JSON already.
            return Response(b'{"results":[%b]}' % b",".join(results), media_type="application/json")

        return run

    for name, (tasks, summary, description) in _MODEL_ROUTES.items():
        if set(tasks) <= set(config.settings.tasks):
            app.router.add_api_route(
                f"/v1/{name}",
                endpoint(tasks),
                methods=["POST"],
                route_class_override=FairRoute,
                response_model=openapi.Results,
                tags=["Models"],
                operation_id=name,
                summary=summary,
                description=description,
                **openapi.documented(config, {its for its, _ in ERRORS.values()} - {404, 405}),
            )


def _add_lookup_routes(app: FastAPI, config: ServeConfig, backend: Backend) -> None:
    account = {"tags": ["Account"], **openapi.documented(config, {401, 429, 503})}

    @app.get("/v1/quota", summary="Remaining quota", **account)
    async def quota(request: Request) -> openapi.Quota:
        """What is left of this key's quota. Costs nothing."""
        if not (key := request.state.visit.account):
            return openapi.Quota()
        return openapi.Quota(name=key.name, minute=_allowance(key.minute), day=_allowance(key.day))

    @app.get("/v1/models", summary="Models and caps", **account)
    async def models() -> openapi.Offer:
        """The models, what the guard withholds, and the caps on one call. Costs nothing."""
        async with _within(config.limits.timeout_s):
            ids = await backend.model_ids()
        return openapi.Offer(models=ids, withholds=config.withholds, limits=config.limits)

    if "comment" not in config.settings.tasks:
        return
    every = list_topics(config.settings)

    @app.get("/v1/topics", tags=["Models"], **openapi.documented(config, {401, 422, 429, 503}))
    async def topics(lang: Literal["en", "zh"] | None = None) -> openapi.TopicList:
        """The angles that comments may take, by the names that `topics` accepts. Costs nothing."""
        return openapi.TopicList(topics=[topic for topic in every if lang in (None, topic.lang)])


def _add_monitoring_routes(
    app: FastAPI, backend: Backend, meter: Meter | None, reporter: Reporter
) -> None:
    @app.get("/healthz", tags=["Monitoring"], summary="Liveness")
    async def healthz() -> dict[str, str]:
        """200 while the ingress takes calls."""
        return {"status": "alive"}

    @app.get("/readyz", tags=["Monitoring"], summary="Readiness")
    async def readyz() -> dict[str, str]:
        """200 when every model is loaded in some replica and the store of keys answers."""
        replicas = await backend.replicas()
        for model in ("profiler", "commenter"):
            if replicas.get(model) == 0:
                raise Refusal("unavailable", f"The {model} is not loaded yet.")
        if meter and not await meter.is_up():
            raise Refusal("store_unavailable", "The store of keys and quotas does not answer.")
        return {"status": "ready"}

    @app.get("/metrics", tags=["Monitoring"], response_class=Response)
    async def metrics() -> Response:
        """Totals over all replicas, in Prometheus's text format."""
        async with _within(_MONITORING_S):
            text = await reporter.scrape(await backend.replicas(), not meter or await meter.is_up())
        return Response(text, media_type="text/plain; version=0.0.4")


@asynccontextmanager
async def _within(seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        message = f"No answer within {seconds:g} s. Try again, or send fewer articles."
        raise Refusal("timed_out", message) from None


def _allowance(of: QuotaWindow) -> openapi.Allowance:
    return openapi.Allowance(
        limit=of.limit, used=of.used, remaining=of.remaining, resets_in=math.ceil(of.resets_in)
    )


async def _no_such_route(_: Request, error: HTTPException) -> Response:
    if error.status_code == 405 and error.headers:
        message = f"This route takes {error.headers['Allow']}."
        raise Refusal("method_not_allowed", message, headers=error.headers)
    raise Refusal("not_found", "There is no such route. They are listed at /docs.")
