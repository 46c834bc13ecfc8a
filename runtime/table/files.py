"""Writes data files. These functions run on any worker, and send back only counts."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from newsprism.runtime import storage
from newsprism.runtime.table import staging
from newsprism.runtime.table.counts import RunCounts, count_values
from newsprism.runtime.table.folder import OutputFolder, TableKind, kind_of
from newsprism.runtime.table.manifest import DataFile
from newsprism.runtime.table.reader import read_groups
from newsprism.runtime.table.schema import SCHEMAS

# Takes a file's row groups, and gives those of the file that replaces it.
Edit = Callable[[Iterable[pa.Table]], Iterable[pa.Table]]

_MERGED_ROWS = 512
_ROW_GROUP_BYTES = 8 << 20


class NewFile:
    """Takes rows in the order of source and position. `order` places it among the runs."""

    def __init__(self, folder: OutputFolder, path: str, order: int) -> None:
        self._url, self._schema = folder.at(path), SCHEMAS[kind_of(path)]
        self._sink, self._first, self._rows = (
            pa.BufferOutputStream(),
            (order, "", 0),
            Counter[str](),
        )
        self._writer = pq.ParquetWriter(self._sink, self._schema, compression="zstd")
        self._group: list[pa.Table] = []
        self._group_bytes = 0

    def add(self, table: pa.Table) -> None:
        if not len(table):
            return
        if not self._rows:
            self._first = (self._first[0], table["source"][0].as_py(), table["position"][0].as_py())
        self._rows.update(count_values(table["source"]))
        self._group.append(table.select(self._schema.names).cast(self._schema))
        self._group_bytes += self._group[-1].nbytes
        if self._group_bytes >= _ROW_GROUP_BYTES:
            self._write_group()

    def save(self, even_empty: bool = False) -> DataFile | None:
        self._write_group()
        self._writer.close()
        if not (self._rows or even_empty):
            return None
        storage.write_bytes(self._url, data := self._sink.getvalue().to_pybytes())
        return DataFile(dict(self._rows), self._first, len(data))

    def _write_group(self) -> None:
        if self._group:
            self._writer.write_table(pa.concat_tables(self._group))
        self._group, self._group_bytes = [], 0


def publish(
    folder: OutputFolder,
    paths: Mapping[TableKind, str],
    spans: Sequence[staging.Span],
    order: int,
    run: str,
    uncounted: Collection[str],
) -> tuple[dict[str, DataFile | None], RunCounts]:
    """Turn staged rows into a file for each table. A text that is new reaches the output now."""
    articles, rejects = (NewFile(folder, paths[kind], order) for kind in SCHEMAS)
    tally = RunCounts()
    for table in staging.rows(folder, spans):
        if table["reason"].null_count < len(table):
            rejects.add(table.filter(pc.field("reason") != staging.ERASED))
            table = table.filter(pc.field("reason").is_null())
        first_run = table["first_run"].fill_null(run)
        articles.add(table.drop_columns("first_run").append_column("first_run", first_run))
        tally.add(_without(uncounted, table) if uncounted else table)
    return {paths["articles"]: articles.save(), paths["rejects"]: rejects.save()}, tally


def rewrite(
    folder: OutputFolder, old: Sequence[str], new: str, order: int, edit: Edit
) -> DataFile | None:
    file = NewFile(folder, new, order)
    for table in edit(group for path in old for group in read_groups(folder, path)):
        file.add(table)
    return file.save()


def without_sources(sources: Collection[str], groups: Iterable[pa.Table]) -> Iterable[pa.Table]:
    return (_without(sources, group) for group in groups)


def in_order(groups: Iterable[pa.Table]) -> Iterable[pa.Table]:
    """The rows of several small files, sorted. They are in memory once, and never joined."""
    if not (groups := list(groups)):
        return
    table = pa.concat_tables(groups)
    order = pc.sort_indices(table, [("source", "ascending"), ("position", "ascending")]).to_pylist()
    start = 0
    for end in range(1, len(order) + 1):  # rows stay with their neighbours, so slices will do
        if end == len(order) or order[end] != order[end - 1] + 1 or end - start == _MERGED_ROWS:
            yield table.slice(order[start], end - start)
            start = end


def _without(sources: Collection[str], table: pa.Table) -> pa.Table:
    return table.filter(~pc.field("source").isin(list(sources)))
