import subprocess
import sys
from pathlib import Path

import pytest

from newsprism.models.errors import UsageError
from newsprism.models.settings import Settings
from newsprism.runtime import storage
from newsprism.runtime.model_folders import local_folder, localize


@pytest.fixture
def model(bucket, tmp_path, monkeypatch):
    monkeypatch.setenv("NEWSPRISM_HOME", str(tmp_path))
    for name in ("model/en/config.json", "model/zh/config.json", "model-old/config.json"):
        storage.write_bytes(f"{bucket}/{name}", b"{}")
    return f"{bucket}/model"


def files(folder):
    return {str(p.relative_to(folder)): p.read_text() for p in Path(folder).rglob("*.json")}


def test_names_and_local_paths_are_left_alone():
    settings = Settings(profiler="fast", commenter="./my-model")
    assert localize(settings) == settings


def test_a_model_is_downloaded_once(model, monkeypatch):
    folder = local_folder(model)
    assert files(folder) == {"en/config.json": "{}", "zh/config.json": "{}"}
    monkeypatch.delattr(storage, "download_folder")
    assert localize(Settings(commenter=f"{model}/")).commenter == folder


def test_a_changed_model_gets_a_new_folder_and_the_old_one_stays(model):
    old = local_folder(model)
    storage.write_bytes(f"{model}/en/config.json", b"[]")
    assert files(local_folder(model))["en/config.json"] == "[]"
    assert files(old)["en/config.json"] == "{}"


def test_checkpoints_beside_a_model_are_not_fetched(model):
    before = local_folder(model)
    storage.write_bytes(f"{model}/en.checkpoints/run/position.json", b"{}")
    assert local_folder(model) == before


def test_an_interrupted_download_is_done_again(model, monkeypatch):
    def interrupted(url, folder, objects):
        storage.write_bytes(folder / "half.json", b"")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(storage, "download_folder", interrupted)
        local_folder(model)
    assert sorted(files(local_folder(model))) == ["en/config.json", "zh/config.json"]


def test_processes_that_start_together_share_one_whole_copy(model):
    script = (
        "import os, sys; from newsprism.runtime.model_folders import local_folder;"
        "folder = local_folder(sys.argv[1]); print(folder, sorted(os.listdir(folder)))"
    )
    command = [sys.executable, "-c", script, model]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    outputs = {process.communicate()[0] for process in processes}
    assert outputs == {f"{local_folder(model)} ['en', 'zh']\n"}


def test_a_missing_model_is_bad_usage_unless_no_task_needs_it(bucket):
    with pytest.raises(UsageError, match="no model at"):
        localize(Settings(commenter=f"{bucket}/none"))
    assert localize(Settings(commenter=f"{bucket}/none", tasks=("profile",))).profiler == "fast"
