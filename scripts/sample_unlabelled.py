"""Writes the unlabelled articles that the bundled `fast` profiler is distilled on.

usage: python -m scripts.sample_unlabelled DATA FOLDER [--english 1900] [--chinese 600]

The teacher's time is the limit, so articles are cut to about one of its windows, and reports are
preferred to opinion. A smaller count gives the first files of a larger one.
"""

import argparse
import gzip
import json
import random
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from newsprism.models.text.sentences import split_sentences
from newsprism.runtime.training.corpus import find_parts, read_rows

# For each file, the most articles that one category may give; "*" stands for any other.
QUOTAS = {
    "en": {
        "news/en-allsides.jsonl.gz": {
            "*": 30,
            **dict.fromkeys(("violence_in_america", "disaster", "terrorism", "world"), 120),
        },
        "news/en-bbc.jsonl.gz": {"*": 80, "business": 300, "politics": 150},
        "comments-en/train.jsonl.gz": {"*": 0, "news": 300, "science": 50},
    },
    "zh": {
        "news/zh-thucnews.jsonl.gz": {
            "*": 25,
            "society": 150,
            "politics": 120,
            "tech": 50,
            "stocks": 50,
        },
        "comments-zh/train.jsonl.gz": {"*": 200},
    },
}
CHARACTERS = {"en": 2150, "zh": 750}
MIN_SENTENCES = 6
FILE_ARTICLES = 100

Row = dict[str, Any]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--english", type=int, default=1900)
    parser.add_argument("--chinese", type=int, default=600)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    measured_on = held_out(arguments.data)
    for lang, count in (("en", arguments.english), ("zh", arguments.chinese)):
        rows = list(candidates(arguments.data, lang, measured_on))
        random.Random(0).shuffle(rows)
        rows = rows[:count]
        for start in range(0, len(rows), FILE_ARTICLES):
            lines = "".join(json.dumps(row) + "\n" for row in rows[start : start + FILE_ARTICLES])
            (arguments.folder / f"{lang}-{start // FILE_ARTICLES:02}.jsonl").write_text(lines)


def held_out(data: Path) -> set[str]:
    """The longer sentences of every article that a profiler is measured on."""
    corpora = [str(data / name) for name in ("newsdiscourse.tar.gz", "roles-zh")]
    splits = product(corpora, ("validation", "test"))
    rows = [row for _, row in read_rows([p for s in splits for p in find_parts(*s, whole=False)])]
    return {s["text"] for row in rows for s in row["sentences"] if len(s["text"].encode()) > 80}


def candidates(data: Path, lang: str, measured_on: set[str]) -> Iterator[Row]:
    for name, quotas in QUOTAS[lang].items():
        with gzip.open(data / name) as lines:
            rows = list(map(json.loads, lines))
        random.Random(0).shuffle(rows)
        taken: Counter[str] = Counter()
        for row in rows:
            category, body = row.get("category", "*"), row["body"]
            if taken[category] >= quotas.get(category, quotas["*"]):
                continue
            spans = [span for span in split_sentences(body) if span[1] <= CHARACTERS[lang]]
            sentences = [body[start:end] for start, end in spans]
            is_report = lang == "zh" or any("said" in sentence for sentence in sentences)
            if is_report and len(sentences) >= MIN_SENTENCES and measured_on.isdisjoint(sentences):
                taken[category] += 1
                yield {"id": row["id"], "lang": lang, "title": row["title"], "sentences": sentences}


if __name__ == "__main__":
    main()
