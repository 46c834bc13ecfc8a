"""Opens the committed files of an output folder, and scans some of their columns."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from typing import TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from newsprism.models.errors import NewsprismError, UsageError
from newsprism.runtime import storage
from newsprism.runtime.table import manifest, schema
from newsprism.runtime.table.folder import OutputFolder, TableKind, kind_of
from newsprism.runtime.table.manifest import Manifest

T = TypeVar("T")
Tables = Iterator[pa.Table]

ATTEMPTS = 5
BATCH_BYTES = 4 << 20
GONE = (storage.NotFound, storage.ObjectChanged)
_FILES_AHEAD = 4
# Below this size, one request for a whole object is quicker than one for each column.
_WHOLE_FILE_BYTES = 1 << 20


def committed(folder: OutputFolder) -> Manifest:
    if not folder.exists():
        raise UsageError(
            f"{folder.url} is not the output of a run. Name the --output of `newsprism score`."
        )
    return manifest.load(folder)


def next_commit(folder: OutputFolder, state: Manifest, error: Exception) -> Manifest:
    """The later commit that explains why a file of `state` has gone. Raises if there is none."""
    if (later := manifest.load(folder)).number == state.number:
        raise NewsprismError(
            f"a committed file is missing or has changed: {error}\n"
            "Restore it, or run `newsprism score` again to redo its rows."
        ) from error
    return later


def at_one_commit(folder: OutputFolder, read: Callable[[Manifest], T]) -> T:
    """If a run commits meanwhile and deletes files, `read` starts again from its commit."""
    state = committed(folder)
    for _ in range(ATTEMPTS):
        try:
            return read(state)
        except GONE as error:
            state = next_commit(folder, state, error)
    raise NewsprismError(
        f"runs replaced the files of {folder.url} {ATTEMPTS} times while they were being read.\n"
        "Try again when they have ended."
    )


def files_with_rows(state: Manifest, kind: TableKind) -> list[str]:
    """In the order of their first rows."""
    paths = (path for path, file in state.files.items() if kind_of(path) == kind and file.rows)
    return sorted(paths, key=lambda path: state.files[path].first)


def scan(folder: OutputFolder, state: Manifest, kind: TableKind, columns: Sequence[str]) -> Tables:
    """Every row once. Small files are joined, so that the cost follows rows and not files."""
    files = (read_groups(folder, path, columns) for path in files_with_rows(state, kind))
    return joined(chain.from_iterable(read_ahead(files)), BATCH_BYTES)


def read_groups(folder: OutputFolder, path: str, columns: Sequence[str] | None = None) -> Tables:
    """A committed file's row groups, in today's schema. Only these columns are fetched.

    One may be a leaf, such as `sentences.list.element.role`; its siblings are then null.
    Raises one of GONE if a commit deletes the file meanwhile.
    """
    with parquet(folder.at(path), whole=columns is None) as file:
        for group in range(file.num_row_groups):
            yield read_group(file, group, kind_of(path), columns)


def read_group(
    file: pq.ParquetFile, group: int, kind: TableKind, columns: Sequence[str] | None
) -> pa.Table:
    stored = columns and list({*columns, *(["run"] if "first_run" in columns else [])})
    tops = columns and list(dict.fromkeys(name.partition(".")[0] for name in columns))
    return schema.conform(file.read_row_group(group, stored, use_threads=False), kind, tops)


@contextmanager
def parquet(url: str, whole: bool = False) -> Iterator[pq.ParquetFile]:
    """Raises one of GONE if the file goes before it has been read."""
    if (obj := storage.stat(url)) is None:
        raise storage.NotFound(f"{url} does not exist.")
    whole = whole or obj.size <= _WHOLE_FILE_BYTES
    with (
        _naming_damage(url),
        pa.BufferReader(storage.read_bytes(url)) if whole else storage.open_object(obj) as data,
    ):
        yield pq.ParquetFile(data, pre_buffer=False)


def open_file(url: str) -> pq.ParquetFile:
    """Fetched whole, so that it stays readable if it is deleted."""
    with _naming_damage(url):
        return pq.ParquetFile(pa.BufferReader(storage.read_bytes(url)))


def read_ahead(files: Iterable[Tables]) -> Iterator[Tables]:
    """The same files, with the start of the next few read in threads, to hide their latency."""

    def begin(tables: Tables) -> Tables:
        return chain(_take(tables, BATCH_BYTES), tables)

    with ThreadPoolExecutor(_FILES_AHEAD) as pool:  # its `map` would read every file at once
        ahead: deque[Future[Tables]] = deque()
        for tables in files:
            ahead.append(pool.submit(begin, tables))
            if len(ahead) == _FILES_AHEAD:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()


def joined(tables: Tables, size: int) -> Tables:
    """The same rows, in tables of at least `size` bytes but for the last."""
    while taken := _take(tables, size):
        yield pa.concat_tables(taken).combine_chunks()


def _take(tables: Tables, size: int) -> list[pa.Table]:
    taken = []
    while size > 0 and (table := next(tables, None)) is not None:
        taken.append(table)
        size -= table.nbytes
    return taken


@contextmanager
def _naming_damage(url: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise NewsprismError(f"{url} is damaged ({error}). Restore it from a copy.") from error
