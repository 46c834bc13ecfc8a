"""Finds the header among a table's first rows, and gives its names to the rows below."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from newsprism.runtime.readers.fields import Columns, Fields, columns_for
from newsprism.runtime.readers.records import BadRow, NotUnderstood, Row, excerpt

ROWS_SAMPLED = 50

_LONGEST_NAME = 200
_PROSE = re.compile(r"\w \S+ \S+ .*\.$|。|^.{100}", re.DOTALL)
_DATA = re.compile(f"https?://|{_PROSE.pattern}", re.DOTALL)
_WORDY = re.compile(r"(?: [^ ]*){4}|\w [a-z]{3,}[.!]$")
# Our own CSV export puts an apostrophe before what a spreadsheet would take for a formula.
_EXPORTED = frozenset(("sentences", "withheld", "models"))
_GUARDED = re.compile(r"'(?=[\t\n]|\W*?[-=+@＝＋－＠﹢﹣﹦﹫⁺⁼₊₌])")


def find_header(table: Sequence[Row], fields: Fields) -> tuple[int, Columns]:
    """The first row that names several fields, or else the best that names one.

    One usual name alone does not make a header of a row inside the table, where it may be data.
    """
    rows = [_names(row.values) for row in table]
    filled = [sum(map(bool, row)) for row in rows]
    typical = max(Counter(filled).items(), key=lambda item: (item[1], item[0]))[0]
    # pandas and R give their index column no name.
    full = (
        count + (not row or not row[0] or Columns(row, fields).has_body) >= typical
        for count, row in zip(filled, rows, strict=True)
    )
    top = next(index for index, is_full in enumerate(full) if is_full)
    best, most = top, 0
    for index, row in enumerate(rows):
        columns = Columns(row, fields)
        named = len(columns.roles) + len(columns.roles.keys() & fields.named().keys())
        alone = filled[index] == 1 and (typical == 1 or len(row) == 1) and index <= top + 3
        if named > most and columns.has_body and (named > 1 or index == top or alone):
            best, most = index, named
        if most > 1 or (most and filled[best] > 1 and any(map(_PROSE.search, row))):
            break  # a later header is that of a joined file
    return best, Columns(rows[best], fields)


def named_rows(url: str, rows: Iterable[Row], fields: Fields, *, ragged: bool) -> Iterator[Row]:
    """The rows below the header. In a `ragged` table, a row omits its empty last cells."""
    rows = iter(rows)
    if not (table := list(islice(rows, ROWS_SAMPLED))):
        return
    index, columns = find_header(table, fields)
    below = [row for row in table[index + 1 :] if not row.error]
    if _is_data(columns, below):
        raise NotUnderstood(
            f"{url} has no header row: line {table[index].line} is data "
            f"({excerpt(', '.join(columns.names), 80)}).\n"
            "Add a first line that names the columns, such as id, title and body. "
            "If that line does, name the body with --body-field."
        )
    header = names = columns.names
    if _has_row_names(table[index], below):
        names = ("", *header)
    columns_for(names, fields).require(url, "column", below[0].values if below else ())
    for row in table[:index]:
        above = _names(row.values)
        if len(above) == len(names) > 1 and all(above[1:]) and any(map(_PROSE.search, above)):
            yield row._replace(error=BadRow("bad_csv", "the row is above the header"))
    used = {header[at] for at, _ in columns.roles.values()}
    exported = _EXPORTED.issubset(names)
    for row in chain(table[index + 1 :], rows):
        cells, error, width = row.values, row.error, len(names)
        if error:
            pass
        elif _names(cells[:1]) == header[:1] and _names(cells) == header:
            error = BadRow("repeated_header", "the row repeats the header")
        elif len(used) > 1 and all(name in cells for name in used):
            header = names = _names(cells)
            error = BadRow("repeated_header", "the row is a new header, for the rows below it")
        elif any(_names(cells[width:])) or (not ragged and any(names[len(cells) :])):
            excess = "more cells than the header; is a text unquoted?"
            cause = excess if len(cells) > width else "fewer cells than the header; is it cut off?"
            error = BadRow("bad_csv", f"the row has {cause}")
        elif exported:
            cells = [c[1:] if isinstance(c, str) and _GUARDED.match(c) else c for c in cells]
        yield Row(row.line, row.text, names, cells, error)


def _names(cells: Sequence[Any]) -> tuple[str, ...]:
    return tuple("" if cell is None else str(cell)[:_LONGEST_NAME].strip() for cell in cells)


def _is_data(columns: Columns, below: list[Row]) -> bool:
    """A row of data may hold one usual name, such as "article" in a column of types."""
    if len(columns.roles) > 1 or (columns.has_body and columns.fields.body):
        return False
    next_row = _names(below[0].values) if below else ()
    repeated = any(next_row[i : i + 1] == (columns.names[i],) for i, _ in columns.roles.values())
    wordy = not columns.roles and any(map(_WORDY.search, columns.names))
    return repeated or wordy or any(map(_DATA.search, columns.names))


def _has_row_names(header: Row, below: list[Row]) -> bool:
    """R starts each row with its quoted name or its number, which the header has no cell for."""
    return (
        bool(below)
        and all(
            len(row.values) == len(header.values) + 1 and re.match(r'"|\d+\t', row.text)
            for row in below
        )
        and any(row.values[-1] for row in below)
        and len({r.values[0] for r in below}) == len(below)
    )
