"""What planning and committing 100 million articles in a million objects costs the driver.

python -m benchmarks.scale [--objects 1000000] [--rows 100] [--waves 200]

The driver's code is the real one, and so are its manifests, on a local disk. The listing and the
workers are simulated: they answer with receipts, counts and hashes of ids, and write files that are
empty but for their size. The seconds include that simulation.
"""

import argparse
import resource
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from newsprism.models.settings import Settings
from newsprism.ray_jobs.score import job
from newsprism.ray_jobs.score.capacity import Flow
from newsprism.ray_jobs.score.engine import read_tasks
from newsprism.ray_jobs.score.source import Share
from newsprism.runtime.readers import Found
from newsprism.runtime.scoring.ledger import Pulse, Reading
from newsprism.runtime.scoring.loading import Models
from newsprism.runtime.scoring.progress import Progress
from newsprism.runtime.scoring.request import Request, WorkerLimits
from newsprism.runtime.storage import StoredObject
from newsprism.runtime.table import files, ids
from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.manifest import DataFile
from newsprism.runtime.table.staging import Receipt, Span

_BLOCK_ROWS, _INPUT_BYTES, _STAGED_BYTES, _STORED_BYTES = 256, 3500, 3000, 2300


class Simulated:
    workers = 1000

    def __init__(self, rows: int, waves: int) -> None:
        self._rows, self._waves = rows, waves
        self._files: dict[str, DataFile] = {}

    def run(self, flow: Flow, shares: Sequence[Share]) -> Iterator[Pulse]:
        _sent = list(read_tasks(shares))  # held for the length of the run, as Ray holds them
        step = -(-len(shares) // self._waves)
        for first in range(0, len(shares), step):
            pulse, offset = Pulse(), _BLOCK_ROWS
            for unit, _ in shares[first : first + step]:
                pulse.readings.append(Reading(unit.name, self._rows))
                start = 0
                while start < self._rows:
                    if offset == _BLOCK_ROWS:
                        part, offset = f"{flow.context.run}.{first}-{len(pulse.receipts)}", 0
                        pulse.receipts.append(Receipt(part, 0, []))
                    stop = min(self._rows, start + _BLOCK_ROWS - offset)
                    span = Span(part, offset, unit.name, unit.key, start, stop, _STAGED_BYTES)
                    pulse.receipts[-1].spans.append(span)
                    start, offset = stop, offset + len(span)
            yield pulse

    def execute(self, calls: Iterable[Any]) -> Iterator[Any]:
        answers: dict[Any, Callable[..., Any]] = {
            files.publish: self._publish,
            files.rewrite: self._merge,
            ids.stored_hashes: self._hashes,
        }
        return (answers[call.func](*call.args) for call in calls)

    def _publish(
        self, folder: OutputFolder, paths: dict[str, str], spans: list[Span], order: int, *_: Any
    ) -> Any:
        rows: Counter[str] = Counter()
        for span in spans:
            rows[span.unit] += len(span)
        return {paths["articles"]: self._write(folder, paths["articles"], rows, order)}, {}

    def _merge(self, folder: OutputFolder, old: list[str], new: str, order: int, _: Any) -> Any:
        rows = sum((Counter(self._files.pop(path).rows) for path in old), Counter[str]())
        return self._write(folder, new, rows, order)

    def _hashes(self, _: OutputFolder, path: str) -> ids.Hashes:
        count = sum(self._files[path].rows.values())
        return np.random.default_rng(abs(hash(path))).integers(0, 1 << 64, count, np.uint64)

    def _write(self, folder: OutputFolder, path: str, rows: Counter[str], order: int) -> DataFile:
        self._files[path] = DataFile(
            dict(rows), (order, min(rows), 0), rows.total() * _STORED_BYTES
        )
        (file := Path(folder.at(path))).parent.mkdir(parents=True, exist_ok=True)
        with file.open("wb") as sparse:
            sparse.truncate(self._files[path].size)
        return self._files[path]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--objects", type=int, default=1_000_000)
    parser.add_argument("--rows", type=int, default=100, help="in each object")
    parser.add_argument("--waves", type=int, default=200)
    given = parser.parse_args()
    settings, engine = Settings(tasks=("profile",)), Simulated(given.rows, given.waves)
    nights = {"first run": given.objects, "next night": given.objects + given.objects // 1000 + 1}
    with tempfile.TemporaryDirectory() as output:
        request = Request(
            ("s3://news/articles",), output, settings, limits=WorkerLimits(wave_seconds=0)
        )
        for name, count in nights.items():
            began, cpu = time.monotonic(), time.process_time()
            urls = (f"s3://news/articles/dt={n // 1000:04}/part-{n:08}.jsonl" for n in range(count))
            objects = [
                StoredObject(url, given.rows * _INPUT_BYTES, f"{n:032x}")
                for n, url in enumerate(urls)
            ]
            with (
                patch.object(job, "find_input", return_value=Found(objects, [])),
                patch.object(job.probe, "first_rows", lambda *_: []),
            ):
                opened: Any = lambda _: nullcontext(engine)  # noqa: E731
                summary = job.ScoringJob(
                    request, Models.from_settings(settings), opened, Progress(True)
                ).run()
            assert summary.written + summary.skipped == count * given.rows and not summary.exit_code
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
            print(
                f"{name}: {summary.written:,} articles in {summary.scored_objects:,} objects, "
                f"{summary.skipped:,} skipped; {time.monotonic() - began:.0f} s, "
                f"{time.process_time() - cpu:.0f} CPU seconds, peak {peak:,} MiB"
            )
            del objects


if __name__ == "__main__":
    main()
