"""The parts of the images and of the compose file that need no container engine."""

import json
import os
import re
import runpy
import subprocess
import tomllib

import pytest
from packaging.requirements import Requirement

from tests import servers
from tests.infra.deployed import INFRA, PROJECT, ROOT, parse, pins, run, values

IMAGE = INFRA / "image"
COMMIT = "a" * 40


@pytest.fixture(scope="module")
def backbones():
    return runpy.run_path(str(IMAGE / "backbones.py"))


def test_images_install_the_versions_that_are_tested():
    locked = pins(IMAGE / "requirements.txt") | pins(IMAGE / "requirements-cuda.txt")
    assert pins(IMAGE / "requirements-cpu.txt") == {"torch": locked["torch"] + "+cpu"}
    remedy = "run infra/image/lock.sh"
    for name, version in pins(ROOT / "constraints.txt").items():
        assert locked.get(name, version) == version, remedy
    extras = PROJECT["optional-dependencies"]
    for needed in map(Requirement, PROJECT["dependencies"] + extras["excel"] + extras["web"]):
        assert needed.name in locked and locked[needed.name] in needed.specifier, remedy


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_image_ends_as_a_numeric_user_other_than_root(target):
    stages = re.split(r"^FROM \S+ AS ", (IMAGE / "Dockerfile").read_text(), flags=re.MULTILINE)
    [stage] = [stage for stage in stages if stage.startswith(f"{target}\n")]
    assert int(re.findall(r"^USER (\w+)", stage, re.MULTILINE)[-1]) > 0


def test_build_context_holds_what_the_build_reads():
    kept = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    config = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project, folders = config["project"], config["tool"]["setuptools"]["package-dir"]
    assert {project["readme"], *project["license-files"], *folders.values()} <= set(kept)
    for path in re.findall(r"infra/image/[\w.-]+", (IMAGE / "Dockerfile").read_text()):
        assert (ROOT / path).is_file()


def test_every_bundled_backbone_is_listed_with_its_commit(backbones):
    configs = (json.loads(path.read_text()) for path in ROOT.glob("models/weights/**/config.json"))
    named = [each for config in configs if (each := config["model"].get("backbone"))]
    listed = backbones["commits"](backbones["needed"]())
    assert listed and listed == {each["name"]: each["revision"] for each in named}


@pytest.mark.parametrize(
    "given", [["a/b"], ["a/b@main"], [f"../b@{COMMIT}"], [f"a/b@{COMMIT}", f"a/b@{'b' * 40}"]]
)
def test_backbone_without_one_commit_stops_the_build(backbones, given):
    with pytest.raises(SystemExit, match="error: "):
        backbones["commits"](given)


def retry(*command, **variables):
    env = {**os.environ, "RETRY_SECONDS": "0", **variables}
    done = subprocess.run([IMAGE / "newsprism-retry", *command], env=env, capture_output=True)
    return done.returncode, done.stdout.decode().splitlines()


@pytest.mark.parametrize(("code", "runs"), [(0, 1), (1, 4), (2, 1), (3, 1), (124, 1), (137, 1)])
def test_retry_repeats_exit_1_only_and_keeps_the_code(code, runs):
    stub = ["sh", "-c", f'echo "$0"; exit {code}', "two  words *"]
    assert retry(*stub, RETRY_ATTEMPTS="4") == (code, ["two  words *"] * runs)


@pytest.mark.parametrize(
    "variables", [{"RETRY_ATTEMPTS": "0"}, {"RETRY_ATTEMPTS": "many"}, {"RETRY_SECONDS": "-1"}]
)
def test_retry_refuses_bad_usage(variables):
    assert retry("echo", "ran", **variables) == retry() == (2, [])


def test_compose_file_is_valid_stays_on_loopback_and_has_no_default_password():
    command = [servers.require("docker-compose"), "--file", INFRA / "compose.yaml"]
    command += ["--env-file", os.devnull, "--profile", "jobs", "config", "--format", "json"]
    names = ["MINIO_ROOT_PASSWORD", "SCORE_SECRET_KEY", "SERVE_SECRET_KEY", "VALKEY_PASSWORD"]
    assert subprocess.run(command, env={}, capture_output=True).returncode
    services = json.loads(run(*command, env=dict.fromkeys(names, "given")))["services"]

    ports = [port for some in values(services, "ports") for port in some]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    ours = [line[1:] for line in values(services, "command") if line[0] == "newsprism"]
    assert len([parse(arguments) for arguments in ours]) == 2
    for build in values(services, "build"):
        assert (INFRA / build["context"] / build["dockerfile"]).is_file()
