"""Runs over an input that grows and changes."""

import gzip
import io
import itertools
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from newsprism.models.errors import UsageError
from newsprism.models.settings import Settings
from newsprism.ray_jobs.score.progress import Progress
from newsprism.runtime import storage
from newsprism.runtime.readers import Fields
from newsprism.runtime.table import manifest
from newsprism.runtime.table.folder import OutputFolder
from tests.scoring.sites import ids, jsonl
from tests.scoring.stand_ins import InProcess, Killed


def test_every_row_is_written_or_rejected_with_its_place(site):
    url = site.put("a.jsonl", jsonl(ids("a", 100)) + b"{oops\n\n" + jsonl(["b", "a1"], b="Hm."))
    summary = site.score()
    assert (summary.read, summary.written, summary.rejected) == (103, 102, 1)
    assert (summary.withheld, summary.repeated_ids, summary.exit_code) == (1, 1, 0)
    assert (summary.roles, summary.reject_reasons) == ({"main_event": 102}, {"bad_json": 1})
    (reject,) = site.rows(rejects=True)
    assert (reject["source"], reject["line"], reject["reason"]) == (url, 101, "bad_json")
    assert site.ids() == [*ids("a", 100), "b", "a1"]
    site.assert_holds([*ids("a", 100), "b", "a1"], rejects=1)
    saved = json.loads(storage.read_bytes(f"{site.output}/_newsprism/summary.json"))
    assert saved == summary.to_dict()
    (committed,) = manifest.history(OutputFolder(site.output))
    assert committed.summary["roles"] == summary.roles


def test_second_run_scores_nothing_and_needs_no_workers(site):
    site.put("a.jsonl", jsonl(ids("a", 5)))
    site.put("empty.jsonl", b"")
    site.score()
    before, pool = site.files(""), InProcess()
    summary = site.score(pool=pool)
    assert (summary.read, summary.skipped, summary.skipped_objects, pool.opened) == (0, 5, 2, 0)
    assert site.files("") == before


def test_new_object_is_scored_alone_and_changed_one_is_replaced(site):
    for name in "abc":
        site.put(f"{name}.jsonl", jsonl(ids(name, 3)) + b"junk\n")
    site.score()
    assert len(site.files("articles")) <= 2  # so some objects share a file
    site.put("d.jsonl", jsonl(["d"]))
    site.score()
    assert site.scored == ["d"]
    site.put("b.jsonl", jsonl(["new"]))
    assert site.score().replaced_objects == 1
    assert site.scored == ["new"]
    site.assert_holds([*ids("a", 3), *ids("c", 3), "d", "new"], rejects=2)


def test_object_emptied_loses_its_rows(site):
    site.put("a.jsonl", jsonl(["a"]))
    site.score()
    site.put("a.jsonl", b"")
    site.score()
    site.assert_holds([])


@pytest.mark.parametrize(
    "change", [{"version": "2"}, {"settings": Settings(seed=1)}, {"fields": Fields(keep=("x",))}]
)
def test_new_model_or_setting_rescores_only_when_asked(site, change):
    site.put("a.jsonl", jsonl(ids("a", 3)))
    site.score()
    site.put("b.jsonl", jsonl(["b"]))
    summary = site.score(**change)
    assert (site.scored, summary.outdated_objects, summary.outdated) == (["b"], 1, 3)
    assert "--rescore would redo 1 file (3 rows)" in str(summary)
    assert site.score(**change, rescore=True).outdated == 0
    assert site.scored == ids("a", 3)
    site.assert_holds([*ids("a", 3), "b"])
    assert {row["models"]["profiler"][-1] for row in site.rows()} == {change.get("version", "1")}


def test_setting_that_the_tasks_do_not_use_outdates_nothing(local):
    local.put("a.jsonl", jsonl(["a"]))
    local.score(settings=Settings(tasks=("profile",)))
    assert local.score(settings=Settings(tasks=("profile",), comments=2)).outdated == 0


