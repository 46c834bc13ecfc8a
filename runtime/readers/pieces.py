"""An object as the one piece of work that it is."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from newsprism.runtime.storage import StoredObject


@dataclass(frozen=True, slots=True)
class Piece:
    obj: StoredObject
    size: int
    first: int = 0
    count: int | None = None
    start: int = 0
    lead: int = 0
    line: int = 1

    @classmethod
    def whole(cls, obj: StoredObject) -> "Piece":
        return cls(obj, obj.size)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Piece":
        return cls(**{**saved, "obj": StoredObject(**saved["obj"])})


def split(obj: StoredObject, target_bytes: int) -> list[Piece]:
    return [Piece.whole(obj)]
