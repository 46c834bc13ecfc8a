"""The queue in front of a model, in which callers take turns.

`serve.batch` is first come, first served, and runs a batch of long articles as readily as one of
short ones. This is start-time fair queuing (Goyal et al. 1996): each caller's items are stamped
with the work that it has queued before them, and the lowest stamp goes first. So a caller with
nothing queued waits only for the batch that is running.
"""

import asyncio
import heapq
import itertools
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple

from newsprism.serve_deploy.config import Batching


class _Waiting(NamedTuple):
    stamp: float
    arrival: int
    places: float
    lanes: int
    item: Any
    answer: asyncio.Future


class Turns:
    """Gives `run` a batch while any of the `lanes` is free. It returns an output for each item."""

    def __init__(
        self, run: Callable[[list[Any]], Awaitable[Sequence[Any]]], batch: Batching, lanes: int = 1
    ) -> None:
        self._run = run
        self._batch = batch
        self._lanes = self._free = lanes
        self._waiting: list[_Waiting] = []
        self._arrivals = itertools.count()
        self._now = 0.0
        self._next_stamps: dict[str, float] = {}
        self._workers: set[asyncio.Task | None] = set()

    def submit(self, caller: str, item: Any, places: float, lanes: int = 1) -> asyncio.Future:
        """The item's output. Cancelling it takes an item that has not started out of the queue."""
        answer = asyncio.get_running_loop().create_future()
        stamp = self._next_stamps.get(caller, self._now)
        self._next_stamps[caller] = stamp + places
        waiting = _Waiting(stamp, next(self._arrivals), places, lanes, item, answer)
        heapq.heappush(self._waiting, waiting)
        self._add_worker()
        return answer

    def _add_worker(self) -> None:
        if self._waiting and self._free > 0 and len(self._workers) < self._lanes:
            self._workers.add(asyncio.create_task(self._work()))

    async def _work(self) -> None:
        try:
            if self._batch.wait_s and len(self._waiting) < self._batch.max_articles:
                await asyncio.sleep(self._batch.wait_s)
            while self._free > 0 and (batch := self._take()):
                self._free -= batch[0].lanes
                self._add_worker()
                await self._answer(batch)
                self._free += batch[0].lanes
        finally:
            self._workers.discard(asyncio.current_task())

    def _take(self) -> list[_Waiting]:
        """An item that needs more places than a batch has goes alone."""
        batch: list[_Waiting] = []
        room: float = self._batch.max_articles
        while self._waiting:
            first = self._waiting[0]
            if not first.answer.done():
                if batch and first.places > room:
                    break
                batch.append(first)
                room -= first.places
                self._now = first.stamp
            heapq.heappop(self._waiting)
        self._next_stamps = {c: at for c, at in self._next_stamps.items() if at > self._now}
        return batch

    async def _answer(self, batch: list[_Waiting]) -> None:
        try:
            outputs = await self._run([waiting.item for waiting in batch])
        except Exception as error:
            for waiting in batch:
                if not waiting.answer.done():
                    waiting.answer.set_exception(error)
        else:
            for waiting, output in zip(batch, outputs, strict=True):
                if not waiting.answer.done():
                    waiting.answer.set_result(output)
