"""Keeps account of the staged rows, and hands over whole units to be committed, wave by wave."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Generic, TypeVar

from newsprism.models.errors import NewsprismError
from newsprism.ray_jobs.score.capacity import Engine, Flow
from newsprism.ray_jobs.score.source import Share, Unit
from newsprism.runtime import storage
from newsprism.runtime.scoring.ledger import Pulse, Reading
from newsprism.runtime.scoring.progress import Progress
from newsprism.runtime.table import staging
from newsprism.runtime.table.commit import STAMP, Committer
from newsprism.runtime.table.staging import Span
from newsprism.runtime.table.summary import Summary

U = TypeVar("U", bound=Unit)

_STAGED_WORK_LASTS = timedelta(days=7)
_FRUITLESS_PASSES = 3


@dataclass(slots=True)
class Done(Generic[U]):
    """A unit that has been read to its end, with spans that hold each of its rows once."""

    unit: U
    reading: Reading
    spans: list[Span] = field(default_factory=list)

    def gaps(self) -> Counter[str]:
        return Counter(reason for span in self.spans for reason in span.gaps.values())


class Waves(Generic[U]):
    """The driver's memory follows the units and the uncommitted blocks, and never the rows."""

    def __init__(self, writer: Committer, units: Sequence[U], summary: Summary) -> None:
        self._writer, self._summary = writer, summary
        self._units = {unit.name: unit for unit in units}
        self._spans: dict[str, list[Span]] = {}
        self._readings: dict[str, Reading] = {}
        self._parts: dict[str, set[str]] = {}  # each with the units that may still want it
        # A row that failed in an earlier run, for a cause that may have passed, is tried again.
        saved = (span for receipt in staging.receipts(writer.folder) for span in receipt.spans)
        self._note(span for span in saved if staging.PASSING.isdisjoint(span.gaps.values()))

    def run(
        self,
        engine: Engine,
        flow: Flow,
        progress: Progress,
        commit: Callable[[list[Done[U]], bool], Iterable[str]],
    ) -> None:
        """`commit` is told whether its wave is the last, and returns the units that it settled."""
        writer, summary = self._writer, self._summary
        total, done, fruitless = sum(unit.size + 1 for unit in self._units.values()), 0, 0
        ready: list[Done[U]] = []
        due = time.monotonic() + flow.limits.wave_seconds
        while self._units:
            before = len(self._units), progress.scored
            for pulse in engine.run(flow, self._shares()):
                writer.check()
                if isinstance(pulse.error, storage.NotFound) and len(self._units) < before[0]:
                    break  # Ray repeated a read of files that a wave has replaced since
                ready += (whole := self._take(pulse))
                done += sum(each.unit.size + 1 for each in whole)
                progress.update(pulse, done / total)
                summary.workers = engine.workers
                if progress.seconds:
                    summary.rate = round(progress.scored / progress.seconds, 2)
                if ready and self._units and time.monotonic() >= due:
                    self._settle(commit(_in_order(ready), False))
                    ready, due = [], time.monotonic() + flow.limits.wave_seconds
            fruitless = fruitless + 1 if before == (len(self._units), progress.scored) else 0
            if fruitless == _FRUITLESS_PASSES:
                raise NewsprismError(
                    f"Ray gave no rows of {next(iter(self._units))} in {fruitless} attempts.\n"
                    "Check the nodes' memory and disks, then run the command again."
                )
        self._settle(commit(_in_order(ready), True))

    def tidy(self, settled: Callable[[str], bool]) -> None:
        """An interrupted run's parts outlive a run over other input, for a week."""
        writer = self._writer
        oldest = f"{writer.began - _STAGED_WORK_LASTS:{STAMP}}"

        def wanted(unit: str) -> bool:
            superseded = unit.startswith("articles/") and unit not in writer.state.files
            return not (superseded or settled(unit))

        useful = (p for p, units in self._parts.items() if p > oldest and any(map(wanted, units)))
        staging.keep_only(writer.folder, useful)

    def _note(self, spans: Iterable[Span]) -> set[str]:
        touched = set()
        for span in spans:
            self._parts.setdefault(span.part, set()).add(span.unit)
            if (unit := self._units.get(span.unit)) and unit.key == span.key:
                self._spans.setdefault(unit.name, []).append(span)
                touched.add(unit.name)
        return touched

    def _take(self, pulse: Pulse) -> list[Done[U]]:
        """The units that are now whole, or that cannot be read."""
        if pulse.error:
            raise pulse.error
        self._summary.add("usage", pulse.usage)
        news = {each.unit: each for each in pulse.readings if each.unit in self._units}
        self._readings |= news
        whole = []
        touched = self._note(span for receipt in pulse.receipts for span in receipt.spans)
        for name in touched.union(news) & self._readings.keys():
            reading, spans = self._readings[name], self._spans.get(name, [])
            if not reading.problem and sum(map(len, spans)) < reading.rows:
                continue
            spans = [] if reading.problem else staging.cover(spans, reading.rows)
            if reading.problem or sum(map(len, spans)) == reading.rows:
                whole.append(Done(self._units.pop(name), self._readings.pop(name), spans))
                self._spans.pop(name, None)
        for span in (span for each in whole for span in each.spans):
            if (run := span.part.partition(".")[0]) != self._writer.run:
                self._summary.resumed += len(span)
                self._summary.resumed_runs = sorted({*self._summary.resumed_runs, run})
        return whole

    def _shares(self) -> list[Share]:
        def staged(name: str) -> list[range]:
            ranges: list[range] = []
            for span in staging.cover(self._spans.get(name, ()), 1 << 62):
                joins = ranges and ranges[-1].stop == span.start
                ranges.append(range(ranges.pop().start if joins else span.start, span.stop))
            return ranges

        return [
            (unit, staged(name) if name in self._spans else ())
            for name, unit in self._units.items()
        ]

    def _settle(self, names: Iterable[str]) -> None:
        settled = set(names)
        for units in self._parts.values():
            units -= units & settled
        spent = [part for part, units in self._parts.items() if not units]
        staging.discard(self._writer.folder, spent)
        for part in spent:
            del self._parts[part]


def _in_order(ready: list[Done[U]]) -> list[Done[U]]:
    return sorted(ready, key=lambda each: each.unit.name)
