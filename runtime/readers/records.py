"""What reading gives back: records, rejects, and errors about a whole object."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

from newsprism.models.article import Article
from newsprism.models.errors import NewsprismError, UsageError
from newsprism.models.text.cleaning import replace_surrogates
from newsprism.runtime import storage

MAX_RECORD_BYTES = 16 << 20
MAX_DEPTH = 100
EXCERPT_CHARS = 200

UnreadReason = Literal["unknown_type", "not_understood", "damaged", "unreadable", "changed"]

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True, slots=True)
class Record:
    """An article and where it came from.

    `position` counts the object's rows from 0, rejects included.
    `line` is where the row starts, from 1; in Parquet, the row's number. `kept` has every
    `--keep` field under the name that was asked for, as text or None.
    """

    url: str
    position: int
    line: int
    article: Article
    kept: dict[str, str | None]


@dataclass(frozen=True, slots=True)
class Reject:
    """A row that is no article: a stable `reason` for programs and a `message` for people.

    `message` and `excerpt` are single lines, safe to print and to write as UTF-8.
    """

    url: str
    position: int
    line: int
    reason: str
    message: str
    excerpt: str


@dataclass(frozen=True, slots=True)
class Unread:
    """An object that was not read to its end."""

    url: str
    reason: UnreadReason
    message: str

    @classmethod
    def of(cls, url: str, error: Exception) -> "Unread":
        """Raises `error` if it would befall any object, as a lost store or expired keys do."""
        reasons: dict[type[Exception], UnreadReason] = {
            DamagedObject: "damaged",
            UnknownType: "unknown_type",
            NotUnderstood: "not_understood",
            storage.Forbidden: "unreadable",
            storage.ObjectChanged: "changed",
        }
        for known, reason in reasons.items():
            if isinstance(error, known):
                return cls(url, reason, replace_surrogates(str(error)))
        if isinstance(error, storage.StorageError):
            raise error
        return cls(url, "unreadable", f"cannot read {url}: {error!a:.500}")


class DamagedObject(NewsprismError):
    """An object is cut off or corrupt, so no row that it gave may be taken as all of them."""

    @classmethod
    def of(cls, url: str, cause: str) -> Self:
        return cls(f"{url} is damaged: {cause}.\nLet its upload finish, or replace it.")


class NotUnderstood(UsageError):
    """An object's format or fields could not be worked out. It has given no rows."""


class UnknownType(NotUnderstood):
    """An object with no suffix holds nothing that can be read."""


class BadRow(Exception):
    """Raised while a row is parsed; it becomes a Reject."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason

    def reject(self, url: str, position: int, row: "Row") -> Reject:
        pairs = zip(row.names, row.values, strict=False)
        text = row.text or ", ".join(f"{name}: {value!s:.80}" for name, value in pairs)
        return Reject(url, position, row.line, self.reason, excerpt(str(self), 500), excerpt(text))

    @classmethod
    def too_large(cls) -> "BadRow":
        message = f"the record is over {MAX_RECORD_BYTES >> 20} MB"
        return cls("too_large", f"{message}; if it holds many articles, save one a line")


class Row(NamedTuple):
    """What every format gives: named values or an error, and the text that they came from."""

    line: int
    text: str = ""
    names: tuple[str, ...] = ()
    values: Sequence[Any] = ()
    error: BadRow | None = None

    @classmethod
    def of(cls, line: int, value: Any, text: str = "") -> "Row":
        if isinstance(value, dict):
            return cls(line, text, tuple(value), [*value.values()])
        error = BadRow("not_an_object", "the record is not an object with fields")
        return cls(line, text or str(value), error=error)


def excerpt(text: str, limit: int = EXCERPT_CHARS) -> str:
    """The start of a user's text as one line, with no character that a terminal would act on."""
    text = text if len(text) <= limit else text[: limit - 1] + "…"
    return _CONTROL.sub(" ", replace_surrogates(text)).strip()


def listed(names: Sequence[str], most: int = 30, width: int = 40) -> str:
    shown = ", ".join(excerpt(name, width) for name in names[:most] if name)
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown or "none"
