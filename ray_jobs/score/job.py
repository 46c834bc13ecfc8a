"""One run of `newsprism score`, from the listing to the summary."""

import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial

from newsprism.models.errors import UsageError
from newsprism.ray_jobs.score import dry_run, probe
from newsprism.ray_jobs.score.capacity import Flow, OpenEngine
from newsprism.ray_jobs.score.plan import ScoringPlan, check_prune, compare, find_input
from newsprism.ray_jobs.score.publish import Publisher, note_problems
from newsprism.ray_jobs.score.source import Context, Input
from newsprism.ray_jobs.score.waves import Done, Waves
from newsprism.runtime import storage
from newsprism.runtime.readers import Found
from newsprism.runtime.scoring.ledger import Reading
from newsprism.runtime.scoring.loading import Models
from newsprism.runtime.scoring.progress import Progress
from newsprism.runtime.scoring.request import Request
from newsprism.runtime.table import ids, manifest
from newsprism.runtime.table.audit import Audit, audit
from newsprism.runtime.table.commit import Committer, writing
from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.manifest import Manifest
from newsprism.runtime.table.provenance import Provenance
from newsprism.runtime.table.summary import Estimate, Summary, UnscoredFile


def new_summary(folder: OutputFolder, models: Models, max_reject_rate: float) -> Summary:
    started = datetime.now(UTC).isoformat(timespec="seconds")
    return Summary(
        folder.url, "", started, models.ids, list(models.settings.tasks), max_reject_rate
    )


