"""Tells an object's format from its content and its name, and makes articles of its rows."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice, pairwise, product
from typing import Any
from urllib.parse import unquote

from newsprism.models.errors import UsageError
from newsprism.runtime.readers import documents
from newsprism.runtime.readers.compression import FREE_ROWS, refuse_bomb
from newsprism.runtime.readers.csv_format import SEPARATORS, read_csv
from newsprism.runtime.readers.discovery import file_type
from newsprism.runtime.readers.fields import AnyFields, Columns, Fields, columns_for
from newsprism.runtime.readers.json_format import read_json
from newsprism.runtime.readers.records import (
    BadRow,
    NotUnderstood,
    Record,
    Reject,
    Row,
    UnknownType,
)
from newsprism.runtime.readers.source import InputFile, Text
from newsprism.runtime.readers.txt_format import read_txt
from newsprism.runtime.storage import StoredObject

_MAGIC = {
    rb"PAR1\x15": "parquet",
    rb"ARROW1\0|\xff{4}...\0": "arrow",
    rb"WARC/\d": "warc",
    rb"PK\x03\x04.*(xl/workbook|xl/worksheets/)": "xlsx",
}
_OTHER_FORMATS = {
    rb"PK\x03\x04": "a zip archive or an Office file",
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Office file",
    rb"%PDF-": "a PDF",
    rb"\{\\rtf": "rich text",
    rb"version https://git-lfs": "a Git LFS pointer",
    rb"(\xef\xbb\xbf)?\s*<(\?xml|rss|feed)\b(?!.{0,999}?<html)": "XML",
    rb"(--|/\*|PRAGMA |BEGIN|CREATE |INSERT ).*?\nINSERT INTO ": "an SQL dump",
}
_STARTS_AS_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_STARTS_AS_PAGE = re.compile(r"\s*(<[?!][^>]*>\s*)*<(!doctype html|html)", re.IGNORECASE)
# What Spark and Hive name a shard of a table, whose lines are never one article.
_SHARD = re.compile(r"/(part-\d{5}-[\da-f]{8}-[^/]*|(part-\d{5}|\d{6}_\d+)(?!\.txt)[.\w]*)\Z")
_STARTS_AS_ROW = re.compile(r"[!-~]*?[,;|](?!\s|$|\d{3}\b[^,;|]|[\"'’”]\s)")
_BARE_NAMES = re.compile(r"\w*(?:[,;|][A-Za-z_][\w.]*+)++", re.ASCII)
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x19\ue000-\uf8ff]")


def read(
    obj: StoredObject, fields: Fields | None = None, *, skip: int = 0
) -> Iterator[Record | Reject]:
    """A Record or a Reject for each row after the first `skip`, the same every time.

    NotUnderstood is raised before any item, unless a JSON object over the size limit turns out to
    have a second list of rows. DamagedObject, and storage's ObjectChanged, can come after some.
    """
    if not obj.size:
        return
    fields = fields or Fields()
    rows, named = _rows(InputFile(obj), fields)
    in_path = _partitions(obj.url, fields)
    for item in items(obj.url, rows, fields if named else fields.unnamed(), skip):
        if item.position >= FREE_ROWS:
            refuse_bomb(obj.url, obj.size, rows=item.position + 1)
        if in_path and isinstance(item, Record):
            own = {name: value for name, value in item.kept.items() if value}
            item = replace(item, kept=item.kept | in_path | own)
        yield item


def items(
    url: str, rows: Iterable[Row], fields: Fields, skip: int = 0
) -> Iterator[Record | Reject]:
    for position, row in enumerate(islice(rows, skip, None), skip):
        try:
            if row.error:
                raise row.error
            yield Record(url, position, row.line, *columns_for(row.names, fields).build(row.values))
        except BadRow as error:
            yield error.reject(url, position, row)


def read_fields(obj: StoredObject) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row's line and its fields as they are. The first bad row raises UsageError."""
    for row in _rows(InputFile(obj), AnyFields())[0] if obj.size else ():
        if row.error:
            raise UsageError(f"{obj.url}, line {row.line}: {row.error}.")
        yield row.line, dict(zip(row.names, row.values, strict=False))


