"""The deployments that hold the models. Only their processes import torch."""

import asyncio
import logging
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import ray

from newsprism.models.errors import Outage
from newsprism.models.settings import Settings
from newsprism.runtime.process import settle, use_threads
from newsprism.serve_deploy.batches import (
    AnalyzerStep,
    CommentStep,
    ModelBroken,
    Outcome,
    ProfileStep,
    Rendered,
    Slice,
)
from newsprism.serve_deploy.config import Batching
from newsprism.serve_deploy.turns import Turns

if TYPE_CHECKING:
    from newsprism.models.analyzer import LocalAnalyzer

_REMEMBERED = 4096
_ALONE = Batching(max_articles=1)
_log = logging.getLogger(__name__)


class ModelReplica:
    """Serve counts a replica as running, and sends it calls, once `__init__` has returned."""

    def __init__(self, step: AnalyzerStep, batch: Batching) -> None:
        self._step = step
        settings = step.analyzer.settings
        # With an endpoint each article waits by itself, so that a slow answer holds up no other.
        lanes = settings.llm_concurrency if settings.calls_endpoint else 1
        self._turns = Turns(self._run_batch, _ALONE if settings.calls_endpoint else batch, lanes)
        # The event loop stays free to take calls, cancel them and answer health checks.
        self._threads = ThreadPoolExecutor(lanes, thread_name_prefix="model")
        if not settings.calls_endpoint:
            self._threads.submit(step.probe).result()
        self._broken: ModelBroken | None = None
        self._batch_sizes: list[int] = []
        self._started: deque[str] = deque(maxlen=_REMEMBERED)

    async def run(self, job: Slice) -> Outcome:
        # An endpoint's own queue is first come, first served, so each of its calls holds a lane.
        calls = max(job.comments, 1) if self._step.analyzer.settings.calls_endpoint else 1
        answers = [
            self._turns.submit(job.caller, (item, job), places, calls)
            for item, places in zip_longest(job.items, job.places, fillvalue=1)
        ]
        try:
            outcome = Outcome.of(await asyncio.gather(*answers))
        except Outage as error:
            _log.error("No comments can be written: %s", error)
            outcome = Outcome(outage=True)
        finally:
            for answer in answers:
                answer.cancel()
        outcome.batch_sizes, self._batch_sizes = self._batch_sizes, []
        outcome.usage = self._step.analyzer.take_usage()
        return outcome

    async def started(self, job_id: str) -> int:
        """How many items of a recent job have started here. They start in order."""
        return self._started.count(job_id)

    async def _run_batch(self, batch: list[tuple[Any, Slice]]) -> list[Rendered | None]:
        self._batch_sizes.append(len(batch))
        items, jobs = zip(*batch, strict=True)
        self._started.extend(job.id for job in jobs)
        try:
            return await asyncio.wrap_future(self._threads.submit(self._step.run, items, jobs))
        except ModelBroken as error:
            self._broken = error
            raise

    async def model_ids(self) -> dict[str, str | None]:
        return self._step.analyzer.models

    async def check_health(self) -> None:
        """Has Serve replace a replica whose model has broken, as after a CUDA error."""
        if self._broken:
            raise self._broken


class ProfilerReplica(ModelReplica):
    def __init__(self, settings: Settings, batch: Batching) -> None:
        analyzer = _load(replace(settings, tasks=("profile",)), "profile")
        super().__init__(ProfileStep(analyzer), batch)


class CommenterReplica(ModelReplica):
    def __init__(self, settings: Settings, batch: Batching) -> None:
        super().__init__(CommentStep(_load(settings, "comment")), batch)


def _load(settings: Settings, task: str) -> "LocalAnalyzer":
    from newsprism.models.analyzer import LocalAnalyzer
    from newsprism.runtime.model_folders import localize

    cpus = ray.get_runtime_context().get_assigned_resources().get("CPU", 1)
    use_threads(max(int(cpus), 1))
    device = "cuda" if ray.get_gpu_ids() else "cpu"
    analyzer = LocalAnalyzer(localize(settings), device=device)
    try:
        analyzer.load(task)
    except Outage as error:  # Serve would give up on the deployment, and stay so after the outage
        _log.error("Starting without the LLM: %s", error)
    settle()
    return analyzer
