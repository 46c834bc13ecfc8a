"""The DuckDB and pandas examples of docs/results.md, run as they are written."""

import re
import shutil
from pathlib import Path

import duckdb
import pytest

from newsprism import read_results
from tests.report.newsroom import article, lines, score
from tests.report.test_command import FORMAT_1
from tests.tables.test_export import export

PAGE = (Path(__file__).parents[2] / "docs" / "results.md").read_text("utf-8")


@pytest.fixture
def old(local, monkeypatch):
    local.output = str(shutil.copytree(FORMAT_1, f"{local.root}/scored"))
    monkeypatch.chdir(local.root)
    duckdb.sql("SET autoinstall_known_extensions = false")
    return local


@pytest.fixture
def corrected(old):
    """Both rows of format 1 are corrected, and a copy comes with no roles."""
    coast = article(["main_event", *["evaluation"] * 3], [1, 7], id="007", publisher="Coast")
    old.put("b.jsonl", lines(coast, article(id="008", withheld="harm", publisher="Hill")))
    score(old)
    old.put("c.jsonl", lines(coast | {"id": "copy"}))
    score(old, ("comment",), keep=())
    return old


def run_example(library):
    blocks = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    (code,) = (block for block in blocks if block.startswith(f"import {library}"))
    exec(code, names := {})
    return names


@pytest.mark.parametrize("output", ["old", "corrected"])
def test_duckdb_view_has_the_rows_of_latest(request, output):
    rows = read_results(request.getfixturevalue(output).output, latest=True)
    run_example("duckdb")
    viewed = duckdb.sql("SELECT source, position FROM latest ORDER BY ALL").fetchall()
    assert viewed == sorted((row["source"], row["position"]) for row in rows)


def test_duckdb_example(corrected):
    names = run_example("duckdb")
    assert names["mix"].to_numpy().tolist() == [
        ["Coast", "evaluation", 3],
        ["Coast", "main_event", 1],
        ["Hill", "main_event", 1],
    ]
    assert list(map(list, names["copies"]["ids"])) == [["007", "copy"]]


def test_pandas_example(corrected):
    ((arguments, file),) = re.findall(r"^newsprism export (scored .*) > (.*)", PAGE, re.MULTILINE)
    Path(file).write_bytes(export(*arguments.split()))
    assert run_example("pandas")["mix"].to_dict("index") == {
        "Coast": {"evaluation": 0.75, "main_event": 0.25},
        "Hill": {"evaluation": 0.0, "main_event": 1.0},
    }
