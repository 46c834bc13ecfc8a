"""Labelled rows as tables hold them: with text in every cell, or with a row for each sentence."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from operator import itemgetter
from typing import Any

from newsprism.models.errors import UsageError

LocatedRow = tuple[str, dict[str, Any]]  # the words that say where it is, and its fields

_TEXTS = ("id", "title", "body", "text", "source")
_OTHER_NAMES = {"article_id": "id", "headline": "title", "sentence": "text"}
_SAMPLE_ROWS = 100


def from_cells(cells: Mapping[str, Any]) -> dict[str, Any]:
    """A spreadsheet's row, with its lists, numbers and flags read as the JSON that they spell."""
    named = {header.strip().lower(): cell for header, cell in cells.items()}
    for other, name in _OTHER_NAMES.items():
        if other in named and name not in named:
            named[name] = named.pop(other)
    return {
        name: cell if name in _TEXTS or not isinstance(cell, str) else _value(cell.strip())
        for name, cell in named.items()
    }


def _value(cell: str) -> Any:
    try:
        return json.loads(cell.lower() if cell.isalpha() else cell)
    except (ValueError, RecursionError):
        return cell or None


def as_articles(rows: Iterable[LocatedRow]) -> Iterator[LocatedRow]:
    """One file's rows. If they are sentences with a `role`, those of an article are joined."""
    stream = iter(rows)
    sample = list(islice(stream, _SAMPLE_ROWS))
    if not any("role" in row and "sentences" not in row for _, row in sample):
        yield from chain(sample, stream)
        return
    articles: dict[str, LocatedRow] = {}
    for where, row in chain(sample, stream):
        owner = row.get("title") if row.get("id") in (None, "") else row["id"]
        if owner in (None, ""):
            raise UsageError(f"{where}: a sentence needs its article's id or title.")
        key = repr((row.get("source"), owner))
        article = {name: row.get(name) for name in ("id", "title", "lang", "split")}
        articles.setdefault(key, (where, article | {"sentences": []}))[1]["sentences"].append(row)
    for where, article in articles.values():
        for number in ("index", "sentence"):  # the second is what `export` calls it
            if all(isinstance(row.get(number), int) for row in article["sentences"]):
                article["sentences"].sort(key=itemgetter(number))
        yield where, article
