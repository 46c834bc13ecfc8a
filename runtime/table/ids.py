"""Ids as 64-bit hashes: those that were erased, and those that repeat."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from newsprism.models.article import content_digest
from newsprism.models.errors import UsageError
from newsprism.runtime import storage
from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.manifest import RESTORE
from newsprism.runtime.table.reader import read_groups

Hashes = NDArray[np.uint64]


def hashes(ids: Iterable[str]) -> Hashes:
    return np.array([int(content_digest(each), 16) for each in ids], np.uint64)


def stored_hashes(folder: OutputFolder, path: str) -> Hashes:
    return hashes(
        each for rows in read_groups(folder, path, ["id"]) for each in rows["id"].to_pylist()
    )


def among(wanted: Hashes, ordered: Hashes) -> NDArray[np.bool_]:
    if not len(ordered):
        return np.zeros(len(wanted), bool)
    return ordered[np.searchsorted(ordered, wanted) % len(ordered)] == wanted


def count_repeats(count: int, new: Iterable[Hashes], old: Iterator[Hashes]) -> int:
    """How many of the `count` new rows have an id that an earlier row has, in nine bytes a row."""
    ids, end = np.empty(count, np.uint64), 0
    for part in new:
        ids[end : end + len(part)] = part
        end += len(part)
    ids.sort()
    repeated = np.zeros(count, bool)
    repeated[1:] = ids[1:] == ids[:-1]
    for part in old if count else ():
        repeated[np.searchsorted(ids, part[among(part, ids)])] = True
    return int(repeated.sum())


def erased_lists(folder: OutputFolder) -> tuple[str, ...]:
    """The files that hold the erased ids. Each is in force from the moment that it is written."""
    return tuple(obj.url for obj in folder.list_under(folder.state("erased")))


def note_erased(folder: OutputFolder, ids: Hashes) -> None:
    data = ids.astype("<u8").tobytes()
    storage.write_bytes(folder.state("erased", _name(data)), data)


@lru_cache(1)
def erased(lists: Sequence[str]) -> Hashes:
    parts = [np.empty(0, np.uint64)]
    for url in lists:
        if not url.endswith(_name(data := storage.read_bytes(url))):
            raise UsageError(f"{url}, a list of erased ids, is damaged. {RESTORE}")
        parts.append(np.frombuffer(data, "<u8"))
    return np.unique(np.concatenate(parts))


def _name(data: bytes) -> str:
    return f"{content_digest(data.decode('latin-1'))}.bin"
