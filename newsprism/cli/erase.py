"""`newsprism erase`: takedowns and retention."""

import sys
from typing import Annotated

from typer import Option

from newsprism.cli import filters
from newsprism.cli.stopping import resumable
from newsprism.models.errors import UsageError


def erase(
    output: filters.Output,
    id: filters.Id = None,
    ids: filters.Ids = None,
    where: filters.Where = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Remove the chosen articles from an output folder for good, and keep their ids out."""
    from newsprism.runtime import storage
    from newsprism.runtime.table import erase as table
    from newsprism.runtime.table.filters import Filters
    from newsprism.runtime.table.folder import OutputFolder

    def say(message: str) -> None:
        print(message, file=sys.stderr, flush=True)

    def confirm(found: table.Erasure) -> None:
        if found.undecided:
            say(f"Rows that stay for want of a date or number to compare: {found.undecided:,}.")
        if not yes:
            say(f"This cannot be undone. Erase {found}? [y/N]")
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise UsageError("nothing was erased. Answer y, or add --yes.")

    folder = OutputFolder(storage.normalize(output))
    with resumable():
        print(f"Erased {table.erase(folder, Filters.parse(id, ids, where), confirm, say)}.")
