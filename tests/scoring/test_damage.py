"""Outputs whose files or manifests were deleted, cut short or edited."""

import json
import shutil

import pytest

from newsprism.models.errors import NewsprismError, UsageError
from newsprism.runtime import storage
from tests.scoring.sites import FORMAT_1, ids, jsonl


def test_deleted_output_file_is_noticed_and_scored_again(site):
    site.put("a.jsonl", jsonl(ids("a", 20)))
    site.score()
    storage.delete(site.files("articles"))
    with pytest.raises(NewsprismError, match="committed file is missing"):
        site.rows()
    assert site.score().lost_files == 1
    site.assert_holds(ids("a", 20))


def test_truncated_output_file_is_noticed_and_scored_again(site):
    other = site.put("b.jsonl", jsonl(["b"]))
    site.put("a.jsonl", jsonl(ids("a", 20)))
    site.score()
    (url,) = site.files("articles")
    storage.write_bytes(url, storage.read_bytes(url)[:-50])
    with pytest.raises(UsageError, match=r"is damaged, and .*a.jsonl is not in the input"):
        site.score([other])
    assert site.score().lost_files == 1
    site.assert_holds([*ids("a", 20), "b"])


def test_truncated_file_of_format_1_is_noticed(local):
    shutil.copytree(FORMAT_1, local.output)
    (url,) = local.files("articles")
    storage.write_bytes(url, storage.read_bytes(url)[:-50])
    local.put("a.jsonl", jsonl(["a"]))
    with pytest.raises(UsageError, match="is damaged"):
        local.score()


def test_lost_rows_that_cannot_be_scored_again_need_a_look(local):
    local.put("a.jsonl", jsonl(["a"]))
    local.score()
    storage.delete(local.files("articles"))
    summary = local.score([local.put("b.jsonl", jsonl(["b"]))])
    assert ([problem.kind for problem in summary.problems], summary.exit_code) == (["lost"], 3)


@pytest.mark.parametrize(
    "lost", ["", "/manifests", "/manifests/00000001.json", "/manifests/00000002.json"]
)
def test_results_without_their_manifests_are_left_alone(site, lost):
    for name in "ab":
        site.put(f"{name}.jsonl", jsonl([name]))
        site.score()
    storage.delete(site.files(f"_newsprism{lost}"))
    with pytest.raises(UsageError, match="Restore"):
        site.score()
    assert len(site.plain_rows()) == 2


@pytest.mark.parametrize("format_1", [False, True])
def test_edited_manifest_deletes_nothing(local, format_1):
    local.put("a.jsonl", jsonl(["a"]))
    shutil.copytree(FORMAT_1, local.output) if format_1 else local.score()
    (url,), before = local.files("_newsprism/manifests"), local.plain_rows()
    storage.write_bytes(
        url, json.dumps(json.loads(storage.read_bytes(url)) | {"files": {}}).encode()
    )
    with pytest.raises(UsageError, match="Restore"):
        local.score()
    assert local.plain_rows() == before
