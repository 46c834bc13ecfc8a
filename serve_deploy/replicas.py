"""The deployments that hold the models. Only their processes import torch."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import ray
from ray import serve

from newsprism.models.settings import Settings
from newsprism.serve_deploy.batches import CommentStep, Job, ModelBroken, Outcome, ProfileStep, Step
from newsprism.serve_deploy.config import Batching


class _ModelReplica:
    """Serve counts a replica as running, and sends it calls, once `__init__` has returned."""

    def __init__(self, step: type[Step], task: str, settings: Settings, batch: Batching) -> None:
        import torch

        from newsprism.models.analyzer import Analyzer
        from newsprism.runtime.model_folders import localize

        cpus = ray.get_runtime_context().get_assigned_resources().get("CPU", 1)
        torch.set_num_threads(max(int(cpus), 1))
        device = "cuda" if ray.get_gpu_ids() else "cpu"
        analyzer = Analyzer.from_settings(localize(settings), device=device)
        analyzer.load(task)
        self._step = step(analyzer)
        # The event loop stays free to take calls, cancel them and answer health checks.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="model")
        self._thread.submit(self._step.probe).result()
        self._broken: ModelBroken | None = None
        self._batch_sizes: list[int] = []

        def size(jobs: list[Job]) -> int:
            # Serve refuses a job that is larger than a batch; here it fills one alone.
            return sum(min(len(job.items), batch.max_articles) for job in jobs)

        @serve.batch(
            max_batch_size=batch.max_articles, batch_wait_timeout_s=batch.wait_s, batch_size_fn=size
        )
        async def run_batch(jobs: list[Job]) -> list[Outcome]:
            self._batch_sizes.append(sum(len(job.items) for job in jobs))
            try:
                return await asyncio.wrap_future(self._thread.submit(self._step.run, jobs))
            except ModelBroken as error:
                self._broken = error
                raise

        self._run_batch = run_batch

    async def run(self, job: Job) -> Outcome:
        outcome = await self._run_batch(job)
        # Sizes ride home with whichever answer leaves next, so that each is counted once.
        outcome.batch_sizes, self._batch_sizes = self._batch_sizes, []
        return outcome

    async def model_ids(self) -> dict[str, str | None]:
        return self._step.analyzer.models

    async def check_health(self) -> None:
        """Has Serve replace a replica whose model has broken, as after a CUDA error."""
        if self._broken:
            raise self._broken


class Profiler(_ModelReplica):
    def __init__(self, settings: Settings, batch: Batching) -> None:
        super().__init__(ProfileStep, "profile", replace(settings, tasks=("profile",)), batch)


class Commenter(_ModelReplica):
    def __init__(self, settings: Settings, batch: Batching) -> None:
        super().__init__(CommentStep, "comment", settings, batch)
