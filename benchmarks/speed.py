"""Newsprism and its rivals side by side, on the same articles, from MinIO to Parquet on MinIO.

tests/offline.sh python -m benchmarks.speed CORPUS [--only profile bare ...] [--runs 3]
    [--released CHECKOUT]

datatrove must be installed for its row, and the backbones downloaded. Nothing else should run.
CHECKOUT is another version with its own .venv, which then takes turns with the case `profile`.
"""

import argparse
import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

from benchmarks.bucket import bucket
from benchmarks.corpus import CORPUS_HELP, Row, as_lines, repeated, sized
from newsprism.runtime import storage
from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.reader import committed, open_file

_USUAL = 10_000
_FILE_ARTICLES = 2500
_SAMPLE_SECONDS = 3


class Timing(NamedTuple):
    rate: float  # articles a second, once the workers are ready
    startup: float  # all the other seconds: starting, committing and stopping
    seconds: float
    mebibytes: float  # the peak over the driver, Ray and the workers


class Case(NamedTuple):
    run: Callable[[str, str, int], Timing]
    articles: int
    lang: str = "en"
    harmless: bool = False
    once: bool = False


def score(
    *options: str, workers: int = 2, checkout: Path | None = None
) -> Callable[[str, str, int], Timing]:
    def run(source: str, output: str, articles: int) -> Timing:
        command = ["newsprism", "score", source, "--output", output, "--workers", str(workers)]
        printed, seconds, peak = _watch([*command, "--json", *options], checkout)
        _check_rows(output, articles)
        rate = json.loads(printed)["rate"]
        return Timing(rate, seconds - articles / rate, seconds, peak)

    return run


def rival(name: str, source: str, output: str, articles: int) -> Timing:
    printed, seconds, peak = _watch(["benchmarks.rivals", name, source, output])
    scored, working = json.loads(printed.splitlines()[-1])
    assert scored == articles, f"{name} scored {scored} of {articles}"
    return Timing(articles / working, seconds - working, seconds, peak)


_PROFILE = ("--tasks", "profile")
CASES = {
    "profile": Case(score(*_PROFILE), _USUAL),
    "bare": Case(partial(rival, "bare"), _USUAL),
    "datatrove": Case(partial(rival, "datatrove"), _USUAL // 2),
    "stock": Case(partial(rival, "stock"), 20),
    "one-worker": Case(score(*_PROFILE, workers=1), _USUAL // 2),
    "profile-zh": Case(score(*_PROFILE), _USUAL // 2, "zh"),
    "accurate": Case(score(*_PROFILE, "--profiler", "accurate"), 40),
    "fast": Case(score("--commenter", "fast"), 600, harmless=True),
    "fast-zh": Case(score("--commenter", "fast"), 600, "zh", harmless=True),
    "fluent": Case(score("--commenter", "fluent"), 36, harmless=True),
    "ten-times": Case(score(*_PROFILE), 10 * _USUAL, once=True),
    "million": Case(score(*_PROFILE), 1_000_000, once=True),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help=CORPUS_HELP)
    parser.add_argument("--only", nargs="+", choices=[*CASES, "models"], default=[*CASES, "models"])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--released", type=Path, metavar="CHECKOUT")
    given = parser.parse_args()
    if given.released:
        CASES["released"] = Case(score(*_PROFILE, checkout=given.released.resolve()), _USUAL)
        given.only.append("released")
    cases = {name: CASES[name] for name in given.only if name in CASES}
    timings: dict[str, list[Timing]] = {name: [] for name in cases}
    with bucket() as root:
        # The cases take turns, so that a busy spell of the machine slows them all.
        for turn in range(given.runs):
            for name, case in cases.items():
                if turn == 0:
                    rows = repeated(sized(given.corpus, case.lang, case.harmless), case.articles)
                    _upload(f"{root}/in/{name}", rows, case.articles)
                if turn == 0 or not case.once:
                    timing = case.run(f"{root}/in/{name}", f"{root}/{name}-{turn}", case.articles)
                    timings[name].append(timing)
                    print(name, *(f"{value:.2f}" for value in timing), file=sys.stderr, flush=True)
        _report(timings)
        if "million" in cases:
            _, seconds, peak = _watch(["newsprism", "report", f"{root}/million-0", "--by", "lang"])
            print(f"`newsprism report` on the million rows: {seconds:.0f} s, {peak:,.0f} MiB")
    if "models" in given.only:
        command = ["benchmarks.models", str(given.corpus), "--runs", str(given.runs)]
        subprocess.run([sys.executable, "-m", *command], check=True)


def _report(timings: dict[str, list[Timing]]) -> None:
    medians = {name: Timing(*map(median, zip(*own, strict=True))) for name, own in timings.items()}
    print("case          articles  a second  start-up s  total s  peak MiB  `profile` is")
    for name, found in medians.items():
        ratio = f"{medians['profile'].rate / found.rate:8.2f} times" if "profile" in medians else ""
        sizes = f"{found.startup:11.0f} {found.seconds:8.0f} {found.mebibytes:9,.0f}"
        print(f"{name:<12}{CASES[name].articles:10,} {found.rate:9.4g} {sizes} {ratio}", flush=True)


def _upload(folder: str, rows: Iterable[Row], total: int) -> None:
    lines, size = as_lines(rows), min(_FILE_ARTICLES, total // 2)
    for start in range(0, total, size):
        storage.write_bytes(f"{folder}/{start:07}.jsonl", b"".join(islice(lines, size)))


def _watch(module: list[str], checkout: Path | None = None) -> tuple[str, float, float]:
    """A command's output, its seconds, and the peak proportional set size of its processes."""
    began, peak = time.monotonic(), 0
    python = checkout / ".venv/bin/python" if checkout else sys.executable
    with psutil.Popen(
        [python, "-m", *module], cwd=checkout, stdout=subprocess.PIPE, text=True
    ) as driver:
        while True:
            with suppress(subprocess.TimeoutExpired):
                printed = driver.communicate(timeout=_SAMPLE_SECONDS)[0]
                break
            with suppress(psutil.Error):
                family = [driver, *driver.children(recursive=True)]
                peak = max(peak, sum(each.memory_full_info().pss for each in family))
    if driver.returncode:
        sys.exit(f"{' '.join(module)} ended with {driver.returncode}")
    return printed, time.monotonic() - began, peak / 2**20


def _check_rows(output: str, articles: int) -> None:
    folder = OutputFolder(output)
    ids: Counter[str] = Counter()
    for path in committed(folder).files:
        if path.startswith("articles"):
            ids.update(open_file(folder.at(path)).read(["id"])["id"].to_pylist())
    assert len(ids) == ids.total() == articles, f"{ids.total()} rows and {len(ids)} ids in {output}"


if __name__ == "__main__":
    main()
