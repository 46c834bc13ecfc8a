"""One run of `newsprism score`, from the listing to the summary."""

import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from newsprism.models.errors import NewsprismError
from newsprism.ray_jobs.score import dry_run
from newsprism.ray_jobs.score.capacity import OpenPool
from newsprism.ray_jobs.score.loading import Models
from newsprism.ray_jobs.score.plan import Plan, compare, divide, find_input
from newsprism.ray_jobs.score.progress import Progress
from newsprism.ray_jobs.score.request import Recipe, Request
from newsprism.ray_jobs.score.tasks import pack, unfinished
from newsprism.ray_jobs.score.worker import Assignment
from newsprism.runtime import storage
from newsprism.runtime.table import lease, manifest, staging
from newsprism.runtime.table.commit import Commit, sweep
from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.manifest import Manifest, Source
from newsprism.runtime.table.staging import Receipt
from newsprism.runtime.table.summary import Summary
from newsprism.runtime.table.tally import new_tally

_STAMP = "%Y%m%dT%H%M%SZ"
_STAGED_WORK_LASTS = timedelta(days=7)
_UNKNOWN_NAMED = 1000
_MANY_PARTS = 100


class Job:
    """`open_pool` is called only if there are rows to score."""

    def __init__(
        self, request: Request, models: Models, open_pool: OpenPool, progress: Progress
    ) -> None:
        self._request, self._models = request, models
        self._open_pool, self._progress = open_pool, progress
        self._unchecked = models.check
        self._folder = OutputFolder(storage.normalize(request.output))
        self._recipe = Recipe.of(request, models.ids)
        self._now, self._began = datetime.now(UTC), time.monotonic()
        self._run = f"{self._now:{_STAMP}}-{uuid.uuid4().hex[:8]}"
        self._summary = Summary(
            output=self._folder.url,
            run=self._run,
            started=self._now.isoformat(timespec="seconds"),
            models=models.ids,
            tasks=list(request.settings.tasks),
            max_reject_rate=request.max_reject_rate,
        )

    def run(self) -> Summary:
        request, folder, summary = self._request, self._folder, self._summary
        found = find_input(request, folder)
        summary.unknown_objects = len(found.unknown)
        summary.unknown = [obj.url for obj in found.unknown[:_UNKNOWN_NAMED]]
        if request.dry_run:
            state = Manifest() if folder.vacant() else manifest.load(folder)
            self._rehearse(compare(request, found, state, self._recipe.id, folder), state)
            return summary
        if self._unchecked and folder.vacant():
            self._check_models()  # so that a first run that cannot start leaves nothing behind
        folder.create()
        with lease.hold(folder, self._run, self._progress.say) as held:
            state = manifest.load(folder)
            plan = compare(request, found, state, self._recipe.id, folder)
            if size := sum(obj.size for obj in plan.pending) // 10**9:
                self._progress.say(f"Dividing about {size:,} GB of input among the workers.")
            divide(plan, request, state)
            if request.limit and plan.pending and not (plan.sections or plan.problems):
                self._progress.say(
                    "--limit never replaces a whole file's results with a few rows. "
                    "Try it with another --output."
                )
            receipts = self._stage(plan, state, held.check)
            self._describe(plan, state)
            if plan.sections or plan.problems or summary.pruned_objects or plan.needs_repair:
                held.check()
                self._commit(plan, state, receipts)
            sweep(folder, state, self._still_useful(receipts, plan, state))
            summary.seconds = self._seconds()
            with suppress(storage.StorageError):  # a commit's manifest has it too
                storage.write_bytes(folder.state("summary.json"), summary.to_json().encode())
        return summary

    def _stage(self, plan: Plan, state: Manifest, check: Callable[[], None]) -> list[Receipt]:
        """Score what no receipt covers yet. Returns every receipt."""
        folder, request, summary = self._folder, self._request, self._summary
        receipts = staging.receipts(folder)
        staged = staging.coverage(receipts, self._recipe.id)
        sections = [section for sections in plan.sections.values() for section in sections]
        summary.resumed = sum(chain.stop for s in sections for chain in staged.get(s.key, ()))
        if not (sections := unfinished(sections, staged)):
            return receipts
        self._check_models()
        area = staging.area(folder, state.number + 1, self._run)
        assignment = Assignment(
            folder, area, self._run, self._recipe.id, request.fields, self._models, request.limits
        )
        with self._open_pool(self._progress) as pool:
            tasks = pack(sections, staged, pool.size, request)
            summary.workers = min(pool.size, len(tasks))
            for problem in pool.run(tasks, assignment, self._progress, check):
                plan.give_up(problem)
        progress = self._progress
        summary.startup_seconds = round((progress.began or self._began) - self._began, 2)
        summary.rate = round(progress.scored / progress.seconds, 2) if progress.seconds else 0.0
        return receipts + staging.receipts(folder, area)

    def _commit(self, plan: Plan, state: Manifest, receipts: list[Receipt]) -> None:
        summary, recipe = self._summary, self._recipe
        commit = Commit(self._folder, state, self._run, f"{self._now:%Y-%m-%d}")
        read, parts = _choose_parts(plan, receipts, recipe.id)
        if len(parts) >= _MANY_PARTS:
            self._progress.say(f"Checking and committing {len(parts):,} files.")
        with new_tally() as tally:
            rows = commit.add(parts, read, tally)
            summary.repeated_ids = tally.repeated_ids()
        for name, counts in tally.counts.items():
            setattr(summary, name, dict(counts.most_common()))
        summary.read = sum(read.values())
        summary.written, summary.rejected = rows["articles"], rows["rejects"]
        summary.withheld = sum(summary.withheld_reasons.values())
        summary.resumed = min(summary.resumed, summary.read)
        summary.resumed_runs = sorted({receipt.run for receipt, _ in parts} - {self._run})

        change = commit.change
        change.removed_sources = plan.departed if self._request.prune else []
        commit.remove({*read, *change.removed_sources}, plan.lost_files)
        change.recipes = {recipe.id: recipe.described}
        change.sources = {
            source: replace(state.sources[source], complete=False)
            for source in plan.lost_sources.difference(change.removed_sources)
        }
        change.sources |= {
            obj.url: Source(obj.version, recipe.id, change.number, obj.url not in plan.partial)
            for obj in plan.pending
            if obj.url in read
        }
        summary.seconds = self._seconds()
        change.summary = summary.to_dict()
        commit.finish()

    def _rehearse(self, plan: Plan, state: Manifest) -> None:
        dry_run.check_writable(self._folder)
        rows, sample = dry_run.survey(plan, self._request)
        plan.sections = {obj.url: [] for obj in plan.pending if obj.url not in plan.problems}
        self._check_models()
        with self._open_pool(self._progress) as pool:
            timeout = self._request.limits.stall_seconds
            counts = (len(plan.sections), rows)
            self._summary.estimate = dry_run.estimate(*counts, sample, self._models, pool, timeout)
        self._describe(plan, state)
        self._summary.scored_objects, self._summary.seconds = 0, self._seconds()

    def _check_models(self) -> None:
        """It may load torch, so it runs at most once, and not for a run with nothing new."""
        check, self._unchecked = self._unchecked, None
        if check:
            check()

    def _describe(self, plan: Plan, state: Manifest) -> None:
        summary, rows = self._summary, state.rows_by_source()
        summary.scored_objects = len(plan.sections)
        summary.replaced_objects = len(plan.sections.keys() & state.sources.keys())
        summary.partial_objects = len(plan.partial)
        summary.skipped_objects = len(plan.done)
        summary.skipped = sum(rows[source] for source in plan.done)
        summary.outdated_objects = len(plan.outdated)
        summary.outdated = sum(rows[source] for source in plan.outdated)
        summary.pruned_objects = len(plan.departed) if self._request.prune else 0
        summary.departed_objects = len(plan.departed) - summary.pruned_objects
        summary.lost_files = len(plan.lost_files)
        summary.problems = sorted(plan.problems.values())

    def _still_useful(self, receipts: list[Receipt], plan: Plan, state: Manifest) -> list[Receipt]:
        """An interrupted run's parts outlive a run over other input, or with --limit."""
        oldest = f"{self._now - _STAGED_WORK_LASTS:{_STAMP}}"
        settled = {*plan.sections, *plan.problems} - plan.partial

        def wanted(span: staging.Span, recipe: str) -> bool:
            known = state.sources.get(span.source)
            done = (
                known and known.complete and (known.version, known.recipe) == (span.version, recipe)
            )
            return not done and span.source not in settled

        return [
            receipt
            for receipt in receipts
            if receipt.run > oldest
            and receipt.run != self._run
            and any(wanted(span, receipt.recipe) for span in receipt.spans)
        ]

    def _seconds(self) -> float:
        return round(time.monotonic() - self._began, 2)


def _choose_parts(
    plan: Plan, receipts: list[Receipt], recipe: str
) -> tuple[dict[str, int], list[tuple[Receipt, set[str]]]]:
    """The rows read from each source, and the parts that hold them, each with its sources."""
    staged = staging.coverage(receipts, recipe)
    read = dict.fromkeys(plan.sections, 0)
    parts: dict[str, tuple[Receipt, set[str]]] = {}
    for source, sections in plan.sections.items():
        for section in sections:
            chains = staged.get(section.key)
            if not chains or any(chain.total is None for chain in chains):
                raise NewsprismError(
                    f"some scored rows of {source} have gone from the staging area, so nothing "
                    "was committed. Run the command again."
                )
            read[source] += chains[0].total or 0
            for receipt in (receipt for chain in chains for receipt in chain.receipts):
                parts.setdefault(receipt.part, (receipt, set()))[1].add(source)
    return read, list(parts.values())
