"""Remembers what each worker is doing, so that a death can be traced to a row.

Ray repeats a dead worker's block without limit. Its rows are then scored one at a time, and one is
blamed only after it has ended a process twice on its own, or hung on its own. So a worker that is
killed from outside costs no row.
"""

import os
import threading
import time
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field

from newsprism.models.errors import NewsprismError
from newsprism.runtime.table.staging import Receipt
from newsprism.runtime.table.summary import UnscoredFile

MAX_DEATHS = 10  # of one piece of work, with no row to blame


@dataclass(slots=True)
class Reading:
    """What the source found in a unit: `rows`, of which `matched` were stored, or a problem."""

    unit: str
    rows: int = 0
    matched: int = 0
    problem: UnscoredFile | None = None


@dataclass
class Attempts:
    """What earlier attempts at one piece of work left behind."""

    deaths: int = 0
    deaths_alone: Counter[int] = field(default_factory=Counter)
    hung: set[int] = field(default_factory=set)
    alone: int | None = None


@dataclass
class Pulse:
    """What has happened since the driver last asked."""

    calls: int = 0
    deaths: int = 0
    working: bool = False
    seconds: float = 0.0  # of the time from the run's first block to its latest
    readings: list[Reading] = field(default_factory=list)
    receipts: list[Receipt] = field(default_factory=list)
    usage: Counter[str] = field(default_factory=Counter)
    error: NewsprismError | None = None


class Ledger:
    """Threads may share one. Losing its memory costs only repeated work."""

    def __init__(self) -> None:
        self._open: dict[Hashable, Attempts] = {}
        self._pulse, self._lock = Pulse(), threading.Lock()
        self._clock: float | None = None

    def __reduce__(self) -> tuple[type["Ledger"], tuple[()]]:
        return Ledger, ()  # a worker that is sent one keeps its own

    def worker(self) -> Hashable:
        """The caller's name, which on Ray outlives its process."""
        return os.getpid()

    def open(self, work: Hashable, scoring: bool = False) -> Attempts:
        """A worker takes up a piece of work. If that is open already, a worker has died."""
        with self._lock:
            self._pulse.calls += 1
            if scoring and not self._clock:
                self._clock, self._pulse.working = time.monotonic(), True
            if (history := self._open.get(work)) is None:
                return deepcopy(self._open.setdefault(work, Attempts()))
            self._pulse.deaths += 1
            if history.alone is None:
                history.deaths += 1
            else:
                history.deaths_alone[history.alone] += 1
            history.alone = None
            return deepcopy(history)

    def enter(self, work: Hashable, row: int | None) -> None:
        """This one row goes into the model now."""
        with self._lock:
            self._open.setdefault(work, Attempts()).alone = row
            self._pulse.calls += 1

    def overdue(self, work: Hashable) -> None:
        """The model has hung, and the worker is about to end itself."""
        with self._lock:
            if (history := self._open.get(work)) and history.alone is not None:
                history.hung.add(history.alone)

    def close(self, work: Hashable) -> None:
        with self._lock:
            self._open.pop(work, None)

    def used(self, usage: Mapping[str, int]) -> None:
        with self._lock:
            self._pulse.usage.update(usage)

    def report(self, readings: list[Reading]) -> None:
        with self._lock:
            self._pulse.calls += 1
            self._pulse.readings += readings

    def saved(self, receipt: Receipt) -> None:
        with self._lock:
            self._pulse.calls += 1
            self._pulse.receipts.append(receipt)
            if self._clock:
                before, self._clock = self._clock, time.monotonic()
                self._pulse.seconds += self._clock - before

    def fail(self, error: NewsprismError) -> None:
        with self._lock:
            self._pulse.error = self._pulse.error or error

    def pulse(self) -> Pulse:
        with self._lock:
            pulse, self._pulse = self._pulse, Pulse()
            return pulse


@contextmanager
def watched(
    ledger: Ledger, work: Hashable, doing: str, scoring: bool = False
) -> Iterator[Attempts]:
    with reported(ledger):
        if (history := ledger.open(work, scoring)).deaths >= MAX_DEATHS:
            raise NewsprismError(
                f"workers died {MAX_DEATHS} times in a row while {doing}.\n"
                "Check that each worker has enough memory, then run the command again."
            )
        yield history
    ledger.close(work)


@contextmanager
def reported(ledger: Ledger) -> Iterator[None]:
    """Errors also go to the ledger, since Ray would lose their types and bury their messages."""
    try:
        yield
    except NewsprismError as error:
        ledger.fail(error)
        raise
