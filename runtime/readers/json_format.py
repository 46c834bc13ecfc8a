"""JSON Lines and JSON arrays: parses each row, and makes an article of it."""

import json
import re
from itertools import accumulate, islice
from typing import Any

from newsprism.runtime.readers.cursor import Row
from newsprism.runtime.readers.fields import Columns, Fields, Parsed, columns_for, listed
from newsprism.runtime.readers.json_scanner import JsonScanner
from newsprism.runtime.readers.pieces import Piece
from newsprism.runtime.readers.records import MAX_DEPTH, BadRow, NotUnderstood
from newsprism.runtime.readers.text_source import TextSource

_ROWS_CHECKED = 1000
_STRING = re.compile(r'"[^"]*"?')
_NOT_BRACKET = re.compile(r"[^\[\]{}]+")

# Unlike orjson, this keeps long ids exact and lets a lone surrogate through.
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


class JsonFormat:
    """Each row names its own fields, so rows of one file may differ."""

    def __init__(self, source: TextSource, *, named_as_lines: bool) -> None:
        self._source = source
        self._url = source.obj.url
        self._fields = Fields()
        self.rows = JsonScanner(source, named_as_lines=named_as_lines).rows

    def understand(self, fields: Fields) -> int:
        """Check that some early row can be an article. There are no header rows, so 0."""
        self._fields = fields
        wanted = {"id", "title"} & fields.named().keys()
        first: tuple[Columns, list[Any]] | None = None
        usable = junk = seen = 0
        for row in islice(self.rows(Piece.whole(self._source.obj)), _ROWS_CHECKED):
            seen += 1
            try:
                columns, values = self._columns(row)
            except BadRow as error:
                spoiled_object = row.data.startswith(b"{") and row.data.strip() != b"{"
                junk += not spoiled_object and error.reason not in ("too_large", "too_deep")
                continue
            first = first or (columns, values)
            wanted -= columns.roles.keys()
            if columns.has_body and not columns.ambiguity:
                usable += not isinstance(columns.value("body", values), dict)
            if usable and not wanted:
                return 0
        if first:
            columns, values = first
            columns.require(self._url, "field", values)
            raise NotUnderstood(
                f"{self._url} has an object where the body should be "
                f"(with: {listed(list(columns.value('body', values)))}).\n"
                "Name the text with --body-field PARENT.CHILD, or save one object per article."
            )
        if seen and junk == seen:
            raise NotUnderstood(
                f"{self._url} holds no JSON objects.\n"
                "Save one object per article, or give the file the suffix of its real type."
            )
        return 0

    def parse(self, row: Row) -> Parsed:
        columns, values = self._columns(row)
        return columns.build(values)

    def parse_object(self, row: Row) -> dict[str, Any]:
        text = self._source.decode(row).rstrip(" \t\r,\x1a")
        if _too_deep(text):
            raise BadRow("too_deep", f"the record is nested more than {MAX_DEPTH} levels deep")
        try:
            value = _DECODER.decode(text)
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
            raise BadRow("bad_json", f"not valid JSON: {cause}") from None
        except ValueError:
            raise BadRow("bad_json", "a number has too many digits") from None
        if not isinstance(value, dict):
            raise BadRow("not_an_object", "the record is not a JSON object")
        return value

    def _columns(self, row: Row) -> tuple[Columns, list[Any]]:
        value = self.parse_object(row)
        return columns_for(tuple(value), self._fields), list(value.values())


def _too_deep(text: str) -> bool:
    if text.count("[") + text.count("{") <= MAX_DEPTH:
        return False
    outside_strings = _STRING.sub("", text.replace("\\\\", "").replace('\\"', ""))
    steps = (1 if char in "[{" else -1 for char in _NOT_BRACKET.sub("", outside_strings))
    return any(depth > MAX_DEPTH for depth in accumulate(steps))
