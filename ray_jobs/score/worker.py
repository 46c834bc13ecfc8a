"""One worker: reads a task's rows, scores them in batches, and stages them as it goes."""

import socket
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import pyarrow as pa

from newsprism.models.errors import NewsprismError, UsageError
from newsprism.ray_jobs.score.entries import Entry, entries
from newsprism.ray_jobs.score.ledger import History, Row
from newsprism.ray_jobs.score.loading import Analyzes, Models, try_canaries
from newsprism.ray_jobs.score.part import Part
from newsprism.ray_jobs.score.request import Limits
from newsprism.ray_jobs.score.tasks import Share, Task
from newsprism.runtime import storage
from newsprism.runtime.readers import Fields, Record, Reject
from newsprism.runtime.readers.records import excerpt
from newsprism.runtime.table import schema, staging
from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.problems import Problem

MAX_OTHER_DEATHS = 10
_FIRST_BATCH_ROWS = 8


@dataclass(frozen=True)
class Assignment:
    """What every worker of a run is told. `area` is the run's staging area."""

    folder: OutputFolder
    area: str
    run: str
    recipe: str
    fields: Fields
    models: Models
    limits: Limits


class Witness(Protocol):
    """The Ledger, or a line to it."""

    def open(self, task: int, saved: int) -> History: ...
    def enter(self, task: int, rows: list[Row]) -> None: ...
    def leave(self, task: int, scored: int) -> None: ...


class ModelBroken(Exception):
    """The models now fail on any article, as after a GPU fault. Only a new process can go on."""


class Worker:
    def __init__(self, assignment: Assignment, witness: Witness) -> None:
        self._job, self._witness, self._limits = assignment, witness, assignment.limits
        self._batch_rows = min(_FIRST_BATCH_ROWS, self._limits.batch_rows)

    def run(self, task: Task) -> list[Problem]:
        """Stage what earlier attempts left of the task. Returns the objects that failed."""
        job = self._job
        url = storage.join(job.area, str(task.index))
        shares = self._resume(task, url)
        history = self._witness.open(task.index, sum(share.done for share in shares.values()))
        if history.other_deaths >= MAX_OTHER_DEATHS:
            raise NewsprismError(
                f"workers died {history.other_deaths} times in a row while loading the models, or "
                f"reading the files from {task.shares[0].section.piece.obj.url} on.\n"
                "Check that each worker has enough memory, then run the command again."
            )
        analyzer = self._analyzer
        part = Part(job.folder, url, job.run, job.recipe)
        problems: list[Problem] = []
        was_suspect = False
        for batch in self._batches(entries(shares, job.fields, problems), history):
            suspect = batch[0].row in history.suspects
            if suspect and (not was_suspect or history.deaths_alone[batch[0].row]):
                part.save()  # the process may be about to die
            was_suspect = suspect
            self._score(analyzer, task.index, batch, history, part)
            for (index, number), item in batch:
                if isinstance(item, int):
                    part.cover(shares[index], number, total=item, rows=0)
                else:
                    part.cover(shares[index], number + 1)
            if part.seconds >= self._limits.save_seconds or part.size >= self._limits.part_bytes:
                part.save()
        part.save()
        return problems

    @cached_property
    def _analyzer(self) -> Analyzes:
        if not self._job.folder.exists():
            raise UsageError(
                f"a worker on {socket.gethostname()} cannot see {self._job.folder.url}.\n"
                "On several nodes, use s3:// or a folder that all of them mount."
            )
        return self._job.models.load()

    def _resume(self, task: Task, url: str) -> dict[int, Share]:
        links: dict[str, list[staging.Link]] = {}
        for receipt in staging.receipts(self._job.folder, url):
            for span in receipt.spans:
                links.setdefault(span.source, []).append((span, receipt))
        shares = {}
        for index, share in enumerate(task.shares):
            chain = staging.follow(links.get(share.section.piece.obj.url, ()), share.done)
            if chain.total is None:
                shares[index] = replace(share, done=chain.stop)
        return shares

    def _batches(self, unread: Iterator[Entry], history: History) -> Iterator[list[Entry]]:
        """A row that was in the model when a worker died gets a batch of its own."""
        batch: list[Entry] = []
        rows = chars = 0
        for entry in unread:
            alone = entry.row in history.suspects
            if alone and batch:
                yield batch
                batch, rows, chars = [], 0, 0
            batch.append(entry)
            rows += not isinstance(entry.item, int)
            if isinstance(entry.item, Record):
                chars += _chars(entry.item)
            if alone or rows >= self._batch_rows or chars >= self._limits.batch_chars:
                yield batch
                batch, rows, chars = [], 0, 0
        if batch:
            yield batch

    def _score(
        self, analyzer: Analyzes, task: int, batch: list[Entry], history: History, part: Part
    ) -> None:
        rejects = [item for _, item in batch if isinstance(item, Reject)]
        records = {row: item for row, item in batch if isinstance(item, Record)}
        for row in [row for row in records if history.guilty(row)]:
            rejects.append(self._blame(records.pop(row), row in history.hung))
        tables: list[pa.Table] = []
        if records:
            self._witness.enter(task, list(records))
            began = time.monotonic()
            tables = self._analyze(analyzer, list(records.values()), rejects)
            fitting = len(records) * self._limits.batch_seconds / (time.monotonic() - began + 1e-6)
            self._batch_rows = int(
                max(1, min(fitting, 4 * self._batch_rows, self._limits.batch_rows))
            )
        self._witness.leave(task, sum(map(len, tables)))
        part.add("articles", tables)
        if rejects:
            rejects.sort(key=lambda reject: (reject.url, reject.position))
            part.add("rejects", [schema.rejects_table(rejects, self._job.run)])

    def _analyze(
        self, analyzer: Analyzes, records: Sequence[Record], rejects: list[Reject]
    ) -> list[pa.Table]:
        """Halve a batch that raises, until the rows that raise on their own are found."""
        try:
            results = analyzer.analyze([record.article for record in records])
            return [schema.articles_table(records, results, self._job.run)]
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}"
        if half := len(records) // 2:
            first = self._analyze(analyzer, records[:half], rejects)
            return first + self._analyze(analyzer, records[half:], rejects)
        try:
            try_canaries(analyzer)
        except Exception as error:
            raise ModelBroken from error
        rejects.append(_reject(records[0], "model_error", f"the model raised {cause}"))
        return []

    def _blame(self, record: Record, hung: bool) -> Reject:
        if hung:
            limit = self._limits.hang_seconds
            return _reject(record, "model_timeout", f"the model gave no answer in {limit:g} s")
        return _reject(record, "worker_died", "the worker's process died on this row, three times")


def _chars(record: Record) -> int:
    texts = (record.article.id, record.article.title, record.article.body, *record.kept.values())
    return sum(len(text) for text in texts if text)


def _reject(record: Record, reason: str, message: str) -> Reject:
    article = record.article
    shown = excerpt(f"{article.id[:200]}: {article.title[:200] or article.body[:200]}")
    return Reject(record.url, record.position, record.line, reason, excerpt(message, 500), shown)
