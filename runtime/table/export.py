"""Writes rows as JSON Lines, CSV or Parquet."""

import codecs
import csv
import io
import unicodedata
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any, BinaryIO

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from newsprism.runtime.table.reader import Tables, joined
from newsprism.runtime.table.schema import StoredRow

_FORMULA_STARTS = ("=", "+", "-", "@")
_BATCH_ROWS = 128
_ROW_GROUP_BYTES = 32 << 20


def as_rows(tables: Iterable[pa.Table]) -> Iterator[StoredRow]:
    for batch in (batch for table in tables for batch in table.to_batches(_BATCH_ROWS)):
        for row in batch.to_pylist():
            if "kept" in row:
                row["kept"] = dict(row["kept"])
            yield row


def write_jsonl(rows: Iterable[StoredRow], stream: BinaryIO) -> None:
    for row in rows:
        line = orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
        # JSON allows these raw, but some readers take them for the end of a line.
        for raw, escaped in ("\x85", rb"\u0085"), ("\u2028", rb"\u2028"), ("\u2029", rb"\u2029"):
            line = line.replace(raw.encode(), escaped)
        stream.write(line)


def write_csv(tables: Tables, schema: pa.Schema, stream: BinaryIO) -> None:
    writer = csv.writer(codecs.getwriter("utf-8")(stream))
    writer.writerow(schema.names)
    writer.writerows(map(cell, row.values()) for row in as_rows(tables))


def cell(value: Any) -> Any:
    """A value as a CSV cell. An apostrophe goes before text that a spreadsheet would evaluate."""
    if isinstance(value, list | dict | bool):
        return orjson.dumps(value).decode()
    if not isinstance(value, str):
        return value.isoformat() if isinstance(value, date) else value
    visible = next((c for c in value if c.isprintable() and not c.isspace()), "")
    formula = unicodedata.normalize("NFKC", visible).startswith(_FORMULA_STARTS)
    return f"'{value}" if formula or value.startswith(("\t", "\r")) else value


def write_parquet(tables: Tables, schema: pa.Schema, stream: BinaryIO) -> None:
    """After an error the stream has no footer, so that no reader takes a part for the whole."""
    held = io.BytesIO()
    with pq.ParquetWriter(held, schema, compression="zstd") as writer:
        for table in joined(tables, _ROW_GROUP_BYTES):
            writer.write_table(table)
            stream.write(held.getvalue())
            held.seek(0)
            held.truncate()
    stream.write(held.getvalue())
