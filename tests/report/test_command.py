"""`newsprism report` as users run it."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from newsprism.models.errors import UsageError
from newsprism.report.page import write_report
from newsprism.runtime import storage
from tests.report.newsroom import article, lines, score

FORMAT_1 = Path(__file__).parents[1] / "scoring" / "format_1"


def report(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "newsprism", "report", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def test_format_1_is_reported_without_torch_or_ray(tmp_path):
    output = shutil.copytree(FORMAT_1, tmp_path / "out")
    run = report(output, "--by", "publisher")
    assert (run.returncode, run.stdout) == (0, f"{output}/report.html\n")
    assert "By publisher" in (output / "report.html").read_text("utf-8")
    loaded = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "jinja2" in loaded and not {"torch", "ray"} & loaded


def test_field_that_was_not_kept_is_bad_usage(tmp_path):
    output = shutil.copytree(FORMAT_1, tmp_path / "out")
    run = report(output, "--by", "author")
    assert run.returncode == 2 and not (output / "report.html").exists()
    assert "error: --by author: this output did not keep that field (kept: publisher)" in run.stderr


def test_other_folder_is_refused_and_left_alone(tmp_path):
    with pytest.raises(UsageError, match="is not the output of a run"):
        write_report(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("output", ["out", "in/results", "in"])
def test_report_does_not_disturb_later_runs(site, output):
    site.output = storage.join(site.root, output)
    site.put("a.jsonl", lines(article(id="a")))
    score(site)
    url = write_report(site.output)
    written = storage.read_bytes(url)
    site.put("a.jsonl", lines(article(id="b"), article(id="c")))
    summary = score(site, prune=True)
    assert (summary.exit_code, summary.read, summary.unknown) == (0, 2, [])
    site.assert_holds(["b", "c"])
    assert storage.read_bytes(url) == written
    assert storage.read_bytes(write_report(site.output)) != written
