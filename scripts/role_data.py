"""Writes the model-labelled articles that the profilers learn from and are measured on.

usage: python -m scripts.role_data DATA FOLDER [PROFILER]

scripts/data/model-roles.jsonl.gz holds each article's id and its first sentences' offsets and
roles, and no text. A language model gave the roles by NewsDiscourse's guide, before any profiler
had read them. A second role is its runner-up. `report` is whether it took the article for a news
report, or null if it did not say.

FOLDER gets train-{en,zh}.jsonl, and test-GENRE.jsonl for each genre that is measured.
PROFILER's probabilities are blended into the English training labels. A model that goes on from it
then keeps what its teacher taught it.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import torch

from newsprism.models.article import ROLES, content_digest
from newsprism.models.profiler.model import Profiler
from scripts.corpora import MADE, Row, read, write

_RUNNER_UP = 0.35  # of the hits among two roles, on articles that have published labels too
_BLENDED = 0.45


def shares(roles: list[str]) -> list[float]:
    return [(1 - _RUNNER_UP) * (r == roles[0]) + _RUNNER_UP * (r == roles[-1]) for r in ROLES]


def labelled_articles(data: Path) -> Iterator[Row]:
    labelled = read(MADE / "model-roles.jsonl.gz")
    corpora = {labels["corpus"] for labels in labelled}
    articles = {row["id"]: row for name in corpora for row in read(data / f"news/{name}.jsonl.gz")}
    for labels in labelled:
        article = articles.get(labels["id"])
        if not article or content_digest(article["body"]) != labels["digest"]:
            raise SystemExit(f"{data} lacks the text that {labels['id']} was labelled on")
        sentences = [
            {"text": article["body"][start:end], "role": roles[0], "probabilities": shares(roles)}
            for start, end, *roles in labels["sentences"]
        ]
        yield labels | {"lang": article["lang"], "title": article["title"], "sentences": sentences}


def blend(rows: list[Row], profiler: Profiler) -> None:
    for row in rows:
        texts = [sentence["text"] for sentence in row["sentences"]]
        guesses = profiler.label([(row["title"], texts)]).probabilities
        for sentence, guess in zip(row["sentences"], guesses, strict=True):
            mixed = torch.tensor(sentence["probabilities"]).lerp(guess, _BLENDED)
            sentence.update(role=ROLES[mixed.argmax()], probabilities=mixed.tolist())


def main(data: Path, folder: Path, profiler: Path | None = None) -> None:
    files: defaultdict[str, list[Row]] = defaultdict(list)
    for row in labelled_articles(data):
        files[f"{row['split']}-{row['lang' if row['split'] == 'train' else 'genre']}"].append(row)
    if profiler:
        blend(files["train-en"], Profiler.load(profiler).for_prediction())
    for name, rows in files.items():
        write(folder / f"{name}.jsonl", rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
