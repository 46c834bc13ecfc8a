"""Streams the committed rows of an output folder, whatever a run is doing to it."""

import heapq
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from newsprism.models.errors import NewsprismError, UsageError
from newsprism.runtime import storage
from newsprism.runtime.table import manifest, schema
from newsprism.runtime.table.folder import Kind, OutputFolder, kind_of
from newsprism.runtime.table.manifest import DataFile, Manifest

Row = dict[str, Any]

_BATCH_ROWS = 128
# Below this size, one request for a whole object is quicker than one for each column.
_WHOLE_FILE_BYTES = 1 << 20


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


def read_groups(
    folder: OutputFolder, path: str, columns: Sequence[str] | None = None
) -> Iterator[pa.Table]:
    """A committed file's row groups, in today's schema. Only these columns are fetched.

    Raises NotFound or ObjectChanged if a commit deletes the file meanwhile.
    """
    url = folder.at(path)
    if (obj := storage.stat(url)) is None:
        raise storage.NotFound(f"{url} does not exist.")
    whole = columns is None or obj.size <= _WHOLE_FILE_BYTES
    stored = columns and list({*columns, *(["run"] if "first_run" in columns else [])})
    try:
        with (
            pa.BufferReader(storage.read_bytes(url)) if whole else storage.open_object(obj) as data
        ):
            file = pq.ParquetFile(data, pre_buffer=False)
            for group in range(file.num_row_groups):
                table = file.read_row_group(group, stored, use_threads=False)
                yield schema.conform(table, kind_of(path), columns)
    except (pa.ArrowException, OSError) as error:
        raise NewsprismError(f"{url} is damaged ({error}). Restore it from a copy.") from error


def open_file(url: str) -> pq.ParquetFile:
    """Fetched whole, so that it stays readable if it is deleted. Output files are small."""
    try:
        return pq.ParquetFile(pa.BufferReader(storage.read_bytes(url)))
    except (pa.ArrowException, OSError) as error:
        raise NewsprismError(f"{url} is damaged ({error}). Restore it from a copy.") from error


def _merge(folder: OutputFolder, files: Mapping[str, DataFile]) -> Iterator[Row]:
    """Merge sorted files, opening each only when its first row is due."""
    heap: list[tuple[tuple[int, str, int], str, Row | None, Iterator[Row]]] = [
        (file.first, path, None, _rows(folder, path)) for path, file in files.items()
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


def _rows(folder: OutputFolder, path: str) -> Iterator[Row]:
    for batch in open_file(folder.at(path)).iter_batches(_BATCH_ROWS, use_threads=False):
        for row in schema.conform(pa.table(batch), kind_of(path)).to_pylist():
            if "kept" in row:
                row["kept"] = dict(row["kept"])
            yield row
