"""Runs over an input that grows and changes."""

import gzip
import json

import pytest

from newsprism.models.errors import UsageError
from newsprism.models.settings import Settings
from newsprism.runtime import storage
from newsprism.runtime.scoring.progress import Progress
from newsprism.runtime.table import manifest
from newsprism.runtime.table.folder import OutputFolder
from tests.scoring.sites import ids, jsonl
from tests.scoring.stand_ins import Inline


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
    before, engine = site.files(""), Inline()
    summary = site.score(engine=engine)
    assert (summary.read, summary.skipped, summary.skipped_objects, engine.opened) == (0, 5, 2, 0)
    assert site.files("") == before


def test_new_object_is_scored_alone_and_changed_one_is_replaced(site):
    for name in "abc":
        site.put(f"{name}.jsonl", jsonl(ids(name, 3)) + b"junk\n")
    site.score()
    assert len(site.files("articles")) == 1
    site.put("d.jsonl", jsonl(["d"]))
    site.score()
    assert site.scored == ["d"]
    site.put("b.jsonl", jsonl(["new"]))
    assert site.score(force=True).replaced_objects == 1
    assert site.scored == ["new"]
    site.assert_holds([*ids("a", 3), *ids("c", 3), "d", "new"], rejects=2)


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
    engine = Inline()
    assert (site.score(prune=True, engine=engine).pruned_objects, engine.opened) == (1, 0)
    site.assert_holds(["b"])


def test_damaged_object_commits_no_rows_and_is_tried_again(site):
    whole = gzip.compress(jsonl(ids("b", 6000)))
    site.put("a.jsonl", jsonl(["a"]))
    site.put("b.jsonl.gz", whole[:-200])
    site.put("c.jsonl", jsonl(["c"]))
    large = {"block_rows": 256}
    summary = site.score(limits=large)
    assert (summary.exit_code, summary.read, summary.roles) == (3, 2, {"main_event": 2})
    assert "b.jsonl.gz is damaged" in str(summary)
    assert site.ids() == [row["id"] for row in site.plain_rows()] == ["a", "c"]
    assert (site.score(limits=large).exit_code, site.scored) == (3, [])
    site.put("b.jsonl.gz", gzip.compress(jsonl(["b"])))
    assert site.score().exit_code == 0
    site.assert_holds(["a", "b", "c"])


def test_object_that_becomes_damaged_keeps_its_earlier_rows(site):
    site.put("a.jsonl.gz", gzip.compress(jsonl(["old"])))
    site.score()
    site.put("a.jsonl.gz", gzip.compress(jsonl(ids("new", 50)))[:-20])
    assert site.score(prune=True).exit_code == 3
    assert site.ids() == ["old"]


def test_object_that_changes_during_the_run_waits_for_the_next(site):
    site.put("a.jsonl", jsonl(ids("a", 20)))
    site.put("b.jsonl", jsonl(["old"]))

    def engine_that_starts_late(progress):
        site.put("b.jsonl", jsonl(["newer"]))
        return Inline()(progress)

    summary = site.score(engine=engine_that_starts_late)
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
    assert site.scored == [*ids("b", 40)[22:], "c"]
    site.assert_holds([*ids("a", 3), *ids("b", 40), "c"])


def test_limit_never_trades_a_whole_object_for_a_few_rows(local, monkeypatch):
    local.put("a.jsonl", jsonl(ids("a", 10)))
    local.score()
    said = []
    monkeypatch.setattr(Progress, "say", said.append)
    local.score(limit=2, version="2", rescore=True)
    assert "another --output" in said[0]
    local.assert_holds(ids("a", 10))


def test_a_smaller_limit_takes_no_rows_away(local):
    local.put("a.jsonl", jsonl(ids("a", 30)))
    local.score(limit=10)
    assert local.score(limit=6).exit_code == local.score(limit=2).exit_code == 0
    local.assert_holds(ids("a", 10))


def test_input_that_is_not_understood_stops_a_run_only_when_it_is_all_there_is(site):
    site.put("a.csv", b"Headline,Story\nFerry,The ferry is back.\n")
    engine = Inline()
    with pytest.raises(UsageError, match="--body-field Story"):
        site.score(engine=engine)
    assert engine.opened == 0
    site.put("b.jsonl", jsonl(["b"]))
    site.put("z.csv", b"Headline,Story\nFerry,The ferry is back.\n")
    summary = site.score()
    assert (summary.exit_code, [p.kind for p in summary.problems]) == (3, ["not_understood"] * 2)
    assert (site.score(engine=engine).exit_code, engine.opened) == (3, 0)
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


def test_file_of_unknown_type_is_named_and_fails_only_if_asked_for(local):
    known, unknown = local.put("a.jsonl", jsonl(["a"])), local.put("\x1b[2Jb.png", b"PNG")
    summary = local.score()
    assert (summary.exit_code, summary.unknown) == (0, [unknown])
    assert "b.png" in str(summary) and "\x1b" not in str(summary)
    assert local.score([known, unknown]).exit_code == 3
    local.put("c.jsonl.7z", b"7z")
    assert [problem.source[-10:] for problem in local.score().problems] == ["c.jsonl.7z"]


def test_night_with_only_a_marker_is_done(local):
    local.put("_SUCCESS", b"")
    assert local.score().exit_code == 0
    local.assert_holds([])


@pytest.mark.parametrize(
    ("good", "bad", "rate", "code"),
    [(10, 9, 0.0, 0), (10, 10, 0.01, 3), (10, 10, 0.5, 0), (1, 9, 0.01, 3), (0, 1, 0.01, 3)],
)
def test_rejects_fail_a_run_from_ten_on_or_when_they_are_most(local, good, bad, rate, code):
    local.put("a.jsonl", jsonl(ids("a", good)) + b'{"id": "x", "body": ""}\n' * bad)
    assert local.score(max_reject_rate=rate).exit_code == code
    local.assert_holds(ids("a", good), rejects=bad)


def test_tiny_objects_make_one_file(site):
    for name in ids("a", 100):
        site.put(f"{name}.jsonl", jsonl([name]))
    site.score(limits={"block_rows": 40})
    site.assert_holds(ids("a", 100))
    assert len(site.files("articles")) == 1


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
