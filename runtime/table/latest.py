"""Finds, for each id, the row whose text reached the output last."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from hashlib import blake2b
from itertools import count
from tempfile import SpooledTemporaryFile, gettempdir
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from newsprism.runtime.storage.local import explained
from newsprism.runtime.table import reader
from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.manifest import Manifest

KEY = ["source", "position"]
SORTED_AT_ONCE = 2_000_000
_POSITION_BITS = 36
# An id is a hash of 128 bits: with 64, two ids of a large corpus could be taken for one.
_ENTRY = np.dtype([("id", np.uint64, 2), ("run", np.int32), ("key", np.int64)])


@dataclass(frozen=True)
class Latest:
    """Of the rows with one id, the greatest by first_run, source and position is the latest.

    `earlier` has the others' keys, sorted. A key is a source's rank and a position, in one number.
    """

    repeated_ids: int
    earlier: NDArray[np.int64]
    ranks: Mapping[str, int]

    @classmethod
    def find(cls, folder: OutputFolder, state: Manifest) -> Self:
        rows = state.rows_by_source("articles")
        ranks = {source: rank for rank, source in enumerate(sorted(rows))}
        runs: dict[str, int] = defaultdict(count().__next__)
        tables = reader.scan(folder, state, "articles", ["id", "first_run", *KEY])
        repeated, earlier = 0, []
        for entries in _by_hash((_entries(table, ranks, runs) for table in tables), rows.total()):
            ages = np.argsort(np.argsort(list(runs)))[entries["run"]]
            entries = entries[np.lexsort((entries["key"], ages, *entries["id"].T))]
            same_as_next = (entries["id"][:-1] == entries["id"][1:]).all(axis=1)
            repeated += int((np.diff(same_as_next, prepend=False) & same_as_next).sum())
            earlier.append(entries["key"][:-1][same_as_next])
        return cls(repeated, np.sort(np.concatenate(earlier)), ranks)

    def mask(self, table: pa.Table) -> NDArray[np.bool_]:
        """Whether each row is the latest of its id. The table has KEY."""
        keys = _keys(table, self.ranks)
        return np.searchsorted(self.earlier, keys) == np.searchsorted(self.earlier, keys, "right")


def _entries(table: pa.Table, ranks: Mapping[str, int], runs: Mapping[str, int]) -> np.ndarray:
    ids = table["id"].cast(pa.binary()).to_pylist()
    digests = b"".join(blake2b(each, digest_size=16).digest() for each in ids)
    entries = np.empty(len(table), _ENTRY)
    entries["id"] = np.frombuffer(digests, np.uint64).reshape(-1, 2)
    entries["run"], entries["key"] = _numbered(table["first_run"], runs), _keys(table, ranks)
    return entries


def _by_hash(batches: Iterator[np.ndarray], rows: int) -> Iterator[np.ndarray]:
    """The entries again, in parts that fit in memory, and that each hold all rows of their ids."""
    parts = rows // SORTED_AT_ONCE + 1
    in_memory = SORTED_AT_ONCE * _ENTRY.itemsize // parts
    with explained("write", gettempdir()), ExitStack() as stack:
        files = [stack.enter_context(SpooledTemporaryFile(in_memory)) for _ in range(parts)]
        for entries in batches:
            owners = entries["id"][:, 0] % parts
            for part, file in enumerate(files):
                file.write(entries[owners == part].tobytes())
        for file in files:
            file.seek(0)
            yield np.frombuffer(file.read(), _ENTRY)


def _keys(table: pa.Table, ranks: Mapping[str, int]) -> NDArray[np.int64]:
    return _numbered(table["source"], ranks) << _POSITION_BITS | table["position"].to_numpy()


def _numbered(column: pa.ChunkedArray, numbers: Mapping[str, int]) -> NDArray[np.int64]:
    encoded = column.combine_chunks().dictionary_encode()
    distinct = np.array([numbers[name] for name in encoded.dictionary.to_pylist()], np.int64)
    return distinct[encoded.indices.to_numpy()]
