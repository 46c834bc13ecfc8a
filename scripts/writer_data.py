"""Writes the training data of `fluent`: FOLDER/LANG-ROUND/{train,validation}.jsonl.

usage: python -m scripts.writer_data DATA FOLDER

Round 0 has the plain-style comments of scripts/data/writing-guide.md. Each later round has the
drafts of the writer before it, with a model's verdicts on them and its corrections.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from scripts import corpora
from scripts.corpora import Row
from scripts.planner_data import written

_VALIDATION_ROWS = 40  # of round 0, where they only show the perplexity


def rounds(data: Path) -> Iterator[tuple[int, Row]]:
    yield from ((0, row) for row in written(data) if row.get("style") == "plain")
    yield from ((row["round"], row) for row in written(data, "judged-drafts.jsonl.gz"))


def main(data: Path, folder: Path) -> None:
    files = defaultdict(list)
    for number, row in rounds(data):
        files[row["lang"], number, row["split"]].append(row)
    for (lang, number, split), rows in files.items():
        most = _VALIDATION_ROWS if (number, split) == (0, "validation") else None
        corpora.write(folder / f"{lang}-{number}/{split}.jsonl", rows[:most])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
