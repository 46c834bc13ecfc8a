"""The guard in a batch run, with the real Analyzer and no Ray."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest

from newsprism import score
from newsprism.models import catalog
from newsprism.models.errors import UsageError
from newsprism.models.settings import Settings
from newsprism.ray_jobs.score.capacity import Cluster
from newsprism.ray_jobs.score.loading import Models
from newsprism.ray_jobs.score.request import Recipe, Request
from newsprism.runtime import storage
from tests.fiction import STEADY_COMMENTER, news
from tests.scoring.sites import jsonl
from tests.scoring.stand_ins import InProcess, stand_in

MODELS = {"profiler": "fast@1", "commenter": "fast@2", "guard": "fast@3"}


@pytest.fixture(autouse=True)
def without_ray(monkeypatch):
    monkeypatch.setattr(Cluster, "open", InProcess())
    for name in ("settle", "use_threads"):  # they are for a process that only scores
        monkeypatch.setattr(f"newsprism.ray_jobs.score.loading.{name}", Mock())


def recipe(models=MODELS, **settings):
    return Recipe.of(Request(("in",), "out", Settings(**settings)), models)


def test_a_run_withholds_and_blocks_and_stores_no_blocked_word(local):
    rows = [news(reason) for reason in ("political", "tragedy", None)]
    local.put("a.jsonl", "\n".join(map(json.dumps, rows)).encode())
    blocked = storage.join(local.root, "blocked.txt")
    storage.write_bytes(blocked, b"pays\nZorblat\n")

    def run(**options):
        return score(local.input, local.output, commenter=STEADY_COMMENTER, quiet=True, **options)

    def texts():
        return " ".join(comment["text"] for row in local.rows() for comment in row["comments"])

    summary = run()
    assert summary.withheld_reasons == {"political": 1, "tragedy": 1} and "pays" in texts()
    assert {row["models"]["guard"] for row in local.rows()} == {catalog.model_id("guard", "fast")}
    assert run(allow_sensitive=True, block_list=blocked, rescore=True).written == 3
    assert not {row["withheld"] for row in local.rows()} & {"political", "tragedy"}
    assert texts() and "pays" not in texts()
    assert not any(b"Zorblat" in storage.read_bytes(url) for url in local.files("_newsprism"))
    assert run(allow_sensitive=True, block_list=["Zorblat", "pays"]).outdated == 0


def test_the_recipe_follows_the_guard_its_lifting_and_the_block_lists_content():
    recipes = [recipe(), recipe(MODELS | {"guard": "mine@4"}), recipe(allow_sensitive=True)]
    recipes += [recipe(block_list=words) for words in (["a b"], ["a c"], ["a", "b"])]
    assert len({own.id for own in recipes}) == len(recipes)
    assert recipes[-1].described["block_list"]["entries"] == 2
    assert recipe(guard="./moved").id == recipe().id


def test_a_profile_only_recipe_keeps_the_id_that_existing_outputs_have():
    models = {"profiler": "fast@1", "commenter": None, "guard": None}
    unused = {"guard": "mine", "allow_sensitive": True, "block_list": ["a"]}
    assert recipe(models, tasks=("profile",), **unused).id == "02b211f5f3ac0517"


def test_a_worker_in_another_folder_finds_the_guard(tmp_path, monkeypatch):
    shutil.copytree(catalog.locate_for("guard", "fast", None), tmp_path / "mine")
    monkeypatch.chdir(tmp_path)
    models = Models.from_settings(Settings(commenter=STEADY_COMMENTER, guard="mine"), gpu=False)
    monkeypatch.chdir(tmp_path.parent)
    assert models.load().models == models.ids


def test_backbones_are_checked_once_and_only_when_there_is_something_to_score(local):
    check = Mock()
    models = replace(stand_in(), check=check)
    for name, checks in ("a", 1), (None, 1), ("b", 2):
        if name:
            local.put(f"{name}.jsonl", jsonl([name]))
        local.score(models=models)
        assert check.call_count == checks
    assert Models.from_settings(Settings("accurate", tasks=("profile",)), gpu=False).check is None


def test_a_missing_backbone_stops_a_later_run_before_its_pool_opens(local):
    local.put("a.jsonl", jsonl(["a"]))
    local.score()
    local.put("b.jsonl", jsonl(["b"]))
    pool, models = InProcess(), replace(stand_in(), check=Mock(side_effect=UsageError("gone")))
    with pytest.raises(UsageError, match="gone"):
        local.score(models=models, pool=pool)
    assert not pool.opened and not Path(local.output, "_newsprism", "lease.json").exists()
    local.assert_holds(["a"])
