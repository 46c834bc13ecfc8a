"""Writes the training data of `fluent`: FOLDER/{written,judged}.

usage: python -m scripts.writer_data DATA FOLDER

`written` has the comments of scripts/data/brief-guide.md, and those in the plain style of
writing-guide.md. `judged` has the writer's own drafts that scripts/draft_round.py collected.
"""

import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from newsprism.models.article import content_digest
from scripts import corpora
from scripts.corpora import Row
from scripts.planner_data import written

_FILES = 8  # so that as many tasks read them
_VALIDATION_ROWS = 160
_HELD_OUT = 5  # one judged article in so many


def merged(data: Path) -> Iterable[Row]:
    """An article's comments share one reading of it."""
    plain = (row for row in written(data) if row.get("style") == "plain")
    rows: dict[tuple[str, ...], Row] = {}
    for row in chain(written(data, "brief-comments.jsonl.xz"), plain):
        if (first := rows.setdefault(tuple(row["sentences"]), row)) is not row:
            first["model_comments"] += row["model_comments"]
    return rows.values()


def write_written(data: Path, folder: Path) -> None:
    rows = sorted(merged(data), key=lambda row: (row["split"] == "train", _digest(row)))
    held = min(_VALIDATION_ROWS, sum(row["split"] != "train" for row in rows))
    corpora.write(folder / "validation.jsonl", rows[:held])
    for at in range(_FILES):
        own = (row for row in rows[held + at :: _FILES] if row["split"] == "train")
        corpora.write(folder / f"train-{at}.jsonl", own)


def write_judged(data: Path, folder: Path) -> None:
    """Beside the draft that it mends, a correction shows the critic what was wrong. The threshold
    is fitted on the writer's own drafts alone."""
    rows = sorted(written(data, "judged-drafts.jsonl.xz"), key=lambda r: (r["lang"], _digest(r)))
    splits: dict[str, list[Row]] = {"train": [], "validation": []}
    for at, row in enumerate(rows):
        split, mended = "train" if at % _HELD_OUT else "validation", row.pop("model_comments")
        accepted = [*row.get("accepted", ()), *(mended if split == "train" else ())]
        splits[split].append(row | {"accepted": accepted, "split": split})
    for split, own in splits.items():
        corpora.write(folder / f"{split}.jsonl", own)


def _digest(row: Row) -> str:
    return content_digest(*row["sentences"])


def main(data: Path, folder: Path) -> None:
    write_written(data, folder / "written")
    write_judged(data, folder / "judged")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
