"""Prometheus metrics. Ingress replicas report to one `Tally`, so any of them can be scraped."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from newsprism.serve_deploy.api.refusals import ERRORS
from newsprism.serve_deploy.config import WITHHELD

MODEL_ROUTES = ("/v1/profile", "/v1/comments", "/v1/analyze")
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)
_REPORT_EVERY_S = 1.0
_BACKLOG = 100_000
_log = logging.getLogger(__name__)

Event = tuple[str, tuple[str, ...], float]
"""A metric's name without the `newsprism_` prefix, its label values, and an amount."""


class Totals:
    """The totals of the whole application, which outlive the replicas that counted them."""

    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._metrics: dict[str, Counter | Gauge | Histogram] = {}
        routes = [(route,) for route in MODEL_ROUTES]
        answers = [(route, status) for route in MODEL_ROUTES for status in ("200", "500", "503")]
        self._define(Counter, "requests", "Calls to /v1 routes.", ("route", "status"), answers)
        self._define(Counter, "articles", "Articles answered.", ("route",), routes)
        self._define(Counter, "units", "Units charged.", ("route",), routes)
        self._define(
            Counter, "refusals", "Calls refused or failed.", ("reason",), [(c,) for c in ERRORS]
        )
        self._define(
            Counter,
            "withheld_articles",
            "Articles that got no comments.",
            ("reason",),
            [(reason,) for reason in WITHHELD],
        )
        self._define(Counter, "llm_calls", "Calls to the LLM.", (), [])
        self._define(Counter, "llm_input_tokens", "Tokens that the LLM read.", (), [])
        self._define(Counter, "llm_output_tokens", "Tokens that the LLM wrote.", (), [])
        self._define(Counter, "audit_failures", "Audit lines that were lost.", (), [])
        self._define(
            Histogram,
            "request_seconds",
            "Time in the ingress, for answered calls.",
            ("route",),
            routes,
            buckets=_SECONDS,
        )
        self._define(
            Histogram,
            "batch_articles",
            "Articles in each batch that a model ran.",
            ("model",),
            [("profiler",), ("commenter",)],
            buckets=(1, 2, 4, 8, 16, 32, 64, 128),
        )
        self._define(Gauge, "replicas", "Running replicas.", ("deployment",), [])
        self._define(Gauge, "store_up", "Whether the store of keys answers.", (), [])

    def _define(
        self,
        kind: Callable[..., Counter | Gauge | Histogram],
        name: str,
        text: str,
        labels: tuple[str, ...],
        known: list,
        **options: object,
    ) -> None:
        metric = kind(f"newsprism_{name}", text, labels, registry=self._registry, **options)
        # A series that first appears at 1 shows no increase, and so raises no alert.
        for values in known:
            metric.labels(*values)
        self._metrics[name] = metric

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
