"""Takes a call through the model deployments, and turns Ray's faults into refusals."""

import asyncio
import contextvars
import logging
import math
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from grpc import RpcError  # type: ignore[import-untyped]
from ray.exceptions import ObjectLostError, OutOfMemoryError, RayActorError, TaskCancelledError
from ray.serve.exceptions import BackPressureError, DeploymentUnavailableError
from ray.serve.handle import DeploymentHandle

from newsprism.serve_deploy import work
from newsprism.serve_deploy.api.payload import Call
from newsprism.serve_deploy.api.refusals import Refusal
from newsprism.serve_deploy.batches import ModelBroken, Outcome, Slice
from newsprism.serve_deploy.config import ServeConfig
from newsprism.serve_deploy.metrics import Reporter

_REPLICA_LOST = (
    RayActorError,
    RpcError,
    ObjectLostError,
    OutOfMemoryError,
    TaskCancelledError,
    ModelBroken,
)
_USAGE = {
    "llm_calls": "llm_calls",
    "input_tokens": "llm_input_tokens",
    "output_tokens": "llm_output_tokens",
}
_TRIES = 2
_OUTAGE_S = 10
_INQUIRY_S = 3.0
_COUNT_EVERY_S = 1.0
_log = logging.getLogger(__name__)


async def ask(method: Any, *arguments: Any) -> Any:
    """Call a handle's method. Every call here is free of side effects, or safe to repeat."""
    for _ in range(_TRIES):
        response = method.remote(*arguments)
        try:
            return await response
        except asyncio.CancelledError:
            response.cancel()  # takes it out of the queue, so that no model works for nobody
            raise
        except BackPressureError:
            raise Refusal("overloaded", "Too many calls are waiting. Try again.") from None
        except DeploymentUnavailableError:
            break
        except _REPLICA_LOST as error:
            _log.warning("A replica failed during a call: %s", type(error).__name__)
    raise Refusal("unavailable", "A replica failed, and is being replaced. Try again.")


class Backend:
    """The models, by their handles. Its methods raise Refusal. `count_replicas` may block.

    A call goes to a model one slice at a time, so a large one fills no queue, moves to new
    replicas as they come up, and leaves little behind when its caller goes.
    """

    def __init__(
        self,
        config: ServeConfig,
        models: Mapping[str, DeploymentHandle],
        count_replicas: Callable[[], Mapping[str, int]],
        reporter: Reporter,
    ) -> None:
        self._config = config
        self._models = models
        self._answered = dict.fromkeys(models, -math.inf)
        self._run = {name: handle.run for name, handle in models.items()}
        self._reporter = reporter
        self._count_replicas = count_replicas
        self._counts: Mapping[str, int] = dict.fromkeys(models, 0)
        self._counted = -math.inf
        self._counting: asyncio.Task | None = None

    async def answer(self, call: Call, caller: str, progress: work.Started) -> list[bytes]:
        """Each article's result, as JSON. `progress` is up to date however this ends."""
        job = Slice(call.articles, call.sentences, call.comments, call.seed, caller=caller)
        places = [work.places(size) for size in call.sizes]
        outputs = await self._step(
            "profiler",
            replace(job, places=places),
            lambda at, _: math.ceil(call.sizes[at]),
            progress,
        )
        if not call.comments:
            return outputs
        places = [work.places(size, call.comments) for size in call.sizes]
        return await self._step(
            "commenter",
            replace(job, items=outputs, places=places, topics=call.topics, exclude=call.exclude),
            lambda _, withheld: call.comment_units(withheld),
            progress,
        )

    async def model_ids(self) -> dict[str, str | None]:
        # The commenter's Analyzer knows every id, and the profiler's only its own.
        last = self._models["commenter" if "commenter" in self._models else "profiler"]
        return await ask(last.model_ids)

    async def replicas(self) -> Mapping[str, int]:
        """Those running, by deployment. The last counts stand while Serve's controller is away."""
        if not self._counting and time.monotonic() > self._counted + _COUNT_EVERY_S:
            self._counting = asyncio.create_task(self._count())
        if self._counting:
            await asyncio.wait([self._counting], timeout=5)
        return self._counts

    async def _count(self) -> None:
        try:
            self._counts = await asyncio.to_thread(self._count_replicas)
        except Exception as error:
            _log.warning("Cannot count replicas: %r", error)
        self._counted, self._counting = time.monotonic(), None

    async def _step(
        self, model: str, job: Slice, cost: Callable[[int, str | None], int], progress: work.Started
    ) -> list[bytes]:
        """`cost` gives an article's units from its position, and why it was withheld."""
        outputs: list[bytes] = []
        for span in work.slices(job.places, self._config.slice_places(model)):
            part = replace(job, items=job.items[span], places=job.places[span], id=uuid.uuid4().hex)
            sent = time.monotonic()
            try:
                outcome = await ask(self._run[model], part)
            except asyncio.CancelledError:
                progress.silent_s = time.monotonic() - max(sent, self._answered[model])
                begun = range(span.start, span.stop)[: await self._started(model, part)]
                progress.units += sum(cost(at, None) for at in begun)
                raise
            self._check(model, outcome, span.start)
            self._answered[model] = time.monotonic()
            progress.units += sum(cost(*each) for each in enumerate(outcome.withheld, span.start))
            outputs += outcome.outputs
        return outputs

    async def _started(self, model: str, job: Slice) -> int:
        """How many items of a cancelled job had started. A replica that cannot say started none."""

        async def inquire() -> list[Any]:
            asked = self._models[model].broadcast("started", job.id)
            return await asked.results_async(return_exceptions=True)

        try:
            # In a context of its own, or Serve would cancel it with the request.
            inquiry = asyncio.create_task(inquire(), context=contextvars.Context())
            counts = await asyncio.wait_for(inquiry, _INQUIRY_S)
        except Exception:
            return 0
        return sum(count for count in counts if isinstance(count, int))

    def _check(self, model: str, outcome: Outcome, first: int) -> None:
        """Records the metrics of a slice that began at article `first`, and raises if it failed."""
        for size in outcome.batch_sizes:
            self._reporter.record("batch_articles", model, amount=size)
        for name, metric in _USAGE.items():
            if amount := outcome.usage.get(name):
                self._reporter.record(metric, amount=amount)
        if outcome.outage:
            message = "The language model that writes comments does not answer. Try again."
            raise Refusal("llm_unavailable", message, retry_after=_OUTAGE_S)
        if outcome.failed is not None:
            field = f"articles[{first + outcome.failed}]"
            message = f"The {model} cannot process {field}. Send the call without it."
            raise Refusal("article_failed", message, field=field)
        for reason in filter(None, outcome.withheld):
            self._reporter.record("withheld_articles", reason)
