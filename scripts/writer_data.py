"""Writes the training data of `fluent`: FOLDER/LANG-ROUND/{train,validation}.jsonl.

usage: python -m scripts.writer_data DATA FOLDER

Round 1 has the short comments of scripts/data/judging-guide.md, and each later round a writer's
judged and corrected drafts.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from scripts import corpora
from scripts.corpora import Row
from scripts.planner_data import written

_VALIDATION_ROWS = 40  # of a round without verdicts, where they only show the perplexity


def rounds(data: Path) -> Iterator[tuple[int, Row]]:
    for row in written(data, "judged-drafts.jsonl.gz"):
        # Beside the draft that it mends, a correction shows the critic what was wrong. The
        # threshold is fitted on the writer's own drafts alone.
        if "rejected" in row:
            mended = row.pop("model_comments") if row["split"] == "train" else []
            row |= {"accepted": [*row.get("accepted", ()), *mended], "model_comments": []}
        yield row["round"], row


def main(data: Path, folder: Path) -> None:
    files = defaultdict(list)
    for number, row in rounds(data):
        files[row["lang"], number, row["split"]].append(row)
    for (lang, number, split), rows in files.items():
        most = _VALIDATION_ROWS if number < 2 and split == "validation" else None
        corpora.write(folder / f"{lang}-{number}/{split}.jsonl", rows[:most])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
