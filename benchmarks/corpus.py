"""The articles that speed is measured on. It needs neither Ray nor storage."""

import gzip
import json
from collections.abc import Iterable, Iterator
from importlib.resources import files
from itertools import count, islice
from pathlib import Path
from typing import Any

Row = dict[str, Any]

CORPUS_HELP = "a .jsonl.gz file with id, lang, title, body and category, or a folder of them"

# About 550 words, as in NewsDiscourse, and as much in Chinese characters.
_SIZES = {"en": range(400, 750), "zh": range(650, 1250)}
_HARMLESS = {"business", "sport", "entertainment", "tech", "sports", "games", "realty", "finance"}


def news(corpora: Iterable[Path], lang: str, harmless: bool = False) -> list[Row]:
    """`harmless` keeps to categories that mostly get comments, since a withheld article is free."""
    rows: list[Row] = []
    for corpus in corpora:
        for path in sorted(corpus.glob("*.jsonl.gz")) if corpus.is_dir() else [corpus]:
            with gzip.open(path) as file:
                own = (row for row in map(json.loads, file) if row["lang"] == lang)
                rows += (row for row in own if not harmless or row.get("category") in _HARMLESS)
    if not rows:
        raise SystemExit(f"there are no such articles in the language {lang}")
    return sorted(rows, key=lambda row: row["id"][::-1])  # mixes the sources


def sized(corpus: Path | None, lang: str, harmless: bool = False) -> list[Row]:
    """A corpus's articles of the usual size; without one, the package's fiction."""
    if corpus is None:
        lines = (files("newsprism") / "samples.jsonl").read_bytes().splitlines()
        return [row for row in map(json.loads, lines) if row["title"].isascii() == (lang == "en")]
    rows, split = news([corpus], lang, harmless), str.split if lang == "en" else str
    return [row for row in rows if len(split(row["body"])) in _SIZES[lang]]


def repeated(rows: list[Row], total: int) -> Iterator[Row]:
    """The articles again and again, under new ids."""
    laps = (
        {"id": f"{row['id']}/{lap}", "title": row["title"], "body": row["body"]}
        for lap in (count() if rows else ())
        for row in rows
    )
    return islice(laps, total)


def as_lines(rows: Iterable[Row]) -> Iterator[bytes]:
    return (json.dumps(row, ensure_ascii=False).encode() + b"\n" for row in rows)
