"""`newsprism export` as analysts use it."""

import csv
import io
import json
import os
import subprocess
import sys
from datetime import UTC, date, datetime

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from newsprism import read_results
from newsprism.cli.main import app
from newsprism.models.errors import NewsprismError, UsageError
from newsprism.runtime import storage
from newsprism.runtime.table import export as formats
from newsprism.runtime.table import export_tables
from newsprism.runtime.table.export_types import find_types, kept_columns
from newsprism.runtime.table.schema import ARTICLES
from tests.report.test_command import FORMAT_1
from tests.tables.stored import Store, row

KEPT = {"code": "007", "views": "-5", "paid": "true", "day": "2026-01-31", "note": "=1+1"}


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def export(*arguments):
    result = run("export", *arguments)
    assert result.exit_code == 0, result.exception
    return result.stdout_bytes


def table(*arguments):
    return pq.read_table(io.BytesIO(export(*arguments, "--format", "parquet")))


def typed(*texts):
    kept = [pa.table({"kept": pa.array([[("x", t)]], ARTICLES.field("kept").type)}) for t in texts]
    return kept_columns(pa.concat_tables(kept), find_types(["x"], kept))["kept.x"]


@pytest.fixture
def store(site):
    store = Store(site.output, keep=KEPT)
    bare = row("9", position=2, sentences=None, comments=None)
    store.commit([row("007", kept=KEPT), row("8", position=1, kept=KEPT, comments=[]), bare])
    store.commit([row("8", "fix", night=2, title="Right", kept=KEPT | {"views": "12"})])
    return store


def test_filters_apply_to_the_latest_text(store):
    def titles(*options):
        return [json.loads(line)["title"] for line in export(store.output, *options).splitlines()]

    assert titles("--id", "8") == ["Ferry returns", "Right"]
    assert titles("--id", "8", "--latest") == titles("--where", "views>0") == ["Right"]
    assert table(store.output, "--where", "views<0", "--latest")["id"].to_pylist() == ["007"]


def test_flat_tables_have_a_row_for_each_sentence_or_comment(store, monkeypatch):
    monkeypatch.setattr(export_tables, "_REPEATED_BYTES", 1)
    sentences = table(store.output, "--rows", "sentences", "--latest")
    assert not any(pa.types.is_nested(field.type) for field in sentences.schema)
    chosen = sentences.select(["id", "sentence", "role", "p_evaluation", "kept.views"])
    assert [tuple(each.values()) for each in chosen.to_pylist()] == [
        ("007", 0, "main_event", 0.0125, -5),
        ("007", 1, "evaluation", 0.2, -5),
        ("8", 0, "main_event", 0.0125, 12),
        ("8", 1, "evaluation", 0.2, 12),
    ]
    comments = table(store.output, "--rows", "comments").to_pylist()
    assert [(c["id"], c["topic_name"], c["machine_generated"], c["model"]) for c in comments] == [
        ("007", "cost", True, "commenter@1"),
        ("8", "cost", True, "commenter@1"),
    ]


def test_kept_fields_have_their_types_in_each_format(store, tmp_path):
    def kept(found):
        return [found[f"kept.{name}"] for name in KEPT]

    flat = (store.output, "--rows", "comments", "--id", "007")
    assert kept(json.loads(export(*flat))) == ["007", -5, True, "2026-01-31", "=1+1"]
    (line,) = csv.DictReader(io.StringIO(export(*flat, "--format", "csv").decode()))
    assert kept(line) == ["007", "-5", "true", "2026-01-31", "'=1+1"]
    (path := tmp_path / "all.parquet").write_bytes(export(store.output, "--format", "parquet"))
    assert kept(pq.read_table(path).to_pylist()[0]) == ["007", -5, True, date(2026, 1, 31), "=1+1"]
    assert duckdb.sql(f"""SELECT sum("kept.views") FROM '{path}'""").fetchall() == [(2,)]
    assert pd.read_parquet(path)["id"].tolist() == ["007", "8", "9", "8"]
    assert json.loads(export(store.output, "--id", "007"))["kept"] == KEPT


