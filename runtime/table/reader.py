"""Streams the committed rows of an output folder, whatever a run is doing to it."""

import heapq
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from newsprism.models.errors import NewsprismError, UsageError
from newsprism.runtime import storage
from newsprism.runtime.table import manifest
from newsprism.runtime.table.folder import Kind, OutputFolder
from newsprism.runtime.table.manifest import DataFile, Manifest

Row = dict[str, Any]

_BATCH_ROWS = 128


def committed(folder: OutputFolder) -> Manifest:
    if not folder.exists():
        raise UsageError(
            f"{folder.url} is not the output of a run. Name the --output of `newsprism score`."
        )
    return manifest.load(folder)


def read_rows(folder: OutputFolder, state: Manifest, kind: Kind) -> Iterator[Row]:
    """Rows in the order of their commit, source and position; each source from one version.

    A later commit may delete files that this reader has yet to open. It then moves to that
    commit, and goes on with the sources that it has not shown.
    """
    shown: Counter[str] = Counter()
    while True:
        files = {path: file for path, file in state.files.items() if path.startswith(kind)}
        totals, to_skip = state.rows_by_source(kind), shown.copy()
        unread = {p: f for p, f in files.items() if any(shown[s] < totals[s] for s in f.rows)}
        try:
            for row in _merge(folder, unread):
                source = row["source"]
                if to_skip[source] > 0:
                    to_skip[source] -= 1
                else:
                    shown[source] += 1
                    yield row
            return
        except storage.NotFound as error:
            older, state = state, manifest.load(folder)
            if state.number == older.number:
                raise NewsprismError(
                    f"a committed file is missing: {error}\n"
                    "Restore it, or run `newsprism score` again to redo its rows."
                ) from error
            for source, count in shown.items():
                if count >= totals[source]:
                    shown[source] = 1 << 62  # whole, however many rows it has from now on
                elif state.sources.get(source) != older.sources[source]:
                    raise NewsprismError(
                        f"a run replaced the rows of {source} while they were being read. "
                        "Read the output again."
                    ) from error


def open_file(url: str) -> pq.ParquetFile:
    """Fetched whole, so that it stays readable if it is deleted. Output files are small."""
    try:
        return pq.ParquetFile(pa.BufferReader(storage.read_bytes(url)))
    except (pa.ArrowException, OSError) as error:
        raise NewsprismError(f"{url} is damaged ({error}). Restore it from a copy.") from error


def _merge(folder: OutputFolder, files: Mapping[str, DataFile]) -> Iterator[Row]:
    """Merge sorted files, opening each only when its first row is due."""
    heap: list[tuple[tuple[int, str, int], str, Row | None, Iterator[Row]]] = [
        (file.first, path, None, _rows(folder.at(path))) for path, file in files.items()
    ]
    heapq.heapify(heap)
    while heap:
        key, path, row, rest = heap[0]
        if row is not None:
            yield row
        if (row := next(rest, None)) is None:
            heapq.heappop(heap)
        else:
            heapq.heapreplace(heap, ((key[0], row["source"], row["position"]), path, row, rest))


def _rows(url: str) -> Iterator[Row]:
    for batch in open_file(url).iter_batches(_BATCH_ROWS, use_threads=False):
        for row in batch.to_pylist():
            if "kept" in row:
                row["kept"] = dict(row["kept"])
            yield row
