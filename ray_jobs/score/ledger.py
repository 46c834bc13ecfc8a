"""Remembers what each worker was doing, so that a death can be traced to a row.

Ray repeats a dead worker's task without limit. The rows that were in the model at a death are
repeated one at a time, and a row is blamed only after it has ended a process twice on its own,
or hung on its own. So a worker killed from outside costs no row.
"""

import time
from collections import Counter
from dataclasses import dataclass, field, replace

# A row within its task: which share, and which of that share's rows.
Row = tuple[int, int]

DEATHS_ALONE = 2


@dataclass
class History:
    """What earlier attempts at one task left behind."""

    suspects: set[Row] = field(default_factory=set)
    deaths_alone: Counter[Row] = field(default_factory=Counter)
    hung: set[Row] = field(default_factory=set)
    # Deaths outside the model, while loading, reading or writing, since work was last saved.
    other_deaths: int = 0
    saved: int = 0
    in_model: list[Row] = field(default_factory=list)

    def is_alone(self, rows: list[Row]) -> bool:
        return len(rows) == 1 and rows[0] in self.suspects

    def guilty(self, row: Row) -> bool:
        return row in self.hung or self.deaths_alone[row] >= DEATHS_ALONE


@dataclass
class Pulse:
    """What has happened since the driver last asked."""

    calls: int = 0
    scored: int = 0
    deaths: int = 0
    working: bool = False
    seconds: float = 0.0  # of the time from the run's first batch to its latest


class Ledger:
    """Runs as one small actor. Losing its memory costs only repeated work."""

    def __init__(self) -> None:
        self._tasks: dict[int, History] = {}
        self._pulse = Pulse()
        self._clock: float | None = None

    def open(self, task: int, saved: int) -> History:
        """A worker takes up a task with `saved` rows staged. A second call means a death."""
        self._pulse.calls += 1
        if (history := self._tasks.get(task)) is None:
            history = self._tasks[task] = History(saved=saved)
            return replace(history)
        self._pulse.deaths += 1
        if saved != history.saved:
            history.other_deaths = 0
        rows, history.in_model, history.saved = history.in_model, [], saved
        if not rows:
            history.other_deaths += 1
        elif history.is_alone(rows):
            history.deaths_alone[rows[0]] += 1
        history.suspects.update(rows)
        return replace(history)

    def enter(self, task: int, rows: list[Row]) -> None:
        """These rows go into the model now."""
        self._tasks.setdefault(task, History()).in_model = rows
        self._pulse.calls += 1
        self._pulse.working = True
        self._clock = self._clock or time.monotonic()

    def leave(self, task: int, scored: int) -> None:
        """The worker is alive, and has nothing in the model."""
        self._tasks.setdefault(task, History()).in_model = []
        self._pulse.calls += 1
        self._pulse.scored += scored
        if self._clock:
            before, self._clock = self._clock, time.monotonic()
            self._pulse.seconds += self._clock - before

    def overdue(self, task: int) -> None:
        """The model has hung, and the worker is about to end itself."""
        history = self._tasks.setdefault(task, History())
        if history.is_alone(history.in_model):
            history.hung.update(history.in_model)

    def pulse(self) -> Pulse:
        pulse, self._pulse = self._pulse, Pulse()
        return pulse