def test_departed_object_keeps_its_rows_until_pruned(site):
    for name in "ab":
        site.put(f"{name}.jsonl", jsonl([name]))
    site.score()
    site.remove("a.jsonl")
    assert site.score().departed_objects == 1
    site.assert_holds(["a", "b"])
    pool = InProcess()
    assert (site.score(prune=True, pool=pool).pruned_objects, pool.opened) == (1, 0)
    site.assert_holds(["b"])


def test_damaged_object_commits_no_rows_and_is_tried_again(site):
    whole = gzip.compress(jsonl(ids("b", 6000)))
    site.put("a.jsonl", jsonl(["a"]))
    site.put("b.jsonl.gz", whole[:-200])
    site.put("c.jsonl", jsonl(["c"]))
    large = {"batch_rows": 256, "save_seconds": 30, "piece_bytes": 1 << 20}
    summary = site.score(limits=large)
    assert (summary.exit_code, summary.read, summary.roles) == (3, 2, {"main_event": 2})
    assert "b.jsonl.gz is damaged" in str(summary)
    site.assert_holds(["a", "c"])
    assert (site.score().exit_code, site.scored) == (3, [])
    site.put("b.jsonl.gz", gzip.compress(jsonl(["b"])))
    assert site.score().exit_code == 0
    site.assert_holds(["a", "b", "c"])


def test_object_that_becomes_damaged_keeps_its_earlier_rows(site):
    site.put("a.jsonl.gz", gzip.compress(jsonl(["old"])))
    site.score()
    site.put("a.jsonl.gz", gzip.compress(jsonl(ids("new", 50)))[:-20])
    assert site.score(prune=True).exit_code == 3
    site.assert_holds(["old"])


def test_object_that_changes_during_the_run_waits_for_the_next(site):
    site.put("a.jsonl", jsonl(ids("a", 20)))
    site.put("b.jsonl", jsonl(["old"]))

    def pool_that_starts_late(progress):
        site.put("b.jsonl", jsonl(["newer"]))
        return InProcess()(progress)

    summary = site.score(pool=pool_that_starts_late)
    assert ([p.kind for p in summary.problems], summary.exit_code) == (["changed"], 3)
    site.score()
    site.assert_holds([*ids("a", 20), "newer"])


def test_limit_shows_a_few_rows_and_leaves_the_object_to_do(site):
    site.put("a.jsonl", jsonl(ids("a", 3)))
    site.put("b.jsonl", jsonl(ids("b", 40)))
    site.put("c.jsonl", jsonl(["c"]))
    summary = site.score(limit=25)
    assert (summary.read, summary.partial_objects) == (25, 1)
    site.assert_holds([*ids("a", 3), *ids("b", 22)])
    site.score()
    assert site.scored == [*ids("b", 40), "c"]
    site.assert_holds([*ids("a", 3), *ids("b", 40), "c"])


def test_limit_never_trades_a_whole_object_for_a_few_rows(local, monkeypatch):
    local.put("a.jsonl", jsonl(ids("a", 10)))
    local.score()
    said = []
    monkeypatch.setattr(Progress, "say", said.append)
    local.score(limit=2, version="2", rescore=True)
    assert "another --output" in said[0]
    local.assert_holds(ids("a", 10))


def test_input_that_is_not_understood_stops_a_run_only_when_it_is_all_there_is(site):
    site.put("a.csv", b"Headline,Story\nFerry,The ferry is back.\n")
    pool = InProcess()
    with pytest.raises(UsageError, match="--body-field Story"):
        site.score(pool=pool)
    assert pool.opened == 0
    site.put("b.jsonl", jsonl(["b"]))
    site.put("z.csv", b"Headline,Story\nFerry,The ferry is back.\n")
    summary = site.score()
    assert (summary.exit_code, [p.kind for p in summary.problems]) == (3, ["not_understood"] * 2)
    assert (site.score(pool=pool).exit_code, pool.opened) == (3, 0)
    site.assert_holds(["b"])


