"""Chooses stored rows by id, and by the values of their plain columns and kept fields."""

import json
import operator
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from email.utils import parsedate_to_datetime
from functools import cached_property, reduce
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from newsprism.models.errors import UsageError
from newsprism.runtime import storage
from newsprism.runtime.table.folder import TableKind
from newsprism.runtime.table.manifest import Manifest
from newsprism.runtime.table.schema import SCHEMAS

_SIGNS: dict[str, Callable[[Any, Any], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "==": operator.eq,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
_CONDITION = re.compile(rf"(.+?)({'|'.join(_SIGNS)})(.*)", re.DOTALL)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,4})?", re.ASCII)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_LIKE_A_DATE = re.compile(r"[12]\d{3}(\d{4})?")
_PADDED = re.compile(r"0\d+\Z")
_NAMES = ("id", "title", "source", "text_hash")  # 007 and 7 are different names


@dataclass(frozen=True)
class Condition:
    """`field sign value`. The value decides whether numbers, dates or texts are compared."""

    field: str
    sign: str
    value: str

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _CONDITION.fullmatch(text)
        if not match or not match[1].strip():
            raise UsageError(f"--where takes FIELD=VALUE, or < or > in quotes, not {text!r}.")
        condition = cls(match[1].strip(), match[2], match[3].strip())
        if condition.orders and condition.reading is str:
            raise UsageError(
                f"--where {text!r} needs a number, or a date such as 2025-01-31, after the sign."
            )
        return condition

    @property
    def orders(self) -> bool:
        return self.sign[0] in "<>"

    @property
    def reading(self) -> Callable[[str], Any]:
        """Turns a stored text into something to compare, or into None."""
        if not self.orders and (self.field in _NAMES or _PADDED.match(self.value)):
            return str
        if not self.orders and self.value.lower() in ("true", "false"):
            return str.lower
        if _number(self.value) is not None:
            return _number
        if _moment(self.value):
            return _day if _DAY.fullmatch(self.value) else _moment
        return str

    def outcomes(self, table: pa.Table) -> pa.Array:
        """True or false for each row, or null where it has no value of the right type."""
        encoded = self._texts(table).combine_chunks().dictionary_encode()
        read, compare = self.reading, _SIGNS[self.sign]
        wanted = read(self.value)
        values = map(read, encoded.dictionary.to_pylist())
        outcomes = [None if value is None else compare(value, wanted) for value in values]
        return pa.array(outcomes, pa.bool_()).take(encoded.indices)

    @property
    def column(self) -> str:
        if self.field == "run_date":
            return "run"
        return self.field if any(self.field in _plain(kind) for kind in SCHEMAS) else "kept"

    def _texts(self, table: pa.Table) -> pa.ChunkedArray:
        column = table[self.column]
        if self.field == "run_date":
            return pc.utf8_slice_codeunits(column, 0, 8)
        if self.column == "kept":
            return pc.map_lookup(column, self.field.removeprefix("kept."), "first")
        return column.cast(pa.string())


@dataclass(frozen=True)
class Filters:
    """A row is chosen if it has one of the `ids`, where any are given, and meets all of `where`."""

    ids: frozenset[str] = frozenset()
    where: tuple[Condition, ...] = ()

    @classmethod
    def parse(
        cls,
        ids: Iterable[str] | None = None,
        ids_file: str | None = None,
        where: Iterable[str] | None = None,
    ) -> Self:
        """From --id, --ids and --where."""
        listed = _read_ids(ids_file) if ids_file is not None else []
        return cls(frozenset([*(ids or ()), *listed]), tuple(map(Condition.parse, where or ())))

    def __bool__(self) -> bool:
        return bool(self.ids or self.where)

    @property
    def columns(self) -> list[str]:
        """The columns that `mask` needs."""
        return sorted({c.column for c in self.where} | ({"id"} if self.ids else set()))

    def check(self, state: Manifest, kind: TableKind = "articles") -> None:
        """Raise UsageError for a field that this output does not have."""
        plain = [*_plain(kind), "run_date"]
        kept = state.kept_fields() if kind == "articles" else []
        for condition in [*self.where, *([Condition("id", "=", "")] if self.ids else [])]:
            is_kept = condition.column == "kept" and condition.field.removeprefix("kept.") in kept
            if not is_kept and condition.field not in plain:
                known = [*(f"kept.{name}" for name in kept), *plain]
                raise UsageError(
                    f"the {kind} have no field {condition.field!r} (found: {', '.join(known)}).\n"
                    "A field of the input is stored only if `newsprism score` had --keep for it."
                )

    def mask(self, table: pa.Table) -> pa.Array:
        """Whether each row is chosen. The table has `columns`, in today's schema."""
        tests = [condition.outcomes(table).fill_null(False) for condition in self.where]
        if self.ids:
            tests.append(pc.is_in(table["id"].combine_chunks(), self._id_array))
        return reduce(pc.and_, tests, pa.repeat(True, len(table)))

    def nothing_matched(self) -> UsageError:
        asked = [f"--where {c.field}{c.sign}{c.value}" for c in self.where]
        if self.ids:
            one = len(self.ids) == 1
            asked.insert(0, f"the id {min(self.ids)!r}" if one else f"the {len(self.ids):,} ids")
        hints = (
            f"\n{c.value} is compared as a number. Write a date as 2025-01-31."
            for c in self.where
            if c.orders and _LIKE_A_DATE.fullmatch(c.value)
        )
        what = " and ".join(asked) or "at all"
        return UsageError(f"no stored row matches {what}.{next(hints, '')}")

    @cached_property
    def _id_array(self) -> pa.Array:
        return pa.array(list(self.ids), pa.string())


def _plain(kind: TableKind) -> list[str]:
    return [field.name for field in SCHEMAS[kind] if not pa.types.is_nested(field.type)]


def _read_ids(file: str) -> list[str]:
    try:
        data = storage.read_bytes(file)
        lines = re.split("[\r\n]", data.decode(json.detect_encoding(data)))  # or UTF-16
    except (storage.NotFound, UnicodeDecodeError) as error:
        raise UsageError(f"--ids takes a UTF-8 file with one id a line: {error}") from error
    if not (ids := [line.strip() for line in lines if line.strip()]):
        raise UsageError(f"{file} holds no ids.")  # it would otherwise choose every row
    return ids


def _number(text: str) -> Decimal | None:
    return Decimal(text) if _NUMBER.fullmatch(text.strip()) else None


def _moment(text: str) -> datetime | None:
    """ISO 8601, or the dates of RSS and mail. One with no zone is in UTC."""
    if len(text.strip()) > 8 and _number(text) is not None:
        return None  # Python would read 1801011200000, a count of milliseconds, as a day in 1801
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            moment = parse(text.strip())
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def _day(text: str) -> date | None:
    return moment.date() if (moment := _moment(text)) else None