class ScoringJob:
    """`open_engine` is called only if there are rows to read."""

    def __init__(
        self, request: Request, models: Models, open_engine: OpenEngine, progress: Progress
    ) -> None:
        self._request, self._models = request, models
        self._open_engine, self._progress = open_engine, progress
        self._require_models = cache(models.require)  # it may load torch
        self._folder = OutputFolder(storage.normalize(request.output))
        self._recipe = Provenance.of(request.settings, request.fields, models.chosen, models.ids)
        self._began = time.monotonic()
        self._summary = new_summary(self._folder, models, request.max_reject_rate)

    def run(self) -> Summary:
        folder, summary = self._folder, self._summary
        found = find_input(self._request, folder)
        if self._request.dry_run:
            self._rehearse(found)
            return summary
        if folder.vacant() and found.objects:
            self._require_models()  # so that a first run that cannot start leaves nothing behind
        with writing(folder, self._progress.say) as writer:
            summary.run = writer.run
            self._score(writer, found)
            summary.seconds = self._seconds()
            with suppress(storage.StorageError):  # a commit's manifest has it too
                storage.write_bytes(folder.state("summary.json"), summary.to_json().encode())
        return summary

    def _score(self, writer: Committer, found: Found) -> None:
        request, summary, state = self._request, self._summary, writer.state
        if repair := self._repair(state, writer.audit, found):
            with writer.commit() as commit:
                commit.change.sources = repair.sources
                commit.remove(repair.removed_files)
        plan = self._plan(found, state)
        had_work = bool(plan.pending)
        empty = [
            Done(unit, Reading(unit.name)) for unit in probe.first_rows(plan, state, request.limit)
        ]
        if had_work and request.limit and not (plan.pending or plan.problems or empty):
            self._progress.say(
                "--limit never replaces a whole file's results with a few rows. "
                "Try it with another --output."
            )
        self._require_kept(plan, state)
        note_problems(summary, request, plan.problems)
        publisher = Publisher(writer, request, self._recipe, summary)
        waves = Waves(writer, plan.pending, summary)
        unread = {unit.name: unit.earlier.files for unit in plan.pending if unit.earlier}
        in_use = {path for files in unread.values() for path in files}
        writer.in_use = in_use.__contains__

        def commit_wave(wave: list[Done[Input]], last: bool) -> list[str]:
            for done in wave:
                unread.pop(done.unit.name, None)
            in_use.intersection_update(path for files in unread.values() for path in files)
            wave = publisher.accept([*wave, *empty] if last else wave)
            departed = plan.departed & state.sources.keys() if last else set()
            pruned = departed & plan.prunable
            to_close = last and (state.unfinished or summary.problems or not state.number)
            if wave or pruned or to_close:
                with writer.commit() as commit:
                    publisher.add(commit, wave, pruned)
                    summary.departed_objects = len(
                        departed.difference(commit.change.removed_sources)
                    )
                    if last:
                        if summary.read:
                            publisher.count_repeats(commit)
                        commit.end_run()
                    summary.seconds = self._seconds()
                    began = self._progress.began or self._began
                    summary.startup_seconds = round(began - self._began, 2)
                    commit.change.summary = summary.to_dict()
                writer.merge_small_files(to_the_last=last)
            writer.sweep()
            return [done.unit.name for done in wave]

        if plan.pending:
            flow = self._flow(writer, plan)
            if flow.expected:
                self._require_models()
            with self._open_engine(self._progress) as engine:
                writer.execute = engine.execute
                waves.run(engine, flow, self._progress, commit_wave)
        else:
            commit_wave([], last=True)
        waves.tidy(set(plan.done).__contains__)

    def _flow(self, writer: Committer, plan: ScoringPlan) -> Flow:
        tasks, expected = self._request.settings.tasks, set[str]()
        stages = tuple(dict.fromkeys(("profile", *tasks)))
        for unit in plan.pending:
            earlier = unit.earlier
            moved = earlier and earlier.source != unit.name
            expected.update(earlier.redo if earlier and (earlier.same_bytes or moved) else stages)
        context = Context(self._folder, writer.run, tasks, ids.erased_lists(self._folder))
        ids.erased(context.erased)  # a damaged list fails here, and not on every worker
        return Flow(context, self._models, stages, frozenset(expected), self._request.limits)

    def _repair(self, state: Manifest, found: Audit, inputs: Found) -> Manifest | None:
        """The change that counts a lost file's rows as not done."""
        if not found.lost:
            return None
        present = {obj.url for obj in inputs.objects}
        for path in found.damaged:
            if absent := state.files[path].rows.keys() - present:
                raise UsageError(
                    f"{self._folder.at(path)} is damaged, and {min(absent)} is not in the input to "
                    "score again.\nRestore the file, add its sources to the input, or delete it."
                )
        names = {name for path in found.lost for name in state.files[path].rows}
        self._summary.lost_files = len(found.lost)
        self._summary.problems = [
            UnscoredFile(
                name, state.sources[name].version, "lost", f"the results of {name} are lost."
            )
            for name in sorted(names - present)
        ]
        sources = {name: replace(state.sources[name], complete=False) for name in names}
        return Manifest(number=state.number, sources=sources, removed_files=sorted(found.lost))

    def _plan(self, found: Found, state: Manifest) -> ScoringPlan:
        request, summary = self._request, self._summary
        plan = compare(request, found, state, self._recipe)
        if request.prune and not request.force:
            check_prune(plan, state, self._folder.url)
        rows = state.rows_by_source()
        summary.skipped_objects, summary.outdated_objects = len(plan.done), len(plan.outdated)
        summary.skipped = sum(rows[source] for source in plan.done)
        summary.outdated = sum(rows[source] for source in plan.outdated)
        summary.departed_objects = len(plan.departed)
        return plan

    def _require_kept(self, plan: ScoringPlan, state: Manifest) -> None:
        if self._request.fields.keep and not self._request.force:
            probe.require_kept(plan.pending, {*self._request.fields.keep} - {*state.kept_fields()})

    def _rehearse(self, found: Found) -> None:
        request, folder, summary = self._request, self._folder, self._summary
        state = Manifest() if folder.vacant() else manifest.load(folder)
        if repair := self._repair(state, audit(folder, state), found):
            state.apply(repair)
        plan = self._plan(found, state)
        dry_run.check_writable(folder)
        rows, sample = dry_run.survey(plan, self._models)
        self._require_kept(plan, state)
        self._require_models()
        with self._open_engine(self._progress) as engine:
            call = partial(dry_run.rehearse, self._models, sample)
            seconds, usage = engine.rehearse(self._models, call, request.limits.stall_seconds)
        rows = min(rows, request.limit or rows)
        scale = rows / max(1, len(sample))
        summary.add("usage", {name: round(count * scale) for name, count in usage.items()})
        seconds *= scale / engine.workers
        summary.estimate = Estimate(len(plan.pending), rows, engine.workers, len(sample), seconds)
        earlier = {unit.earlier.source for unit in plan.pending if unit.earlier}
        summary.replaced_objects = len(earlier - plan.departed)
        summary.pruned_objects = len(plan.prunable - earlier)
        summary.departed_objects = len(plan.departed - earlier) - summary.pruned_objects
        note_problems(summary, request, plan.problems)
        summary.seconds = self._seconds()

    def _seconds(self) -> float:
        return round(time.monotonic() - self._began, 2)
