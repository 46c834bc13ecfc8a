"""A piece: a run of an object's rows that one worker can read on its own."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from newsprism.runtime.storage import StoredObject


@dataclass(frozen=True, slots=True)
class Piece:
    """Part of an object. `size` is about how many of the stored bytes it covers.

    The other fields are for the readers. The piece has `count` rows (None: all that remain)
    after the object's first `first`. In a text file it starts on `line`, after `lead` bytes of
    the text that is decoded from stored offset `start` on.
    """

    obj: StoredObject
    size: int
    first: int = 0
    count: int | None = None
    start: int = 0
    lead: int = 0
    line: int = 1

    @classmethod
    def whole(cls, obj: StoredObject) -> "Piece":
        """All of an object. Unlike `split`, this never reads it."""
        return cls(obj, obj.size)

    def to_dict(self) -> dict[str, Any]:
        """The piece in a form that JSON can hold."""
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Piece":
        return cls(**{**saved, "obj": StoredObject(**saved["obj"])})
