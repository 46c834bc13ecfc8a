"""`newsprism review`: the editor's desk for the drafts in an output folder."""

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from typer import Option

from newsprism.cli import options
from newsprism.cli.pipes import piped_output, tell
from newsprism.models.errors import UsageError

if TYPE_CHECKING:
    from newsprism.runtime.table.filters import Filters


@options.with_filters
def review(
    output: options.Output,
    filters: "Filters",
    port: Annotated[int, Option(min=0, max=65535, help="By default, a free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page, if run at a desktop.")] = True,
    export: Annotated[
        bool, Option("--export", help="Write the accepted drafts to standard output, as CSV.")
    ] = False,
    rejected: Annotated[bool, Option("--rejected", help="Export the rejected ones too.")] = False,
) -> None:
    """Accept, edit or reject an output folder's drafts, on a page on this machine."""
    from newsprism.review import server
    from newsprism.review.csv_export import verdicts_csv
    from newsprism.review.desk import Desk
    from newsprism.review.query import Query
    from newsprism.runtime.table.folder import OutputFolder

    if rejected and not export:
        raise UsageError("--rejected goes with --export.")
    desk = Desk(OutputFolder.named(output), filters)
    if export:
        current = desk.uncorrected(given := Query(desk.filters).verdicts(desk.folder))
        if corrected := len(given) - len(current):
            tell(f"Verdicts left out, since their stories have been corrected: {corrected:,}.")
        with piped_output():
            sys.stdout.buffer.write(verdicts_csv(current, rejected))
        return

    def announce(url: str) -> None:
        print(f"The desk is ready at {url}", flush=True)
        tell("Each verdict is saved as you give it. Ctrl-C closes the desk.")

    desk.require_drafts()
    with suppress(KeyboardInterrupt):
        server.run(desk, port, announce, browser and _at_a_desktop())


def _at_a_desktop() -> bool:
    """Without a display, `webbrowser` would start a text browser in this terminal."""
    has_display = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    return bool(has_display) and sys.stdout.isatty()
