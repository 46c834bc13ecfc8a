"""Formats whose libraries are extras: web pages, web archives and workbooks."""

import importlib
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any

from newsprism.runtime.readers.compression import CHUNK_BYTES, refuse_bomb
from newsprism.runtime.readers.fields import Fields
from newsprism.runtime.readers.header import ROWS_SAMPLED, find_header, named_rows
from newsprism.runtime.readers.records import MAX_RECORD_BYTES, BadRow, NotUnderstood, Row, listed
from newsprism.runtime.readers.source import InputFile


def read_page(source: InputFile, fields: Fields) -> Iterator[Row]:
    with source.open() as stream:
        yield _page(source.url, 1, stream.read(MAX_RECORD_BYTES + 1), fields.encoding, {})


def read_warc(source: InputFile, fields: Fields) -> Iterator[Row]:
    """A row for each HTML page with status 200, and for each text of a WET file."""
    warcio = _extra("warcio", "web", source.url)
    errors = (warcio.exceptions.ArchiveLoadFailed, EOFError, AttributeError)
    with source.open() as stream, source.parsed_as("WARC", *errors):
        for number, record in enumerate(warcio.ArchiveIterator(stream), 1):
            row = _archived_page(source.url, number, record, fields)
            while record.raw_stream.read(CHUNK_BYTES):
                pass
            if getattr(record.raw_stream, "limit", 1):
                raise EOFError("it is cut off")
            if row:
                yield row


def _archived_page(url: str, number: int, record: Any, fields: Fields) -> Row | None:
    headers, http = record.rec_headers, record.http_headers
    kind = (http.get_header("Content-Type") if http else record.content_type) or "text/html"
    address = headers.get_header("WARC-Target-URI")
    known = {"id": address, "url": address, "fetched": headers.get_header("WARC-Date")}
    is_page = record.rec_type in ("response", "resource") and "html" in kind.lower()
    if not (is_page or record.rec_type == "conversion") or (http and http.statusline[:3] != "200"):
        return None
    if headers.get_header("WARC-Truncated"):
        return Row(number, address or "", error=BadRow("too_large", "the crawler cut the page off"))
    content = record.content_stream().read(MAX_RECORD_BYTES + 1)
    if not is_page and len(content) <= MAX_RECORD_BYTES:
        return Row.of(number, known | {"body": content})
    charset = re.search(r"charset=[\"']?([\w-]+)", kind, re.IGNORECASE)
    return _page(url, number, content, fields.encoding or (charset and charset[1]), known)


def _page(url: str, line: int, content: bytes, encoding: Any, known: dict[str, str]) -> Row:
    if len(content) > MAX_RECORD_BYTES:
        return Row(line, known.get("url", ""), error=BadRow.too_large())
    page: str | bytes
    try:
        page = content.decode(encoding or "utf-8")
    except (UnicodeError, LookupError):
        page = content  # trafilatura finds the encoding
    found = _extra("trafilatura", "web", url).bare_extraction(
        page, url=known.get("url"), with_metadata=True, include_comments=False
    )
    row = {
        name: getattr(found, name, None) for name in ("title", "url", "author", "date", "sitename")
    }
    lines = (getattr(found, "text", None) or "").split("\n")
    return Row.of(line, row | known | {"body": lines[lines[0] == row["title"] :]})


def read_workbook(source: InputFile, fields: Fields) -> Iterator[Row]:
    """Every sheet that has a body column, or the one that `--rows-at` names."""
    openpyxl = _extra("openpyxl", "excel", source.url)
    errors = (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError, EOFError)
    with source.open_seekable() as stream, source.parsed_as("a workbook", *errors):
        size = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
        refuse_bomb(source.url, source.obj.size, size)
        with warnings.catch_warnings(action="ignore"):  # about styles that it does not know
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        for sheet in _sheets(source.url, book, fields):
            yield from named_rows(source.url, _sheet_rows(sheet), fields, ragged=True)


def _sheets(url: str, book: Any, fields: Fields) -> list[Any]:
    if fields.rows_at:
        if fields.rows_at not in book.sheetnames:
            found = f"(found: {listed(book.sheetnames)})"
            raise NotUnderstood(f"{url} has no sheet {fields.rows_at} {found}.\nCheck --rows-at.")
        return [book[fields.rows_at]]
    starts = {sheet: list(islice(_sheet_rows(sheet), ROWS_SAMPLED)) for sheet in book.worksheets}
    filled = [sheet for sheet, rows in starts.items() if rows]
    return [s for s in filled if find_header(starts[s], fields)[1].has_body] or filled


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs write a wrong size, which would hide rows
    for number, cells in enumerate(sheet.values, 1):
        if any(cell is not None and str(cell).strip() for cell in cells):
            values = [c.replace("_x000D_", "") if isinstance(c, str) else c for c in cells]
            size = sum(len(cell.encode()) for cell in values if isinstance(cell, str))
            error = BadRow.too_large() if size > MAX_RECORD_BYTES else None
            yield Row(number, "", (), values, error)


def _extra(module: str, extra: str, url: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # trafilatura's, about SOCKS proxies
            return importlib.import_module(module)
    except ImportError as error:
        raise NotUnderstood(
            f"{url} needs {module}, which is not installed.\n"
            f"Install it with: pip install 'newsprism[{extra}]'"
        ) from error
