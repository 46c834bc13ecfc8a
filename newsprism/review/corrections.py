"""Tells which stories have been corrected: their id's latest row has another title or text.

`Latest` ranks a whole output, which is too slow for opening the desk. This looks a few ids up, and
only in the files that the manifest says may hold a text as new as theirs. It raises one of GONE if
a commit deletes a file meanwhile.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from operator import itemgetter

import pyarrow.compute as pc

from newsprism.review.id_index import IdIndex
from newsprism.runtime.table.manifest import Manifest
from newsprism.runtime.table.reader import files_with_rows, parquet, read_group
from newsprism.runtime.table.schema import StoredRow
from newsprism.runtime.table.verdicts import THREADS, Verdict

_ORDER, _TEXT = ("first_run", "source", "position"), ("title", "text_hash")
_order, _text = itemgetter(*_ORDER), itemgetter(*_TEXT)


def current_rows(index: IdIndex, rows: Sequence[StoredRow], state: Manifest) -> list[StoredRow]:
    """Format 1 has no hash of the text, so there any later row counts as a correction."""
    return [
        row
        for row, last in zip(rows, _latest(index, rows, state), strict=True)
        if _order(row) == _order(last) or (row["text_hash"] and _text(row) == _text(last))
    ]


def current_verdicts(index: IdIndex, given: Sequence[Verdict], state: Manifest) -> list[Verdict]:
    latest = _latest(index, [verdict.article for verdict in given], state)
    return [verdict for verdict, last in zip(given, latest, strict=True) if verdict.is_about(last)]


def _latest(index: IdIndex, rows: Sequence[StoredRow], state: Manifest) -> list[StoredRow]:
    """For each row, the latest of its id; or itself, if it has gone and none has followed."""
    if not rows:
        return []
    search = partial(_search, index, {row["id"] for row in rows})
    with ThreadPoolExecutor(THREADS) as pool:
        found = chain.from_iterable(pool.map(search, _files_since(state, min(map(_arrival, rows)))))
        last = {row["id"]: row for row in sorted(found, key=_order)}
    return [max(last.get(row["id"], row), row, key=_arrival) for row in rows]


def _search(index: IdIndex, ids: set[str], path: str) -> list[StoredRow]:
    if not (groups := index.groups_with(path, ids)):
        return []
    with parquet(index.folder.at(path)) as file:
        tables = (read_group(file, n, "articles", ["id", *_ORDER, *_TEXT]) for n in groups)
        return [row for t in tables for row in t.filter(pc.field("id").isin(ids)).to_pylist()]


def _arrival(row: StoredRow) -> str:
    return row["first_run"] or row["run"]


def _files_since(state: Manifest, run: str) -> Iterator[str]:
    for path in files_with_rows(state, "articles"):
        arrivals = (state.sources[name].since for name in state.files[path].rows)
        if any(not since or since >= run for since in arrivals):
            yield path
