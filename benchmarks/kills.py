"""kill -9 workers and drivers at seeded random moments, then check that each row is there once.

tests/offline.sh python -m benchmarks.kills [CORPUS] [--kills 100] [--seed 0] [--bundled]

Half of the kills are on a folder and half on MinIO, and every restart draws a new worker count.
Waves come every second here, so that a short run has many commits to be interrupted. Whenever a run
completes, the input's next version is put in. The profiler is the tests' stand-in, which sleeps and
loads no torch, unless --bundled; all else is the real job.
"""

import argparse
import gzip
import io
import multiprocessing
import random
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil
import pyarrow.parquet as pq

from benchmarks.bucket import bucket
from benchmarks.corpus import CORPUS_HELP, as_lines, repeated, sized
from newsprism import read_results
from newsprism.ray_jobs.score import capacity, job
from newsprism.ray_jobs.score.opening import open_ray
from newsprism.runtime import storage
from newsprism.runtime.cluster import connect
from newsprism.runtime.scoring import loading, progress, request
from tests.scoring.sites import PROFILE
from tests.scoring.stand_ins import stand_in

# Drivers are forked from a process that has done their imports, which saves seconds a kill.
DRIVERS = multiprocessing.get_context("forkserver")
DRIVERS.set_forkserver_preload(["benchmarks.bucket", "tests.scoring.sites", "psutil", "ray"])
# By their processes' titles. A task's worker has none between tasks.
TITLES = {
    "worker": "MapWorker",
    "coordinator": "ray::Coordinator",
    "task": "ray::(IDLE|_call|MapB)",
}


def drive(root: str, address: str, workers: int, bundled: bool) -> None:
    limits = request.WorkerLimits(wave_seconds=1, block_rows=32, file_bytes=256 << 10)
    summary = job.ScoringJob(
        request.Request((f"{root}/in",), f"{root}/out", PROFILE, limits=limits),
        loading.Models.from_settings(PROFILE) if bundled else stand_in(PROFILE, pause=0.01),
        partial(open_ray, capacity.Cluster(address, workers)),
        progress.Progress(quiet=True),
    ).run()
    sys.exit(summary.exit_code)


