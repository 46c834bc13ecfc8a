"""JSON: one value a line, or values and arrays over any number of lines."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, islice
from typing import Any

from newsprism.runtime.readers.fields import Fields, columns_for
from newsprism.runtime.readers.json_scanner import DECODER, Scanner
from newsprism.runtime.readers.json_shapes import KeyPath, list_of_rows, rows_in, several_lists
from newsprism.runtime.readers.records import (
    MAX_DEPTH,
    MAX_RECORD_BYTES,
    BadRow,
    NotUnderstood,
    Row,
    excerpt,
)
from newsprism.runtime.readers.source import Text

_ROWS_CHECKED = 1000
_AROUND_LINE = " \t\r\n,\x1a\x1e\ufeff"
_OBJECT_LINE = re.compile(r'[\r\n]\ufeff?\{ *"[^\r\n]*\}(?![^\r\n])')
_STRING = re.compile(r'"[^"]*"?')
_NOT_BRACKET = re.compile(r"[^\[\]{}]+")


def read_json(text: Text, fields: Fields, *, named_as_lines: bool) -> Iterator[Row]:
    """Each row names its own fields, so a file is judged by whether an early row is an article."""
    rows = _all_rows(text, fields, named_as_lines)
    early, size = [], 0
    wanted = {"id", "title"} & fields.named().keys()
    usable = False
    for row in islice(rows, _ROWS_CHECKED):
        early.append(row)
        size += len(row.text)
        columns = columns_for(row.names, fields)
        wanted -= columns.roles.keys()
        usable |= columns.objection(row.values) is None
        if (usable and not wanted) or size > 4 * MAX_RECORD_BYTES:
            break
    else:
        _refuse(text.url, early, fields)
    yield from early
    yield from rows


def _all_rows(text: Text, fields: Fields, named_as_lines: bool) -> Iterator[Row]:
    with text.open() as stream:
        if not _has_a_value_a_line(text.head, named_as_lines):
            yield from _document(text, Scanner(stream, text.url, text.newline), fields)
            return
        number = 0
        while line := stream.readline(MAX_RECORD_BYTES + 2):
            number += 1
            record, rest = line.strip(_AROUND_LINE), line
            while not rest.endswith(text.newline) and (rest := stream.readline(1 << 20)):
                record = line  # with its spaces, so that it is seen to be oversized
            if record:
                yield from _rows(text, number, record, None, fields)


def _has_a_value_a_line(head: str, named_as_lines: bool) -> bool:
    """Told from the content, since names and layouts are often mixed up."""
    first, _, rest = head.lstrip().replace("\r", "\n").partition("\n")
    first, rest = first.strip(), rest.lstrip()
    if first.startswith("["):
        stray = rest.startswith("{") and not first.endswith(("[", ",", "}"))
        return named_as_lines and (stray or not re.match(r"\s*\[\s*[{\]]", head))
    if first.startswith("{") and (first.endswith("[") or (first == "{" and rest[:1] != "{")):
        return False
    if not rest and '}{"' in first:
        return False
    return named_as_lines or not first.startswith("{") or bool(_OBJECT_LINE.search(f"\n{rest}"))


def _document(text: Text, scanner: Scanner, fields: Fields) -> Iterator[Row]:
    while char := scanner.peek():
        if char in "]}":
            raise scanner.damaged()
        if char == "[":
            yield from _elements(text, scanner, fields)
            continue
        record, start = scanner.look()
        start, whole = _parse_start(record) if char == "{" and start is None else (start, True)
        keys: KeyPath = ()
        try:
            keys = list_of_rows(start or {}, fields)
        except (BadRow, RecursionError) as error:
            # Of a record within the limits, `_rows` makes a reject.
            if len(record) > MAX_RECORD_BYTES and isinstance(error, BadRow):
                if whole or not fields.rows_at:
                    raise NotUnderstood(f"{text.url}: {error}") from None
                keys = tuple(fields.rows_at.split("."))
        if keys:
            yield from _wrapped(text, scanner, keys, fields, whole or bool(fields.rows_at))
        else:
            yield from _rows(text, scanner.line, *scanner.take(), fields)


def _parse_start(record: str) -> tuple[dict[str, Any], bool]:
    """As much of an object as can be parsed, and whether that is all of it."""
    try:
        return DECODER.decode(record), True
    except (ValueError, RecursionError) as error:
        sound = record[: getattr(error, "pos", 0)].encode(errors="replace")
    from pydantic_core import from_json

    with suppress(ValueError):
        return from_json(re.sub(rb"[\x00-\x1f]|\\u[dD]", b" ", sound), allow_partial=True), False
    return {}, False


def _wrapped(
    text: Text, scanner: Scanner, keys: KeyPath, fields: Fields, sure: bool, depth: int = 0
) -> Iterator[Row]:
    """The rows at `keys`. Unless it is `sure` that they are all, the rest is searched for more."""
    scanner.step()
    found = False
    while scanner.more("}"):
        key = scanner.take()[0]
        with suppress(ValueError):
            key = DECODER.decode(key)
        opener = scanner.peek()
        wanted = key == keys[depth] and opener == ("{" if keys[depth + 1 :] else "[")
        found |= wanted
        if wanted and opener == "{":
            yield from _wrapped(text, scanner, keys, fields, sure, depth + 1)
        elif wanted:
            yield from _elements(text, scanner, fields.within_list())
        else:
            other = scanner.take()[0]
            if not sure and _has_rows(key, other, fields):
                raise NotUnderstood(f"{text.url}: {several_lists([keys, (*keys[:depth], key)])}")
    if not found:
        raise NotUnderstood(f"{text.url} has no list at {'.'.join(keys)}.\nCheck --rows-at.")


def _has_rows(key: str, record: str, fields: Fields) -> bool:
    start = _parse_start(f"{{{json.dumps(key)}:{record}}}")[0]
    try:
        return bool(list_of_rows(start, fields) and any(start.values()))
    except BadRow:
        return True


def _elements(text: Text, scanner: Scanner, fields: Fields) -> Iterator[Row]:
    scanner.step()
    while scanner.more("]"):
        yield from _rows(text, scanner.line, *scanner.take(), fields)


def _rows(text: Text, line: int, record: str, value: Any, fields: Fields) -> list[Row]:
    if fault := text.fault(record):
        return [Row(line, record, error=fault)]
    try:
        if _too_deep(record):
            raise BadRow("too_deep", f"the record is nested more than {MAX_DEPTH} levels deep")
        value = _parse(record) if value is None else value
        return [Row.of(line, row, record if row is value else "") for row in rows_in(value, fields)]
    except BadRow as error:
        return [Row(line, record, error=error)]


def _parse(record: str) -> Any:
    try:
        value, end = DECODER.raw_decode(record)  # `decode` costs a fifth more, for spaces
        return value if end == len(record) else DECODER.decode(record)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
        raise BadRow("bad_json", f"not valid JSON: {cause}") from None
    except ValueError:
        raise BadRow("bad_json", "a number has too many digits") from None


def _too_deep(record: str) -> bool:
    # `find` is far faster than `count`, and most records have no bracket in their long text.
    if record.count("[", record.find("[")) + record.count("{", record.find("{", 1)) < MAX_DEPTH:
        return False
    outside_strings = _STRING.sub("", record.replace("\\\\", "").replace('\\"', ""))
    steps = (1 if char in "[{" else -1 for char in _NOT_BRACKET.sub("", outside_strings))
    return any(depth > MAX_DEPTH for depth in accumulate(steps))


def _refuse(url: str, rows: list[Row], fields: Fields) -> None:
    """Name the cause if no row can be an article. Objects that are only spoiled are rejects."""
    for row in rows:
        if row.error is None:
            columns_for(row.names, fields).require(url, "field", row.values)
        elif row.error.reason == "ambiguous_field":
            raise NotUnderstood(f"{url}: {row.error}")
    spoiled = (
        (row.text.startswith("{") and row.text != "{") or row.error.reason.startswith("too_")
        for row in rows
        if row.error
    )
    if rows and not any(spoiled):
        raise NotUnderstood(
            f"{url} holds no JSON objects: line {rows[0].line} is {excerpt(rows[0].text, 40)}\n"
            "Save one object per article, or give the file the suffix of its real type."
        )
