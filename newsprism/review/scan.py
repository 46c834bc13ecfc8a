"""Walks an output's row groups from the newest drafts back, and reads only those that it needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from newsprism.review.id_index import IdIndex
from newsprism.review.query import Query
from newsprism.runtime.table.manifest import Manifest
from newsprism.runtime.table.reader import files_with_rows, parquet, read_group

_DRAFT_TEXT = "comments.list.element.text"


@dataclass(frozen=True)
class Place:
    """Where to go on. If a commit has replaced `path`, that is the first file of its `age`."""

    age: int
    path: str
    group: int = 0
    row: int = 0


@dataclass(frozen=True)
class Group:
    """The chosen `rows` of a row group, with their `numbers` in it. It may have none."""

    place: Place
    searched: float  # the share of the files that lie before it
    rows: pa.Table | None = None
    numbers: Sequence[int] = ()


def scan(index: IdIndex, state: Manifest, query: Query, at: Place | None) -> Iterator[Group]:
    """Raises one of GONE if a commit deletes a file meanwhile."""
    ages = {path: _age(state, path) for path in files_with_rows(state, "articles")}
    paths = sorted(ages, key=lambda path: (-ages[path], -state.files[path].first[0]))
    start = 0
    if at:
        start = paths.index(at.path) if at.path in ages else sum(a > at.age for a in ages.values())
    for number, path in enumerate(paths[start:], start):
        own = at if at and at.path == path else Place(ages[path], path)
        if query.filters.ids and not index.groups_with(path, query.filters.ids):
            yield Group(own, number / len(paths))
        else:
            yield from _groups(index.folder.at(path), own, query, number / len(paths))


def _age(state: Manifest, path: str) -> int:
    """The commit that brought a file's drafts: its run's, or that of `newsprism comment`."""
    file = state.files[path]
    return int(PurePosixPath(path).name.partition("-")[0]) if file.commented else file.first[0]


def _groups(url: str, at: Place, query: Query, searched: float) -> Iterator[Group]:
    with parquet(url) as file:
        for number in range(at.group, file.num_row_groups):
            place = at if number == at.group else Place(at.age, at.path, number)
            yield Group(place, searched, *_chosen(file, place, query))


def _chosen(file: pq.ParquetFile, at: Place, query: Query) -> tuple[pa.Table | None, list[int]]:
    facts = file.metadata.row_group(at.group)
    if _has_no_drafts(facts):
        return None, []
    chosen = np.arange(facts.num_rows) >= at.row
    if query.columns:
        chosen &= query.mask(read_group(file, at.group, "articles", query.columns))
    if not chosen.any():
        return None, []
    rows = read_group(file, at.group, "articles", None)
    chosen &= pc.list_value_length(rows["comments"]).fill_null(0).to_numpy() > 0
    return rows.filter(chosen), np.flatnonzero(chosen).tolist()


def _has_no_drafts(group: pq.RowGroupMetaData) -> bool:
    """The file's footer tells, so a night that was only profiled costs no reading."""
    columns = map(group.column, range(group.num_columns))
    return any(
        column.path_in_schema == _DRAFT_TEXT
        and column.is_stats_set
        and not column.statistics.num_values
        for column in columns
    )