class Trial:
    """One input and one output, and the driver that is at work on them."""

    def __init__(
        self, root: str, address: str, rows: list[dict[str, Any]], seed: str, bundled: bool
    ) -> None:
        self.root, self.address, self.rows = root, address, rows
        self.random = random.Random(seed)
        self.bundled = bundled
        self.versions: list[dict[str, list[str]]] = [{}]  # each file's ids
        self.completed = 0
        self.put_next_version()
        self.start()

    def put_next_version(self) -> None:
        """A large plain file and a compressed one get new ids, and so do half of 40 tiny files."""
        version = len(self.versions)
        tiny, rest = self.rows[:40], self.rows[40:]
        files = {"large.jsonl": rest[::2], "packed.jsonl.gz": rest[1::2]}
        files |= {f"tiny/{n}.jsonl": [row] for n, row in enumerate(tiny)}
        ids = {}
        for index, (name, rows) in enumerate(files.items()):
            changes = index < 2 or index % 2
            rows = [{**row, "id": f"{row['id']}@{version if changes else 1}"} for row in rows]
            ids[f"{self.root}/in/{name}"] = [row["id"] for row in rows]
            if changes or version == 1:
                data = b"".join(as_lines(rows)) + b"a line that is not JSON\n" * (index < 2)
                packed = gzip.compress(data, 1) if name.endswith(".gz") else data
                storage.write_bytes(f"{self.root}/in/{name}", packed)
        self.versions.append(ids)

    def start(self) -> None:
        self.workers = self.random.randint(1, 2)
        arguments = self.root, self.address, self.workers, self.bundled
        self.driver = DRIVERS.Process(target=drive, args=arguments)
        self.driver.start()

    def wait_for_driver(self) -> int:
        self.driver.join()
        return self.driver.exitcode or 0

    def kill(self, victim: str, moment: str) -> None:
        while not (self.reach(moment) and self.strike(victim)):
            if not self.driver.is_alive():
                self.verify()
                self.put_next_version()
                self.start()
        print(f"killed a {victim} while {moment}; workers: {self.workers}", flush=True)
        if victim == "driver":
            if storage.stat(f"{self.root}/out/_newsprism/format.json"):
                visible = self.visible()
                for name in self.versions[-1]:
                    whole = [version.get(name) for version in self.versions[-2:]]
                    check(visible.get(name) in whole, f"a reader saw a mix of versions of {name}")
            self.start()

    def reach(self, moment: str) -> bool:
        """Wait for the moment. False if the run ends first."""
        if moment == "committing":
            return self.wait(self.new_file("articles", ".parquet"), 0.02)
        if moment == "scoring" and not self.wait(
            self.new_file("_newsprism/staging", ".json"), 0.25
        ):
            return False
        time.sleep(self.random.uniform(0, 3 if moment == "starting" else 1))
        return self.driver.is_alive()

    def strike(self, victim: str) -> bool:
        if victim == "driver":
            self.driver.kill()
            return self.wait_for_driver() < 0
        with suppress(psutil.Error):
            ours = psutil.Process().children(recursive=True)
            if workers := [p for p in ours if re.search(TITLES[victim], " ".join(p.cmdline()))]:
                self.random.choice(workers).kill()
                return True
        return False

    def verify(self) -> None:
        check(not (code := self.wait_for_driver()), f"the run exited with {code}")
        plain: Counter[str] = Counter()
        for obj in storage.list_objects(f"{self.root}/out/articles"):
            file = io.BytesIO(storage.read_bytes(obj.url))
            plain.update(pq.read_table(file, columns=["id"])["id"].to_pylist())
        check(self.visible() == self.versions[-1], "rows are missing, repeated or out of order")
        wanted = Counter(name for names in self.versions[-1].values() for name in names)
        check(plain == wanted, "a Parquet reader sees other rows")
        check(not storage.list_objects(f"{self.root}/out/_newsprism/staging"), "work is left over")
        check(len(list(read_results(f"{self.root}/out", rejects=True))) == 2, "rejects are wrong")
        self.completed += 1

    def visible(self) -> dict[str, list[str]]:
        ids: dict[str, list[str]] = {}
        for row in read_results(f"{self.root}/out"):
            ids.setdefault(row["source"], []).append(row["id"])
        return ids

    def new_file(self, folder: str, suffix: str) -> Callable[[], bool]:
        def files() -> set[str]:
            listed = storage.list_objects(f"{self.root}/out/{folder}")
            return {obj.url for obj in listed if obj.url.endswith(suffix)}

        before = files()
        return lambda: bool(files() - before)

    def wait(self, condition: Callable[[], bool], pause: float) -> bool:
        while self.driver.is_alive():
            if condition():
                return True
            time.sleep(pause)
        return False


def check(holds: bool, failure: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {failure}")


def schedule(count: int, chance: random.Random) -> list[tuple[str, str]]:
    """Each victim, and the moment for it, in random order."""
    kinds = [("worker", "scoring")] * 4 + [("task", "scoring")] * 2 + [("coordinator", "scoring")]
    kinds += [("driver", "scoring"), ("driver", "committing"), ("driver", "starting")]
    kills = [kinds[index % len(kinds)] for index in range(count)]
    chance.shuffle(kills)
    return kills


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, nargs="?", help=CORPUS_HELP)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--articles", type=int, default=1500)
    parser.add_argument("--bundled", action="store_true", help="with the real profiler")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    whole = repeated(sized(arguments.corpus, "en"), arguments.articles)
    rows = [row | {"body": row["body"][:1000]} for row in whole]
    began, kills = time.monotonic(), Counter[str]()
    with bucket() as s3, tempfile.TemporaryDirectory() as folder, connect("local", workers=6):
        import ray

        address = ray.get_runtime_context().gcs_address
        for name, root in ("folder", folder), ("MinIO", s3):
            trial = Trial(root, address, rows, f"{arguments.seed} {name}", arguments.bundled)
            try:
                for victim, moment in schedule(-(-arguments.kills // 2), trial.random):
                    trial.kill(victim, moment)
                    kills[victim] += 1
                trial.verify()
            finally:
                trial.driver.kill()
            print(f"{name}: {len(rows):,} rows exactly once; completed runs: {trial.completed}")
    print(
        f"{kills.total()} kills {dict(kills)}, "
        f"no row lost or repeated, in {time.monotonic() - began:.0f} s"
    )


if __name__ == "__main__":
    main()
