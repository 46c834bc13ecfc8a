"""`newsprism export`: an output folder's committed rows, on standard output."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from newsprism.cli import options
from newsprism.cli.pipes import piped_output
from newsprism.models.errors import UsageError

if TYPE_CHECKING:
    from newsprism.runtime.table.filters import Filters


@options.with_filters
def export(
    output: options.Output,
    filters: "Filters",
    latest: options.OnlyLatest = False,
    rows: Annotated[
        Literal["articles", "sentences", "comments"],
        Option(case_sensitive=False, help="What a row is."),
    ] = "articles",
    rejects: Annotated[bool, Option("--rejects", help="The rejected rows instead.")] = False,
    format: Annotated[
        Literal["jsonl", "csv", "parquet"], Option(case_sensitive=False, help="How to write.")
    ] = "jsonl",
) -> None:
    """Write the committed rows of an output folder to standard output."""
    from newsprism.runtime.table import export_plan
    from newsprism.runtime.table.folder import OutputFolder

    if format == "parquet" and sys.stdout.isatty():
        raise UsageError("Parquet is not text. Send it to a file: add > results.parquet.")
    with piped_output():
        export_plan.export(
            OutputFolder.named(output),
            sys.stdout.buffer,
            rejects=rejects,
            latest=latest,
            filters=filters,
            rows=rows,
            format=format,
        )
