"""Which torch `make` installs, against a stub of pip."""

import os
import shutil

import pytest

from tests.infra.deployed import ROOT, pins, run

# It succeeds for the CPU build only from the source that CPU_AT names.
PIP = """case "$*" in
  *+cpu*--index-url*) [ "$CPU_AT" = pytorch ] ;;
  *+cpu*) [ "$CPU_AT" = mirror ] ;;
esac && echo "$*" >>installed"""


@pytest.mark.parametrize(
    ("system", "gpus", "cpu_at", "cpu_build"),
    [
        ("Linux", "", "pytorch", True),
        ("Linux", "No devices were found", "mirror", True),
        ("Linux", "", "nowhere", False),
        ("Linux", "GPU 0: NVIDIA L4", "pytorch", False),
        ("Darwin", "", "pytorch", False),
    ],
)
def test_demo_takes_the_cpu_build_where_it_can(tmp_path, system, gpus, cpu_at, cpu_build):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    (programs := tmp_path / ".venv/bin").mkdir(parents=True)
    stubs = {"pip": PIP, "uname": f"echo {system}", "nvidia-smi": f"echo {gpus}", "newsprism": ""}
    for name, script in stubs.items():
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    env = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "CPU_AT": cpu_at}
    run("make", "demo", cwd=tmp_path, env=env)

    *first, last = (tmp_path / "installed").read_text().splitlines()
    assert last.endswith("--constraint constraints.txt --editable .")
    wanted = f"torch=={pins(ROOT / 'constraints.txt')['torch']}+cpu"
    assert [wanted in line for line in first] == [True] * cpu_build
