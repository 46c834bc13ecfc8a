"""Picks an object's format, splits it into pieces, and reads a piece."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from newsprism.models.errors import UsageError
from newsprism.runtime.readers.compression import refuse_bomb
from newsprism.runtime.readers.csv_format import CsvFormat
from newsprism.runtime.readers.discovery import file_type
from newsprism.runtime.readers.fields import Columns, Fields
from newsprism.runtime.readers.json_format import JsonFormat
from newsprism.runtime.readers.pieces import Piece
from newsprism.runtime.readers.records import BadRow, DamagedObject, NotUnderstood, Record, Reject
from newsprism.runtime.readers.text_source import TextSource
from newsprism.runtime.readers.txt_format import TxtFormat
from newsprism.runtime.storage import StoredObject

_COMPRESSED_NAME = re.compile(r"\.(gz|gzip|zst|zstd)\Z", re.IGNORECASE)
_STARTS_AS_JSON = re.compile(rb'\s*(\[\s*)?\{\s*"')
_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0e-\x19]")
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or an Office file",
    b"\xd0\xcf\x11\xe0": "an Office file",
    b"%PDF-": "a PDF",
    b"{\\rtf": "rich text",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"version https://git-lfs": "a Git LFS pointer",
}


def split(obj: StoredObject, target_bytes: int, fields: Fields | None = None) -> list[Piece]:
    """Pieces of about `target_bytes` that together hold each of the object's rows once.

    A small or compressed object is one piece, and is not read. A larger text file is scanned once
    for its rows and line numbers; of Parquet, only the footer is read. An object that is damaged
    or not understood is one piece, and `read` reports it.
    """
    if obj.size <= target_bytes or _COMPRESSED_NAME.search(obj.url):
        return [Piece.whole(obj)]
    try:
        source = _source(obj)
        if source.compressed:
            return [Piece.whole(obj)]
        if _is_parquet(source):
            from newsprism.runtime.readers.parquet_format import split_parquet

            return split_parquet(obj, target_bytes)
        return _split_text(obj, _text_format(source, Fields()), target_bytes)
    except (DamagedObject, NotUnderstood):
        return [Piece.whole(obj)]


def read(piece: Piece, fields: Fields | None = None, *, skip: int = 0) -> Iterator[Record | Reject]:
    """A Record or a Reject for each of the piece's rows, in order and the same every time.

    The first `skip` items are passed over without being parsed. NotUnderstood is raised before
    any item, and alike for every piece of an object. DamagedObject, and storage's ObjectChanged,
    can be raised after some.
    """
    if not piece.obj.size:
        return
    fields, url = fields or Fields(), piece.obj.url
    source = _source(piece.obj)
    if _is_parquet(source):
        from newsprism.runtime.readers.parquet_format import read_parquet

        yield from read_parquet(piece, fields, skip, compressed=source.compressed)
        return
    form = _text_format(source, fields)
    if source.compressed and not source.complete:
        refuse_bomb(piece.obj)
    header_rows = form.understand(fields)
    passed = max(0, header_rows - piece.first) + skip
    rows = islice(form.rows(piece), passed, piece.count)
    for position, row in enumerate(rows, piece.first + passed - header_rows):
        try:
            yield Record(url, position, row.line, *form.parse(row))
        except BadRow as error:
            yield error.reject(url, position, row.line, row.data)


def read_json_rows(obj: StoredObject) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object in a JSON file, with its line. The first bad one raises UsageError."""
    source = TextSource(obj, utf8_expected=True)
    form = JsonFormat(source, named_as_lines=file_type(obj.url) != "json")
    for row in form.rows(Piece.whole(obj)):
        try:
            yield row.line, form.parse_object(row)
        except BadRow as error:
            raise UsageError(f"{obj.url}, line {row.line}: {error}.") from None


def _source(obj: StoredObject) -> TextSource:
    return TextSource(obj, utf8_expected=file_type(obj.url) in ("json", "jsonl"))


def _is_parquet(source: TextSource) -> bool:
    return source.content.startswith(b"PAR1\x15") or file_type(source.obj.url) == "parquet"


def _text_format(source: TextSource, fields: Fields) -> JsonFormat | CsvFormat | TxtFormat:
    url, kind = source.obj.url, file_type(source.obj.url)
    for magic, name in _OTHER_FORMATS.items():
        if source.content.startswith(magic):
            raise NotUnderstood(f"{url} is {name}.\nSave its articles as JSON Lines or CSV.")
    if kind in ("json", "jsonl") or _STARTS_AS_JSON.match(source.head):
        return JsonFormat(source, named_as_lines=kind == "jsonl")
    start = source.head[:4096]
    if len(_CONTROL_BYTES.findall(start)) > 2 + len(start) // 50:
        raise NotUnderstood(f"{url} is not text.\nGive the file the suffix of its real type.")
    if kind in ("csv", "tsv") or _starts_as_table(start, fields):
        return CsvFormat(source, named_as_tsv=kind != "csv")
    return TxtFormat(source)


def _starts_as_table(start: bytes, fields: Fields) -> bool:
    """Whether a .txt file has a header among its first lines, as Excel's "Unicode Text" has."""
    for line in start.decode("utf-8", "replace").split("\n")[:5]:
        for separator in "\t,;|":
            for flags in (Fields(), fields):
                columns = Columns(tuple(line.split(separator)), flags)
                certain = separator == "\t" or flags.body or len(columns.roles) > 1
                if columns.has_body and len(columns.names) > 1 and certain:
                    return True
    return False


def _split_text(
    obj: StoredObject, form: JsonFormat | CsvFormat | TxtFormat, target_bytes: int
) -> list[Piece]:
    pieces = []
    first = start = lead = 0
    line = 1
    for index, row in enumerate(form.rows(Piece.whole(obj))):
        size = row.start + row.lead - start - lead
        if size >= target_bytes and index:
            pieces.append(Piece(obj, size, first, index - first, start, lead, line))
            first, start, lead, line = index, row.start, row.lead, row.line
    return [*pieces, Piece(obj, max(1, obj.size - start - lead), first, None, start, lead, line)]