def test_files_as_users_have_them_are_scored_in_one_run(local, shared):
    expected = json.loads((shared / "inputs" / "files.json").read_text())
    summary = local.score([str(shared / "inputs" / "files")])
    rows, rejects = local.rows(), local.rows(rejects=True)
    failed = [problem.source.rpartition("/")[2] for problem in summary.problems]
    assert failed == sorted(name for name, case in expected.items() if case["ids"] is None)
    for name, case in expected.items():
        assert [r["id"] for r in rows if r["source"].endswith(f"/{name}")] == (case["ids"] or [])
        assert sum(r["source"].endswith(f"/{name}") for r in rejects) == (case["rejects"] or 0)


def test_large_parquet_and_csv_files_are_spread_over_workers_and_resumed(local):
    table = pa.Table.from_pylist([json.loads(row) for row in jsonl(ids("p", 400)).splitlines()])
    pq.write_table(table, data := io.BytesIO(), row_group_size=150, compression="none")
    local.put("b.parquet", data.getvalue())
    cells = "".join(f'{name},"The ferry\nis back."\r\n' for name in ids("c", 400))
    local.put("a.csv", f"id,body\r\n{cells}".encode())
    batches = itertools.count()

    def die_now_and_then(_):
        if next(batches) % 23 == 22:
            raise Killed

    local.score(pool=(pool := InProcess(3)), before=die_now_and_then)
    assert len(pool.tasks) >= 6
    assert local.ids() == [*ids("c", 400), *ids("p", 400)]


def test_file_of_unknown_type_is_named_and_fails_only_if_asked_for(local):
    known, unknown = local.put("a.jsonl", jsonl(["a"])), local.put("\x1b[2Jb.xlsx", b"PK")
    summary = local.score()
    assert (summary.exit_code, summary.unknown) == (0, [unknown])
    assert "b.xlsx" in str(summary) and "\x1b" not in str(summary)
    assert local.score([known, unknown]).exit_code == 3


@pytest.mark.parametrize(("bad", "rate", "code"), [(9, 0.0, 0), (10, 0.01, 3), (10, 0.5, 0)])
def test_reject_rate_counts_from_ten_rejects(local, bad, rate, code):
    local.put("a.jsonl", jsonl(ids("a", 10)) + b"{\n" * bad)
    assert local.score(max_reject_rate=rate).exit_code == code
    local.assert_holds(ids("a", 10), rejects=bad)


def test_over_a_thousand_tiny_objects_make_a_few_files(site):
    for name in ids("a", 1050):
        site.put(f"{name}.jsonl", jsonl([name]))
    site.score(limits={"save_seconds": 30, "piece_bytes": 32 << 20, "batch_rows": 256})
    site.assert_holds(ids("a", 1050))
    assert len(site.files("articles")) < 20


def test_state_loads_from_a_snapshot_and_a_few_manifests(local, monkeypatch):
    for night in range(manifest.SNAPSHOT_EVERY + 2):
        local.put(f"{night % 5}.jsonl", jsonl([f"night{night}"]))
        local.score()
    folder, read, urls = OutputFolder(local.output), storage.read_bytes, []
    monkeypatch.setattr(storage, "read_bytes", lambda url: urls.append(url) or read(url))
    state = manifest.load(folder)
    assert len(urls) == 3
    storage.write_bytes(folder.state("snapshot.json"), b"{")
    assert manifest.load(folder) == state


def test_dry_run_estimates_and_changes_nothing(site):
    site.put("a.jsonl.gz", gzip.compress(jsonl(ids("a", 300))))
    site.put("b.csv", b"Headline,Story\nFerry,The ferry is back.\n")
    summary = site.score(dry_run=True)
    assert (summary.estimate.rows, summary.estimate.objects, summary.exit_code) == (300, 1, 3)
    assert "about 300 rows in 1 file" in str(summary) and "--body-field" in str(summary)
    assert site.files("") == []


def test_dry_run_scales_a_large_file_from_its_start(local):
    local.put("a.jsonl", jsonl(ids("a", 2000), pad=1000))
    assert local.score(dry_run=True).estimate.rows == pytest.approx(2000, rel=0.02)
