"""`newsprism erase`: takedowns and retention."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Option

from newsprism.cli import options
from newsprism.cli.pipes import tell
from newsprism.cli.stopping import resumable
from newsprism.models.errors import UsageError

if TYPE_CHECKING:
    from newsprism.runtime.table.filters import Filters


@options.with_filters
def erase(
    output: options.Output,
    filters: "Filters",
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Remove the chosen articles from an output folder for good, and keep their ids out."""
    from newsprism.runtime.table import erase as table
    from newsprism.runtime.table.folder import OutputFolder

    def confirm(found: table.Erasure) -> None:
        if found.undecided:
            tell(f"Rows that stay for want of a date or number to compare: {found.undecided:,}.")
        if found.absent:
            tell(f"Ids that no stored article has, and that will be kept out: {found.absent:,}.")
        if not yes:
            tell(f"This cannot be undone. Erase {found}? [y/N]")
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise UsageError("nothing was erased. Answer y, or add --yes.")

    folder = OutputFolder.named(output)
    with resumable():
        print(f"Erased {table.erase(folder, filters, confirm, tell)}.")
