"""The deployments that hold the models. Only their processes import torch."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import ray
from ray import serve

from newsprism.models.settings import Settings
from newsprism.runtime.process import settle, use_threads
from newsprism.serve_deploy.batches import (
    CommentStep,
    Job,
    ModelBroken,
    Outcome,
    Output,
    ProfileStep,
    Step,
)
from newsprism.serve_deploy.config import Batching

if TYPE_CHECKING:
    from newsprism.models.analyzer import Analyzer


class ModelReplica:
    """Serve counts a replica as running, and sends it calls, once `__init__` has returned."""

    def __init__(self, step: Step, batch: Batching) -> None:
        self._step = step
        # The event loop stays free to take calls, cancel them and answer health checks.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="model")
        self._thread.submit(step.probe).result()
        self._broken: ModelBroken | None = None
        self._batch_sizes: list[int] = []

        # Articles queue one by one. With whole calls and a `batch_size_fn`, Serve sends the call
        # that does not fit to the back of the queue, and under steady load it never comes up.
        @serve.batch(max_batch_size=batch.max_articles, batch_wait_timeout_s=batch.wait_s)
        async def run_batch(items: list[Any], jobs: list[Job]) -> list[Output | None]:
            self._batch_sizes.append(len(items))
            try:
                return await asyncio.wrap_future(self._thread.submit(step.run, items, jobs))
            except ModelBroken as error:
                self._broken = error
                raise

        self._run_item: Callable[[Any, Job], Awaitable[Output | None]] = run_batch

    async def run(self, job: Job) -> Outcome:
        outcome = Outcome.of(await asyncio.gather(*(self._run_item(i, job) for i in job.items)))
        # Sizes ride home with whichever answer leaves next, so that each is counted once.
        outcome.batch_sizes, self._batch_sizes = self._batch_sizes, []
        return outcome

    async def model_ids(self) -> dict[str, str | None]:
        return self._step.analyzer.models

    async def check_health(self) -> None:
        """Has Serve replace a replica whose model has broken, as after a CUDA error."""
        if self._broken:
            raise self._broken


class Profiler(ModelReplica):
    def __init__(self, settings: Settings, batch: Batching) -> None:
        analyzer = _load(replace(settings, tasks=("profile",)), "profile")
        super().__init__(ProfileStep(analyzer), batch)


class Commenter(ModelReplica):
    def __init__(self, settings: Settings, batch: Batching) -> None:
        super().__init__(CommentStep(_load(settings, "comment")), batch)


def _load(settings: Settings, task: str) -> "Analyzer":
    from newsprism.models.analyzer import Analyzer
    from newsprism.runtime.model_folders import localize

    cpus = ray.get_runtime_context().get_assigned_resources().get("CPU", 1)
    use_threads(max(int(cpus), 1))
    device = "cuda" if ray.get_gpu_ids() else "cpu"
    analyzer = Analyzer.from_settings(localize(settings), device=device)
    analyzer.load(task)
    settle()
    return analyzer
