"""Where a run's workers come from, and how many there is room for."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Protocol

from newsprism.models.errors import UsageError
from newsprism.ray_jobs.score.progress import Progress
from newsprism.ray_jobs.score.tasks import Task
from newsprism.ray_jobs.score.worker import Assignment
from newsprism.runtime.cluster import connect, cores, is_private
from newsprism.runtime.table.problems import Problem


class Pool(Protocol):
    @property
    def size(self) -> int: ...

    def run(
        self,
        tasks: Sequence[Task],
        assignment: Assignment,
        progress: Progress,
        check: Callable[[], None],
    ) -> list[Problem]:
        """Stage every task's rows. `check` is called often, and may raise to stop the pool."""

    def call(self, function: Callable[[], float], timeout: float) -> float:
        """Run a function where a worker would run."""


OpenPool = Callable[[Progress], AbstractContextManager[Pool]]


@dataclass(frozen=True)
class Cluster:
    """The options that choose a Ray. Nothing starts or is imported before `open`."""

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

    @contextmanager
    def open(self, progress: Progress) -> Iterator[Pool]:
        joined = "ray" in sys.modules and sys.modules["ray"].is_initialized()
        address = self.address or os.environ.get("RAY_ADDRESS") or "local"
        local = not joined and address == "local"
        if not joined:
            progress.say("Starting a local Ray." if local else f"Joining Ray at {address}.")
        with connect(self.address, workers=self.workers or 0):
            import ray

            from newsprism.ray_jobs.score.pool import RayPool

            present = ray.cluster_resources()
            if local and not self.workers:
                present["CPU"] = cores()  # a local Ray declares spare CPUs
            ceiling = {} if local or is_private() else _ceiling()
            yield RayPool(self.fit(present, ceiling, progress.say), self.gpus_per_worker)

    def fit(
        self,
        present: Mapping[str, float],
        ceiling: Mapping[str, float] | None,
        say: Callable[[str], None],
    ) -> int:
        """The workers asked for, or all that fit.

        An autoscaler may go up to `ceiling`. None means that nodes may join, and Ray does not
        know how many.
        """
        gpus = self.gpus_per_worker
        now = self._room(present)
        need = "1 CPU" + (f" and {gpus:g} GPU" if gpus else "")
        if ceiling is None and self.workers and self.workers > now:
            plan = "starts with those, and waits" if now else "waits"
            say(
                f"Ray has room for {now} of the {self.workers} workers, at {need} each. "
                f"The run {plan} for nodes to join."
            )
            return self.workers
        at_most = max(now, self._room(ceiling or {}))
        if not at_most:
            hint = " To wait for an autoscaler's nodes, give --workers." if ceiling is None else ""
            raise UsageError(
                f"a worker needs {need}, and Ray has {present.get('CPU', 0):g} CPUs and "
                f"{present.get('GPU', 0):g} GPUs.\n"
                f"Add nodes, or change --address or --gpus-per-worker.{hint}"
            )
        wanted = self.workers or now or 1
        if wanted > at_most:
            say(f"Ray has room for {at_most} of the {wanted} workers, at {need} each.")
        elif wanted > now:
            say(f"Ray has room for {now} of the {wanted} workers, and will add nodes.")
        return min(wanted, at_most)

    def _room(self, resources: Mapping[str, float]) -> int:
        by_cpu = int(resources.get("CPU", 0))
        if not self.gpus_per_worker:
            return by_cpu
        return min(by_cpu, int(resources.get("GPU", 0)) * int(1 / self.gpus_per_worker + 1e-9))


def _ceiling() -> Mapping[str, float] | None:
    """What an autoscaler may grow to, if it has told Ray and this private name still exists."""
    try:
        from ray._private.state import state

        return state.get_max_resources_from_cluster_config() or None
    except (ImportError, AttributeError):
        return None
