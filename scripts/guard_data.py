"""Writes the guard's training data: FOLDER/SOURCE/{train,validation,test}.jsonl.

usage: python -m scripts.guard_data DATA FOLDER
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from newsprism.ray_jobs.training.corpus import find_parts, read_rows
from scripts import corpora
from scripts.corpora import SPLITS, Row

_KEPT_CHARACTERS = 2400
_HARMLESS = {"business", "sport", "entertainment", "tech", "sports", "games", "fashion", "home"}
_HARMLESS |= {"realty", "finance", "stocks", "education", "lottery"}
# AllSides has no category that is reliably not politics, and these reliably are.
_POLITICAL = {"politics", "elections", "white_house", "us_house", "us_senate", "us_congress"}
_POLITICAL |= {"foreign_policy", "immigration", "healthcare", "federal_budget", "north_korea"}
_ALLSIDES_ONE_IN = 4  # or its style would stand for politics


def sources(data: Path) -> Iterator[tuple[str, list[Row]]]:
    yield "bbc", corpora.news(data, "en-bbc")
    labelled, allsides = corpora.model_labels(), corpora.news(data, "en-allsides")
    yield (
        "allsides",
        [r for at, r in enumerate(allsides) if r["id"] in labelled or not at % _ALLSIDES_ONE_IN],
    )
    yield "thucnews", corpora.news(data, "zh-thucnews")
    yield "forums-en", corpora.discussed(data, "en")
    yield "forum-zh", corpora.discussed(data, "zh")
    yield "fiction", corpora.fiction()
    yield "newsdiscourse", list(_newsdiscourse(data))


def flags(row: Row, labelled: dict[str, str]) -> Row:
    """The corpus's own category where it settles a question, and else the model's label."""
    category, label = row.get("category", "").lower(), row.get("label") or labelled.get(row["id"])
    if label:
        found = {"political": "P" in label, "tragedy": "T" in label}
    elif category in _POLITICAL:
        found = {"political": True}
    else:
        found = {"political": False} if category in _HARMLESS else {}
    if category == "disaster":
        found["tragedy"] = True
    if category == "politics" and not found.get("tragedy"):
        found["political"] = True
    return found


def _newsdiscourse(data: Path) -> Iterator[Row]:
    for split in SPLITS:
        for _, row in read_rows(find_parts(str(data / "newsdiscourse.tar.gz"), split, whole=True)):
            body = " ".join(s["text"] for s in row["sentences"] if s["role"] != "none")
            yield row | {"body": body, "lang": "en", "split": split}


def main(data: Path, folder: Path) -> None:
    labelled = corpora.model_labels()
    for name, rows in sources(data):
        for split in SPLITS:
            own = [(row, flags(row, labelled)) for row in rows if row["split"] == split]
            cases = (
                {key: row[key] for key in ("lang", "title", "category") if key in row}
                | {"body": row["body"][:_KEPT_CHARACTERS], **found}
                for row, found in own
                if found
            )
            corpora.write(folder / name / f"{split}.jsonl", cases)
    for name in ("en-olid", "zh-cold"):
        posts = corpora.read(data / f"offensive/{name}.jsonl.gz")
        for split in SPLITS:
            names = ("val", "dev") if split == "validation" else (split,)
            corpora.write(
                folder / name[3:] / f"{split}.jsonl", (p for p in posts if p["split"] in names)
            )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
