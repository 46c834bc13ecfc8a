"""The output folder as its readers meet it."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from pyarrow import fs
from typer.testing import CliRunner

from newsprism import Article, Result, read_results
from newsprism.cli.main import app
from newsprism.models.article import Comment, Sentence
from newsprism.models.errors import UsageError
from newsprism.models.settings import Settings
from newsprism.runtime import storage
from newsprism.runtime.readers import Fields
from newsprism.runtime.table import schema
from newsprism.runtime.table.export import cell
from tests.scoring.sites import FORMAT_1, ids, jsonl
from tests.scoring.stand_ins import stand_in


def export(*arguments):
    result = CliRunner().invoke(app, ["export", *arguments], catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout_bytes.decode()


def test_result_has_one_shape_in_python_and_parquet():
    articles = [Article("1", "渡轮", "渡轮今天恢复运营，票价不变。"), Article("2", body="Hm.")] * 2
    analyzer = stand_in(Settings()).load()
    results = analyzer.comment(analyzer.profile(articles))
    results[2].sentences, results[3].comments = None, None
    rows = pa.table(schema.result_columns(results)).to_pylist()
    assert [Result.from_dict(row) for row in rows] == results
    for column, record in ("sentences", Sentence), ("comments", Comment):
        declared = schema.ARTICLES.field(column).type.value_type.names
        assert declared == [field.name for field in fields(record)]


def test_kept_fields_may_collide_and_change_under_one_schema(local):
    row = {"id": "a", "body": "The ferry is back.", "source": "Gazette", "year": 2026}
    local.put("a.jsonl", json.dumps(row).encode())
    local.score(fields=Fields(keep=("source",)))
    local.put("b.jsonl", json.dumps({**row, "id": "b"}).encode())
    local.score(fields=Fields(keep=("year", "absent")), force=True, only_new=True)
    kept = [row["kept"] for row in local.rows()]
    assert kept == [{"source": "Gazette"}, {"year": "2026", "absent": None}]
    table = pq.read_table(f"{local.output}/articles")
    assert (len(table), table.column_names) == (2, [*schema.ARTICLES.names, "run_date"])
    assert len(pq.read_table(f"{local.output}/rejects")) == 0
    lines = list(csv.DictReader(io.StringIO(export(local.output, "--format", "csv"))))
    assert [(r["kept.source"], r["kept.year"]) for r in lines] == [("Gazette", ""), ("", "2026")]


def test_export_gives_one_line_for_each_committed_row(site):
    site.put("a.jsonl", jsonl(["007", "008"], **{"008": "One\u2028two\x85three"}) + b"junk\n")
    site.score()
    assert [json.loads(line) for line in export(site.output).splitlines()] == site.rows()
    assert json.loads(export(site.output, "--rejects"))["line"] == 3
    (reject,) = csv.DictReader(io.StringIO(export(site.output, "--rejects", "--format", "csv")))
    assert (reject["reason"], reject["excerpt"]) == ("bad_json", "junk")


def test_plain_parquet_readers_see_the_committed_rows(site):
    site.put("a.jsonl", b"junk\n" + jsonl(["old"]))
    site.put("b.jsonl", jsonl(["b"]))
    site.score()
    site.put("a.jsonl", jsonl(["new", "short"], short="Hm."))
    site.score(fields=Fields(keep=("id",)))
    store = fs.LocalFileSystem()
    if storage.is_s3(site.output):
        store = fs.S3FileSystem(
            access_key=os.environ["AWS_ACCESS_KEY_ID"],
            secret_key=os.environ["AWS_SECRET_ACCESS_KEY"],
            region=os.environ["AWS_DEFAULT_REGION"],
            endpoint_override=os.environ["AWS_ENDPOINT_URL"],
        )
    root = site.output.removeprefix("s3://")
    table = ds.dataset(f"{root}/articles", filesystem=store, partitioning="hive").to_table()
    frame = pd.read_parquet(f"{root}/articles", filesystem=store)
    assert sorted(table["id"].to_pylist()) == sorted(frame["id"]) == ["b", "new", "short"]
    roles = frame.explode("sentences")["sentences"].str["role"].value_counts()
    assert roles.to_dict() == {"main_event": 3}
    assert pd.read_parquet(f"{root}/rejects", filesystem=store).empty


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_export_ends_quietly_when_its_reader_leaves(local, format):
    local.put("a.jsonl", jsonl(ids("a", 20), pad=10_000))
    local.score()
    command = [sys.executable, "-m", "newsprism", "export", local.output, "--format", format]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_export_to_a_full_disk_says_so():
    command = [sys.executable, "-m", "newsprism", "export", FORMAT_1]
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert done.stderr == "error: the disk is full, so the output is incomplete.\n"


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(1)", "\tx", " \n=1", "＝1", "\u200b=1"])
def test_csv_keeps_text_from_becoming_a_formula(local, text):
    assert (cell(text), cell("a=1")) == (f"'{text}", "a=1")
    local.put("a.jsonl", json.dumps({"title": text, "body": text, "tag": text}).encode())
    local.score(fields=Fields(keep=("tag",)))
    (row,) = csv.DictReader(io.StringIO(export(local.output, "--format", "csv")))
    assert (row["title"], row["kept.tag"]) == (cell(local.rows()[0]["title"]), f"'{text}")
    assert json.loads(row["sentences"])[0]["text"] == text


@pytest.mark.parametrize("inside", ["/results", ""])
def test_output_inside_the_input_is_not_read_as_input(site, inside):
    site.put("a.jsonl", jsonl(["a"]))
    site.output = site.input + inside
    site.score()
    storage.write_bytes(f"{site.output}/report.html", b"<p>")
    summary = site.score()
    assert (summary.read, summary.skipped_objects, summary.unknown) == (0, 1, [])


def test_foreign_files_are_never_deleted(site):
    site.put("a.jsonl", jsonl(["a"]))
    notes, theirs = f"{site.output}/notes.txt", f"{site.output}/articles/theirs.parquet"
    storage.write_bytes(notes, b"mine")
    site.score()
    storage.write_bytes(theirs, b"mine")
    with pytest.raises(UsageError, match=r"theirs.parquet was not written by Newsprism"):
        site.score()
    assert storage.read_bytes(notes) == storage.read_bytes(theirs) == b"mine"


def test_wrong_output_is_explained(site):
    with pytest.raises(UsageError, match="is not the output of a run"):
        read_results(site.output)
    site.output = site.put("a.jsonl", jsonl(["a"]))
    site.put("b.jsonl", jsonl(["b"]))
    with pytest.raises(UsageError, match="is a file"):
        site.score()


def test_missing_bucket_wrong_keys_and_no_input_fail_with_the_cause(site, minio, monkeypatch):
    with pytest.raises(UsageError, match="no input matches"):
        site.score()
    assert site.files("") == []
    site.put("a.jsonl", jsonl(["a"]))
    site.output = "s3://no-such-bucket/out"
    with pytest.raises(UsageError, match=r"^cannot .*NoSuchBucket"):
        site.score()
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(UsageError, match=r"(?s)^cannot .*credentials are wrong"):
        site.score()


def test_folder_of_format_1_can_be_read_and_added_to(local):
    shutil.copytree(FORMAT_1, local.output)
    first, second = local.rows()
    assert (first["id"], first["kept"]) == ("007", {"publisher": "Harbour Gazette"})
    assert (first["sentences"][0]["role"], second["lang"]) == ("main_event", "zh")
    assert [row["line"] for row in local.rows(rejects=True)] == [3]
    local.put("a.jsonl", jsonl(["a"]))
    local.score()
    local.assert_holds(["007", "008", "a"], rejects=1)
    assert len(pd.read_parquet(f"{local.output}/articles")) == 3
    files = f"read_parquet('{local.output}/articles/*/*.parquet')"  # as release 0.1.0 documents it
    assert len(duckdb.sql(f"SELECT id, unnest(comments).text FROM {files}").fetchall()) == 3
    assert local.folder.version() == 2


@pytest.mark.parametrize("name", ["format.json", "manifests/00000002.json"])
def test_newer_format_is_refused(local, name):
    shutil.copytree(FORMAT_1, local.output)
    storage.write_bytes(f"{local.output}/_newsprism/{name}", b'{"format_version": 3, "files": 0}')
    local.put("a.jsonl", jsonl(["a"]))
    for use in (local.rows, local.score):
        with pytest.raises(UsageError, match=r"output format 3.*Upgrade"):
            use()
