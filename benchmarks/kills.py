"""kill -9 workers and drivers at seeded random moments, then check that each row is there once.

tests/offline.sh python -m benchmarks.kills CORPUS [--kills 20] [--seed 0]

Half of the kills are on a folder and half on MinIO, with the bundled profiler, and every restart
draws a new worker count. Workers save every half second here, not every 30, so that a short run
has many saves to be interrupted. Whenever a run completes, the input's next version is put in.
"""

import argparse
import gzip
import io
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import pyarrow.parquet as pq

from benchmarks.bucket import bucket
from benchmarks.corpus import CORPUS_HELP, as_lines, repeated, sized
from newsprism import read_results
from newsprism.runtime import storage
from newsprism.runtime.cluster import connect

DRIVER = """
import sys
from newsprism.models.settings import Settings
from newsprism.ray_jobs.score import capacity
from newsprism.ray_jobs.score import job
from newsprism.ray_jobs.score import loading
from newsprism.ray_jobs.score import progress
from newsprism.ray_jobs.score import request

root, address, workers = sys.argv[1:]
settings = Settings(tasks=("profile",))
limits = request.Limits(save_seconds=0.5, batch_rows=32, piece_bytes=256 << 10)
job.Job(
    request.Request((f"{root}/in",), f"{root}/out", settings, limits=limits),
    loading.Models.from_settings(settings, gpu=False),
    capacity.Cluster(address, int(workers)).open,
    progress.Progress(quiet=True),
).run()
"""


class Trial:
    """One input and one output, and the driver that is at work on them."""

    def __init__(self, root: str, address: str, rows: list[dict[str, Any]], seed: str) -> None:
        self.root, self.address, self.rows = root, address, rows
        self.random = random.Random(seed)
        self.versions: list[Counter[str]] = [Counter()]
        self.completed = 0
        self.put_next_version()
        self.start()

    def put_next_version(self) -> None:
        """A large plain file and a compressed one get new ids, and so do half of 40 tiny files."""
        version = len(self.versions)
        tiny, rest = self.rows[:40], self.rows[40:]
        files = {"large.jsonl": rest[::2], "packed.jsonl.gz": rest[1::2]}
        files |= {f"tiny/{n}.jsonl": [row] for n, row in enumerate(tiny)}
        ids: Counter[str] = Counter()
        for index, (name, rows) in enumerate(files.items()):
            changes = index < 2 or index % 2
            rows = [{**row, "id": f"{row['id']}@{version if changes else 1}"} for row in rows]
            ids.update(row["id"] for row in rows)
            if changes or version == 1:
                data = b"".join(as_lines(rows)) + b"a line that is not JSON\n" * (index < 2)
                packed = gzip.compress(data, 1) if name.endswith(".gz") else data
                storage.write_bytes(f"{self.root}/in/{name}", packed)
        self.versions.append(ids)

    def start(self) -> None:
        self.workers = self.random.randint(1, 3)
        command = [sys.executable, "-c", DRIVER, self.root, self.address, str(self.workers)]
        self.driver = subprocess.Popen(command)

    def kill(self, victim: str, moment: str) -> None:
        while not (self.reach(moment) and self.strike(victim)):
            if self.driver.poll() is not None:
                self.verify()
                self.put_next_version()
                self.start()
        print(f"killed a {victim} while {moment}; workers: {self.workers}", flush=True)
        if victim == "driver":
            if storage.stat(f"{self.root}/out/_newsprism/format.json"):
                check(self.visible() in self.versions[-2:], "a reader saw a mix of versions")
            self.start()

    def reach(self, moment: str) -> bool:
        """Wait for the moment. False if the run ends first."""
        if moment == "committing":
            return self.wait(self.new_file("articles", ".parquet"), 0.002)
        if moment == "scoring" and not self.wait(self.new_file("_newsprism/staging", ".json"), 0.1):
            return False
        time.sleep(self.random.uniform(0, 3 if moment == "starting" else 1))
        return self.driver.poll() is None

    def strike(self, victim: str) -> bool:
        if victim == "driver":
            self.driver.kill()
            return self.driver.wait() < 0
        with suppress(psutil.Error):
            ours = psutil.Process().children(recursive=True)
            if workers := [p for p in ours if "ScoringWorker" in " ".join(p.cmdline())]:
                self.random.choice(workers).kill()
                return True
        return False

    def verify(self) -> None:
        check(self.driver.wait() == 0, f"the run exited with {self.driver.returncode}")
        plain: Counter[str] = Counter()
        for obj in storage.list_objects(f"{self.root}/out/articles"):
            file = io.BytesIO(storage.read_bytes(obj.url))
            plain.update(pq.read_table(file, columns=["id"])["id"].to_pylist())
        check(self.visible() == plain == self.versions[-1], "rows are missing or repeated")
        check(len(list(read_results(f"{self.root}/out", rejects=True))) == 2, "rejects are wrong")
        self.completed += 1

    def visible(self) -> Counter[str]:
        return Counter(row["id"] for row in read_results(f"{self.root}/out"))

    def new_file(self, folder: str, suffix: str) -> Callable[[], bool]:
        def files() -> set[str]:
            listed = storage.list_objects(f"{self.root}/out/{folder}")
            return {obj.url for obj in listed if obj.url.endswith(suffix)}

        before = files()
        return lambda: bool(files() - before)

    def wait(self, condition: Callable[[], bool], pause: float) -> bool:
        while self.driver.poll() is None:
            if condition():
                return True
            time.sleep(pause)
        return False


def check(holds: bool, failure: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {failure}")


def schedule(count: int, chance: random.Random) -> list[tuple[str, str]]:
    """Workers and drivers alike, in random order. A commit comes last, as it uses up the work."""
    early = [("worker", "scoring"), ("driver", "scoring")] * 2 + [("driver", "starting")]
    kills = [early[index % len(early)] for index in range(count - 1)]
    chance.shuffle(kills)
    return [*kills, ("driver", "committing")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help=CORPUS_HELP)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--articles", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    whole = repeated(sized(arguments.corpus, "en"), arguments.articles)
    rows = [row | {"body": row["body"][:1000]} for row in whole]
    began, kills = time.monotonic(), Counter[str]()
    with bucket() as s3, tempfile.TemporaryDirectory() as folder, connect("local", workers=6):
        import ray

        address = ray.get_runtime_context().gcs_address
        for name, root in ("folder", folder), ("MinIO", s3):
            trial = Trial(root, address, rows, f"{arguments.seed} {name}")
            try:
                for victim, moment in schedule(-(-arguments.kills // 2), trial.random):
                    trial.kill(victim, moment)
                    kills[victim] += 1
                trial.verify()
            finally:
                trial.driver.kill()
            print(f"{name}: {len(rows):,} rows exactly once; completed runs: {trial.completed}")
    print(
        f"{kills.total()} kills ({kills['worker']} workers, {kills['driver']} drivers), "
        f"no row lost or repeated, in {time.monotonic() - began:.0f} s"
    )


if __name__ == "__main__":
    main()
