"""Parquet: reads only the columns that are used, a few rows at a time."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from newsprism.runtime import storage
from newsprism.runtime.readers.compression import MAX_BYTES_PER_BYTE, Unpacked
from newsprism.runtime.readers.fields import Columns, Fields
from newsprism.runtime.readers.pieces import Piece
from newsprism.runtime.readers.records import (
    MAX_RECORD_BYTES,
    BadRow,
    DamagedObject,
    NotUnderstood,
    Record,
    Reject,
    excerpt,
)
from newsprism.runtime.storage.local import explained

_BATCH_ROWS = 16
# A row group's data is larger than this only with many rows, or with rows far over the limit.
_FREE_GROUP_BYTES = 128 << 20
# A piece inside a row group decodes the rows before it, so this bounds the repeated work.
_MAX_PIECES_PER_GROUP = 64


def split_parquet(obj: storage.StoredObject, target_bytes: int) -> list[Piece]:
    """Pieces that each hold about `target_bytes` of decoded data."""
    with _open(obj, compressed=False) as file:
        groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
    cuts, rows, pending = [0], 0, 0
    for group in groups:
        parts = min(math.ceil(group.total_byte_size / target_bytes), _MAX_PIECES_PER_GROUP)
        if pending + group.total_byte_size > target_bytes:
            cuts += [rows + group.num_rows * part // parts for part in range(parts)]
            pending = 0
        rows += group.num_rows
        pending += group.total_byte_size
    spans = pairwise(sorted({*cuts, rows}))
    pieces = [Piece(obj, obj.size * (end - at) // rows, at, end - at) for at, end in spans]
    return pieces if len(pieces) > 1 else [Piece.whole(obj)]


def read_parquet(
    piece: Piece, fields: Fields, skip: int, *, compressed: bool
) -> Iterator[Record | Reject]:
    url = piece.obj.url
    with _open(piece.obj, compressed=compressed) as file:
        total = file.metadata.num_rows
        if not total:
            return
        columns = _choose_columns(url, file, fields)
        start = piece.first + skip
        end = total if piece.count is None else piece.first + piece.count
        group_end = 0
        for index in range(file.num_row_groups):
            group_start, group_end = group_end, group_end + file.metadata.row_group(index).num_rows
            wanted = range(max(start, group_start), min(end, group_end))
            if wanted:
                rows = _group_rows(url, file, index, columns.names, wanted.start - group_start)
                for position, row in zip(wanted, rows, strict=False):
                    yield _item(url, position, row, columns)


@contextmanager
def _open(obj: storage.StoredObject, *, compressed: bool) -> Iterator[Any]:
    with ExitStack() as stack:
        stream: BinaryIO
        if compressed:  # Parquet is read from its end, so it cannot be unpacked on the way.
            with explained("unpack", obj.url):
                stream = stack.enter_context(tempfile.TemporaryFile())
                stream.writelines(Unpacked(obj))
        else:
            stream = stack.enter_context(storage.open_object(obj))
        try:
            yield pq.ParquetFile(
                stream, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
            )
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise DamagedObject(
                f"{obj.url} is damaged: it cannot be read as Parquet ({excerpt(str(error))}).\n"
                "Let its upload finish, or replace it."
            ) from error


def _choose_columns(url: str, file: Any, fields: Fields) -> Columns:
    schema = file.schema_arrow
    every = Columns(tuple(schema.names), fields)
    every.require(url, "column")
    index, nested = every.roles.get("body", (None, ()))
    if index is not None and not nested and pa.types.is_struct(kind := schema.types[index]):
        raise NotUnderstood(
            f"{url} has a struct where the body should be ({excerpt(str(kind))}).\n"
            "Name the text with --body-field PARENT.CHILD."
        )
    used = {path[0] for path in (*every.roles.values(), *every.kept.values()) if path}
    return Columns(tuple(dict.fromkeys(schema.names[index] for index in sorted(used))), fields)


def _group_rows(
    url: str, file: Any, index: int, names: tuple[str, ...], skip: int
) -> Iterator[list[Any] | None]:
    """Each row's Arrow values after the first `skip`; None for a row too large to decode."""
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
    batch_rows = max(1, min(_BATCH_ROWS, MAX_RECORD_BYTES * group.num_rows // max(size, 1)))
    seen = 0
    for batch in file.iter_batches(batch_rows, [index], list(names), use_threads=False):
        if seen + len(batch) > skip:
            arrays = [batch.column(batch.schema.names.index(name)) for name in names]
            large = batch.nbytes > MAX_RECORD_BYTES
            for row in range(max(0, skip - seen), len(batch)):
                oversized = large and sum(_bytes_of(a, row) for a in arrays) > MAX_RECORD_BYTES
                yield None if oversized else [array[row] for array in arrays]
        seen += len(batch)
    if seen != group.num_rows:
        raise DamagedObject(f"{url} is damaged: row group {index} lacks rows.\nReplace it.")


def _bytes_of(array: Any, row: int) -> int:
    value = array.slice(row, 1)
    return int((value.dictionary_decode() if pa.types.is_dictionary(value.type) else value).nbytes)


def _item(url: str, position: int, row: list[Any] | None, columns: Columns) -> Record | Reject:
    values: list[Any] = []
    try:
        if row is None:
            raise BadRow.too_large()
        try:
            values.extend(scalar.as_py(maps_as_pydicts="strict") for scalar in row)
        except (ValueError, OverflowError, KeyError) as error:
            reason = "bad_encoding" if isinstance(error, UnicodeError) else "bad_field"
            raise BadRow(reason, f"{columns.names[len(values)]} cannot be read: {error}") from None
        return Record(url, position, position + 1, *columns.build(values))
    except BadRow as error:
        shown = ", ".join(
            f"{n}: {str(v)[:80]}" for n, v in zip(columns.names, values, strict=False)
        )
        return error.reject(url, position, position + 1, shown)
