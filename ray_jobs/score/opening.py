"""Starts or joins a Ray, once a run has enough to do."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from newsprism.ray_jobs.score.capacity import ROW_BYTES, Cluster, Engine, Flow
from newsprism.ray_jobs.score.child import in_child
from newsprism.ray_jobs.score.source import Share
from newsprism.runtime.cluster import connect, is_connected
from newsprism.runtime.scoring.ledger import Pulse
from newsprism.runtime.scoring.loading import Models
from newsprism.runtime.scoring.progress import Progress
from newsprism.runtime.table.commit import in_threads

_SHORT_SECONDS = 10.0  # of one core's work, which is about what Ray takes to start


@contextmanager
def open_ray(cluster: Cluster, progress: Progress) -> Iterator[Engine]:
    with ExitStack() as stack:
        stack.callback(progress.clear)
        yield _OnDemand(cluster, progress, stack)


class _OnDemand:
    """A short run that names no cluster, workers or GPUs gets one try without Ray."""

    def __init__(self, cluster: Cluster, progress: Progress, stack: ExitStack) -> None:
        self._cluster, self._progress, self._stack = cluster, progress, stack
        self._address = cluster.address or os.environ.get("RAY_ADDRESS") or "local"
        self._local = self._address == "local" and not is_connected()
        self._may_try = self._local and cluster == Cluster()
        self._engine: Engine | None = None

    @property
    def workers(self) -> int:
        return self._engine.workers if self._engine else 1

    def run(self, flow: Flow, shares: Sequence[Share]) -> Iterator[Pulse]:
        may_try, self._may_try = self._may_try and not flow.models.settings.calls_endpoint, False
        seconds, limits = sum(flow.models.seconds[task] for task in flow.stages), flow.limits
        if may_try and seconds * sum(unit.size for unit, _ in shares) < _SHORT_SECONDS * ROW_BYTES:
            rows = min(math.ceil(limits.block_seconds / seconds), limits.block_rows)
            yield from in_child(flow, shares, rows)
        else:
            yield from self._ray().run(flow, shares)

    def execute(self, calls: Iterable[Callable[[], Any]]) -> Iterator[Any]:
        return self._engine.execute(calls) if self._engine else in_threads(calls)

    def rehearse(self, models: Models, call: Callable[[str], Any], timeout: float) -> Any:
        return self._ray().rehearse(models, call, timeout)

    def _ray(self) -> Engine:
        if not self._engine:
            if not is_connected():
                where = "Starting a local Ray" if self._local else f"Joining Ray at {self._address}"
                self._progress.say(f"{where}.")
            cluster = self._cluster
            self._stack.enter_context(connect(cluster.address, workers=cluster.workers or 0))
            from newsprism.ray_jobs.score.engine import RayEngine

            self._engine = RayEngine(cluster, self._progress, self._local)
        return self._engine
