"""Each caller's share of one ingress replica: of its open calls, and of its event loop."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from newsprism.serve_deploy.api.refusals import Refusal

_BRIEF_S = 0.005
_REST = 4  # times as long as the loop was held


class Callers:
    def __init__(self, max_open_calls: int | None) -> None:
        self._most = max_open_calls
        self._open: Counter[str] = Counter()
        self._resting: dict[str, float] = {}

    @contextmanager
    def open_call(self, caller: str) -> Iterator[None]:
        if self._most and self._open[caller] >= self._most:
            message = f"This key has {self._most:,} calls open. Wait until one is answered."
            raise Refusal("too_many_calls", message)
        self._open[caller] += 1
        try:
            yield
        finally:
            self._open[caller] -= 1
            if not self._open[caller]:
                del self._open[caller]

    @asynccontextmanager
    async def holding_the_loop(self, caller: str) -> AsyncIterator[None]:
        """For a block with no await. After a slow one, this caller's next waits for the others."""
        while (wait := self._resting.get(caller, 0) - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        began = time.thread_time()
        try:
            yield
        finally:
            if (took := time.thread_time() - began) > _BRIEF_S:
                now = time.monotonic()
                self._resting = {name: end for name, end in self._resting.items() if end > now}
                self._resting[caller] = now + _REST * took
