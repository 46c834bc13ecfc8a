"""What reading gives back: records, rejects, and errors about a whole object."""

import re
from dataclasses import dataclass
from typing import Literal

from newsprism.models.article import Article
from newsprism.models.errors import NewsprismError, UsageError
from newsprism.runtime import storage

MAX_RECORD_BYTES = 16 << 20
MAX_DEPTH = 100
EXCERPT_CHARS = 200

UnreadReason = Literal["unknown_type", "not_understood", "damaged", "unreadable", "changed"]

_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True, slots=True)
class Record:
    """An article and where it came from.

    `position` counts the object's rows from 0, rejects included, however the object is split.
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
            NotUnderstood: "not_understood",
            storage.Forbidden: "unreadable",
            storage.ObjectChanged: "changed",
        }
        for known, reason in reasons.items():
            if isinstance(error, known):
                return cls(url, reason, encodable(str(error)))
        if isinstance(error, storage.StorageError):
            raise error
        return cls(url, "unreadable", f"cannot read {url}: {error!a:.500}")


class DamagedObject(NewsprismError):
    """An object is cut off or corrupt, so no row that it gave may be taken as all of them."""


class NotUnderstood(UsageError):
    """An object's format or fields could not be worked out. It has given no rows."""


class BadRow(Exception):
    """Raised while a row is parsed; it becomes a Reject."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason

    def reject(self, url: str, position: int, line: int, data: str | bytes) -> Reject:
        return Reject(url, position, line, self.reason, excerpt(str(self), 500), excerpt(data))

    @classmethod
    def too_large(cls) -> "BadRow":
        return cls("too_large", f"the record is over {MAX_RECORD_BYTES >> 20} MB")


def encodable(text: str) -> str:
    """The text with each lone surrogate, which UTF-8 cannot hold, as U+FFFD."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def excerpt(data: str | bytes, limit: int = EXCERPT_CHARS) -> str:
    """The start of a user's text as one line, with no character that a terminal would act on."""
    text = data if isinstance(data, str) else data[: 4 * limit + 4].decode("utf-8", "replace")
    text = text if len(text) <= limit else text[: limit - 1] + "…"
    return _CONTROL.sub(" ", encodable(text)).strip()
