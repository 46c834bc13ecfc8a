"""Fictional articles, the ordinary ways to save them, and a short way to read them back."""

import bz2
import csv
import gzip
import io
import json
import lzma

import pyarrow as pa
import pyarrow.parquet as pq

from newsprism.runtime import storage
from newsprism.runtime.readers import Fields, Record, read
from newsprism.runtime.readers.compression import zstd

TRAM = {
    "id": "0041",
    "title": "Tram to the château reopens",
    "body": 'The Velden tram ran on Sunday; seats were free.\n\n“It’s "ours",” said Renée Olk.',
}
BRIDGE = {
    "id": "0042",
    "title": "青石桥修好了",
    "body": "青石桥周二恢复通行。\n镇长说：“大家都很高兴。”",
}
CHOIR = {"id": "0043", "title": "Choir tours", "body": "The Orsk choir leaves in June, by bus."}
ARTICLES = [TRAM, BRIDGE, CHOIR]

COMPRESSORS = {
    "": bytes,
    ".gz": gzip.compress,
    ".zst": zstd.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
}


def as_lines(rows, ensure_ascii=False):
    return "".join(json.dumps(row, ensure_ascii=ensure_ascii) + "\n" for row in rows)


def as_table(rows, separator=",", **options):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], delimiter=separator, lineterminator="\n", **options)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_parquet(rows, **options):
    data = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows) if isinstance(rows, list) else rows, data, **options)
    return data.getvalue()


def stored(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return storage.stat(folder / name)


def items_of(folder, name, content, **flags):
    return list(read(stored(folder, name, content), Fields(**flags)))


def outcome(items):
    """Each record as its row, and each reject as its line and reason."""
    return [
        {"id": item.article.id, "title": item.article.title, "body": item.article.body}
        if isinstance(item, Record)
        else (item.line, item.reason)
        for item in items
    ]
