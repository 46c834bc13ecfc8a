"""Has `fluent` write comments on excerpts, as rows that the `fast` commenter can learn from.

usage: python -m scripts.teach_fast LESSONS OUTPUT [--teacher fluent] [--device cuda]
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from newsprism.models.analyzer import Analyzer
from scripts import corpora
from scripts.corpora import Row

_COMMENTS = 12
_BATCH_ARTICLES = 1024


def taught(teacher: str, device: str, lessons: Sequence[Row]) -> Iterator[Row]:
    analyzer = Analyzer(commenter=teacher, comments=_COMMENTS, device=device)
    for start in range(0, len(lessons), _BATCH_ARTICLES):
        rows = lessons[start : start + _BATCH_ARTICLES]
        for row, result in zip(rows, analyzer.analyze(rows), strict=True):
            if result.comments:
                yield row | {"model_comments": [comment.text for comment in result.comments]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("lessons", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--teacher", default="fluent")
    parser.add_argument("--device", default="cpu")
    given = parser.parse_args()
    lessons = list(map(json.loads, given.lessons.read_bytes().splitlines()))
    corpora.write(given.output, taught(given.teacher, given.device, lessons))


if __name__ == "__main__":
    main()
