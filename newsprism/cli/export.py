"""`newsprism export`: an output folder's committed rows, on standard output."""

import sys
from enum import StrEnum
from typing import Annotated

from typer import Option

from newsprism.cli import filters
from newsprism.cli.pipes import piped_output
from newsprism.models.errors import UsageError

Latest = Annotated[
    bool, Option("--latest", help="One row for each id: the text that reached the output last.")
]


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"
    PARQUET = "parquet"


class Rows(StrEnum):
    ARTICLES = "articles"
    SENTENCES = "sentences"
    COMMENTS = "comments"


def export(
    output: filters.Output,
    id: filters.Id = None,
    ids: filters.Ids = None,
    where: filters.Where = None,
    latest: Latest = False,
    rows: Annotated[Rows, Option(case_sensitive=False, help="What a row is.")] = Rows.ARTICLES,
    rejects: Annotated[bool, Option("--rejects", help="The rejected rows instead.")] = False,
    format: Annotated[Format, Option(case_sensitive=False, help="How to write.")] = Format.JSONL,
) -> None:
    """Write the committed rows of an output folder to standard output."""
    from newsprism.runtime import storage
    from newsprism.runtime.table import export_plan
    from newsprism.runtime.table.filters import Filters
    from newsprism.runtime.table.folder import OutputFolder

    if format is Format.PARQUET and sys.stdout.isatty():
        raise UsageError("Parquet is not text. Send it to a file: add > results.parquet.")
    with piped_output():
        export_plan.export(
            OutputFolder(storage.normalize(output)),
            sys.stdout.buffer,
            rejects=rejects,
            latest=latest,
            filters=Filters.parse(id, ids, where),
            rows=rows.value,
            format=format.value,
        )
