"""Writes the model-labelled articles that the profilers learn from and are measured on.

usage: python -m scripts.role_data DATA FOLDER

scripts/data/model-roles.jsonl.xz holds each article's id, and no text. `spans` has two numbers for
each of its first sentences: the characters before it, from the last one's end, and its length.
`roles` has a letter for each, and for a close call the runner-up's too. A language model gave
them, before any profiler had read the articles; model-roles.md has its instructions.

FOLDER gets train-LANG-NN.jsonl, each a random sample, and test-GENRE.jsonl.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from newsprism.models.article import ROLES, content_digest
from scripts.corpora import MADE, Row, read, write

_LETTERS = "MQPCHAEXN"  # in the order of ROLES
_RUNNER_UP = 0.39  # of the hits among two roles, on articles that have published labels too
_FILE_ARTICLES = 250


def sentence(text: str, letters: str) -> Row:
    first, second = letters[0], letters[-1]
    shares = [(1 - _RUNNER_UP) * (own == first) + _RUNNER_UP * (own == second) for own in _LETTERS]
    return {"text": text, "role": ROLES[_LETTERS.index(first)], "probabilities": shares}


def labelled_articles(data: Path) -> Iterator[Row]:
    labelled = read(MADE / "model-roles.jsonl.xz")
    corpora = {labels["corpus"] for labels in labelled}
    articles = {row["id"]: row for name in corpora for row in read(data / f"news/{name}.jsonl.gz")}
    for labels in labelled:
        article = articles.get(labels["id"])
        if not article or content_digest(article["body"]) != labels["digest"]:
            raise SystemExit(f"{data} lacks the text that {labels['id']} was labelled on")
        edges = list(accumulate(labels.pop("spans")))
        own = zip(edges[::2], edges[1::2], labels.pop("roles").split(), strict=True)
        sentences = [sentence(article["body"][start:end], letters) for start, end, letters in own]
        yield labels | {"lang": article["lang"], "title": article["title"], "sentences": sentences}


def main(data: Path, folder: Path) -> None:
    groups: defaultdict[str, list[Row]] = defaultdict(list)
    for row in labelled_articles(data):
        groups[f"test-{row['genre']}" if "genre" in row else f"train-{row['lang']}"].append(row)
    for name, rows in groups.items():
        for number, start in enumerate(range(0, len(rows), _FILE_ARTICLES)):
            suffix = f"-{number:02}" * name.startswith("train")
            write(folder / f"{name}{suffix}.jsonl", rows[start : start + _FILE_ARTICLES])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
