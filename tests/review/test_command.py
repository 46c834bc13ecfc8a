"""`newsprism review` as a user runs it."""

import re
import signal
import socket
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from newsprism.cli.main import app
from newsprism.models.errors import UsageError
from tests.review.outputs import Client, csv_rows, story


def review(*arguments):
    return CliRunner().invoke(app, ["review", *map(str, arguments)], catch_exceptions=False)


def test_it_serves_without_ray_stops_on_ctrl_c_and_exports(output, tmp_path):
    output.add([story("a"), story("b", section="sport"), story("c")])
    command = [sys.executable, "-X", "importtime", "-m", "newsprism", "review", output.url]
    command += ["--where", "section=local"]
    with (
        (log := tmp_path / "log").open("w") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
        try:
            address = re.search(r"(http://127.0.0.1:\d+)/#key=(.+)", process.stdout.readline())
            client = Client(*address.groups())
            a, c = client.stories()
            client.judge(a, 0, "accepted")
            client.judge(c, 0, "rejected")
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0 and "Traceback" not in log.read_text()
    loaded = {line.rpartition("|")[2].strip() for line in log.read_text().splitlines()}
    assert "pyarrow" in loaded and not loaded & {"ray", "torch"}

    def exported(*flags):
        return [row["id"] for row in csv_rows(review(output.url, "--export", *flags).stdout_bytes)]

    assert exported() == ["a"]
    assert exported("--rejected") == ["a", "c"]
    assert exported("--rejected", "--id", "c") == ["c"]
    output.add([story("a", title="Put right")])
    assert exported() == [] and "corrected: 1" in review(output.url, "--export").stderr


@pytest.mark.parametrize(
    ("drafts", "flags", "message"),
    [
        ([], "", "has no drafts. Add them with: newsprism comment"),
        (None, "--id nobody", "no story in .* passes the filters"),
        (None, "--where colour=red", "no field 'colour'"),
        (None, "--rejected", "goes with --export"),
        (None, "--port {port}", "Try another --port"),
    ],
)
def test_bad_usage_names_its_cause(output, drafts, flags, message):
    output.add([story("a", drafts)])
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UsageError, match=message):
        review(output.url, *flags.format(port=taken.getsockname()[1]).split())


def test_a_folder_that_is_no_output_is_refused(tmp_path):
    with pytest.raises(UsageError, match="is not the output of a run"):
        review(tmp_path)
