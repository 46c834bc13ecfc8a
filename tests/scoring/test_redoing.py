"""What a changed setting, a moved file and a shrunken input do to stored results."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from newsprism import read_results
from newsprism.models.article import Comment, Result, Sentence
from newsprism.models.errors import UsageError
from newsprism.models.settings import Settings
from newsprism.ray_jobs.score.stages import _with_comments
from newsprism.runtime import storage
from newsprism.runtime.readers import Fields
from tests.scoring.sites import FORMAT_1, PROFILE, ids, jsonl
from tests.scoring.stand_ins import Inline

A = ids("a", 3)


def test_comments_are_added_to_profiled_files_from_their_stored_roles(site):
    site.put("a.jsonl", jsonl(A))
    site.score(settings=PROFILE)
    assert (site.score(only_new=True).outdated, site.commented) == (3, [])
    summary = site.score()
    assert (site.scored, site.commented, summary.reused) == ([], A, 3)
    assert all(row["comments"] and row["sentences"] for row in site.rows())
    assert site.score().read == site.score(settings=PROFILE).read == 0


@pytest.mark.parametrize(
    ("change", "scored", "commented"),
    [
        ({"settings": Settings(seed=1)}, [], A),
        ({"settings": Settings(block_list=("ferry",))}, [], A),
        ({"settings": Settings(topics=("cost",))}, [], A),
        ({"settings": Settings(allow_sensitive=True)}, [], A),
        ({"settings": Settings(llm_concurrency=1)}, [], []),
        ({"settings": Settings(profiler="accurate")}, A, A),
        ({"settings": replace(PROFILE, profiler="accurate")}, A, []),
        ({"fields": Fields(lang="zh")}, A, A),
        ({"fields": Fields(keep=("id",))}, [], []),
        ({"version": "2"}, [], []),
        ({"version": "2", "rescore": True}, A, A),
    ],
)
def test_a_change_redoes_what_it_affects_and_only_once(local, change, scored, commented):
    local.put("a.jsonl", jsonl(A))
    local.score()
    arrived = local.column("first_run")
    local.score(**change)
    assert (local.scored, local.commented) == (scored, commented)
    assert all(local.column("comments").values()) and local.column("first_run") == arrived
    assert local.score(**change).read == 0
    local.assert_holds(A)


def test_an_upgrade_of_models_or_rules_is_counted_and_not_acted_on(local, monkeypatch):
    local.put("a.jsonl", jsonl(A))
    local.score()
    assert "--rescore would redo 1 file (3 rows)" in str(local.score(version="2"))
    monkeypatch.setattr("newsprism.runtime.table.provenance.RULES", 99)
    assert (local.score().outdated, local.scored) == (3, [])
    assert (local.score(rescore=True).outdated, local.scored) == (0, A)


def test_a_task_that_was_not_asked_for_keeps_its_results(local):
    local.put("a.jsonl", jsonl(A))
    local.score()
    comments, sentences = local.column("comments"), local.column("sentences")
    local.score(settings=PROFILE, version="2", rescore=True)
    assert (local.scored, local.column("comments")) == (A, comments)
    assert local.column("models")["a0"]["profiler"] == "stand-in@2"
    local.score(settings=Settings(tasks=("comment",), seed=1))
    assert local.column("sentences") == sentences and local.column("comments") != comments


def short_of_memory(articles):
    if "a1" in [article.id for article in articles]:
        raise MemoryError


def test_a_passing_failure_while_a_row_is_redone_costs_it_no_stored_result(local):
    local.put("a.jsonl", jsonl(ids("a", 20)))
    local.score()
    before, again = local.rows(), {"settings": PROFILE, "version": "2", "rescore": True}
    summary = local.score(before=short_of_memory, **again)
    assert (summary.exit_code, local.rows()) == (3, before) and "--force" in str(summary)
    assert (local.score(**again).exit_code, local.scored) == (0, ids("a", 8))
    assert all(local.column("comments").values())
    local.assert_holds(ids("a", 20))


@pytest.mark.parametrize("lost", [False, True])
def test_a_row_that_is_retried_or_was_lost_is_no_newer_than_its_correction(local, lost):
    local.put("z.jsonl", jsonl(A))
    local.score(before=None if lost else short_of_memory)
    first = local.files("articles")
    local.score([local.put("b.jsonl", jsonl(["a1"], a1="The ferry is late."))])
    storage.delete(first if lost else [])
    local.score()
    latest = {row["id"]: row["source"] for row in read_results(local.output, latest=True)}
    assert "a1" in local.scored and latest["a1"].endswith("b.jsonl")


def test_comments_alone_store_no_sentences_until_they_are_asked_for(local):
    local.put("a.jsonl", jsonl(A))
    local.score(settings=Settings(tasks=("comment",)))
    assert set(local.column("sentences").values()) == {None}
    local.score()
    assert (local.scored, local.commented) == (A, []) and all(local.column("comments").values())


def test_new_rows_of_a_file_that_was_only_profiled_get_their_comments_later(local):
    local.put("a.jsonl", jsonl(A))
    local.score()
    local.put("a.jsonl", jsonl([*A, "new"]))
    local.score(settings=PROFILE)
    assert local.scored == ["new"] and local.column("comments")["a0"]
    local.score()
    assert all(local.column("comments").values())


def test_evidence_follows_its_sentence_when_the_splitter_changes():
    def result(*texts, **more):
        starts = [sum(len(text) + 1 for text in texts[:n]) for n in range(len(texts))]
        sentences = [
            Sentence(t, s, s + len(t), "none", 1, [], False, 0)
            for t, s in zip(texts, starts, strict=True)
        ]
        return Result("a", "en", "", sentences=sentences, **more)

    old = result("Dr.", "Ho came.", "It left.", comments=[Comment("Why?", 0, [], 1, [1, 2])])
    assert _with_comments(result("Dr. Ho came.", "It left."), old).comments[0].evidence == [0, 1]


def test_only_the_articles_that_changed_in_a_file_are_new(local):
    local.put("a.jsonl", jsonl(A))
    first = local.score().run
    local.put("a.jsonl", jsonl(["b", *A], a1="The ferry is late.", a2="The  ferry a2 is back."))
    second = local.score().run
    assert local.scored == ["b", "a1", "a2"] and second > first
    assert local.column("first_run") == {"b": second, "a0": first, "a1": second, "a2": first}
    assert local.column("sentences")["a2"][0]["text"] == "The  ferry a2 is back."


def test_repeats_are_counted_across_runs_and_copies_share_a_hash(local):
    local.put("a.jsonl", jsonl(A))
    assert local.score().repeated_ids == 0
    local.put("b.jsonl", jsonl(["a1", "a1", "copy"], copy="The ferry  a0\nis back."))
    assert local.score().repeated_ids == 2
    hashes = local.column("text_hash")
    assert hashes["copy"] == hashes["a0"] != hashes["a1"]


@pytest.mark.parametrize(
    "move",
    [
        shutil.move,
        lambda a, b: shutil.copytree(a, b, copy_function=shutil.copy) and shutil.rmtree(a),
    ],
)
def test_a_moved_folder_is_recognised(local, move):
    for day in "12":
        local.put(f"day{day}/part.jsonl", jsonl(ids(f"d{day}-", 3)) + b"junk\n")
    local.score()
    before, old = local.rows(), local.input
    local.input = f"{old}-moved"
    move(old, local.input)
    summary = local.score(version="2", prune=True)
    assert (summary.moved_objects, summary.read, summary.skipped, summary.pruned_objects) == (
        2,
        0,
        8,
        0,
    )
    assert local.rows() == [
        row | {"source": row["source"].replace(old, local.input)} for row in before
    ]
    local.assert_holds([row["id"] for row in before], rejects=2)
    assert (local.scored, local.score(version="2").outdated) == ([], 8)


def test_a_look_alike_of_a_vanished_file_takes_none_of_its_rows(local):
    old = Path(local.put("day1/part.jsonl", jsonl(["a1", "a2"])))
    local.score()
    new = local.put("day2/part.jsonl", jsonl(["a1", "b2"]))
    os.utime(new, ns=(0, old.stat().st_mtime_ns))
    old.unlink()
    assert local.score(prune=True).moved_objects == 0
    local.assert_holds(["a1", "a2", "a1", "b2"])


def test_a_copy_of_a_file_that_is_still_there_is_no_move(site):
    site.score([site.put("day1/part.jsonl", jsonl(A))])
    assert site.score([site.put("day2/part.jsonl", jsonl(A))]).repeated_ids == 3


@pytest.mark.parametrize("data", [b"", jsonl(ids("a", 4)), jsonl(["a0"]) + b"junk\n" * 9])
def test_a_file_that_loses_over_half_of_its_rows_keeps_its_results(site, data):
    site.put("a.jsonl", jsonl(ids("a", 10)))
    site.score()
    site.put("a.jsonl", data)
    summary = site.score()
    assert (summary.exit_code, site.ids()) == (3, ids("a", 10))
    assert "had 10 articles" in str(summary) and "--force" in str(summary)
    site.score(force=True)
    assert len(site.ids()) == data.count(b"body")


@pytest.mark.parametrize("name", ["empty.jsonl", "_SUCCESS"])
def test_pruning_over_half_of_the_output_takes_force(local, name):
    local.put("a.jsonl", jsonl(A))
    local.score()
    local.remove("a.jsonl")
    local.put(name, b"")
    for dry_run in (True, False):
        with pytest.raises(UsageError, match=r"would delete 3 of the 3 articles"):
            local.score(prune=True, dry_run=dry_run)
    with pytest.raises(UsageError, match="Leave out --limit"):
        local.score(prune=True, limit=1)
    local.assert_holds(A)
    local.score(prune=True, force=True)
    local.assert_holds([])


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_kept_field_that_no_row_has_is_an_error(local, dry_run):
    rare = json.dumps({"id": "z", "body": "The ferry is back.", "desk": "sea"}).encode()
    local.put("a.jsonl", jsonl(ids("a", 50)) + rare)
    with pytest.raises(UsageError, match="--keep dsk: none of the 51 articles"):
        local.score(
            fields=Fields(keep=("desk", "dsk")), dry_run=dry_run, engine=(engine := Inline())
        )
    assert not engine.opened
    assert local.score(fields=Fields(keep=("desk",)), dry_run=dry_run).exit_code == 0


def test_a_kept_field_outlives_a_run_that_does_not_name_it(local):
    local.put("a.jsonl", jsonl(A))
    local.score(fields=Fields(keep=("id",)))
    local.score(settings=Settings(seed=1))
    assert local.column("kept")["a1"] == {"id": "a1"}


def test_rows_of_format_1_are_outdated_and_keep_their_age_when_their_file_is_touched(local):
    shutil.copytree(FORMAT_1, local.output)
    rows = [
        {"id": r["id"], "title": r["title"], "body": r["sentences"][0]["text"], "publisher": "p"}
        for r in local.rows()
    ]
    url = local.put("day.jsonl", "".join(json.dumps(row) + "\n" for row in rows).encode())
    stored = Path(local.output, "_newsprism/manifests/00000001.json")
    old = json.loads(stored.read_text())
    (source,) = old["sources"].values()
    before = local.column("first_run")
    # The fixture's input has another path, so here its file has also moved.
    source["version"] = storage.stat(url).version
    stored.write_text(json.dumps(old))
    assert (local.score().moved_objects, local.scored, local.commented) == (1, [], [])
    Path(url).touch()
    assert (local.score().reused, local.column("first_run")) == (2, before)
    assert local.score().outdated == 2 and all(local.column("text_hash").values())
    local.score(settings=Settings(block_list=("ferry",)))
    assert (local.scored, local.commented) == ([], ["007", "008"])


def test_usage_of_an_llm_is_added_up_and_forecast_without_a_call(local):
    settings = Settings(llm_url="http://localhost:1/v1", llm_model="m")
    local.put("a.jsonl", jsonl(ids("a", 100)))
    assert local.score(settings=settings, dry_run=True).usage == {"llm_calls": 100}
    assert local.commented == []
    assert "llm calls 100" in str(local.score(settings=settings))
    assert local.score(settings=replace(settings, llm_url="http://localhost:2/v1")).read == 0
    assert not any(b"localhost" in data for data in local.contents().values())
