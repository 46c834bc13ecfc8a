"""Kept fields are stored as text. A table gives each the type that all of its values have."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

_WHOLE = "0|-?[1-9][0-9]*"  # 007 and +44 are names
# A float holds 15 digits exactly. Without a sign in its exponent, 12e3 is as likely a name.
_FRACTION = r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,20})?([eE][-+][0-2]?[0-9]{1,2})?"
_DAY = r"[12]\d{3}-\d\d-\d\d"
_CLOCK = r"\d\d:\d\d(:\d\d(\.\d{1,9})?)?"
_ISO = rf"{_DAY}([T ]{_CLOCK}(Z|[-+]\d\d(:?\d\d)?)?)?"
_RSS = r"([A-Z][a-z]{2}, )?\d\d? [A-Z][a-z]{2} [12]\d{3} \d\d:\d\d(:\d\d)? "
_RSS += r"([-+]\d{4}|GMT|UTC?|[ECMP][SD]T)"


@dataclass(frozen=True)
class KeptType:
    """Texts have this type if they match `pattern`, and `parse` takes them."""

    arrow: pa.DataType
    pattern: str
    parse: Callable[[str], Any]

    def fits(self, texts: pa.Array) -> bool:
        if not pc.all(pc.match_substring_regex(texts, f"^({self.pattern})$")).as_py():
            return False
        try:
            self.convert(texts)
        except (ValueError, OverflowError):  # such as 30 February, or a number of 20 digits
            return False
        return True

    def convert(self, texts: pa.Array) -> pa.Array:
        values = [self.parse(text) if text else None for text in texts.to_pylist()]
        return pa.array(values, self.arrow)


def _moment(text: str) -> datetime:
    return datetime.fromisoformat(text) if text[:4].isdigit() else parsedate_to_datetime(text)


# The narrowest first. Among times with a zone, one with none is in UTC, as it is for --where.
_TYPES = (
    KeptType(pa.bool_(), "(?i:true|false)", lambda text: text.lower() == "true"),
    KeptType(pa.int64(), _WHOLE, int),
    KeptType(pa.float64(), _FRACTION, float),
    KeptType(pa.date32(), _DAY, date.fromisoformat),
    KeptType(pa.timestamp("us"), f"{_DAY}([T ]{_CLOCK})?", _moment),
    KeptType(pa.timestamp("us", "UTC"), f"{_ISO}|{_RSS}", _moment),
)

KeptTypes = Mapping[str, KeptType | None]  # None for text


def find_types(names: Sequence[str], tables: Iterable[pa.Table]) -> KeptTypes:
    """An empty value decides nothing, and a field that has no other is text."""
    possible: dict[str, Sequence[KeptType]] = {}
    for table in tables if names else ():
        for name in names:
            if (types := possible.get(name, _TYPES)) and len(texts := _distinct(table, name)):
                possible[name] = [each for each in types if each.fits(texts)]
    return {name: next(iter(possible.get(name, ())), None) for name in names}


def kept_columns(table: pa.Table, types: KeptTypes) -> dict[str, pa.Array]:
    """A column, `kept.NAME`, for each field."""
    return {
        f"kept.{name}": each.convert(_texts(table, name)) if each else _texts(table, name)
        for name, each in types.items()
    }


def _texts(table: pa.Table, name: str) -> pa.Array:
    return pc.map_lookup(table["kept"].combine_chunks(), name, "first")


def _distinct(table: pa.Table, name: str) -> pa.Array:
    texts = _texts(table, name).unique()
    return texts.filter(pc.not_equal(texts, ""))
