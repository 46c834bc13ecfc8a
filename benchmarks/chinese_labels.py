"""Prints 30 model-labelled Chinese articles as JSON Lines, for `newsprism eval profiler`.

python -m benchmarks.chinese_labels THUCNEWS.jsonl.gz > chinese.jsonl

chinese_labels.jsonl holds each article's id and its sentences' offsets and roles, and no text.
A language model gave the roles by NewsDiscourse's guide, before any profiler had read them.
"""

import gzip
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from newsprism.models.article import content_digest

LABELS = Path(__file__).with_suffix(".jsonl")


def labelled_articles(corpus: Path) -> Iterator[dict[str, Any]]:
    with gzip.open(corpus) as lines:
        articles = {row["id"]: row for row in map(json.loads, lines)}
    for labels in map(json.loads, LABELS.read_text().splitlines()):
        article = articles.get(labels["id"])
        if not article or content_digest(article["body"]) != labels["digest"]:
            raise SystemExit(f"{corpus} lacks the text that {labels['id']} was labelled on")
        sentences = [
            {"text": article["body"][start:end], "role": role}
            for start, end, role in labels["sentences"]
        ]
        yield {"id": article["id"], "lang": "zh", "title": article["title"], "sentences": sentences}


if __name__ == "__main__":
    for row in labelled_articles(Path(sys.argv[1])):
        print(json.dumps(row))
