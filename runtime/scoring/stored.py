"""Finds an article among the rows that an earlier run stored for its file."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import count

import pyarrow as pa

from newsprism.models.article import Article
from newsprism.models.text.cleaning import strip_html
from newsprism.runtime.readers import Record
from newsprism.runtime.scoring.blocks import name
from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.reader import open_file, read_group
from newsprism.runtime.table.schema import StoredRow, text_hash

RowAddress = tuple[str, int, int]  # file, row group, row
Finder = Callable[[Sequence[Record]], list[StoredRow | None]]
_KEY = ["source", "position", "id", "title", "text_hash"]


class Stored:
    """One read task's view of the committed files. It holds two files and a few row groups."""

    def __init__(self, folder: OutputFolder) -> None:
        self._file = lru_cache(2)(lambda path: open_file(folder.at(path)))
        self._group = lru_cache(4)(self._read)
        self._keys = lru_cache(2)(self._index)

    def finder(self, source: str, files: Sequence[str], same_bytes: bool) -> Finder:
        """A function that gives each record's stored row, if one has its id, title and text."""
        places: dict[int, RowAddress] = {}
        legacy = False
        for path in files:
            for place, position, *named, text, spelled in self._keys(path).get(source, ()):
                places.setdefault(hash((*named, text or spelled)), place)
                legacy |= not text
                if same_bytes and not text:
                    places[hash((*named, position))] = place
        return partial(self._find, places, legacy)

    def _find(
        self, places: dict[int, RowAddress], legacy: bool, records: Sequence[Record]
    ) -> list[StoredRow | None]:
        wanted: dict[tuple[str, int], dict[int, int]] = defaultdict(dict)
        for number, record in enumerate(records):
            keys = (hash((*name(record.article).values(), text)) for text in _signs(record, legacy))
            if place := next(filter(None, map(places.get, keys)), None):
                wanted[place[:2]][number] = place[2]
        found: list[StoredRow | None] = [None] * len(records)
        for group, rows in wanted.items():
            stored = self._group(*group).take(list(rows.values())).to_pylist()
            for number, row in zip(rows, stored, strict=True):
                found[number] = row
        return found

    def _read(self, path: str, group: int) -> pa.Table:
        return read_group(self._file(path), group, "articles", None)

    def _index(self, path: str) -> dict[str, list[tuple]]:
        """Format 1 has no hash of the text, so one is made from what it kept of the text."""
        file, rows = self._file(path), defaultdict(list)
        for group in range(file.num_row_groups):
            table = read_group(file, group, "articles", _KEY)
            spelled = [""] * len(table)
            if table["text_hash"].null_count:
                spelled = list(map(_spelled, self._group(path, group).to_pylist()))
            columns = (column.to_pylist() for column in table.columns)
            for row, source, *rest in zip(count(), *columns, spelled, strict=False):
                rows[source].append(((path, group, row), *rest))
        return rows


def fits(row: StoredRow, article: Article) -> bool:
    """Whether stored sentences are right for this copy of their text, spacing and all."""
    body = row["cleaned_body"] or article.body
    in_place = all(body[s["start"] : s["end"]] == s["text"] for s in row["sentences"] or ())
    return in_place and article.lang in (None, row["lang"])


def _spelled(row: StoredRow) -> str:
    return text_hash(row["cleaned_body"] or "".join(s["text"] for s in row["sentences"] or ()))


def _signs(record: Record, legacy: bool) -> Iterator[str | int]:
    yield text_hash(record.article.body)
    if legacy:
        yield record.position
        yield text_hash(strip_html(record.article.body))
