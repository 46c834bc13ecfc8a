"""Commits one wave of input objects: their new rows in, and their earlier rows out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import cache, partial
from itertools import chain

from newsprism.models.errors import NewsprismError
from newsprism.ray_jobs.score.plan import MAX_TRIES
from newsprism.ray_jobs.score.source import Input
from newsprism.ray_jobs.score.waves import Done
from newsprism.runtime import storage
from newsprism.runtime.scoring.request import Request
from newsprism.runtime.table import files, ids, staging
from newsprism.runtime.table.commit import Commit, Committer
from newsprism.runtime.table.exit_codes import looks_like_data
from newsprism.runtime.table.folder import TABLE_KINDS, kind_of
from newsprism.runtime.table.manifest import Manifest, Source
from newsprism.runtime.table.provenance import Provenance
from newsprism.runtime.table.staging import ERASED, PASSING, Span
from newsprism.runtime.table.summary import Summary, UnscoredFile

_UNKNOWN_NAMED = 1000


def note_problems(summary: Summary, request: Request, problems: Iterable[UnscoredFile]) -> None:
    """A file of unknown type is only named, unless it was asked for or looks like data."""
    named = set(map(storage.normalize, request.inputs))
    for problem in problems:
        if unknown := problem.kind == "unknown_type":
            summary.unknown_objects += 1
            summary.unknown += [problem.source] * (len(summary.unknown) < _UNKNOWN_NAMED)
        if not unknown or problem.source in named or looks_like_data(problem.source):
            summary.problems.append(problem)
    summary.problems.sort()


class Publisher:
    """Keeps `summary` up to date with what is committed."""

    def __init__(
        self, writer: Committer, request: Request, recipe: Provenance, summary: Summary
    ) -> None:
        self._writer, self._request, self._recipe, self._summary = writer, request, recipe, summary
        self._articles = writer.state.rows_by_source("articles")
        self._after = cache(self._recipe_after)

    def accept(self, wave: Sequence[Done[Input]]) -> list[Done[Input]]:
        """The units that may be committed. The others become the summary's problems."""
        problems = [each.reading.problem or self._loss(each) for each in wave]
        note_problems(self._summary, self._request, filter(None, problems))
        return [each for each, problem in zip(wave, problems, strict=True) if not problem]

    def add(self, commit: Commit, wave: Sequence[Done[Input]], pruned: set[str]) -> None:
        change, known = commit.change, self._writer.state.sources
        change.unfinished = change.unfinished or change.number
        expected, only_moved = Counter[str](), set[str]()
        for done in wave:
            name, gaps = done.unit.name, done.gaps()
            self._summary.erased += (erased := gaps.pop(ERASED, 0))
            expected[name] = done.reading.rows - erased
            if self._record(change, done, expected[name], gaps):
                only_moved.add(name)
        self._write(commit, [span for done in wave for span in done.spans], expected, only_moved)
        self._summary.replaced_objects += len(replaced := known.keys() & expected.keys())
        self._summary.pruned_objects = len(pruned := pruned.difference(change.removed_sources))
        change.removed_sources += sorted(pruned)
        commit.drop_rows(replaced.union(change.removed_sources))

    def _record(
        self, change: Manifest, done: Done[Input], rows: int, rejects: Counter[str]
    ) -> bool:
        """Enter one object in the manifest and the summary. True if it has only moved."""
        unit, matched, summary = done.unit, done.reading.matched, self._summary
        obj, earlier, recipe, tries, since = unit.obj, unit.earlier, self._recipe, 0, ""
        has_new_rows = rows - rejects.total() > matched
        if earlier:
            old = self._writer.state.sources[earlier.source]
            redone = earlier.redo if matched else frozenset(recipe.methods)
            recipe = self._after(old.recipe, redone, has_new_rows)
            tries = old.failed if earlier.same_bytes and not rejects["out_of_memory"] else 0
            since = earlier.since or ("" if has_new_rows else old.since)
        failed = sum(rejects[reason] for reason in PASSING)
        tries = tries + 1 if failed else 0
        if recipe.id not in change.recipes:
            change.recipes[recipe.id] = asdict(recipe)
        since = "" if unit.limit else since or self._writer.run
        change.sources[obj.url] = Source(
            obj.version, recipe.id, change.number, not unit.limit, obj.size, tries, since
        )
        if earlier and earlier.source != obj.url and matched >= self._articles[earlier.source]:
            change.removed_sources.append(earlier.source)
            summary.moved_objects += 1
            if not (earlier.redo or has_new_rows or failed):
                summary.skipped += rows
                summary.skipped_objects += 1
                return True
        summary.scored_objects += 1
        summary.partial_objects += bool(unit.limit)
        summary.read += rows
        summary.written += rows - rejects.total()
        summary.rejected += rejects.total()
        summary.reused += matched
        summary.retrying += failed if tries < MAX_TRIES else 0
        if rejects:
            summary.add("reject_reasons", rejects)
        return False

    def count_repeats(self, commit: Commit) -> None:
        held = {p: f for p, f in commit.held.items() if kind_of(p) == "articles" and f.rows}
        new = {path for path, file in held.items() if file.first[0] >= commit.change.unfinished}

        def hashes(paths: set[str]) -> Iterator[ids.Hashes]:
            folder = self._writer.folder
            return self._writer.execute(partial(ids.stored_hashes, folder, path) for path in paths)

        count = sum(sum(held[path].rows.values()) for path in new)
        self._summary.repeated_ids = ids.count_repeats(
            count, hashes(new), hashes(held.keys() - new)
        )

    def _loss(self, done: Done[Input]) -> UnscoredFile | None:
        """Why the unit's new rows are worse than those that they would replace."""
        unit, gaps = done.unit, done.gaps()
        had, has = self._articles[unit.name], done.reading.rows - gaps.total()
        if self._request.force:
            return None
        if has < done.reading.matched and (causes := PASSING.intersection(gaps)):
            kind, message = (
                min(causes),
                (
                    f"a row of {unit.name} failed while it was redone, so the file's results were "
                    "kept.\nThe next run tries again. To make the row a reject, add --force."
                ),
            )
        elif 2 * has < had:
            kind, message = (
                "shrunk",
                (
                    f"{unit.name} had {had:,} articles and now gives {has:,}, so its results were "
                    "kept.\nIt may be empty or half copied. If it is right, add --force."
                ),
            )
        else:
            return None
        return UnscoredFile(unit.name, unit.obj.version, kind, message)

    def _recipe_after(self, old: str, redone: frozenset[str], has_new_rows: bool) -> Provenance:
        stored = Provenance.stored(self._writer.state.recipes[old])
        return self._recipe.after(stored, redone, has_new_rows)

    def _write(
        self, commit: Commit, spans: list[Span], expected: Counter[str], uncounted: set[str]
    ) -> None:
        """Raises unless, for every source, the new files hold as many rows as were read."""
        writer, order = self._writer, commit.change.unfinished
        calls = [
            partial(
                files.publish,
                writer.folder,
                {kind: commit.new_path(kind) for kind in TABLE_KINDS},
                group,
                order,
                writer.run,
                uncounted.intersection(span.unit for span in group),
            )
            for group in _groups(spans, self._request.limits.file_bytes)
        ]
        found: Counter[str] = Counter()
        for written, tally in writer.execute(calls):
            commit.add(written)
            for file in filter(None, written.values()):
                found.update(file.rows)
            for name, counts in tally.items():
                self._summary.add(name, counts)
        for source in (
            source for source in chain(expected, found) if found[source] != expected[source]
        ):
            staging.discard(writer.folder, {span.part for span in spans if span.unit == source})
            raise NewsprismError(
                f"{expected[source]:,} rows were read from {source}, but {found[source]:,} were "
                "written or rejected, so none were committed. Run the command again."
            )


def _groups(spans: list[Span], file_bytes: int) -> Iterator[list[Span]]:
    start = size = 0
    for end, span in enumerate(spans, 1):
        size += len(span) * span.row_bytes
        if size >= file_bytes or end == len(spans):
            yield spans[start:end]
            start, size = end, 0
