"""Tells which stories have been corrected: their id's latest row has another title or text.

`Latest` ranks a whole output, which is too slow for opening the desk. This looks a few ids up, and
only in the files that the manifest says may hold a text as new as theirs.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.manifest import Manifest
from newsprism.runtime.table.reader import files_with_rows, parquet, read_group
from newsprism.runtime.table.schema import StoredRow
from newsprism.runtime.table.verdicts import THREADS, Verdict

_ORDER, _TEXT = ("first_run", "source", "position"), ("title", "text_hash")
_order, _text = itemgetter(*_ORDER), itemgetter(*_TEXT)


class Corrections:
    """Its methods raise one of GONE if a commit deletes a file meanwhile."""

    def __init__(self, folder: OutputFolder) -> None:
        self._folder = folder
        self._ids: dict[str, pa.ChunkedArray] = {}  # by path; a committed file never changes

    def current_rows(self, state: Manifest, rows: Sequence[StoredRow]) -> list[StoredRow]:
        """Format 1 has no hash of the text, so there any later row counts as a correction."""
        return [
            row
            for row, last in zip(rows, self._latest(state, rows), strict=True)
            if _order(row) == _order(last) or (row["text_hash"] and _text(row) == _text(last))
        ]

    def current_verdicts(self, state: Manifest, given: Sequence[Verdict]) -> list[Verdict]:
        latest = self._latest(state, [verdict.article for verdict in given])
        return [each for each, last in zip(given, latest, strict=True) if each.is_about(last)]

    def _latest(self, state: Manifest, rows: Sequence[StoredRow]) -> list[StoredRow]:
        """For each row, the latest of its id; or itself, if it has gone and none has followed."""
        if not rows:
            return []
        self._ids = {path: ids for path, ids in self._ids.copy().items() if path in state.files}
        search = partial(self._search, pa.array({row["id"] for row in rows}))
        with ThreadPoolExecutor(THREADS) as pool:
            files = pool.map(search, _files_since(state, min(map(_arrival, rows))))
            last = {row["id"]: row for row in sorted((r for f in files for r in f), key=_order)}
        return [max(last.get(row["id"], row), row, key=_arrival) for row in rows]

    def _search(self, wanted: pa.Array, path: str) -> list[StoredRow]:
        url = self._folder.at(path)
        if (ids := self._ids.get(path)) is None:
            with parquet(url) as file:
                ids = self._ids[path] = file.read(["id"], use_threads=False)["id"]
        if not len(hits := np.flatnonzero(pc.is_in(ids, wanted).to_numpy())):
            return []
        found = []
        with parquet(url) as file:
            sizes = (file.metadata.row_group(n).num_rows for n in range(file.num_row_groups))
            for group in np.unique(np.searchsorted(np.cumsum([*sizes]), hits, "right")).tolist():
                rows = read_group(file, group, "articles", ["id", *_ORDER, *_TEXT])
                found += rows.filter(pc.is_in(rows["id"], wanted)).to_pylist()
        return found


def _arrival(row: StoredRow) -> str:
    return row["first_run"] or row["run"]


def _files_since(state: Manifest, run: str) -> Iterator[str]:
    for path in files_with_rows(state, "articles"):
        arrivals = (state.sources[name].since for name in state.files[path].rows)
        if any(not since or since >= run for since in arrivals):
            yield path
