"""Parquet and Arrow: only the columns that are used, a few rows at a time."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from newsprism.runtime.readers.compression import MAX_BYTES_PER_BYTE
from newsprism.runtime.readers.fields import Columns, Fields
from newsprism.runtime.readers.records import MAX_RECORD_BYTES, BadRow, DamagedObject, Row
from newsprism.runtime.readers.source import InputFile

_ERRORS = (pa.ArrowException, OSError, UnicodeDecodeError)
_BATCH_ROWS = 64
# A row group's data is larger than this only with many rows, or with rows far over the limit.
_FREE_GROUP_BYTES = 128 << 20


def read_parquet(source: InputFile, fields: Fields) -> Iterator[Row]:
    with source.open_seekable() as stream, source.parsed_as("Parquet", *_ERRORS):
        file = pq.ParquetFile(
            stream, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
        )
        columns = Columns(tuple(file.schema_arrow.names), fields)
        names = list(dict.fromkeys(columns.names[index] for index in columns.used))
        groups = (_group(source.url, file, i, names) for i in range(file.num_row_groups))
        batches = _with_range_index(file, chain.from_iterable(groups))
        yield from _articles(source.url, batches, fields)


def read_arrow(source: InputFile, fields: Fields) -> Iterator[Row]:
    """Arrow's file format, which is Feather, or its stream format, which Hugging Face saves."""
    with source.open_seekable() as stream, source.parsed_as("Arrow", *_ERRORS):
        if source.head.startswith(b"ARROW1"):
            file = pa.ipc.open_file(stream)
            batches = map(file.get_batch, range(file.num_record_batches))
        else:
            batches = file = pa.ipc.open_stream(stream)
        yield from _articles(source.url, map(_validated, batches), fields)
        if batches is file and stream.read(1):
            raise pa.ArrowInvalid("more follows its end, as if files were joined")
        # A stream that is cut off between two batches lacks only its end mark.
        stream.seek(-4, 2)
        if stream.read() not in (bytes(4), b"ROW1"):
            raise pa.ArrowInvalid("it is cut off")


def batch_rows(batches: Iterable[Any], fields: Fields) -> Iterator[Row]:
    """The rows of record batches. None stands for a row that was too large to decode."""
    line = 1
    for batch in batches:
        if batch is None:
            yield Row(line, error=BadRow.too_large())
            line += 1
            continue
        columns = Columns(tuple(batch.schema.names), fields)
        used = batch.select(columns.used)
        for start in range(0, len(used), _BATCH_ROWS):
            yield from _rows(used.slice(start, _BATCH_ROWS), line + start)
        line += len(used)


def _rows(batch: Any, line: int) -> list[Row]:
    """A batch with a bad value, or one that may be oversized, is taken apart into its rows."""
    names = tuple(batch.schema.names)
    # `nbytes` also counts what rows share, such as a dictionary, so it is only an upper bound.
    large = batch.nbytes > MAX_RECORD_BYTES
    try:
        if len(batch) == 1 or not large:
            columns = [column.to_pylist(maps_as_pydicts="strict") for column in batch.columns]
            if large and sum(len(str(c[0]).encode()) for c in columns) > MAX_RECORD_BYTES:
                return [Row(line, error=BadRow.too_large())]
            return [Row(n, "", names, r) for n, r in enumerate(zip(*columns, strict=True), line)]
    except (ValueError, OverflowError, KeyError) as fault:
        if len(batch) == 1:
            reason = "bad_encoding" if isinstance(fault, UnicodeError) else "bad_field"
            return [Row(line, error=BadRow(reason, f"a value cannot be read: {fault}"))]
    return [row for at in range(len(batch)) for row in _rows(batch.slice(at, 1), line + at)]


def _with_range_index(file: Any, batches: Iterable[Any]) -> Iterator[Any]:
    """pandas saves an index of evenly spaced numbers, such as ids, in the metadata alone."""
    name, numbers, done = None, range(0), 0
    with suppress(ValueError, LookupError, TypeError):
        (index,) = file.schema_arrow.pandas_metadata["index_columns"]
        name, numbers = index["name"], range(index["start"], index["stop"], index["step"])
    usable = name and name not in file.schema_arrow.names and len(numbers) == file.metadata.num_rows
    for batch in batches:
        own = numbers[done : (done := done + (1 if batch is None else len(batch)))]
        yield batch.append_column(str(name), pa.array(own)) if usable and batch else batch


def _validated(batch: Any) -> Any:
    batch.validate(full=True)
    return batch


def _articles(url: str, batches: Iterable[Any], fields: Fields) -> Iterator[Row]:
    """All rows have the same columns, so the first shows whether they can be articles."""
    for row in batch_rows(batches, fields):
        if row.line == 1 and not row.error:
            Columns(row.names, fields).require(url, "column", row.values)
        yield row


def _group(url: str, file: Any, index: int, names: list[str]) -> Iterator[Any]:
    group = file.metadata.row_group(index)
    prefixes = tuple(f"{name}." for name in names)
    chunks = [group.column(column) for column in range(group.num_columns)]
    chunks = [chunk for chunk in chunks if f"{chunk.path_in_schema}.".startswith(prefixes)]
    size = sum(chunk.total_uncompressed_size for chunk in chunks)
    stored = sum(chunk.total_compressed_size for chunk in chunks)
    if group.num_rows == 1 and size > 4 * MAX_RECORD_BYTES:
        yield None
        return
    if size > _FREE_GROUP_BYTES and (
        size > MAX_BYTES_PER_BYTE * stored or size > MAX_RECORD_BYTES * group.num_rows
    ):
        raise DamagedObject(
            f"{url} looks like a compression bomb: in row group {index}, {stored:,} bytes expand "
            f"to {size:,} for {group.num_rows:,} rows.\nSave it again without its oversized rows."
        )
    rows = max(1, min(_BATCH_ROWS, MAX_RECORD_BYTES * group.num_rows // max(size, 1)))
    seen = 0
    for batch in file.iter_batches(rows, [index], names, use_threads=False):
        seen += len(batch)
        yield batch
    if seen != group.num_rows:
        raise DamagedObject.of(url, f"row group {index} lacks rows")
