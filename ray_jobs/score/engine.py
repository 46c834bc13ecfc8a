"""The driver's side of Ray: starts the pipeline in an actor, watches it, and stops it."""

import pickle
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, cast

import ray

from newsprism.models.errors import NewsprismError
from newsprism.ray_jobs.score.capacity import Cluster, Flow, Layout
from newsprism.ray_jobs.score.source import Share
from newsprism.runtime import storage
from newsprism.runtime.cluster import beside_driver, is_private, off_the_head
from newsprism.runtime.scoring.ledger import Ledger, Pulse
from newsprism.runtime.scoring.loading import Models
from newsprism.runtime.scoring.progress import Progress
from newsprism.runtime.terminal import duration

_POLL_SECONDS = 0.5
_TASK_BYTES, _TASK_UNITS = 32 << 20, 512
_REGROWN = 2  # a cluster that has grown this many times gets new pools


class Coordinator(Ledger):
    """The actor that executes the dataset. It owns the pools, so they end the moment it does."""

    def run(self, flow: Flow, tasks: list[bytes], layout: Layout) -> str:
        from newsprism.ray_jobs.score import pipeline

        line = cast(Ledger, _Line(ray.get_runtime_context().current_actor))
        return pipeline.run(flow, tasks, layout, line, self)


class _Line:
    """A worker's line to the ledger."""

    def __init__(self, actor: Any) -> None:
        self._actor = actor

    def __reduce__(self) -> tuple[type["_Line"], tuple[Any]]:
        return _Line, (self._actor,)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        method = getattr(self._actor, name)
        return lambda *arguments: ray.get(method.remote(*arguments))

    def worker(self) -> Hashable:
        return ray.get_runtime_context().get_actor_id()


class RayEngine:
    def __init__(self, cluster: Cluster, progress: Progress, local: bool) -> None:
        self._cluster, self._progress, self._local = cluster, progress, local
        self.workers = 0

    def run(self, flow: Flow, shares: Sequence[Share]) -> Iterator[Pulse]:
        cluster, workers = self._fit(flow.models)
        size = sum(unit.size for unit, _ in shares)
        layout = cluster.lay_out(
            flow.models, flow.stages, flow.expected, workers, size, flow.limits
        )
        self.workers = max(self.workers, layout.workers)
        actor: Any = ray.remote(Coordinator).options(**beside_driver(), max_concurrency=4).remote()
        try:
            ended, heard = (
                actor.run.remote(flow, list(read_tasks(shares)), layout),
                time.monotonic(),
            )
            while True:
                done = ray.wait([ended], timeout=_POLL_SECONDS)[0]
                yield (pulse := ray.get(actor.pulse.remote()))
                if done:
                    return _keep(flow, ray.get(ended))
                heard = time.monotonic() if pulse.calls else heard
                if time.monotonic() - heard > flow.limits.stall_seconds:
                    raise NewsprismError(
                        f"no worker has been heard from for {duration(flow.limits.stall_seconds)}. "
                        "`ray status` shows whether the cluster has room for one.\n"
                        "Run the command again to resume."
                    )
                if pulse.receipts and self._outgrown(cluster, layout, workers):
                    return None
        except ray.exceptions.RayTaskError as error:
            raise _failure(error) from error
        except ray.exceptions.RayError:  # the actor died, perhaps by Ray's own memory monitor
            yield Pulse(deaths=1)
        finally:
            ray.kill(actor)

    def execute(self, calls: Iterable[Callable[[], Any]]) -> Iterator[Any]:
        remote = ray.remote(
            num_cpus=0, label_selector=off_the_head(), scheduling_strategy="SPREAD"
        )(_call)
        running: deque[Any] = deque()
        for call in calls:
            running.append(remote.remote(call))
            if len(running) >= max(2, self.workers // 2):
                yield _answer(running.popleft())
        yield from map(_answer, running)

    def rehearse(self, models: Models, call: Callable[[str], Any], timeout: float) -> Any:
        cluster, (least, most) = self._fit(models)
        self.workers, gpus = most or least, cluster.gpus_per_worker
        remote = ray.remote(num_cpus=1, num_gpus=gpus, max_calls=1)(_call)
        return _answer(remote.remote(call, "cuda" if gpus else "cpu"), timeout)

    def _fit(self, models: Models) -> tuple[Cluster, tuple[int, int | None]]:
        cluster = self._cluster.on_this_machine(models) if self._local else self._cluster
        return cluster, cluster.fit(ray.cluster_resources(), not is_private(), self._progress.say)

    def _outgrown(self, cluster: Cluster, layout: Layout, workers: tuple[int, int | None]) -> bool:
        """The slowest stage's pool grows by itself. The rest are sized for it, and start anew."""
        most = max(pool.most for pool in layout.pools.values())
        now = min(cluster.room(ray.cluster_resources()), most)
        self.workers = max(self.workers, now)
        return now > max(_REGROWN * layout.workers, 8)


def read_tasks(shares: Sequence[Share]) -> Iterator[bytes]:
    """A read task has a run of neighbouring units."""
    start = size = 0
    for end, (unit, _) in enumerate(shares, 1):
        size += unit.size
        if size >= _TASK_BYTES or end - start >= _TASK_UNITS or end == len(shares):
            yield pickle.dumps(shares[start:end])
            start, size = end, 0


def _keep(flow: Flow, statistics: str) -> None:
    with suppress(storage.StorageError):
        storage.write_bytes(flow.context.folder.state("ray-stats.txt"), statistics.encode())


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    """Errors go back as values, which keeps their types and messages."""
    try:
        return function(*arguments)
    except NewsprismError as error:
        return error


def _failure(error: Exception) -> NewsprismError:
    return NewsprismError(f"a task on Ray failed: {str(error).strip()[-500:]}")


def _answer(reference: Any, timeout: float | None = None) -> Any:
    try:
        answer = ray.get(reference, timeout=timeout)
    except ray.exceptions.RayError as error:
        ray.cancel(reference, force=True)
        raise _failure(error) from error
    if isinstance(answer, NewsprismError):
        raise answer
    return answer
