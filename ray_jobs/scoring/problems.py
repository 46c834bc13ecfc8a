"""Faults that cost one input object, and not the run."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from newsprism.ray_jobs import ingest
from newsprism.runtime import storage

ProblemKind = Literal["damaged", "not_understood", "unreadable", "changed"]

_KINDS: dict[type[Exception], ProblemKind] = {
    ingest.DamagedObject: "damaged",
    ingest.NotUnderstood: "not_understood",
    storage.AccessError: "unreadable",
    storage.ObjectChanged: "changed",
}


@dataclass(frozen=True, order=True)
class Problem:
    """An object that committed no rows, and that the next run will try again."""

    source: str
    version: str
    kind: ProblemKind
    message: str

    @classmethod
    def of(cls, obj: storage.StoredObject, error: Exception) -> "Problem":
        """Raises `error` if the fault is the storage's, and so not this object's alone."""
        for known, kind in _KINDS.items():
            if isinstance(error, known):
                message = str(error).encode("utf-8", "replace").decode()
                return cls(obj.url, obj.version, kind, message)
        if isinstance(error, storage.StorageError):
            raise error
        return cls(obj.url, obj.version, "unreadable", f"cannot read {obj.url}: {error!a:.500}")


def read_or_explain(
    piece: ingest.Piece, fields: ingest.Fields, skip: int = 0
) -> Iterator[ingest.Record | ingest.Reject | Problem]:
    """A piece's rows. If it cannot be read to its end, the last item says why."""
    try:
        yield from ingest.read(piece, fields, skip=skip)
    except Exception as error:
        yield Problem.of(piece.obj, error)
