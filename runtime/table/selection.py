"""Streams chosen rows of an output folder in order, whatever a run is doing to it."""

import heapq
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from newsprism.models.errors import NewsprismError
from newsprism.runtime.table import reader
from newsprism.runtime.table.filters import Filters
from newsprism.runtime.table.folder import OutputFolder, TableKind
from newsprism.runtime.table.latest import KEY, Latest
from newsprism.runtime.table.manifest import Manifest
from newsprism.runtime.table.reader import Tables

SortKey = tuple[int, str, int]  # commit, source and position
_END = 1 << 62


@dataclass(frozen=True)
class Selection:
    """The rows of `state` that are the `latest` of their ids, and then pass the `filters`.

    `columns` must include KEY. A `pinned` selection, as is one with `latest`, relies on what an
    earlier pass found, and so cannot take in the rows of a later commit.
    """

    folder: OutputFolder
    state: Manifest
    kind: TableKind = "articles"
    filters: Filters = field(default_factory=Filters)
    latest: Latest | None = None
    columns: Sequence[str] | None = None
    pinned: bool = False

    def tables(self) -> Tables:
        """Rows in the order of their commit, source and position; each source from one version.

        A later commit may delete files that this reader has yet to open. It then moves to that
        commit, and goes on with the sources that it has not shown.
        """
        state, unshown = self.state, dict[str, int]()  # the first position, of sources begun
        while True:
            shown, bound = set[str](), (0, "", 0)
            try:
                for tables, bound in self._in_order(state, unshown):  # noqa: B007
                    for table in tables:
                        shown.update(table["source"].unique().to_pylist())
                        yield table
                return
            except reader.GONE as error:
                unshown |= dict.fromkeys(shown, _END)
                if bound[1] in shown:
                    unshown[bound[1]] = bound[2]
                state = self._follow(state, reader.next_commit(self.folder, state, error), unshown)

    def _follow(self, older: Manifest, state: Manifest, unshown: dict[str, int]) -> Manifest:
        bound_to = self.state.sources if self.pinned or self.latest else unshown
        for source in bound_to:
            if unshown.get(source) != _END and state.sources.get(source) != older.sources[source]:
                raise NewsprismError(
                    f"a run replaced the rows of {source} while they were being read. "
                    "Read the output again."
                )
        if bound_to is not unshown:
            unshown |= dict.fromkeys(state.sources.keys() - bound_to, _END)
        return state

    def _in_order(
        self, state: Manifest, unshown: Mapping[str, int]
    ) -> Iterator[tuple[list[pa.Table], SortKey]]:
        paths = reader.files_with_rows(state, self.kind)
        paths = [p for p in paths if any(unshown.get(s) != _END for s in state.files[p].rows)]
        files = (self._read(path, unshown) for path in paths)
        # Without filters, whoever takes the rows is slower than the reading.
        opened = reader.read_ahead(files) if self.filters else files
        return _merge([state.files[path].first for path in paths], opened)

    def _read(self, path: str, unshown: Mapping[str, int]) -> Tables:
        """A row group's text is fetched only if some of its rows are chosen."""
        deciding = [*KEY, *self.filters.columns]
        with reader.parquet(self.folder.at(path)) as file:
            for group in range(file.num_row_groups):
                read = partial(reader.read_group, file, group, self.kind)
                if not (self.filters or self.latest or unshown):
                    yield read(self.columns)
                elif (chosen := self._mask(read(deciding), unshown)).any():
                    yield read(self.columns) if chosen.all() else read(self.columns).filter(chosen)

    def _mask(self, table: pa.Table, unshown: Mapping[str, int]) -> NDArray[np.bool_]:
        chosen = np.array(self.filters.mask(table), bool)
        if unshown:
            firsts = [unshown.get(source, 0) for source in table["source"].to_pylist()]
            chosen &= table["position"].to_numpy() >= firsts
        if self.latest:
            chosen[chosen] = self.latest.mask(table.filter(chosen))
        return chosen


def _merge(
    firsts: Sequence[SortKey], files: Iterator[Tables]
) -> Iterator[tuple[list[pa.Table], SortKey]]:
    """Merge sorted files, opening each only when its first row is due.

    Each step gives the new rows, if any, that come before a place, and that place.
    """
    heap: list[tuple[SortKey, int, Tables | None]] = [(f, n, None) for n, f in enumerate(firsts)]
    waiting: list[pa.Table] = []
    while heap:
        (commit, *_), number, rest = heapq.heappop(heap)
        rest = rest or next(files)
        if (table := next(filter(len, rest), None)) is not None:
            waiting.append(table)
            _, source, position = _place(commit, table, len(table) - 1)
            heapq.heappush(heap, ((commit, source, position + 1), number, rest))
        bound = heap[0][0] if heap else (_END, "", 0)
        ends = [bisect_left(range(len(t)), bound, key=partial(_place, commit, t)) for t in waiting]
        due = [table[:end] for table, end in zip(waiting, ends, strict=True) if end]
        waiting = [t[end:] for t, end in zip(waiting, ends, strict=True) if end < len(t)]
        if len(due) > 1:
            due = [pa.concat_tables(due).sort_by([(name, "ascending") for name in KEY])]
        yield due, bound


def _place(commit: int, table: pa.Table, row: int) -> SortKey:
    return commit, table["source"][row].as_py(), table["position"][row].as_py()
