"""CSV and TSV, through the csv module, such that a stray quote costs only its own line."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, TextIO

from newsprism.runtime.readers.fields import Fields
from newsprism.runtime.readers.header import ROWS_SAMPLED, find_header, named_rows
from newsprism.runtime.readers.records import MAX_RECORD_BYTES, BadRow, DamagedObject, Row
from newsprism.runtime.readers.source import Text

SEPARATORS = ",\t;|"

_MAX_CELLS = 20_000
_BACKSLASHED = re.compile(r'\\(["\\])')
_LINE_END = re.compile(r"\r\r\n|\r\n?")
# A database dump writes a line break as \n. Prose about "the \n character" or C:\new does not.
_ESCAPED_BREAK = re.compile(r"(?<=[.!?。！？\"”>])(?:\\r)?\\n|\w\\n(?:\\n|[^\Wa-z])")
_ESCAPES = {"n": "\n", "r": "", "t": "\t", "\\": "\\"}

csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))


class _Dialect(NamedTuple):
    separator: str
    backslashes: bool = False  # a quote within quotes is \" and not ""
    padded: bool = False  # a space follows each separator


def read_csv(text: Text, fields: Fields, *, named_as_tsv: bool) -> Iterator[Row]:
    dialect = _find_dialect(text, fields, named_as_tsv)
    with text.open() as stream:
        lines = _Lines(text, stream, dialect.backslashes)
        yield from named_rows(text.url, _rows(text, lines, dialect), fields, ragged=False)


def _find_dialect(text: Text, fields: Fields, named_as_tsv: bool) -> _Dialect:
    """csv.Sniffer goes by counts of characters, which the commas and quotes of prose mislead."""
    # A quoted text that the head cuts off is closed, lest its lines be sampled as rows.
    head = text.head if text.source.complete else text.head.rstrip('"\\') + '"'

    def sample(dialect: _Dialect, size: int = ROWS_SAMPLED) -> tuple[list[Row], int]:
        """The first rows, and how many of them had a stray quote."""
        lines = _Lines(text, io.StringIO(head, text.newline), dialect.backslashes)
        return list(islice(_rows(text, lines, dialect), size)), lines.strays

    def fit(separator: str) -> tuple[int, float, bool]:
        """The usual names that it uncovers, how regular a table it makes, and its padding."""
        if not (table := sample(_Dialect(separator))[0]):
            return 0, 0.0, False
        index, columns = find_header(table, fields)
        width = len(columns.names)
        regular = sum(len(row.values) == width for row in table[index:]) / len(table)
        padded = width > 1 and all(cell[:1] == " " for cell in table[index].values[1:])
        return len(columns.roles), regular * (width > 1), padded

    fits = {s: fit(s) for s in "\t" * named_as_tsv + SEPARATORS if s in head[:20_000]}
    separator = max(fits, key=lambda s: fits[s][:2], default=",")
    dialect = _Dialect(separator, padded=separator in fits and fits[separator][2])
    if '\\"' in head:
        rivals = (dialect, dialect._replace(backslashes=True))
        return min(rivals, key=lambda rival: sample(rival, 20 * ROWS_SAMPLED)[1])
    return dialect


class _Lines:
    """Feeds the csv module, and keeps the lines of the present row so that they can be reread."""

    def __init__(self, text: Text, stream: TextIO, backslashes: bool) -> None:
        self.taken: list[str] = []
        self.number, self.size, self.strays = 1, 0, 0
        self._text, self._stream, self._backslashes = text, stream, backslashes
        self._ahead: deque[str] = deque()
        self._reread = 0

    def __iter__(self) -> Iterator[str]:
        while line := self._next():
            line = line if self.taken else line.strip("\ufeff\x1a")
            self.taken.append(line)
            self.size += len(line)
            if self.size > MAX_RECORD_BYTES:
                raise csv.Error
            yield _BACKSLASHED.sub(_unescape_quote, line) if self._backslashes else line

    def finish_row(self) -> tuple[int, str]:
        line, row = self.number, "".join(self.taken)
        self.number += len(self.taken)
        self._reread = max(0, self._reread - 20 * self.size)
        self.taken, self.size = [], 0
        return line, row

    def keep_first(self) -> None:
        self.strays += 1
        self._reread += self.size
        if self._reread > 4 * MAX_RECORD_BYTES:
            raise self._open_quote()
        self._ahead.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]
        self.size = len(self.taken[0])

    def pass_oversized(self) -> None:
        """Go to the first line end that is outside quotes, holding nothing on the way."""
        quotes, line = sum(line.count('"') for line in self.taken), self.taken[-1]
        self.taken[1:] = [""] * (len(self.taken) - 1)
        while quotes % 2 or not line.endswith(self._text.newline):
            if line.endswith(self._text.newline):
                self.taken.append("")
            if not (line := self._next(1 << 20)):
                break
            quotes += line.count('"')
        if quotes % 2:
            raise self._open_quote()

    def _next(self, limit: int = MAX_RECORD_BYTES + 1) -> str:
        return self._ahead.popleft() if self._ahead else self._stream.readline(limit)

    def _open_quote(self) -> DamagedObject:
        cause = f"a quote in the row on line {self.number} is not closed"
        return DamagedObject(f"{self._text.url} is damaged: {cause}.\nMend that row.")


def _rows(text: Text, lines: _Lines, dialect: _Dialect) -> Iterator[Row]:
    """The rows that have something in them."""
    reader, separator, width = None, dialect.separator, 0
    while True:
        reader = reader or csv.reader(
            lines, delimiter=separator, skipinitialspace=dialect.padded, strict=True
        )
        error = None
        try:
            if (cells := next(reader, None)) is None:
                return
            if separator == "\t" and _are_several_rows(lines.taken, width):
                raise csv.Error
        except csv.Error:
            reader, cells = None, []
            if lines.size > MAX_RECORD_BYTES:
                lines.pass_oversized()
                error = BadRow.too_large()
            else:
                lines.keep_first()
                cells, error = _with_stray_quotes(lines.taken[0].rstrip("\r\n"), separator)
        line, row = lines.finish_row()
        error = error or text.fault(row)
        if len(cells) > _MAX_CELLS:
            error, cells = error or BadRow("bad_csv", f"the row has over {_MAX_CELLS:,} cells"), []
        if error or any(cell and not cell.isspace() for cell in cells):
            width = width if error else len(cells)
            cells = [*map(_plain, cells)] if "\r" in row or "\\" in row else cells
            yield Row(line, row, (), cells, error)


def _with_stray_quotes(line: str, separator: str) -> tuple[list[str], BadRow | None]:
    """A line's cells, where quotes that do not enclose a cell are text, as is usual in TSV."""
    mark = re.escape(separator)
    cell = re.compile(f'{mark}(?: *+"((?:[^"]++|"")*+)" *+(?={mark}|$)|([^{mark}]*+))')
    found = cell.findall(separator + line)
    is_open = separator != "\t" and any(raw[:1] == '"' and raw.count('"') % 2 for _, raw in found)
    error = BadRow("bad_csv", "a quote is opened and not closed") if is_open else None
    return [raw or quoted.replace('""', '"') for quoted, raw in found], error


def _are_several_rows(lines: list[str], width: int) -> bool:
    """In TSV without quoting, one text may start with a quote and a later one end with one."""
    tabs = [line.count("\t") for line in lines[:50] if not line.isspace()]
    return len(tabs) > 1 and width > 1 and set(tabs) == {width - 1}


def _unescape_quote(match: re.Match[str]) -> str:
    return '""' if match[1] == '"' else "\\"


def _plain(cell: str) -> str:
    cell = _LINE_END.sub("\n", cell) if "\r" in cell else cell
    if "\\n" in cell and "\n" not in cell and cell[0] not in "[{" and _ESCAPED_BREAK.search(cell):
        return re.sub(r"\\([nrt\\])", lambda escape: _ESCAPES[escape[1]], cell)
    return cell
