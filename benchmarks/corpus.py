"""The articles that speed is measured on. It needs neither Ray nor storage."""

import gzip
import json
from collections.abc import Iterable, Iterator
from importlib.resources import files
from itertools import count, islice
from pathlib import Path
from typing import Any

Row = dict[str, Any]

CORPUS_HELP = "folder of .jsonl.gz files with id, lang, title, body and category"

# About 550 words, as in NewsDiscourse, and as much in Chinese characters.
_SIZES = {"en": range(400, 750), "zh": range(650, 1250)}
_HARMLESS = {"business", "sport", "entertainment", "tech", "sports", "games", "realty", "finance"}


def sized(corpus: Path | None, lang: str, harmless: bool = False) -> list[Row]:
    """A corpus's articles of the usual size; without one, the package's fiction.

    `harmless` keeps to categories that mostly get comments, since a withheld article is free.
    """
    if corpus is None:
        lines = (files("newsprism") / "samples.jsonl").read_bytes().splitlines()
        return [row for row in map(json.loads, lines) if row["title"].isascii() == (lang == "en")]
    rows: list[Row] = []
    for path in sorted(corpus.glob("*.jsonl.gz")):
        with gzip.open(path) as file:
            rows += (row for row in map(json.loads, file) if _fits(row, lang, harmless))
    if not rows:
        raise SystemExit(f"{corpus} has no articles of the usual size in the language {lang}")
    return sorted(rows, key=lambda row: row["id"][::-1])  # mixes the sources


def repeated(rows: list[Row], total: int) -> Iterator[Row]:
    """The articles again and again, under new ids."""
    laps = (
        {"id": f"{row['id']}/{lap}", "title": row["title"], "body": row["body"]}
        for lap in count()
        for row in rows
    )
    return islice(laps, total)


def as_lines(rows: Iterable[Row]) -> Iterator[bytes]:
    return (json.dumps(row, ensure_ascii=False).encode() + b"\n" for row in rows)


def _fits(row: Row, lang: str, harmless: bool) -> bool:
    if row["lang"] != lang or (harmless and row.get("category") not in _HARMLESS):
        return False
    return len(row["body"].split() if lang == "en" else row["body"]) in _SIZES[lang]
