"""Writes committed rows as JSON Lines or CSV."""

import codecs
import csv
import unicodedata
from collections.abc import Iterable
from typing import Any, BinaryIO

import orjson

from newsprism.runtime.table.folder import Kind
from newsprism.runtime.table.manifest import Manifest
from newsprism.runtime.table.reader import Row
from newsprism.runtime.table.schema import SCHEMAS

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_jsonl(rows: Iterable[Row], stream: BinaryIO) -> None:
    for row in rows:
        line = orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
        # JSON allows these raw, but some readers take them for the end of a line.
        for raw, escaped in ("\x85", rb"\u0085"), ("\u2028", rb"\u2028"), ("\u2029", rb"\u2029"):
            line = line.replace(raw.encode(), escaped)
        stream.write(line)


def write_csv(rows: Iterable[Row], stream: BinaryIO, state: Manifest, kind: Kind) -> None:
    """One line for each row. A nested field is JSON, and each kept field has its own column."""
    columns = [name for name in SCHEMAS[kind].names if name != "kept"]
    recipes = sorted({source.recipe for source in state.sources.values()})
    names = [name for recipe in recipes for name in state.recipes[recipe]["keep"]]
    kept = list(dict.fromkeys(names)) if kind == "articles" else []
    writer = csv.writer(codecs.getwriter("utf-8")(stream))
    writer.writerow([*columns, *(f"kept.{name}" for name in kept)])
    for row in rows:
        values = [*(row[name] for name in columns), *(row["kept"].get(name) for name in kept)]
        writer.writerow(map(cell, values))


def cell(value: Any) -> Any:
    """A value as a CSV cell. An apostrophe goes before text that a spreadsheet would evaluate."""
    if isinstance(value, list | dict):
        return orjson.dumps(value).decode()
    if not isinstance(value, str):
        return value
    visible = next((c for c in value if c.isprintable() and not c.isspace()), "")
    formula = unicodedata.normalize("NFKC", visible).startswith(_FORMULA_STARTS)
    return f"'{value}" if formula or value.startswith(("\t", "\r")) else value
