"""The DuckDB and pandas examples of docs/scoring.md, run as they are written."""

import re
from pathlib import Path

import duckdb
import pytest

from tests.report.newsroom import article, lines, score

PAGE = Path(__file__).parents[2] / "docs" / "scoring.md"


@pytest.fixture
def run_example(local, monkeypatch):
    """Runs a library's example on an output of which one run had no roles."""
    local.output = f"{local.root}/scored"
    coast = article(["main_event", *["evaluation"] * 3], [1, 7], id="a", publisher="Coast")
    local.put("a.jsonl", lines(coast, article(id="b", withheld="tragedy", publisher="Hill")))
    score(local)
    local.put("b.jsonl", lines(article(id="c")))
    score(local, ("comment",), keep=())
    monkeypatch.chdir(local.root)

    def run(library):
        blocks = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
        (code,) = (block for block in blocks if block.startswith(f"import {library}"))
        names = {}
        exec(code, names)
        return names

    return run


def test_duckdb_example(run_example):
    duckdb.sql("SET autoinstall_known_extensions = false")
    names = run_example("duckdb")
    assert names["mix"].to_numpy().tolist() == [
        ["Coast", "evaluation", 3, 0.75],
        ["Coast", "main_event", 1, 0.25],
        ["Hill", "main_event", 1, 1.0],
    ]
    best = dict(zip(names["best"]["id"], names["best"]["comment"].str[:4], strict=True))
    assert best == {"a": "On 7", "c": "On 3"}


def test_pandas_example(run_example):
    names = run_example("pandas")
    assert names["sentences"]["id"].tolist() == [*"aaaab"]
    assert names["mix"].to_dict("index") == {
        "Coast": {"evaluation": 0.75, "main_event": 0.25},
        "Hill": {"evaluation": 0.0, "main_event": 1.0},
    }
