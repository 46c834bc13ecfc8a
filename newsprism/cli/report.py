"""`newsprism report`: one HTML page about an output folder."""

from typing import Annotated

from typer import Option

from newsprism.cli import options


def report(
    output: options.Output,
    by: Annotated[
        str | None,
        Option(metavar="FIELD", help="Compare the values of a --keep field, or of lang."),
    ] = None,
    latest: options.OnlyLatest = False,
) -> None:
    """Write OUT/report.html: counts, roles, the change since the last run, topics and examples."""
    from newsprism.report.page import write_report
    from newsprism.runtime.terminal import printable

    print(printable(write_report(output, by, latest)))
