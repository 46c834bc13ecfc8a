"""`newsprism demo`: the batch job from end to end, on the bundled sample articles."""

import shlex
import shutil
import sys
import tempfile
from importlib.resources import as_file, files
from pathlib import Path

from newsprism.cli.render import show, utf8_console
from newsprism.models.article import Result
from newsprism.models.errors import NewsprismError, UsageError
from newsprism.models.settings import DEFAULT_COMMENTER, Settings


def demo() -> None:
    """Score six fictional articles on a local Ray, and show their roles and comments."""
    from newsprism import read_results, score

    console = utf8_console()
    commenter = _commenter()
    print("Scoring the sample articles on a local Ray.", file=sys.stderr)
    with (
        as_file(files("newsprism") / "samples.jsonl") as samples,
        tempfile.TemporaryDirectory(prefix="newsprism-demo-") as scratch,
    ):
        output = str(Path(scratch, "results"))
        summary = score([str(samples)], output, commenter=commenter, address="local", workers=1)
        show(console, ((Result.from_dict(row), {}) for row in read_results(output)))
    if summary.rejected or summary.exit_code:
        raise NewsprismError(f"some sample articles were not scored.\n{summary}")
    command = _command()
    flag = "" if commenter == DEFAULT_COMMENTER else f" --commenter {commenter}"
    print(
        "\nThe articles are fiction. Next, try your own (JSON Lines, CSV, Parquet or .txt):\n"
        f"  {command} analyze article.txt{flag}\n"
        f"  {command} score articles/ --output results/{flag}",
        file=sys.stderr,
    )


def _commenter() -> str:
    from newsprism.runtime.model_folders import require_backbones

    try:
        require_backbones(Settings(commenter=DEFAULT_COMMENTER))
    except UsageError as error:
        cause = str(error).partition("\n")[0]
        print(
            f"The `fluent` commenter needs its backbone, so this demo uses `fast`.\n  ({cause})",
            file=sys.stderr,
        )
        return "fast"
    return DEFAULT_COMMENTER


def _command() -> str:
    """How to run this program again: after `make demo`, it is not on PATH."""
    if shutil.which("newsprism"):
        return "newsprism"
    if Path(sys.argv[0]).name == "newsprism":
        return shlex.quote(sys.argv[0])
    return f"{shlex.quote(sys.executable)} -m newsprism"
