"""The package as users get it: what an import loads, how its parts depend, and the wheel."""

import ast
import graphlib
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from collections import Counter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Each source folder, and the others that it may import.
LAYERS = {
    "models": set(),
    "runtime": {"models"},
    "ray_jobs": {"models", "runtime"},
    "serve_deploy": {"models", "runtime"},
    "newsprism": {"models", "runtime", "ray_jobs", "serve_deploy"},
}
EVERY_HELP = """
import sys, newsprism
from typer.main import get_command
from newsprism.cli.main import app

def walk(command, path):
    assert app([*path, "--help"], standalone_mode=False) == 0
    for name, child in getattr(command, "commands", {}).items():
        walk(child, [*path, name])

walk(get_command(app), [])
print("loaded:", sorted({"torch", "ray"} & sys.modules.keys()))
"""


def installed_path(path):
    return path if path.parts[0] == "newsprism" else "newsprism" / path


def imports(path):
    package = ".".join(installed_path(path.relative_to(ROOT)).parent.parts)
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def python(*arguments, **options):
    run = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, encoding="utf-8", **options
    )
    assert run.returncode == 0, run.stdout[-2000:] + run.stderr[-4000:]
    return run


def test_import_and_every_help_load_neither_torch_nor_ray(tmp_path):
    out = python("-c", EVERY_HELP, cwd=tmp_path).stdout
    assert out.count("Usage:") > 5
    assert out.endswith("loaded: []\n")


def test_a_short_run_of_the_fast_profiler_loads_neither_torch_nor_ray(tmp_path):
    samples = str(ROOT / "newsprism" / "samples.jsonl")
    program = f"""
import sys, newsprism
newsprism.Analyzer(tasks="profile").analyze([{{"body": "The ferry is back."}}])
print(newsprism.score({samples!r}, "out", tasks="profile").written, *sys.modules)
"""
    written, *loaded = python("-c", program, cwd=tmp_path).stdout.split()
    assert written == "6" and not {"torch", "ray"} & {*loaded}


def test_the_command_gives_its_version(tmp_path):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert python("-m", "newsprism", "--version", cwd=tmp_path).stdout == f"newsprism {version}\n"


def test_an_endpoint_in_the_environment_does_not_stop_an_import(tmp_path):
    environment = os.environ | {"NEWSPRISM_LLM_URL": "http://localhost:8080/v1"}
    code = "from newsprism.serve_deploy.config import ServeConfig as C; "
    code += "print(C(settings={'llm_model': 'm'}).settings.commenter)"
    assert python("-c", code, cwd=tmp_path, env=environment).stdout == "llm\n"


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    wrong = []
    for path in (ROOT / layer).rglob("*.py"):
        for name in imports(path):
            top, _, rest = name.partition(".")
            part = rest.partition(".")[0]
            if top == "newsprism":
                allowed = (part if part in LAYERS else "newsprism") in {layer, *LAYERS[layer]}
            else:
                # A folder's bare name can be imported in the checkout, and nowhere else.
                allowed = top not in {*LAYERS, "tests", "benchmarks"}
                allowed &= layer != "models" or top not in ("ray", "boto3", "botocore")
            if not allowed:
                wrong.append(f"{path.relative_to(ROOT)} imports {name}")
    assert not wrong


def test_no_modules_import_each_other_in_a_circle():
    paths = [path for layer in LAYERS for path in (ROOT / layer).rglob("*.py")]
    names = (installed_path(path.relative_to(ROOT)).with_suffix("").parts for path in paths)
    modules = dict(zip((".".join(n).removesuffix(".__init__") for n in names), paths, strict=True))
    graph = {
        module: {name if name in modules else name.rpartition(".")[0] for name in imports(path)}
        for module, path in modules.items()
    }
    assert len(graph) > 100
    graphlib.TopologicalSorter(graph).prepare()  # its CycleError names the circle


@pytest.fixture(scope="module")
def tracked():
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    listing = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True)
    return [Path(name) for name in listing.split("\0") if (ROOT / name).is_file()]


@pytest.fixture(scope="module")
def wheel(tracked, tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for path in tracked:
        (source / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, source / path)
    python("-m", "build", "--wheel", "--no-isolation", "--skip-dependency-check", cwd=source)
    (built,) = source.glob("dist/*.whl")
    with zipfile.ZipFile(built) as archive:
        yield archive


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """Runs Python on the unpacked wheel, in an ASCII locale and an empty folder."""
    folder = tmp_path_factory.mktemp("site")
    wheel.extractall(folder)
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(
            [str(folder), *filter(lambda path: "-packages" in path, sys.path)]
        ),
        "LC_ALL": "C",
        "PYTHONIOENCODING": "ascii",
        "COLUMNS": "120",
        "OMP_NUM_THREADS": "1",
        "NEWSPRISM_BACKBONES": str(tmp_path_factory.mktemp("no-backbones")),
    }
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    # -S leaves out the editable install, which would supply whatever the wheel lacks.
    return lambda *arguments: python("-S", *arguments, env=environment, cwd=elsewhere)


@pytest.fixture(scope="module")
def samples():
    lines = (ROOT / "newsprism" / "samples.jsonl").read_text("utf-8").splitlines()
    return [json.loads(line) for line in lines]


def test_the_wheel_holds_each_source_and_data_file_and_nothing_else(wheel, tracked):
    expected = {installed_path(path).as_posix() for path in tracked if path.parts[0] in LAYERS}
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def test_analyze_works_from_the_wheel_without_ray(installed, samples):
    command = ["-m", "newsprism", "analyze", ROOT / "newsprism" / "samples.jsonl", "--json"]
    command += ["--commenter", "fast"]
    run = installed("-X", "importtime", *command)
    rows = [json.loads(line) for line in run.stdout.splitlines()]
    assert [row["title"] for row in rows] == [sample["title"] for sample in samples]
    assert {row["lang"] for row in rows if row["comments"]} == {"en", "zh"}
    assert all(10 <= len(row["sentences"]) <= 16 for row in rows)
    loaded = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "torch" in loaded and "ray" not in loaded


def test_demo_works_from_the_wheel(installed, samples):
    run = installed("-m", "newsprism", "demo")
    assert all(sample["title"] in run.stdout for sample in samples)
    assert all(part in run.stdout for part in ["── subtopic 1", "machine-generated", "Legend"])
    assert "newsprism analyze" in run.stderr
    assert "this demo uses `fast`" in run.stderr


def test_images_are_tagged_with_todays_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    files = [*(ROOT / "docs").glob("*.md"), *(ROOT / "infra").rglob("*.yaml")]
    tags = {t for f in files for t in re.findall(r"([\d.]+)-(?:cpu|cuda)\b", f.read_text())}
    assert tags == {version}


def test_no_class_or_alias_name_has_two_meanings():
    names = Counter()
    for path in (
        p for layer in LAYERS.keys() - {"serve_deploy"} for p in (ROOT / layer).rglob("*.py")
    ):
        found = re.findall(
            r"^(?:class _?(\w+)|_?([A-Z][a-z]\w*) = (?!TypeVar))", path.read_text(), re.M
        )
        names.update(map("".join, found))
    # Each storage backend has its Reader.
    assert [name for name, count in names.items() if count > 1] == ["Reader"]
