"""Faults that cost one input object, and not the run."""

from collections.abc import Iterator
from dataclasses import dataclass

from newsprism.runtime import readers, storage
from newsprism.runtime.readers.records import UnreadReason


@dataclass(frozen=True, order=True)
class Problem:
    """An object that committed no rows, and that the next run will try again."""

    source: str
    version: str
    kind: UnreadReason
    message: str

    @classmethod
    def of(cls, obj: storage.StoredObject, error: Exception) -> "Problem":
        """Raises `error` if the fault is the storage's, and so not this object's alone."""
        unread = readers.Unread.of(obj.url, error)
        return cls(obj.url, obj.version, unread.reason, unread.message)


def read_or_explain(
    piece: readers.Piece, fields: readers.Fields, skip: int = 0
) -> Iterator[readers.Record | readers.Reject | Problem]:
    """A piece's rows. If it cannot be read to its end, the last item says why."""
    try:
        yield from readers.read(piece, fields, skip=skip)
    except Exception as error:
        yield Problem.of(piece.obj, error)
