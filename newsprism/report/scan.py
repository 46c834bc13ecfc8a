"""Reads a few columns of every committed file, a batch at a time."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from newsprism.models.errors import NewsprismError
from newsprism.runtime import storage
from newsprism.runtime.table.folder import Kind, OutputFolder
from newsprism.runtime.table.manifest import Manifest

BATCH_ROWS = 4096
_FILES_AHEAD = 8
# Below this size, one request for a whole object is quicker than one for each column.
_WHOLE_FILE_BYTES = 1 << 20


def files_with_rows(state: Manifest, kind: Kind) -> list[str]:
    return [path for path, file in state.files.items() if path.startswith(kind) and file.rows]


def batches(
    folder: OutputFolder, state: Manifest, kind: Kind, columns: Sequence[str]
) -> Iterator[pa.RecordBatch]:
    """Every row once. Small files are joined, so that the cost follows rows and not files."""
    waiting: list[pa.Table] = []
    rows = 0
    for table in _tables([folder.at(path) for path in files_with_rows(state, kind)], columns):
        waiting.append(table)
        rows += len(table)
        if rows >= BATCH_ROWS:
            yield from pa.concat_tables(waiting).combine_chunks().to_batches()
            waiting, rows = [], 0
    if rows:
        yield from pa.concat_tables(waiting).combine_chunks().to_batches()


@contextmanager
def parquet(url: str) -> Iterator[pq.ParquetFile]:
    """Raises NotFound or ObjectChanged if the file goes before it has been read."""
    if (obj := storage.stat(url)) is None:
        raise storage.NotFound(f"{url} does not exist.")
    small = obj.size <= _WHOLE_FILE_BYTES
    try:
        with (
            pa.BufferReader(storage.read_bytes(url)) if small else storage.open_object(obj) as data
        ):
            yield pq.ParquetFile(data, pre_buffer=False)
    except (pa.ArrowException, OSError) as error:
        raise NewsprismError(f"{url} is damaged ({error}). Restore it from a copy.") from error


def _tables(urls: Sequence[str], columns: Sequence[str]) -> Iterator[pa.Table]:
    """Reads ahead to hide a bucket's latency, but only so far: `Executor.map` has no limit."""

    def read(url: str) -> pa.Table:
        with parquet(url) as file:
            return file.read(columns, use_threads=False)

    with ThreadPoolExecutor(_FILES_AHEAD) as pool:
        ahead: deque[Future[pa.Table]] = deque()
        for url in urls:
            ahead.append(pool.submit(read, url))
            if len(ahead) == _FILES_AHEAD:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
