"""Peak memory of `newsprism score --tasks profile` and all its processes, by corpus size.

tests/offline.sh python -m benchmarks.memory CORPUS [--sizes 20000 200000] [--chars 300]

The input is one JSON Lines file. Memory is the proportional set size, which counts a shared
page once, summed over the driver, Ray and the workers, and sampled every second. Linux only.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.scoring_setup import CORPUS_HELP, articles, as_lines

PERIODS = 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help=CORPUS_HELP)
    parser.add_argument("--sizes", type=int, nargs="+", default=[20_000, 200_000])
    parser.add_argument("--chars", type=int, default=300, help="cut bodies to this; 0 for whole")
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    peaks = []
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            source = Path(scratch, "articles.jsonl")
            with source.open("wb") as file:
                file.writelines(as_lines(articles(arguments.corpus, size, arguments.chars or None)))
            peaks.append(measure(source, arguments.workers))
    print(f"last over first: {peaks[-1] / peaks[0]:.2f}")


def measure(source: Path, workers: int) -> int:
    output = source.with_name("out")
    command = [sys.executable, "-m", "newsprism", "score", str(source), "--output", str(output)]
    command += ["--tasks", "profile", "--workers", str(workers)]
    totals, driver_peak = [], 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as driver:
        while driver.poll() is None:
            with suppress(psutil.Error):
                own = resident(driver)
                totals.append(own + sum(map(resident, driver.children(recursive=True))))
                driver_peak = max(driver_peak, own)
            time.sleep(1)
    if driver.returncode:
        sys.exit(driver.returncode)
    peak, step = max(totals), -(-len(totals) // PERIODS)
    periods = [max(totals[at : at + step]) >> 20 for at in range(0, len(totals), step)]
    summary = json.loads((output / "_newsprism" / "summary.json").read_text())
    print(
        f"{summary['written']:,} articles ({source.stat().st_size >> 20:,} MiB): peak "
        f"{peak >> 20:,} MiB, driver {driver_peak >> 20:,} MiB; "
        f"{summary['rate']:.0f} articles/s, workers: {summary['workers']}\n"
        f"  peak MiB in successive periods: {periods}",
        flush=True,
    )
    return peak


def resident(process: psutil.Process) -> int:
    try:
        return process.memory_full_info().pss
    except psutil.Error:
        return 0


if __name__ == "__main__":
    main()
