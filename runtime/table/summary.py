"""What a run did: the record that is returned, saved as JSON and shown on screen."""

import json
import shlex
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from newsprism.runtime.table import exit_codes
from newsprism.runtime.table.folder import FORMAT_VERSION
from newsprism.runtime.terminal import counted, duration, printable

_SHOWN = 10


@dataclass(frozen=True, order=True)
class UnscoredFile:
    """An object that committed no rows, and that the next run will try again."""

    source: str
    version: str
    kind: str
    message: str


@dataclass(frozen=True)
class Estimate:
    """What --dry-run expects of the real run, from a sample scored in one process."""

    objects: int
    rows: int
    workers: int
    sampled: int
    seconds: float


@dataclass
class Summary:
    """`read == written + rejected`. Fields that end in `_objects` count files; others, rows."""

    output: str
    run: str
    started: str
    models: dict[str, str | None]
    tasks: list[str]
    max_reject_rate: float
    read: int = 0
    written: int = 0
    rejected: int = 0
    withheld: int = 0
    repeated_ids: int = 0
    resumed: int = 0
    reused: int = 0
    erased: int = 0
    retrying: int = 0
    skipped: int = 0
    outdated: int = 0
    scored_objects: int = 0
    replaced_objects: int = 0
    partial_objects: int = 0
    skipped_objects: int = 0
    outdated_objects: int = 0
    moved_objects: int = 0
    departed_objects: int = 0
    pruned_objects: int = 0
    unknown_objects: int = 0
    lost_files: int = 0
    unknown: list[str] = field(default_factory=list)
    problems: list[UnscoredFile] = field(default_factory=list)
    workers: int = 0
    rate: float = 0.0
    seconds: float = 0.0
    startup_seconds: float = 0.0
    resumed_runs: list[str] = field(default_factory=list)
    languages: dict[str, int] = field(default_factory=dict)
    roles: dict[str, int] = field(default_factory=dict)
    warnings: dict[str, int] = field(default_factory=dict)
    withheld_reasons: dict[str, int] = field(default_factory=dict)
    reject_reasons: dict[str, int] = field(default_factory=dict)
    usage: dict[str, int] = field(default_factory=dict)  # of an LLM; in a dry run, expected
    estimate: Estimate | None = None

    @property
    def exit_code(self) -> int:
        """0, or 3 if the run is done but needs a look. A run that fails raises instead."""
        problems = len(self.problems) + self.reject_reasons.get("out_of_memory", 0)
        return exit_codes.exit_code(self.read, self.rejected, problems, self.max_reject_rate)

    def add(self, name: str, counts: Mapping[str, int]) -> None:
        """Add to one of the fields that count by value."""
        setattr(self, name, dict((Counter(getattr(self, name)) + Counter(counts)).most_common()))
        self.withheld = sum(self.withheld_reasons.values())

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, "exit_code": self.exit_code, **asdict(self)}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2)

    def __str__(self) -> str:
        lines = self._forecast(self.estimate) if self.estimate else self._counts()
        if self.usage:
            used = _mix({name.replace("_", " "): count for name, count in self.usage.items()})
            lines.append(f"{'LLM':<16} {'about ' * bool(self.estimate)}{used}")
        return printable("\n".join([*lines, *self._notes()]))

    def _counts(self) -> list[str]:
        rate = f"{self.rate:,.1f} articles/s" if self.workers else "nothing to score"
        if self.workers:
            rate += f" ({' and '.join(self.tasks)}, {counted(self.workers, 'worker')})"
        rows = [
            ("read", self.read, f"from {counted(self.scored_objects, 'file')}"),
            ("written", self.written, _mix(self.languages)),
            ("rejected", self.rejected, _mix(self.reject_reasons)),
            ("skipped as done", self.skipped, f"in {counted(self.skipped_objects, 'file')}"),
            ("withheld", self.withheld, _mix(self.withheld_reasons)),
        ]
        width = max(len(f"{count:,}") for _, count, _ in rows)
        return [
            *(f"{name:<16} {n:>{width},}  {note if n else ''}".rstrip() for name, n, note in rows),
            f"{'rate':<16} {rate}; {duration(self.seconds)} in all",
            f"{'output':<16} {self.output}",
        ]

    def _forecast(self, estimate: Estimate) -> list[str]:
        models = ", ".join(model for model in self.models.values() if model)
        time = "nothing to score"
        if estimate.sampled:
            time = (
                f"about {duration(estimate.seconds)} on {counted(estimate.workers, 'worker')}, "
                f"from a sample of {counted(estimate.sampled, 'article')}"
            ) + ", and the wait for the LLM" * bool(self.usage)
        return [
            "Dry run: nothing was scored or changed.",
            f"to score         about {estimate.rows:,} rows in {counted(estimate.objects, 'file')}",
            f"skipped as done  {self.skipped:,} rows in {counted(self.skipped_objects, 'file')}",
            f"models           {models}",
            f"time             {time}",
        ]

    def _notes(self) -> list[str]:
        pruned = "Would prune" if self.estimate else "Pruned"
        replaced = "Would replace" if self.estimate else "Replaced"
        notes = [
            (self.resumed, "row", "Took {} over from an interrupted run."),
            (self.replaced_objects, "file", replaced + " the earlier results of {}."),
            (self.reused, "row", "Started {} from stored results."),
            (self.moved_objects, "file", "Found {} under a new name, with the same articles."),
            (self.erased, "row", "Left out {} with an erased id."),
            (self.retrying, "row", "The next run will try {} again."),
            (self.pruned_objects, "file", pruned + " the results of {} no longer in the input."),
            (self.departed_objects, "file", "Kept the results of {} no longer in the input."),
            (self.lost_files, "file", "The output had lost {}; those rows count as not done."),
            (self.partial_objects, "file", "--limit left {} unfinished; a full run redoes it."),
            (self.repeated_ids, "row", "Found {} with an id that an earlier row has."),
            (
                self.outdated_objects,
                "file",
                f"--rescore would redo {{}} ({counted(self.outdated, 'row')}) "
                "scored with other models, rules or settings.",
            ),
        ]
        lines = [text.format(counted(count, noun)) for count, noun, text in notes if count]
        if exit_codes.too_many_rejects(self.read, self.rejected, self.max_reject_rate):
            lines.append(
                f"{self.rejected / self.read:.1%} of the rows were rejected, which is over "
                f"--max-reject-rate {self.max_reject_rate:g}."
            )
        if self.rejected:
            output = shlex.quote(self.output)
            lines.append(f"See the rejects with: newsprism export {output} --rejects")
        lines += [f"Not read, unknown type: {name}" for name in self.unknown[:_SHOWN]]
        if self.unknown_objects > _SHOWN:
            lines.append(f"... and {self.unknown_objects - _SHOWN:,} more of unknown type.")
        for problem in self.problems[:_SHOWN]:
            message = problem.message.replace("\n", "\n  ")
            lines.append(f"Not scored, {problem.kind.replace('_', ' ')}: {message}")
        if len(self.problems) > _SHOWN:
            lines.append(f"... and {len(self.problems) - _SHOWN:,} more, in the JSON summary.")
        return lines


def _mix(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())
