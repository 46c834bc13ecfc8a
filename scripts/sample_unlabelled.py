"""Prints the unlabelled articles that the bundled profiler is distilled on, as JSON Lines.

usage: python scripts/sample_unlabelled.py DATA
"""

import gzip
import json
import random
import sys
from pathlib import Path

from newsprism.models.text.sentences import split_sentences

# Each file's quota, and the longest body taken from it: short articles cost the teacher least.
SOURCES = {
    "news/en-allsides.jsonl.gz": (550, 3200),
    "news/en-bbc.jsonl.gz": (450, 2400),
    "comments-en/train.jsonl.gz": (150, 3000),
    "news/zh-thucnews.jsonl.gz": (400, 900),
    "comments-zh/train.jsonl.gz": (400, 900),
}


def main(data: Path) -> None:
    generator = random.Random(0)
    chosen = []
    for name, (count, longest) in SOURCES.items():
        with gzip.open(data / name, "rt", encoding="utf-8") as file:
            rows = [row for row in map(json.loads, file) if len(row["body"]) <= longest]
        for row in rows:
            row["sentences"] = [row["body"][a:b] for a, b in split_sentences(row["body"])]
        chosen += generator.sample([row for row in rows if len(row["sentences"]) >= 6], count)
    generator.shuffle(chosen)
    for row in chosen:
        print(json.dumps({key: row[key] for key in ("id", "lang", "title", "sentences")}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
