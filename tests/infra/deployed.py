"""Where the deployment files are, and ways to read them."""

import re
import subprocess
import tomllib
from pathlib import Path

from typer.main import get_command

from newsprism.cli.main import app

ROOT = Path(__file__).parents[2]
INFRA = ROOT / "infra"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
BUCKETS = {"INPUT_BUCKET": "infra-in", "OUTPUT_BUCKET": "infra-out", "MODEL_BUCKET": "infra-models"}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def values(tree, key):
    """Every value of this key, at any depth."""
    if isinstance(tree, dict):
        if key in tree:
            yield tree[key]
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from values(branch, key)


def parse(arguments):
    """The parameters that the CLI reads from a command line, which is not run."""
    name, *rest = arguments
    return get_command(app).commands[name].make_context(name, rest).params


def pins(path):
    found = re.findall(r"^([\w.-]+)==(\S+)", path.read_text(), re.MULTILINE)
    return {name.lower().replace("_", "-"): version for name, version in found}
