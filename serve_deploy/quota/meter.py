"""Charges calls to keys without blocking the event loop, and sees each charge settled."""

import asyncio
import logging
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from newsprism.serve_deploy.quota.keys import key_digest
from newsprism.serve_deploy.quota.store import Account, NewerStore, Store, StoreUnavailable

_T = TypeVar("_T")
_PATIENCE_S = 10.0  # for one store call, its wait for a thread included
_RETRY_S = 0.5
_log = logging.getLogger(__name__)


@dataclass
class Hold:
    """One call's charge, from before it is reserved until it is settled."""

    digest: str
    units: int
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    reserving: Future | None = None


class Meter:
    """A `Store` for async code. Every call to the store runs on a thread of the meter's own."""

    def __init__(self, store: Store, lease_s: float) -> None:
        self._store = store
        self._lease_s = lease_s
        self._threads = ThreadPoolExecutor(4, thread_name_prefix="quota")
        self._settling: set[asyncio.Task] = set()
        self._up = True

    async def is_up(self) -> bool:
        try:
            await self._ask(self._store.check)
        except StoreUnavailable:
            return False
        return True

    async def identify(self, key: str) -> Account | None:
        return await self._ask(lambda: self._store.account(key_digest(key)))

    async def reserve(self, hold: Hold) -> tuple[bool, Account | None]:
        """If this raises or is cancelled, the hold may have been taken: settle it all the same."""
        hold.reserving = self._threads.submit(
            self._store.reserve, hold.digest, hold.id, hold.units, self._lease_s
        )
        return await self._wait(hold.reserving)

    def settle(self, hold: Hold, *, keep: int) -> "asyncio.Future[Account | None]":
        """Settle in the background, whatever becomes of the caller, and retry through an outage.

        The future holds the key's standing after the first try, or None if that try failed.
        """
        first_try: asyncio.Future[Account | None] = asyncio.get_running_loop().create_future()
        task = asyncio.create_task(self._settle(hold, keep, first_try))
        self._settling.add(task)
        task.add_done_callback(self._settling.discard)
        return asyncio.shield(first_try)

    async def close(self) -> None:
        if self._settling:
            await asyncio.wait(self._settling, timeout=_PATIENCE_S)
        for task in self._settling:
            task.cancel()
        await asyncio.to_thread(self._store.close)
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _settle(self, hold: Hold, keep: int, first_try: asyncio.Future) -> None:
        # A refund that overtook its reservation would find nothing to give back.
        while hold.reserving and not hold.reserving.done():
            await asyncio.sleep(0.01)
        deadline = time.monotonic() + self._lease_s  # after which the store refunds by itself
        account, settled = None, False
        while True:
            with suppress(StoreUnavailable):
                account = await self._ask(
                    lambda: self._store.settle(hold.digest, hold.id, keep=keep)
                )
                settled = True
            if not first_try.done():
                first_try.set_result(account)
            if settled or time.monotonic() > deadline:
                return
            await asyncio.sleep(_RETRY_S)

    async def _ask(self, operation: Callable[[], _T]) -> _T:
        return await self._wait(self._threads.submit(operation))

    async def _wait(self, running: "Future[_T]") -> _T:
        try:
            async with asyncio.timeout(_PATIENCE_S):
                answer = await asyncio.wrap_future(running)
        except (StoreUnavailable, NewerStore, TimeoutError) as error:
            cause = str(error) or f"{self._store.location} did not answer in {_PATIENCE_S:g} s."
            if self._up:
                _log.error("Refusing calls: %s", cause)
            self._up = False
            raise StoreUnavailable(cause) from error
        if not self._up:
            _log.warning("The keys at %s are back.", self._store.location)
        self._up = True
        return answer
