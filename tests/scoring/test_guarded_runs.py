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
from newsprism.runtime import storage
from newsprism.runtime.scoring.loading import Models
from tests.fiction import STEADY_COMMENTER, news
from tests.scoring.sites import jsonl
from tests.scoring.stand_ins import Inline, stand_in


@pytest.fixture(autouse=True)
def without_ray(monkeypatch):
    monkeypatch.setattr("newsprism.batch.open_ray", lambda _, progress: Inline()(progress))
    for name in ("collect_seldom", "settle", "use_threads"):  # for a process that only scores
        monkeypatch.setattr(f"newsprism.runtime.scoring.loading.{name}", Mock())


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
    assert run(allow_sensitive=True, block_list=blocked).written == 3
    assert not {row["withheld"] for row in local.rows()} & {"political", "tragedy"}
    assert texts() and "pays" not in texts()
    assert not any(b"Zorblat" in storage.read_bytes(url) for url in local.files("_newsprism"))
    assert run(allow_sensitive=True, block_list=["Zorblat", "pays"]).outdated == 0


def test_a_model_folder_counts_by_its_content(local, tmp_path):
    local.put("a.jsonl", json.dumps(news(None)).encode())
    for name, written in ("first", 1), ("moved", 0):
        shutil.copytree(catalog.locate_for("guard", "fast", None), guard := tmp_path / name)
        options = {"commenter": STEADY_COMMENTER, "guard": guard, "quiet": True}
        assert score(local.input, local.output, **options).written == written


def test_a_worker_in_another_folder_finds_the_guard(tmp_path, monkeypatch):
    shutil.copytree(catalog.locate_for("guard", "fast", None), tmp_path / "mine")
    monkeypatch.chdir(tmp_path)
    models = Models.from_settings(Settings(commenter=STEADY_COMMENTER, guard="mine"))
    monkeypatch.chdir(tmp_path.parent)
    assert models.load().models == models.ids


def test_backbones_are_checked_once_and_only_when_there_is_something_to_score(local):
    check = Mock()
    models = replace(stand_in(Settings()), check=check)
    for name, checks in ("a", 1), (None, 1), ("b", 2):
        if name:
            local.put(f"{name}.jsonl", jsonl([name]))
        local.score(models=models)
        assert check.call_count == checks


def test_a_missing_backbone_stops_a_later_run_before_its_engine_opens(local):
    local.put("a.jsonl", jsonl(["a"]))
    local.score()
    local.put("b.jsonl", jsonl(["b"]))
    engine, models = (
        Inline(),
        replace(stand_in(Settings()), check=Mock(side_effect=UsageError("gone"))),
    )
    with pytest.raises(UsageError, match="gone"):
        local.score(models=models, engine=engine)
    assert not engine.opened and not Path(local.output, "_newsprism", "lease.json").exists()
    local.assert_holds(["a"])
