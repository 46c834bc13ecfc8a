"""Takes articles out of an output for good: rows, excerpts, staged work, verdicts and report."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np
import pyarrow as pa

from newsprism.models.errors import UsageError
from newsprism.runtime import storage
from newsprism.runtime.table import ids, staging, verdicts
from newsprism.runtime.table.commit import Committer, writing
from newsprism.runtime.table.files import Edit
from newsprism.runtime.table.filters import Filters
from newsprism.runtime.table.folder import OutputFolder, kind_of
from newsprism.runtime.table.ids import Hashes
from newsprism.runtime.table.reader import committed, read_groups, scan
from newsprism.runtime.table.schema import ARTICLES
from newsprism.runtime.terminal import counted

BLANK = {"message": "the row named an erased id", "excerpt": ""}
# Where an id may stand in a broken row: quoted, in a cell, as a word, or before ": " and a title.
_PLACES = [
    re.compile(p) for p in (r'[^"]+', r"[^,;|\t]+", r"""[^\s"',:;|{}\[\]]+""", r"^.+?(?=: )")
]


@dataclass
class Erasure:
    """What would go. `undecided` rows have no value that a --where could be compared with.

    `absent` counts the ids that were named, and that no stored article has.
    """

    ids: int
    rows: int = 0
    excerpts: int = 0
    staged: int = 0
    undecided: int = 0
    absent: int = 0

    def __str__(self) -> str:
        more = {"reject excerpt": self.excerpts, "staged row": self.staged}
        others = "".join(f", and {counted(count, noun)}" for noun, count in more.items() if count)
        return f"{counted(self.rows, 'article')} ({counted(self.ids, 'id')}){others}"


def erase(
    folder: OutputFolder,
    filters: Filters,
    confirm: Callable[[Erasure], None],
    say: Callable[[str], None],
) -> Erasure:
    """Erase every row that has the id of a chosen one. `confirm` may raise to change nothing."""
    if not filters:
        raise UsageError("say what to erase, with --id, --ids or --where.")
    filters.check(committed(folder))
    with writing(folder, say) as writer:
        writer.audit.require_whole(folder)
        receipts = staging.receipts(folder)
        chosen, undecided = _choose(writer, receipts, filters)
        found = Erasure(len(chosen), undecided=undecided)
        touched: dict[str, set[str]] = {}
        unseen = set() if filters.where else set(filters.ids)
        for path in writer.state.files:
            is_article = kind_of(path) == "articles"
            for rows in read_groups(folder, path, ["source", "id" if is_article else "excerpt"]):
                if len(hits := rows.filter(_hits(chosen, rows))):
                    touched.setdefault(path, set()).update(hits["source"].to_pylist())
                    if is_article:
                        found.rows += len(hits)
                        unseen.difference_update(hits["id"].to_pylist())
                    else:
                        found.excerpts += len(hits)
        found.absent = len(unseen)
        clean = []
        for receipt in receipts:
            count = sum(_hits(chosen, rows).sum() for rows in staging.rows(folder, receipt.spans))
            found.staged += int(count)
            clean += [receipt.part] * (not count)
        judged = _verdict_files(folder, chosen)
        if not (touched or found.staged or judged):
            raise filters.nothing_matched()
        confirm(found)

        # The rows go last, so that the same command finds them again after a crash.
        ids.note_erased(folder, chosen)
        staging.keep_only(folder, clean)
        storage.delete([*judged, folder.at("report.html")])
        with writer.commit() as commit:
            edit: Edit = partial(_without, chosen)
            commit.rewrite([([path], edit) for path in touched])
            commit.renumber(set().union(*touched.values()))
        storage.delete(folder.at("report.html"))  # one that was being made meanwhile
        return found


def names_any(excerpt: str, erased: Hashes) -> bool:
    words = {word.strip() for place in _PLACES for word in place.findall(excerpt)}
    return bool(ids.among(ids.hashes(words), erased).any())


def _choose(
    writer: Committer, receipts: list[staging.Receipt], filters: Filters
) -> tuple[Hashes, int]:
    if not filters.where:  # an id that is only on its way stays out too
        return np.unique(ids.hashes(filters.ids)), 0

    def tables() -> Iterator[pa.Table]:
        yield from scan(writer.folder, writer.state, "articles", sorted({"id", *filters.columns}))
        for receipt in receipts:
            yield from staging.rows(writer.folder, receipt.spans)
        judged = verdicts.read_verdicts(verdicts.listing(writer.folder))  # they outlive their rows
        yield pa.Table.from_pylist([verdict.article for verdict in judged], ARTICLES)

    chosen, undecided = [ids.hashes([])], 0
    for table in tables():
        chosen.append(ids.hashes(table["id"].filter(filters.mask(table)).drop_null().to_pylist()))
        ordering = (condition for condition in filters.where if condition.orders)
        undecided += max((each.outcomes(table).null_count for each in ordering), default=0)
    return np.unique(np.concatenate(chosen)), undecided


def _hits(chosen: Hashes, rows: pa.Table) -> np.ndarray:
    hits = np.zeros(len(rows), bool)
    if "id" in rows.column_names:
        hits |= ids.among(ids.hashes(rows["id"].fill_null("").to_pylist()), chosen)
    if "excerpt" in rows.column_names and len(rows):
        hits |= [bool(text) and names_any(text, chosen) for text in rows["excerpt"].to_pylist()]
    return hits


def _without(chosen: Hashes, groups: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Articles go. A reject stays, blank, so that every row of the input is still counted."""
    for rows in groups:
        hits = _hits(chosen, rows)
        if "id" in rows.column_names:
            yield rows.filter(~hits)
        else:
            pairs = zip(rows.to_pylist(), hits, strict=True)
            yield pa.Table.from_pylist(
                [row | BLANK if hit else row for row, hit in pairs], rows.schema
            )


def _verdict_files(folder: OutputFolder, chosen: Hashes) -> list[str]:
    """An article's verdicts and its story are in a folder that is named by the hash of its id."""
    urls = [obj.url for obj in folder.list_under(folder.state("verdicts"))]
    places = [url for url in urls if re.fullmatch("[0-9a-f]{16}", url.split("/")[-2])]
    named = np.array([int(url.split("/")[-2], 16) for url in places], np.uint64)
    return list(compress(places, ids.among(named, chosen)))
