"""CSV and TSV: finds the dialect and the header, and makes articles of the rows below it."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from newsprism.runtime.readers.csv_scanner import MAX_CELLS, Dialect, RunawayQuote
from newsprism.runtime.readers.cursor import Cursor, Row
from newsprism.runtime.readers.fields import Columns, Fields, Parsed
from newsprism.runtime.readers.pieces import Piece
from newsprism.runtime.readers.records import BadRow, DamagedObject
from newsprism.runtime.readers.text_source import TextSource

SEPARATORS = (b",", b"\t", b";", b"|")

_ROWS_SAMPLED = 50
_LONGEST_NAME = 200


class CsvFormat:
    """The dialect never depends on the flags, so a file is split the same way under any."""

    def __init__(self, source: TextSource, *, named_as_tsv: bool) -> None:
        self._source = source
        self._columns = Columns((), Fields())
        self._padded = False
        # A quoted text that the head cuts off is closed, lest its lines be sampled as rows.
        self._head = source.head if source.complete else source.head.rstrip(b'"\\') + b'"'
        separators = sorted(SEPARATORS, key=lambda s: s != b"\t") if named_as_tsv else SEPARATORS
        dialects = [Dialect(separator) for separator in separators]
        self._dialect = max(dialects, key=self._fit)
        if b'\\"' in source.head:
            backslashed = Dialect(self._dialect.separator, backslashes=True)
            self._dialect = min(self._dialect, backslashed, key=self._stray_quotes)
        if table := self._sample(self._dialect):
            self._dialect.width = len(table[_find_header(table, Fields())])

    def rows(self, piece: Piece) -> Iterator[Row]:
        with self._source.open(piece) as cursor:
            try:
                yield from self._dialect.rows(cursor)
            except RunawayQuote as error:
                url = self._source.obj.url
                raise DamagedObject(f"{url} is damaged: {error}.\nMend that row.") from None

    def understand(self, fields: Fields) -> int:
        """Find the header, and return the number of rows up to and including it."""
        table = self._sample(self._dialect)
        if not table:
            return 0
        index = _find_header(table, fields)
        header = table[index]
        self._padded = len(header) > 1 and all(cell[:1] == " " for cell in header[1:])
        self._columns = Columns(_names(header), fields)
        below = table[index + 1] if index + 1 < len(table) else []
        self._columns.require(self._source.obj.url, "column", below)
        return index + 1

    def parse(self, row: Row) -> Parsed:
        encoding = self._source.encoding_of(row)
        cells = self._dialect.cells(row)
        if self._dialect.has_open_quote(row, cells):
            raise BadRow("bad_csv", "a quote is opened and not closed")
        values = [self._dialect.text(row, cell, encoding) for cell in cells]
        if self._padded:
            values = [v if c.quoted else v.strip(" ") for v, c in zip(values, cells, strict=True)]
        width = len(self._columns.names)
        if len(values) > MAX_CELLS or any(value.strip() for value in values[width:]):
            message = f"the row has {len(values)} cells and the header {width}; is a text unquoted?"
            raise BadRow("bad_csv", message)
        if _names(values) == self._columns.names:
            raise BadRow("repeated_header", "the row repeats the header")
        return self._columns.build(values)

    def _sample(self, dialect: Dialect) -> list[list[str]]:
        table = []
        for row in islice(dialect.rows(Cursor([(0, self._head)])), _ROWS_SAMPLED):
            try:
                encoding, errors = self._source.encoding_of(row), "surrogatepass"
            except BadRow:
                encoding, errors = "utf-8", "replace"
            table.append([dialect.text(row, cell, encoding, errors) for cell in dialect.cells(row)])
        return table

    def _fit(self, dialect: Dialect) -> tuple[int, float]:
        """How many usual names a separator uncovers, and then how regular a table it makes."""
        if dialect.separator not in self._source.head:
            return 0, 0.0
        table = self._sample(dialect)
        if not table:
            return 0, 0.0
        index = _find_header(table, Fields())
        header, rows = table[index], table[index:]
        regular = sum(len(row) == len(header) for row in rows) / len(table) * (len(header) > 1)
        return len(Columns(_names(header), Fields()).roles), regular

    def _stray_quotes(self, dialect: Dialect) -> int:
        return sum(
            row.data.count(b'"', cell.start, cell.end)
            for row in islice(dialect.rows(Cursor([(0, self._head)])), 20 * _ROWS_SAMPLED)
            for cell in dialect.cells(row)
            if not cell.quoted
        )


def _names(cells: list[str]) -> tuple[str, ...]:
    return tuple(cell[:_LONGEST_NAME].strip() for cell in cells)


def _find_header(table: list[list[str]], fields: Fields) -> int:
    """The row that names the most fields, with title rows above it.

    One usual name alone does not make a header of a row inside the table, where it may be data.
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in table]
    typical = max(Counter(filled).items(), key=lambda item: (item[1], item[0]))[0]
    # The header may lack a name for the index column that pandas writes.
    full = (
        count + (count > 0 and not row[0].strip()) >= typical
        for count, row in zip(filled, table, strict=True)
    )
    top = next(index for index, is_full in enumerate(full) if is_full)
    best, most = top, 0
    for index, row in enumerate(table):
        columns = Columns(_names(row), fields)
        named = len(columns.roles) + len(columns.roles.keys() & fields.named().keys())
        alone = filled[index] == 1 and (typical == 1 or len(row) == 1) and index <= top + 3
        if named > most and columns.has_body and (named > 1 or index == top or alone):
            best, most = index, named
    return best
