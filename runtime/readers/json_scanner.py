"""Cuts a JSON stream into rows by its lines or its brackets, without parsing them."""

import re
from collections.abc import Iterator

from newsprism.runtime.readers.cursor import Cursor, Row
from newsprism.runtime.readers.fields import Columns, Fields
from newsprism.runtime.readers.pieces import Piece
from newsprism.runtime.readers.records import DamagedObject
from newsprism.runtime.readers.text_source import TextSource

_WRAPPERS = ("articles", "data", "docs", "documents", "items", "news", "records", "results", "rows")

# Repeats of a group are bounded, because the regex engine takes memory for each.
_BLANK = re.compile(rb"[\s\x1a\x1e]+|\xef\xbb\xbf")
_BLANK_OR_COMMA = re.compile(rb"[\s,\x1a\x1e]+|\xef\xbb\xbf")
_IN_STRING = re.compile(rb'[^"\\\n]*(?:\\[^\n][^"\\\n]*){0,1000}')
_PLAIN = re.compile(rb'[^"\[\]{}]*')
_SCALAR = re.compile(rb"[^,\n\[\]{}]*")
_COLON = re.compile(rb"[\s:]*")
_OPENING = re.compile(rb"[\[{]{1,64}")
_OBJECT_LINE = re.compile(rb'^\{ *".*\}\r?$', re.MULTILINE)


class JsonScanner:
    """Tells the layout from the content, since names and layouts are often mixed up.

    Layouts: "lines"; "array"; "values", which are objects one after another on any number of
    lines; and "wrapped", an array under a key such as "articles".
    """

    def __init__(self, source: TextSource, *, named_as_lines: bool) -> None:
        self._source = source
        self._url = source.obj.url
        self._layout = _layout(source, named_as_lines)

    def rows(self, piece: Piece) -> Iterator[Row]:
        with self._source.open(piece) as cursor:
            if self._layout == "lines":
                yield from _lines(cursor)
            elif self._layout == "values":
                yield from self._values(cursor, until=b"")
            else:
                yield from self._arrays(cursor, inside=piece.first > 0)

    def _values(self, cursor: Cursor, until: bytes) -> Iterator[Row]:
        while (char := _next_token(cursor)) != until:
            if char in b"]}" or not _skip_value(cursor):
                raise self._damaged(cursor)
            self._source.count_row()
            yield cursor.row()

    def _arrays(self, cursor: Cursor, *, inside: bool) -> Iterator[Row]:
        while inside or _next_token(cursor):
            if not inside:
                if self._layout == "wrapped":
                    _enter_wrapper(cursor)
                if cursor.peek() != b"[":
                    raise self._damaged(cursor)
                cursor.step()
            yield from self._values(cursor, until=b"]")
            cursor.step()
            if self._layout == "wrapped" and not _skip_nested(cursor, depth=1):
                raise self._damaged(cursor)
            inside = False

    def _damaged(self, cursor: Cursor) -> DamagedObject:
        return DamagedObject(
            f"{self._url} is damaged: its JSON is cut off, or its brackets do not match, from line "
            f"{cursor.line} on.\nLet its upload finish, or mend it."
        )


def _layout(source: TextSource, named_as_lines: bool) -> str:
    head = source.head.lstrip()
    first, line_end, rest = head.partition(b"\n")
    first, rest = first.strip(), rest.lstrip()
    if head.startswith(b"["):
        stray_first_line = rest.startswith(b"{") and not first.endswith((b"[", b",", b"}"))
        opens_objects = head[1:].lstrip()[:1] in (b"{", b"]")
        return "lines" if named_as_lines and (stray_first_line or not opens_objects) else "array"
    if not head.startswith(b"{"):
        return "lines"
    if named_as_lines and (first != b"{" or rest.startswith(b"{")):
        return "lines"
    cursor = Cursor([(0, first)])
    closes = _skip_value(cursor)
    if not (closes and rest) and _is_wrapper(Cursor([(0, head)])):
        return "wrapped"
    if closes:
        return "values" if _next_token(cursor) == b"{" else "lines"
    return "values" if line_end and not _OBJECT_LINE.search(head) else "lines"


def _lines(cursor: Cursor) -> Iterator[Row]:
    while True:
        cursor.skip(_BLANK)
        if not cursor.peek():
            return
        cursor.begin()
        cursor.skip_line()
        yield cursor.row()
        cursor.begin()


def _next_token(cursor: Cursor) -> bytes:
    cursor.begin()
    cursor.skip(_BLANK_OR_COMMA)
    char = cursor.peek()
    cursor.begin()
    return char


def _skip_value(cursor: Cursor) -> bool:
    """Pass one value without checking it. False if the stream ends inside its brackets."""
    char = cursor.peek()
    if char in (b"{", b"["):
        cursor.step()
        return _skip_nested(cursor, depth=1)
    if char == b'"':
        _skip_string(cursor)
    else:
        cursor.skip(_SCALAR)
    return True


def _skip_nested(cursor: Cursor, depth: int) -> bool:
    while depth:
        cursor.skip(_PLAIN)
        ahead = cursor.peek(64)
        if not ahead:
            return False
        if ahead.startswith(b'"'):
            _skip_string(cursor)
        elif opening := _OPENING.match(ahead):
            cursor.step(opening.end())
            depth += opening.end()
        else:
            closing = min(depth, len(ahead) - len(ahead.lstrip(b"]}")))
            cursor.step(closing)
            depth -= closing
    return True


def _skip_string(cursor: Cursor) -> None:
    """A line end also ends a string, so that a lost quote costs one row."""
    cursor.step()
    cursor.skip(_IN_STRING)
    if cursor.peek() == b'"':
        cursor.step()


def _keys(cursor: Cursor) -> Iterator[str]:
    """The keys of the object at the cursor, which stands at each one's value in turn."""
    if _next_token(cursor) != b"{":
        return
    cursor.step()
    while _next_token(cursor) == b'"':
        _skip_string(cursor)
        key = cursor.row().data.decode("utf-8", "replace").strip('"')
        cursor.skip(_COLON)
        yield key
        _skip_value(cursor)


def _enter_wrapper(cursor: Cursor) -> None:
    for key in _keys(cursor):
        if _holds_articles(key, cursor):
            return


def _holds_articles(key: str, cursor: Cursor) -> bool:
    start = b"".join(cursor.peek(256).split())[:2]
    return (
        key.lower() == "articles" if start == b"[]" else key.lower() in _WRAPPERS and start == b"[{"
    )


def _is_wrapper(cursor: Cursor) -> bool:
    """Whether the first object has a list of objects under a usual key, and no body of its own."""
    keys = {key: _holds_articles(key, cursor) for key in _keys(cursor)}
    return any(keys.values()) and not Columns(tuple(keys), Fields()).has_body