def test_subset_with_no_rows_has_the_same_schema(store):
    none = table(store.output, "--rows", "comments", "--id", "9")
    assert not len(none) and none.schema == table(store.output, "--rows", "comments").schema


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["1", "", None, "-20"], [1, None, None, -20]),
        (["1", "2.5", "1e-05"], [1.0, 2.5, 0.00001]),
        (["1234567890123456789"], [1234567890123456789]),
        (["TRUE", "false"], [True, False]),
        (["2026-01-31", "2026-02-01 09:30"], [datetime(2026, 1, 31), datetime(2026, 2, 1, 9, 30)]),
        (
            ["2026-01-31T17:00:00+08:00", "Sat, 31 Jan 2026 04:00:00 EST", "2026-01-31T09:00"],
            [datetime(2026, 1, 31, 9, tzinfo=UTC)] * 3,
        ),
    ],
)
def test_values_of_one_type_are_converted(texts, values):
    assert [(type(v), v) for v in typed(*texts).to_pylist()] == [(type(v), v) for v in values]


@pytest.mark.parametrize(
    "texts",
    [
        ["7", "007"],
        ["7", "seven"],
        ["7", "true"],
        ["+4420"],
        ["12e3"],
        ["１２"],
        ["7\n"],
        ["nan"],
        ["9" * 20],
        ["9" * 5000],
        ["1234567890123456789", "0.5"],
        ["2026-02-30"],
        ["01/02/2026"],
        ["", None],
    ],
)
def test_values_that_a_type_would_change_stay_text(texts):
    column = typed(*texts)
    assert (column.type, column.to_pylist()) == (pa.string(), texts)


@given(st.lists(st.text("0123456789-+.e ", min_size=1, max_size=22), min_size=1, max_size=3))
def test_whole_numbers_are_written_back_as_they_came(texts):
    if (column := typed(*texts)).type in (pa.int64(), pa.string()):
        assert list(map(str, column.to_pylist())) == texts


@pytest.mark.parametrize("format", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--id", "7"], "no stored row matches the id '7'"),
        (["--where", "author=Ann"], "no field 'author'"),
        (["--rejects", "--rows", "comments"], "cannot be read with --rows comments"),
    ],
)
def test_bad_usage_writes_nothing(format, options, message):
    result = run("export", FORMAT_1, *options, "--format", format)
    assert isinstance(result.exception, UsageError) and message in str(result.exception)
    assert result.stdout_bytes == b""


def test_format_1_gives_every_table():
    for rows in "articles", "sentences", "comments":
        found = table(FORMAT_1, "--rows", rows, "--latest", "--where", "lang=en").to_pylist()
        assert [(r["id"], r["kept.publisher"]) for r in found] == [("007", "Harbour Gazette")]
    assert table(FORMAT_1, "--rejects", "--where", "reason=bad_json")["line"].to_pylist() == [3]


def test_parquet_that_was_cut_short_cannot_be_read(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "_ROW_GROUP_BYTES", 1)
    store = Store(tmp_path)
    _, second = store.commit([row("a")], [row("b", "b")])
    assert pq.ParquetFile(io.BytesIO(export(tmp_path, "--format", "parquet"))).num_row_groups == 2
    storage.delete(store.folder.at(second))
    result = run("export", tmp_path, "--format", "parquet")
    assert isinstance(result.exception, NewsprismError) and result.stdout_bytes
    with pytest.raises(pa.ArrowInvalid):
        pq.read_table(io.BytesIO(result.stdout_bytes))


def test_parquet_is_kept_off_a_terminal():
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "newsprism", "export", FORMAT_1, "--format", "parquet"]
    with os.fdopen(ours), os.fdopen(theirs) as terminal:
        done = subprocess.run(command, stdout=terminal, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and "> results.parquet" in done.stderr


@pytest.mark.parametrize("format", ["jsonl", "csv", "parquet"])
def test_analyze_reads_an_export_back(tmp_path, format):
    store = Store(tmp_path / "out", keep=KEPT)
    store.commit([row("007", kept=KEPT), row("-8", position=1, title="=Fares", kept=KEPT)])
    (path := tmp_path / f"export.{format}").write_bytes(export(store.output, "--format", format))
    keep = [option for name in KEPT for option in ("--keep", name)]
    result = run("analyze", path, "--json", "--tasks", "profile", *keep)
    assert result.exit_code == 0, result.output

    def essence(found):
        spans = [(s["text"], s["start"], s["end"]) for s in found["sentences"]]
        return found["id"], found["title"], found["lang"], spans, found["kept"]

    again = map(json.loads, result.stdout.splitlines())
    assert list(map(essence, again)) == list(map(essence, read_results(store.output)))
