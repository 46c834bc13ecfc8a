"""Writes training data for `fluent`, in folders of FOLDER.

usage: python -m scripts.writer_data DATA FOLDER

`LANG-ROUND` has the bundled writer's: in round 1 the comments of scripts/data/short-guide.md, and
later a small writer's judged drafts. For the recipe `fluent-large`, `written` has the comments of
brief-guide.md, and those in the plain style of writing-guide.md; and `judged` has any drafts that
scripts/draft_round.py collected.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from newsprism.models.article import content_digest
from scripts import corpora
from scripts.corpora import Row
from scripts.planner_data import written

_JUDGED = "judged-drafts.jsonl.xz"
_FILES = 8  # so that as many tasks read them
_VALIDATION_ROWS = 160
_UNJUDGED_ROWS = 40  # of a round without verdicts, where they only show the perplexity


def merged(data: Path) -> Iterable[Row]:
    """An article's comments share one reading of it."""
    plain = (row for row in written(data) if row.get("style") == "plain")
    rows: dict[tuple[str, ...], Row] = {}
    for row in chain(written(data, "brief-comments.jsonl.xz"), plain):
        if (first := rows.setdefault(tuple(row["sentences"]), row)) is not row:
            first["model_comments"] += row["model_comments"]
    return rows.values()


def judged(data: Path, file: str) -> Iterator[Row]:
    """Beside the draft that it mends, a correction shows the critic what was wrong. The threshold
    is fitted on the writer's own drafts alone."""
    for row in written(data, file) if (corpora.MADE / file).exists() else ():
        if "rejected" in row:
            mended = row["model_comments"] if row["split"] == "train" else []
            row |= {"accepted": [*row.get("accepted", ()), *mended], "model_comments": []}
        yield row


def write_rounds(data: Path, folder: Path) -> None:
    files = defaultdict(list)
    for row in judged(data, "short-comments.jsonl.xz"):
        files[row["lang"], row["round"], row["split"]].append(row)
    for (lang, number, split), rows in files.items():
        most = _UNJUDGED_ROWS if number < 2 and split == "validation" else None
        corpora.write(folder / f"{lang}-{number}/{split}.jsonl", rows[:most])


def main(data: Path, folder: Path) -> None:
    write_rounds(data, folder)
    for name, made in {"written": merged(data), "judged": judged(data, _JUDGED)}.items():
        rows = sorted(
            made, key=lambda row: (row["split"] == "train", content_digest(*row["sentences"]))
        )
        held = min(_VALIDATION_ROWS, sum(row["split"] != "train" for row in rows))
        corpora.write(folder / name / "validation.jsonl", rows[:held])
        for at in range(_FILES):
            own = (row for row in rows[held + at :: _FILES] if row["split"] == "train")
            corpora.write(folder / name / f"train-{at}.jsonl", own)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