def _rows(source: InputFile, fields: Fields) -> tuple[Iterator[Row], bool]:
    """The rows, and whether it is the file that names their fields, so that flags apply."""
    marked = (kind for magic, kind in _MAGIC.items() if re.match(magic, source.head, re.DOTALL))
    kind = next(marked, None) or file_type(source.url)
    refusal = UnknownType if kind == "unnamed" else NotUnderstood
    for magic, name in _OTHER_FORMATS.items():
        if re.match(magic, source.head, re.DOTALL) and not (kind == "xlsx" and "zip" in name):
            raise refusal(f"{source.url} is {name}.\nSave its articles as JSON Lines or CSV.")
    if kind in ("parquet", "arrow"):
        from newsprism.runtime.readers.arrow_format import read_arrow, read_parquet

        return (read_parquet if kind == "parquet" else read_arrow)(source, fields), True
    if kind == "xlsx":
        return documents.read_workbook(source, fields), True
    if kind == "warc":
        return documents.read_warc(source, fields), False
    declared = source.declared_encoding(fields.encoding)
    text = Text(source, declared or "utf-8")
    if kind in ("json", "jsonl") or _STARTS_AS_JSON.match(text.head):
        return read_json(text, fields, named_as_lines=kind == "jsonl"), True
    if kind == "html" or (kind == "unnamed" and _STARTS_AS_PAGE.match(text.head)):
        return documents.read_page(source, fields), False
    if not declared and (detected := source.detected_encoding()) != "utf-8":
        text = Text(source, detected)
    start = text.head[:4096]
    if len(_NOT_TEXT.findall(start)) > 2 + len(start) // 50:
        raise refusal(f"{source.url} is not text.\nGive the file the suffix of its real type.")
    if kind in ("csv", "tsv") or _SHARD.search(source.url) or _starts_as_table(start, fields):
        return read_csv(text, fields, named_as_tsv=kind != "csv"), True
    return read_txt(text), False


def _starts_as_table(start: str, fields: Fields) -> bool:
    """Whether a text has a header among its first lines, or lines that are all cut alike."""
    lines = [line for line in start.splitlines() if line.strip()]
    for separator, (line, below) in product(SEPARATORS, pairwise([*lines, ""][:6])):
        columns = Columns(tuple(line.split(separator)), fields)
        unlike_prose = separator in line and f"{separator} " not in line and separator in below
        certain = unlike_prose or separator == "\t" or fields.body or len(columns.roles) > 1
        if columns.has_body and len(columns.names) > 1 and certain:
            return True
        if unlike_prose and line == lines[0] and _BARE_NAMES.fullmatch(line):
            return True
    whole = lines[:-1] if len(lines) > 2 else lines
    cuts = ({line.strip().count(mark) for line in whole} for mark in ("\t", "\x01", '","'))
    alike = any(len(counts) == 1 and counts != {0} for counts in cuts)
    # A quoted cell may run over lines, which then do not start as rows.
    starts = lines[:1] if lines and re.search(r'[,;|]"\w', lines[0]) else whole
    return len(lines) > 1 and (alike or all(map(_STARTS_AS_ROW.match, starts)))


def _partitions(url: str, fields: Fields) -> dict[str, str | None]:
    """The kept fields that folders such as `dt=2026-12-30` give. The innermost wins."""
    pairs = [folder.split("=", 1) for folder in reversed(url.split("/")[:-1]) if "=" in folder]
    columns = Columns(tuple(unquote(name) for name, _ in pairs), fields)
    values = [
        None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for _, value in pairs
    ]
    return {name: value for name, value in columns.kept_values(values).items() if value}
