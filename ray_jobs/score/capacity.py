"""Where a run's workers come from, and how large each stage's pool and blocks are."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, Protocol

from newsprism.models.errors import UsageError
from newsprism.ray_jobs.score.source import Context, Share
from newsprism.runtime.scoring.ledger import Pulse
from newsprism.runtime.scoring.loading import LARGE_SECONDS, Models
from newsprism.runtime.scoring.progress import Progress
from newsprism.runtime.scoring.request import WorkerLimits

ROW_BYTES = 4 << 10  # a usual article
_CALLS_PER_ACTOR = 256
_CALL_SECONDS = 0.5  # an endpoint's answer, if it is quick
_GPU_SPEEDUP = 8


@dataclass(frozen=True)
class Flow:
    """One pipeline. `stages` are its tasks, and the `expected` ones surely have rows to do."""

    context: Context
    models: Models
    stages: tuple[str, ...]
    expected: frozenset[str]
    limits: WorkerLimits


class Engine(Protocol):
    @property
    def workers(self) -> int: ...

    def run(self, flow: Flow, shares: Sequence[Share]) -> Iterator[Pulse]:
        """Stage the shares' rows, and tell of it often. It may end early, to be called again."""

    def execute(self, calls: Iterable[Callable[[], Any]]) -> Iterator[Any]:
        """Run these on the workers' nodes, and give their results in order."""

    def rehearse(self, models: Models, call: Callable[[str], Any], timeout: float) -> Any:
        """Run a function of the device where a worker would run."""


OpenEngine = Callable[[Progress], AbstractContextManager[Engine]]


@dataclass(frozen=True)
class Pool:
    least: int
    most: int
    cpus: float = 0
    gpus: float = 0
    calls: int = 1  # blocks that an actor works on at once


@dataclass(frozen=True)
class Layout:
    pools: dict[str, Pool]
    block_rows: int
    workers: int  # of the slowest stage, at the start


@dataclass(frozen=True)
class Cluster:
    """The options that choose a Ray. Making them starts and imports nothing."""

    address: str | None = None
    workers: int | None = None
    gpus_per_worker: float = 0.0

    def __post_init__(self) -> None:
        gpus = self.gpus_per_worker
        if self.workers is not None and self.workers < 1:
            raise UsageError(f"--workers must be at least 1, not {self.workers}.")
        if not 0 <= gpus <= 1:
            raise UsageError(f"--gpus-per-worker must be from 0 to 1, not {gpus:g}.")
        if (self.address or "").startswith("ray://"):
            raise UsageError(
                "Ray Data does not run through a ray:// client.\n"
                "Use `ray job submit`, or on one of the cluster's nodes --address HOST:PORT."
            )

    def room(self, resources: Mapping[str, float]) -> int:
        by_cpu = int(resources.get("CPU", 0))
        if not self.gpus_per_worker:
            return by_cpu
        return min(by_cpu, int(resources.get("GPU", 0)) * int(1 / self.gpus_per_worker + 1e-9))

    def fit(
        self, present: Mapping[str, float], may_grow: bool, say: Callable[[str], None]
    ) -> tuple[int, int | None]:
        """The workers to start with, and the most. None means as many as nodes make room for."""
        now, gpus = self.room(present), self.gpus_per_worker
        need = "1 CPU" + (f" and {gpus:g} GPU" if gpus else "")
        if not now and not may_grow:
            raise UsageError(
                f"a worker needs {need}, and Ray has {present.get('CPU', 0):g} CPUs and "
                f"{present.get('GPU', 0):g} GPUs.\n"
                "Add nodes, or change --address or --gpus-per-worker."
            )
        if now < (self.workers or 1):
            share = f"{now} of the {self.workers}" if self.workers else "no"
            plan = " The run waits for nodes to join." * may_grow
            plan = plan.replace("waits", "starts with those, and waits") if now else plan
            say(f"Ray has room for {share} workers, at {need} each.{plan}")
        if may_grow:  # actors that wait for room are what makes an autoscaler add nodes
            return self.workers or max(1, now), self.workers
        return (min(now, self.workers or now),) * 2

    def lay_out(
        self,
        models: Models,
        stages: Collection[str],
        expected: Collection[str],
        workers: tuple[int, int | None],
        text_bytes: float,
        limits: WorkerLimits,
    ) -> Layout:
        """The slowest stage has the workers. The other shares their cores, so it always fits."""
        seconds = {
            task: models.seconds[task] * (1 if task in expected else 0.01) for task in stages
        }
        slowest = max(seconds, key=seconds.__getitem__)
        waits = "comment" in stages and models.settings.calls_endpoint
        own = [task for task in stages if not (waits and task == "comment")]
        on_gpu = [task for task in own if task == slowest or seconds[task] > LARGE_SECONDS]
        cost = seconds[slowest] / (_GPU_SPEEDUP if self.gpus_per_worker else 1)
        fewest = min(math.ceil(limits.block_seconds / 16 / cost), limits.block_rows)
        most = math.ceil(min(workers[1] or 1 << 16, max(text_bytes, 1) / 1024 / fewest))
        calls = models.settings.llm_concurrency
        if waits:
            most = min(most, math.ceil(seconds[slowest] * calls / _CALL_SECONDS))
        least = min(workers[0], most)
        rows = min(
            limits.block_seconds / cost, limits.block_rows, text_bytes / ROW_BYTES / (16 * least)
        )
        pools = {}
        for task in own:
            gpus = self.gpus_per_worker / len(on_gpu) if task in on_gpu else 0
            ratio = 1 if gpus else seconds[task] / cost
            size = math.ceil(min(ratio, 1) * (most if workers[1] else least))
            shared = Pool(min(size, math.ceil(ratio * least)), size, 0, gpus)
            pools[task] = Pool(least, most, 1, gpus) if task == slowest else shared
        if waits:
            actors = math.ceil(calls / _CALLS_PER_ACTOR)
            pools["comment"] = Pool(actors, actors, calls=3)
            return Layout(pools, max(8, calls // actors), least)
        return Layout(pools, max(fewest, int(rows)), least)

    def on_this_machine(self, models: Models) -> "Cluster":
        return replace(self, workers=self.workers or models.local_workers())
