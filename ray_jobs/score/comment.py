"""`newsprism comment`: adds comments to stored rows, from their stored sentences and roles."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsprism.models.article import content_digest
from newsprism.models.errors import UsageError
from newsprism.ray_jobs.score.capacity import Flow, OpenEngine
from newsprism.ray_jobs.score.job import new_summary
from newsprism.ray_jobs.score.source import Context
from newsprism.ray_jobs.score.waves import Done, Waves
from newsprism.runtime.readers import Fields
from newsprism.runtime.scoring import blocks
from newsprism.runtime.scoring.loading import Models
from newsprism.runtime.scoring.progress import Progress
from newsprism.runtime.scoring.request import WorkerLimits
from newsprism.runtime.scoring.stored import Stored
from newsprism.runtime.table import staging
from newsprism.runtime.table.commit import Committer, writing
from newsprism.runtime.table.counts import RunCounts
from newsprism.runtime.table.filters import Filters
from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.provenance import Provenance
from newsprism.runtime.table.reader import committed, files_with_rows, read_groups
from newsprism.runtime.table.summary import Summary, UnscoredFile

_CHANGED = ("comments", "withheld", "withheld_confidence", "warnings", "models")
_NO_ROLES = "no_roles"


@dataclass(frozen=True)
class Chosen:
    """The chosen rows of the data file `name`, by their `numbers` in it."""

    name: str
    key: str
    numbers: np.ndarray
    sources: frozenset[str]
    is_small = False

    @property
    def size(self) -> int:
        return len(self.numbers) << 12

    def rows(self, context: Context, stored: Stored, skip: int) -> Iterator[blocks.BlockRow]:
        index = 0
        for group, numbers in _by_group(read_groups(context.folder, self.name), self.numbers):
            for row in group.take(numbers).to_pylist():
                reason = _NO_ROLES if row["sentences"] is None else None
                flags = {"wants_comments": True, "keep_earlier": True}
                yield row | flags | {"index": index, "reason": reason}
                index += 1


def comment(
    folder: OutputFolder,
    filters: Filters,
    models: Models,
    open_engine: OpenEngine,
    progress: Progress,
    limits: WorkerLimits = WorkerLimits(),  # noqa: B008
) -> Summary:
    began, summary = time.monotonic(), new_summary(folder, models, max_reject_rate=0)
    filters.check(committed(folder))
    recipe = Provenance.of(models.settings, Fields(), models.chosen, models.ids)
    mark = content_digest(recipe.id, repr(filters.where), *sorted(filters.ids))
    with writing(folder, progress.say) as writer:
        writer.audit.require_whole(folder)
        summary.run, units = writer.run, []
        for path in files_with_rows(writer.state, "articles"):
            if unit := _choose(folder, path, filters, mark):
                if writer.state.files[path].commented == mark:
                    summary.skipped += len(unit.numbers)
                    summary.skipped_objects += 1
                else:
                    units.append(unit)
        if not (units or summary.skipped):
            raise filters.nothing_matched()
        waves = Waves(writer, units, summary)
        if units:
            models.require()
            task = ("comment",)
            flow = Flow(Context(folder, writer.run, task), models, task, frozenset(task), limits)
            with open_engine(progress) as engine:
                writer.execute = engine.execute
                waves.run(engine, flow, progress, partial(_commit, writer, summary))
        waves.tidy(lambda name: False)
    if summary.reject_reasons.get(_NO_ROLES, 0) == summary.read > 0:
        raise UsageError(
            "the chosen rows have no sentences. Run `newsprism score` with the task profile."
        )
    summary.seconds = round(time.monotonic() - began, 2)
    return summary


def _choose(folder: OutputFolder, path: str, filters: Filters, mark: str) -> Chosen | None:
    masks, sources = [np.zeros(0, bool)], set()
    for group in read_groups(folder, path, sorted({"source", *filters.columns})):
        masks.append((mask := filters.mask(group)).to_numpy(zero_copy_only=False))
        sources.update(pc.unique(group["source"].filter(mask)).to_pylist())
    numbers = np.flatnonzero(np.concatenate(masks)).astype(np.int32)
    return Chosen(path, mark, numbers, frozenset(sources)) if len(numbers) else None


def _commit(writer: Committer, summary: Summary, wave: list[Done[Chosen]], last: bool) -> list[str]:
    """A row that failed stays as it was, and the same command tries its file again."""
    with writer.commit() as commit:
        edits = [
            ([d.unit.name], partial(_edit, writer.folder, d.unit.numbers, d.spans)) for d in wave
        ]
        for path, done in zip(commit.rewrite(edits), wave, strict=True):
            gaps = done.gaps()
            mark = "" if gaps.keys() - {_NO_ROLES} else done.unit.key
            commit.add({path: replace(commit.change.files[path], commented=mark)})
            commit.renumber(done.unit.sources)
            summary.scored_objects += 1
            summary.read += done.reading.rows
            summary.written += done.reading.rows - gaps.total()
            for reason, count in gaps.items():
                message = f"{count:,} of the chosen rows in {path} got no comments."
                summary.problems.append(UnscoredFile(path, "", reason, message))
            summary.add("reject_reasons", gaps)
        for tally in writer.execute(partial(_tally, writer.folder, done.spans) for done in wave):
            for name, counts in tally.items():
                summary.add(name, counts)
    return [done.unit.name for done in wave]


def _tally(folder: OutputFolder, spans: Sequence[staging.Span]) -> RunCounts:
    tally = RunCounts()
    for rows in staging.rows(folder, spans):
        tally.add(rows.filter(pc.field("reason").is_null()))
    return tally


def _edit(
    folder: OutputFolder,
    numbers: np.ndarray,
    spans: Sequence[staging.Span],
    groups: Iterable[pa.Table],
) -> Iterator[pa.Table]:
    staged = pa.concat_tables(t.select([*_CHANGED, "reason"]) for t in staging.rows(folder, spans))
    for group, own in _by_group(groups, numbers):
        new, staged = staged[: len(own)], staged[len(own) :]
        sound = new["reason"].is_null().to_numpy()
        columns = {name: new[name].filter(sound).combine_chunks() for name in _CHANGED}
        yield blocks.update(group, own[sound].tolist(), columns)


def _by_group(
    groups: Iterable[pa.Table], numbers: np.ndarray
) -> Iterator[tuple[pa.Table, np.ndarray]]:
    start = 0
    for group in groups:
        yield group, numbers[(start <= numbers) & (numbers < start + len(group))] - start
        start += len(group)
