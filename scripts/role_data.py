"""Writes the model-labelled articles that the profilers learn from and are measured on.

usage: python -m scripts.role_data DATA FOLDER

scripts/data/model-roles.jsonl.gz holds each article's id and its first sentences' offsets and
roles, and no text. A language model gave the roles by NewsDiscourse's guide, before any profiler
had read them. `report` is whether it took the article for a news report, or null if it was unsure.

FOLDER gets train-{en,zh}.jsonl, and test-GENRE.jsonl for each genre that is measured.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from newsprism.models.article import content_digest
from scripts.corpora import MADE, Row, read, write


def labelled_articles(data: Path) -> Iterator[Row]:
    labelled = read(MADE / "model-roles.jsonl.gz")
    corpora = {labels["corpus"] for labels in labelled}
    articles = {row["id"]: row for name in corpora for row in read(data / f"news/{name}.jsonl.gz")}
    for labels in labelled:
        article = articles.get(labels["id"])
        if not article or content_digest(article["body"]) != labels["digest"]:
            raise SystemExit(f"{data} lacks the text that {labels['id']} was labelled on")
        sentences = [
            {"text": article["body"][start:end], "role": role}
            for start, end, role in labels["sentences"]
        ]
        yield labels | {"lang": article["lang"], "title": article["title"], "sentences": sentences}


def main(data: Path, folder: Path) -> None:
    files: defaultdict[str, list[Row]] = defaultdict(list)
    for row in labelled_articles(data):
        files[f"{row['split']}-{row['lang' if row['split'] == 'train' else 'genre']}"].append(row)
    for name, rows in files.items():
        write(folder / f"{name}.jsonl", rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
