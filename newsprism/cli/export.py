"""`newsprism export`: an output folder's committed rows, on standard output."""

import sys
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from newsprism.cli.pipes import piped_output


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


def export(
    output: Annotated[str, Argument(metavar="OUT", help="The --output of `newsprism score`.")],
    rejects: Annotated[bool, Option("--rejects", help="The rejected rows instead.")] = False,
    format: Annotated[Format, Option(case_sensitive=False, help="How to write.")] = Format.JSONL,
) -> None:
    """Write the committed rows of an output folder to standard output."""
    from newsprism.runtime import storage
    from newsprism.runtime.table.export import write_csv, write_jsonl
    from newsprism.runtime.table.folder import Kind, OutputFolder
    from newsprism.runtime.table.reader import committed, read_rows

    folder = OutputFolder(storage.normalize(output))
    kind: Kind = "rejects" if rejects else "articles"
    state = committed(folder)
    rows = read_rows(folder, state, kind)
    with piped_output():
        if format is Format.CSV:
            write_csv(rows, sys.stdout.buffer, state, kind)
        else:
            write_jsonl(rows, sys.stdout.buffer)
