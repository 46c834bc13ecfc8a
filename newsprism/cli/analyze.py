"""`newsprism analyze`: files to results on standard output, in this process."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from newsprism.cli import options
from newsprism.cli.pipes import piped_output, tell
from newsprism.cli.render import show, utf8_console
from newsprism.models.article import Result
from newsprism.models.errors import UsageError
from newsprism.models.labels import one_line
from newsprism.models.settings import Settings
from newsprism.runtime.table import exit_codes

if TYPE_CHECKING:
    from newsprism.runtime.readers import Fields, Record

_BATCH_ARTICLES, _BATCH_CHARACTERS = 32, 200_000


@dataclass
class _Seen:
    rows: int = 0
    rejects: int = 0
    kept: set[str] = field(default_factory=set)  # the kept fields that some row has
    problems: list[str] = field(default_factory=list)  # why each unread file was not read


@options.with_settings()
@options.with_fields
def analyze(
    settings: Settings,
    fields: "Fields",
    files: Annotated[
        list[str],
        Argument(metavar="FILE...", help="Files, globs, folders, s3:// prefixes, or - for stdin."),
    ],
    json: Annotated[bool, Option("--json", help="Print one JSON result a line.")] = False,
) -> None:
    """Show the sentence roles and comment candidates of some articles, without Ray."""
    console = utf8_console()
    seen = _Seen()
    results = _results(_records(files, fields, seen), settings)
    with piped_output():
        if json:
            from newsprism.runtime.table.export import write_jsonl

            for result, kept in results:
                row = result.to_dict() | ({"kept": kept} if fields.keep else {})
                write_jsonl([row], sys.stdout.buffer)
                sys.stdout.buffer.flush()
        else:
            show(console, results)
    raise Exit(_conclude(seen, fields.keep))


def _records(files: list[str], fields: "Fields", seen: _Seen) -> "Iterator[Record]":
    """The articles. Everything else is counted and named on standard error."""
    from newsprism.runtime import storage
    from newsprism.runtime.readers import Record, Reject, read_inputs

    named = set(map(storage.normalize, files))
    for item in read_inputs(files, fields):
        if isinstance(item, Record):
            seen.rows += 1
            seen.kept.update(name for name, value in item.kept.items() if value is not None)
            yield item
        elif isinstance(item, Reject):
            seen.rows += 1
            seen.rejects += 1
            tell(one_line(f"rejected: {item.url}, line {item.line}: {item.message}"))
        else:
            # A stray picture in a folder is no fault; a file asked for by name is.
            if item.reason != "unknown_type" or item.url in named:
                seen.problems.append(item.reason)
            message = "\n  ".join(map(one_line, item.message.split("\n")))
            tell(f"{'damaged' if item.reason == 'damaged' else 'not read'}: {message}")


def _results(
    records: "Iterable[Record]", settings: Settings
) -> Iterator[tuple[Result, dict[str, str | None]]]:
    analyzer = None
    # An endpoint idles between batches, so they must be long beside a call.
    scale = max(settings.llm_concurrency // 4, 1) if settings.calls_endpoint else 1
    for batch in _batches(records, scale):
        if analyzer is None:
            # Only now, so that a mistyped name is reported without the wait for torch.
            from newsprism.models.analyzer import LocalAnalyzer
            from newsprism.runtime.model_folders import localize, require_backbones

            analyzer = LocalAnalyzer(localize(settings))
            # A profiler has a backbone for each language, and the input may need only one.
            require_backbones(analyzer.settings, ["commenter"])
        results = analyzer.analyze([record.article for record in batch])
        yield from zip(results, (record.kept for record in batch), strict=True)


def _batches(records: "Iterable[Record]", scale: int) -> "Iterator[list[Record]]":
    batch, characters = [], 0
    for record in records:
        batch.append(record)
        characters += len(record.article.body)
        if len(batch) == scale * _BATCH_ARTICLES or characters >= scale * _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _conclude(seen: _Seen, keep: tuple[str, ...]) -> int:
    """The exit code that `newsprism score` gives for the same input."""
    if not seen.rows:
        if exit_codes.is_bad_usage(seen.problems):
            raise UsageError("no input could be understood.")
        if not seen.problems:
            tell("The input holds no articles.")
    if seen.rejects:
        tell(f"Rejected {seen.rejects:,} of {seen.rows:,} rows.")
    if seen.rows > seen.rejects and (absent := [name for name in keep if name not in seen.kept]):
        raise UsageError(f"no row has the field {', '.join(absent)}.\nCheck --keep.")
    return exit_codes.exit_code(seen.rows, seen.rejects, len(seen.problems))
