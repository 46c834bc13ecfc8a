"""Prometheus metrics. Ingress replicas report to one `Totals`, so any of them can be scraped."""

import asyncio
import itertools
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from newsprism.models.labels import WITHHELD
from newsprism.serve_deploy.api.refusals import ERRORS

MODEL_ROUTES = ("/v1/profile", "/v1/comments", "/v1/analyze")
_SECONDS = partial(
    Histogram, buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)
)
_SIZES = partial(Histogram, buckets=(1, 2, 4, 8, 16, 32, 64, 128))
_REPORT_EVERY_S = 1.0
_BACKLOG = 100_000
_log = logging.getLogger(__name__)

Event = tuple[str, tuple[str, ...], float]
"""A metric's name without the `newsprism_` prefix, its label values, and an amount."""


class Totals:
    """Those of the whole application. As a deployment, they outlive the replicas that counted."""

    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._metrics: dict[str, Counter | Gauge | Histogram] = {}
        define, routes, statuses = self._define, MODEL_ROUTES, ("200", "500", "503")
        define(Counter, "requests", "Calls to /v1 routes.", route=routes, status=statuses)
        define(Counter, "articles", "Articles answered.", route=routes)
        define(Counter, "units", "Units charged.", route=routes)
        define(Counter, "refusals", "Calls refused or failed.", reason=ERRORS)
        define(Counter, "withheld_articles", "Articles that got no comments.", reason=WITHHELD)
        define(Counter, "llm_calls", "Calls to the LLM.")
        define(Counter, "llm_input_tokens", "Tokens that the LLM read.")
        define(Counter, "llm_output_tokens", "Tokens that the LLM wrote.")
        define(Counter, "audit_failures", "Audit lines that were lost.")
        define(_SECONDS, "request_seconds", "Answered calls' time in the ingress.", route=routes)
        define(_SIZES, "batch_articles", "Articles in a batch.", model=("profiler", "commenter"))
        define(Gauge, "replicas", "Running replicas.", deployment=())
        define(Gauge, "store_up", "Whether the store of keys answers.")

    def _define(self, kind: Callable, name: str, text: str, **labels: Iterable[str]) -> None:
        self._metrics[name] = kind(f"newsprism_{name}", text, labels, registry=self._registry)
        # A series that first appears at 1 shows no increase, and so raises no alert.
        for values in itertools.product(*labels.values()) if labels else ():
            self._metrics[name].labels(*values)

    async def add(self, events: list[Event]) -> None:
        for name, labels, amount in events:
            metric = self._metrics[name].labels(*labels) if labels else self._metrics[name]
            if isinstance(metric, Histogram):
                metric.observe(amount)
            elif isinstance(metric, Gauge):
                metric.set(amount)
            else:
                metric.inc(amount)

    async def render(self) -> bytes:
        return generate_latest(self._registry)


class Reporter:
    """One ingress replica's events, sent on in bulk so that a call pays only for an append."""

    def __init__(
        self,
        add: Callable[[list[Event]], Awaitable[None]],
        render: Callable[[], Awaitable[bytes]],
    ) -> None:
        self._add = add
        self._render = render
        self._events: deque[Event] = deque(maxlen=_BACKLOG)

    def record(self, name: str, *labels: str, amount: float = 1) -> None:
        self._events.append((name, labels, amount))

    async def scrape(self, replicas: Mapping[str, int], store_up: bool) -> bytes:
        for deployment, count in replicas.items():
            self.record("replicas", deployment, amount=count)
        self.record("store_up", amount=store_up)
        await self.flush()
        return await self._render()

    async def flush(self) -> None:
        """Events that cannot be delivered are dropped: a second try might count them twice."""
        if not self._events:
            return
        events = list(self._events)
        self._events.clear()
        try:
            await self._add(events)
        except Exception as error:
            _log.warning("Lost %d metric events: %r", len(events), error)

    async def flush_forever(self) -> None:
        while True:
            await asyncio.sleep(_REPORT_EVERY_S)
            await self.flush()
