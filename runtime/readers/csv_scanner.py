"""Cuts a CSV or TSV stream into rows and cells.

The csv module cannot do this job: it holds a field of any size, gives no offsets to split a file
at, and lets one stray quote swallow the rows after it.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from newsprism.runtime.readers.cursor import Cursor, Row
from newsprism.runtime.readers.records import MAX_RECORD_BYTES

MAX_CELLS = 20_000

_SPACES = re.compile(rb" *")
_SPACES_AND_CR = re.compile(rb"[ \r]*")
_LINE_ENDS = re.compile(rb"[\r\n\x1a]+|\xef\xbb\xbf")
# Repeats of a group are bounded, because the regex engine takes memory for each.
_DOUBLED = re.compile(rb'[^"]*(?:""[^"]*){0,1000}')
_BACKSLASHED = re.compile(rb'[^"\\]*(?:\\.[^"\\]*){0,1000}', re.DOTALL)
_BACKSLASH_ESCAPE = re.compile(r'\\(["\\])')


class Cell(NamedTuple):
    """Where a cell's content is in its row's bytes."""

    start: int
    end: int
    quoted: bool


class RunawayQuote(Exception):
    """A quote is still open after the size limit, so the rows after it cannot be told apart."""


class Dialect:
    """A separator, and whether a quote within quotes is written `\\"` (as by Spark) or `""`.

    `width` is the number of columns, once it is known.
    """

    def __init__(self, separator: bytes, backslashes: bool = False) -> None:
        self.width = 0
        self.separator = separator
        self.backslashes = backslashes
        self._quoted = _BACKSLASHED if backslashes else _DOUBLED
        self._unquoted = re.compile(b"[^\n" + re.escape(separator) + b"]*")
        self._blank = re.compile(b'[\\s"' + re.escape(separator) + b"]*")

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        """The rows that have something in them."""
        while True:
            cursor.begin()
            cursor.skip(_LINE_ENDS)
            if not cursor.peek():
                return
            cursor.begin()
            self._scan(cursor)
            if self.separator == b"\t" and self._is_several_rows(cursor.row()):
                cursor.back_to(0)
                cursor.skip_line()
            row = cursor.row()
            if row.oversized or not self._blank.fullmatch(row.data):
                yield row

    def cells(self, row: Row) -> list[Cell]:
        return self._scan(Cursor([(0, row.data)]))

    def text(self, row: Row, cell: Cell, encoding: str, errors: str = "surrogatepass") -> str:
        text = row.data[cell.start : cell.end].decode(encoding, errors)
        if not cell.quoted:
            return text.rstrip("\r\x1a")
        text = _BACKSLASH_ESCAPE.sub(r"\1", text) if self.backslashes else text.replace('""', '"')
        return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")

    def has_open_quote(self, row: Row, cells: list[Cell]) -> bool:
        """Whether a cell opens a quote and never closes it. In TSV, quotes are often just text."""
        return self.separator != b"\t" and any(
            row.data.startswith(b'"', start) and row.data.count(b'"', start, end) % 2
            for start, end, quoted in cells
            if not quoted
        )

    def _is_several_rows(self, row: Row) -> bool:
        """In TSV without quoting, one text may start with a quote and a later one end with one."""
        if row.oversized or self.width < 2 or b"\n" not in row.data:
            return False
        lines = filter(bytes.strip, row.data.split(b"\n", 50)[:50])
        tabs = [line.count(b"\t") for line in lines]
        return len(tabs) > 1 and set(tabs) == {self.width - 1}

    def _scan(self, cursor: Cursor) -> list[Cell]:
        cells = []
        while True:
            start = cursor.length
            cell = self._scan_quoted(cursor)
            if cell is None:
                cursor.skip(self._unquoted)
                cell = Cell(start, cursor.length, False)
            cells.append(cell)
            if cursor.peek() != self.separator:
                return cells
            if len(cells) > MAX_CELLS:
                cursor.skip_line()
                return cells
            cursor.step()

    def _scan_quoted(self, cursor: Cursor) -> Cell | None:
        """Pass a well-formed quoted cell. If there is none, its quotes are ordinary text."""
        if cursor.peek() not in b' "':
            return None
        cursor.skip(_SPACES)
        if cursor.peek() != b'"':
            return None
        opening = cursor.length
        cursor.step()
        cursor.skip(self._quoted)
        end = cursor.length
        if cursor.peek() == b'"':
            cursor.step()
            cursor.skip(_SPACES_AND_CR)
            if cursor.peek() in (self.separator, b"\n", b"\x1a", b""):
                return Cell(opening + 1, end, True)
        if cursor.oversized:
            raise RunawayQuote(
                f"a quote in the row on line {cursor.line} is not closed within "
                f"{MAX_RECORD_BYTES >> 20} MB"
            )
        cursor.back_to(opening)
        return None
