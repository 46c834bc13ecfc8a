"""The command tree, and the one place where errors become messages and exit codes."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from newsprism.cli import (
    analyze,
    comment,
    demo,
    doctor,
    erase,
    evaluate,
    export,
    keys,
    report,
    review,
    score,
    serve,
    topics,
    train,
)
from newsprism.cli.pipes import discard
from newsprism.models.errors import NewsprismError, UsageError
from newsprism.runtime.process import collect_seldom

app = typer.Typer(
    help="Label each sentence of a news article with its role, and draft comment candidates.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"newsprism {version('newsprism')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


app.command()(demo.demo)
app.command()(analyze.analyze)
app.command()(score.score)
app.command()(comment.comment)
app.command()(erase.erase)
app.command()(export.export)
app.command()(report.report)
app.command()(review.review)
app.command()(topics.topics)
app.command()(train.train)
app.command("eval")(evaluate.evaluate)
app.command()(serve.serve)
app.add_typer(keys.app, name="keys")
app.command()(doctor.doctor)


def main() -> None:
    collect_seldom()
    try:
        app()
    except NewsprismError as error:
        print("error: " + str(error).replace("\n", "\n       "), file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except BrokenPipeError:
        discard(sys.stdout)  # the reader, such as `head`, has what it wants
