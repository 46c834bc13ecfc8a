"""Times each kind of work through each interface, beside another release in the same run.

tests/offline.sh python -m benchmarks.speed NEWS... [--released CHECKOUT] [--via score ...]

Nothing else should run. The backbones must be downloaded, and datatrove installed for its rows.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import httpx
import psutil

from benchmarks.corpus import CORPUS_HELP, Row, as_lines, news, repeated
from newsprism.runtime.cluster import cores

INTERFACES = ("analyze", "python", "score", "dataset", "http")
_OURS_ALONE = ("dataset", "datatrove")
_SAMPLE_SECONDS, _CALLERS = 3, 8


class Work(NamedTuple):
    settings: dict[str, str]
    many: int
    per_call: int  # over HTTP


WORKS = {
    "profile": Work({"tasks": "profile"}, 7000, 16),
    "fast": Work({"commenter": "fast"}, 1000, 4),
    "fluent": Work({"commenter": "fluent"}, 400, 1),
}


class Timing(NamedTuple):
    seconds: float  # of the whole command
    rate: float  # articles a second, once it is ready
    mebibytes: float = 0  # the peak over its processes, if it lasts long enough to be sampled


def run(python: str, via: str, work: Work, rows: list[Row], workers: int | None) -> Timing:
    flags = [f"--{name}={value}" for name, value in work.settings.items()]
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, "in")).mkdir()
        for part in range(parts := min(cores(), len(rows))):  # datatrove needs a file for each core
            (source / f"{part}.jsonl").write_bytes(b"".join(as_lines(rows[part::parts])))
        if via == "analyze":
            command = ["-m", "newsprism", via, "in", "--json", *flags]
        elif via == "score":
            command = ["-m", "newsprism", via, "in", "--output=out", "--json", *flags]
            command += [f"--workers={workers}"] if workers else []
        else:
            program = str(Path(__file__).resolve().with_name("programs.py"))
            command = ["-P", program, via, str(source), f"{folder}/out", json.dumps(work.settings)]
        printed, seconds, peak = _watch([python, *command], folder)
    if via == "analyze":
        count, rate = len(printed.splitlines()), len(rows) / seconds
    elif via == "score":
        count, rate = map(json.loads(printed).get, ("written", "rate"))
    else:
        count, working = json.loads(printed.splitlines()[-1])
        rate = count / working
    assert count == len(rows), f"{via} gave {count} of {len(rows)} articles"
    return Timing(seconds, rate or count / seconds, peak)


@contextmanager
def serving(python: str, work: Work) -> Iterator[httpx.Client]:
    commenter = work.settings.get("commenter", "fast")
    command = [
        python,
        "-Pm",
        "newsprism",
        "serve",
        "--no-keys",
        "--port=0",
        "--commenter",
        commenter,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            ready = next((line for line in server.stdout or () if "ready at" in line), None)
            url = (ready or sys.exit("the server did not start")).split()[-1]
            with httpx.Client(base_url=url, timeout=600, trust_env=False) as client:
                call(client, work, [{"body": "The ferry is back in service."}])
                yield client
        finally:
            server.terminate()


def call(client: httpx.Client, work: Work, rows: list[Row]) -> Timing:
    """On a server that is ready."""
    path, size = "/v1/analyze" if "commenter" in work.settings else "/v1/profile", work.per_call

    def post(at: int) -> None:
        client.post(path, json={"articles": rows[at : at + size]}).raise_for_status()

    began = time.monotonic()
    with ThreadPoolExecutor(_CALLERS) as callers:
        list(callers.map(post, range(0, len(rows), size)))
    return Timing(seconds := time.monotonic() - began, len(rows) / seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("news", type=Path, nargs="+", help=CORPUS_HELP)
    add("--released", type=Path, metavar="CHECKOUT", help="another version, with its own .venv")
    add("--via", nargs="+", choices=[*INTERFACES, "datatrove"], default=INTERFACES)
    add("--work", nargs="+", choices=WORKS, default=list(WORKS))
    add("--lang", nargs="+", choices=["en", "zh"], default=["en", "zh"])
    add("--articles", nargs="+", default=["1", "200", "many"], help="numbers, or many")
    add("--workers", type=int, help="for score, which then always starts Ray")
    add("--runs", type=int, default=1, help="the releases take turns, and the median is shown")
    given = parser.parse_args()
    # With this checkout on its path, the other release would import our code.
    paths = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    others = (path for path in paths if path and not Path(path, "newsprism").exists())
    os.environ["PYTHONPATH"] = os.pathsep.join(others)
    pythons = {"ours": sys.executable}
    if given.released:
        pythons["released"] = str(given.released.resolve() / ".venv/bin/python")
    columns = f"{'seconds':>9}{'a second':>10}{'MiB':>7}"
    print(f"{', then '.join(pythons):31}{columns * len(pythons)}")
    for name in given.work:
        work = WORKS[name]
        inputs = {
            (lang, size): list(repeated(rows, work.many if size == "many" else int(size)))
            for lang in given.lang
            for rows in [news(given.news, lang, harmless=name != "profile")]
            for size in given.articles
        }
        for via in given.via:
            timings: dict[Any, dict[str, list[Timing]]] = defaultdict(lambda: defaultdict(list))
            versions = ["ours"] if via in _OURS_ALONE else pythons
            for _, version in product(range(given.runs), versions):
                with ExitStack() as stack:
                    python = pythons[version]
                    client = via == "http" and stack.enter_context(serving(python, work))
                    for (lang, _), rows in inputs.items():
                        timings[lang, len(rows)][version].append(
                            call(client, work, rows)
                            if client
                            else run(python, via, work, rows, given.workers)
                        )
            for (lang, count), found in timings.items():
                print(f"{name:<9}{via:<11}{lang}{count:9,}{_cells(*found.values())}", flush=True)


def _cells(*versions: list[Timing]) -> str:
    ours, *others = medians = [Timing(*map(median, zip(*own, strict=True))) for own in versions]
    line = "".join(f"{t.seconds:9.3f}{t.rate:10.4g}{t.mebibytes:7,.0f}" for t in medians)
    for old in others:
        line += f"   time x{ours.seconds / old.seconds:.2f}, rate x{ours.rate / old.rate:.2f}"
    return line


def _watch(command: list[str], folder: str) -> tuple[bytes, float, float]:
    """A command's output, its seconds, and the peak proportional set size of its processes."""
    began, peak = time.monotonic(), 0
    with psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as own:
        while True:
            with suppress(subprocess.TimeoutExpired):
                printed, errors = own.communicate(timeout=_SAMPLE_SECONDS)
                break
            with suppress(psutil.Error):
                family = [own, *own.children(recursive=True)]
                peak = max(peak, sum(each.memory_full_info().pss for each in family))
    if own.returncode:
        sys.exit(f"{' '.join(command)} ended with {own.returncode}:\n{errors.decode()[-2000:]}")
    return printed, time.monotonic() - began, peak / 2**20


if __name__ == "__main__":
    main()
