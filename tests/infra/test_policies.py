"""infra/policies on a real MinIO, as the compose file installs them."""

import os
from pathlib import Path

import pyarrow.fs
import pytest

from newsprism.report.page import write_report
from newsprism.runtime import storage
from newsprism.runtime.model_folders import local_folder
from tests import servers
from tests.infra.deployed import BUCKETS, INFRA, run
from tests.scoring.sites import Site, ids, jsonl

INPUT, OUTPUT, MODELS = (f"s3://{name}" for name in BUCKETS.values())
ROLES = ("score", "train", "serve")
SECRET = "secret-for-the-tests"
# For each object, what score, train and serve may do: read, write, delete.
RIGHTS = {
    f"{INPUT}/articles/old.jsonl": ("r", "r", ""),
    f"{INPUT}/corpus/labels.jsonl": ("", "r", ""),
    f"{INPUT}/other/file": ("", "", ""),
    f"{OUTPUT}/old/articles/part.parquet": ("rwd", "", ""),
    f"{OUTPUT}/old/_newsprism/manifests/00000001.json": ("rw", "", ""),
    f"{OUTPUT}/_newsprism/manifests/00000001.json": ("rw", "", ""),
    f"{MODELS}/released/profiler/config.json": ("r", "r", "r"),
    f"{MODELS}/candidates/profiler/config.json": ("", "rwd", ""),
}


@pytest.fixture(scope="module")
def users(minio, tmp_path_factory):
    root = "//{AWS_ACCESS_KEY_ID}:{AWS_SECRET_ACCESS_KEY}@".format(**os.environ)
    env = {
        "PATH": os.pathsep.join([str(Path(servers.require("mc")).parent), os.environ["PATH"]]),
        "HOME": str(tmp_path_factory.mktemp("mc")),
        "MC_HOST_store": os.environ["AWS_ENDPOINT_URL"].replace("//", root),
        **BUCKETS,
    }
    for roles in (ROLES[:1], ROLES):  # compose runs it again at every start
        keys = {f"{role.upper()}_SECRET_KEY": SECRET for role in roles}
        run(INFRA / "minio/setup.sh", env=env | keys)


@pytest.fixture
def become(users, monkeypatch):
    def become(role):
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", f"newsprism-{role}")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)

    for url in RIGHTS:
        storage.write_bytes(url, b"{}")
    return become


@pytest.mark.parametrize("role", ROLES)
def test_role_has_its_rights_and_no_others(become, role):
    def allowed(action, url):
        try:
            action(url)
        except (storage.AccessError, storage.Forbidden):
            return False
        return True

    become(role)
    actions = {
        "r": storage.read_bytes,
        "w": lambda url: storage.write_bytes(url, b"{}"),
        "d": lambda url: storage.delete([url]),
    }
    found = {url: "".join(k for k, act in actions.items() if allowed(act, url)) for url in RIGHTS}
    assert found == {url: rights[ROLES.index(role)] for url, rights in RIGHTS.items()}


def test_score_role_can_score_replace_and_report(become):
    site = Site(OUTPUT)
    site.input = f"{INPUT}/articles/day"
    site.put("a.jsonl", jsonl(ids("a", 10)))
    become("score")
    assert site.score().exit_code == 0
    assert site.score(version="2", rescore=True).replaced_objects == 1
    site.assert_holds(ids("a", 10))
    assert storage.stat(write_report(site.output, None))


def test_train_role_can_keep_checkpoints_as_ray_train_does(become):
    become("train")
    files, folder = pyarrow.fs.FileSystem.from_uri(f"{MODELS}/candidates/new.checkpoints/run")
    files.create_dir(folder)
    with files.open_output_stream(f"{folder}/weights") as stream:
        stream.write(bytes(11 * 2**20))  # more than one part
    with files.open_input_file(f"{folder}/weights") as stream:
        assert stream.read(1) == b"\0"
    files.delete_dir(folder)


@pytest.mark.parametrize("role", ROLES)
def test_role_can_fetch_a_released_model(become, role, monkeypatch, tmp_path):
    monkeypatch.setenv("NEWSPRISM_HOME", str(tmp_path))
    become(role)
    assert Path(local_folder(f"{MODELS}/released/profiler"), "config.json").is_file()
