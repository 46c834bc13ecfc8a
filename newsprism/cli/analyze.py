"""`newsprism analyze`: files to results on standard output, in this process."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from newsprism.cli import options
from newsprism.cli.render import one_line, show, utf8_console
from newsprism.models.article import Result
from newsprism.models.errors import UsageError
from newsprism.models.settings import TASKS, Settings

if TYPE_CHECKING:
    from newsprism.ray_jobs.ingest import Fields, Record

_BATCH_ARTICLES, _BATCH_CHARACTERS = 32, 200_000
_MAX_REJECT_RATE = 0.01
_BOTH_TASKS = ",".join(TASKS)


def analyze(
    files: Annotated[
        list[str],
        Argument(metavar="FILE...", help="Files, globs, folders, s3:// prefixes, or - for stdin."),
    ],
    json: Annotated[bool, Option("--json", help="Print one JSON result a line.")] = False,
    profiler: options.Profiler = Settings.profiler,
    commenter: options.Commenter = Settings.commenter,
    tasks: options.Tasks = _BOTH_TASKS,
    comments: options.Comments = Settings.comments,
    seed: options.Seed = Settings.seed,
    keep: options.Keep = None,
    id_field: options.IdField = None,
    title_field: options.TitleField = None,
    body_field: options.BodyField = None,
    lang: options.Lang = None,
) -> None:
    """Show the sentence roles and comment candidates of some articles, without Ray."""
    from newsprism.ray_jobs.ingest import Fields

    console = utf8_console()
    settings = Settings(
        profiler=profiler,
        commenter=commenter,
        tasks=tuple(tasks.split(",")),
        comments=comments,
        seed=seed,
    )
    fields = Fields(id_field, title_field, body_field, lang, tuple(keep or ()))
    counts: Counter[str] = Counter()
    results = _results(_records(files, fields, counts), settings)
    if json:
        from newsprism.ray_jobs.scoring.export import write_jsonl

        for result, kept in results:
            write_jsonl([result.to_dict() | ({"kept": kept} if keep else {})], sys.stdout.buffer)
            sys.stdout.buffer.flush()
    else:
        show(console, results)
    raise Exit(_conclude(counts))


def _records(files: list[str], fields: "Fields", counts: Counter[str]) -> "Iterator[Record]":
    """The articles. Everything else is counted and named on standard error."""
    from newsprism.ray_jobs.ingest import Record, Reject, read_inputs
    from newsprism.runtime import storage

    named = set(map(storage.normalize, files))
    for item in read_inputs(files, fields):
        if isinstance(item, Record):
            counts["articles"] += 1
            yield item
        elif isinstance(item, Reject):
            counts["rejects"] += 1
            _tell(one_line(f"rejected: {item.url}, line {item.line}: {item.message}"))
        else:
            # A stray picture in a folder is no fault; a file asked for by name is.
            stray = item.reason == "unknown_type" and item.url not in named
            counts["stray" if stray else "damaged" if item.reason == "damaged" else "unread"] += 1
            message = "\n  ".join(map(one_line, item.message.split("\n")))
            _tell(f"{'damaged' if item.reason == 'damaged' else 'not read'}: {message}")


def _results(
    records: "Iterable[Record]", settings: Settings
) -> Iterator[tuple[Result, dict[str, str | None]]]:
    analyzer = None
    for batch in _batches(records):
        if analyzer is None:
            # Only now, so that a mistyped name is reported without the wait for torch.
            from newsprism.api import Analyzer

            analyzer = Analyzer.from_settings(settings)
        results = analyzer.analyze([record.article for record in batch])
        yield from zip(results, (record.kept for record in batch), strict=True)


def _batches(records: "Iterable[Record]") -> "Iterator[list[Record]]":
    batch, characters = [], 0
    for record in records:
        batch.append(record)
        characters += len(record.article.body)
        if len(batch) == _BATCH_ARTICLES or characters >= _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _conclude(counts: Counter[str]) -> int:
    """The exit code that `newsprism score` gives for the same input."""
    from newsprism.ray_jobs.scoring.summary import MIN_REJECTS_TO_FAIL

    rejects, rows = counts["rejects"], counts["articles"] + counts["rejects"]
    if not (rows or counts["damaged"]):
        if counts["unread"] or counts["stray"]:
            raise UsageError("no input could be understood.")
        _tell("The input holds no articles.")
    if rejects:
        _tell(f"Rejected {rejects:,} of {rows:,} rows.")
    too_many = rejects >= MIN_REJECTS_TO_FAIL and rejects > _MAX_REJECT_RATE * rows
    return 3 if too_many or counts["damaged"] or counts["unread"] else 0


def _tell(message: str) -> None:
    print(message, file=sys.stderr)
