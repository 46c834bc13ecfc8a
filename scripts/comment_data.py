"""Writes the `fast` commenters' training data under FOLDER, each part as {train,validation}.jsonl.

usage: python -m scripts.comment_data DATA FOLDER

written-LANG        Excerpts, with the comments that a language model wrote for them
simple-LANG         The same, with plainer comments that each take up one phrase
judged-fast-N-LANG  Excerpts, with drafts that it accepted or rejected in round N
"""

import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from scripts import corpora
from scripts.corpora import Row

_VALIDATION_ONE_IN = 25


def parts(data: Path) -> Iterator[tuple[str, Row]]:
    """Each excerpt that has model-made comments or verdicts, after the part that it belongs to."""
    corpus = [
        row for names in corpora.NEWS.values() for n in names for row in corpora.news(data, n)
    ]
    corpus += corpora.discussed(data, "en") + corpora.discussed(data, "zh")
    articles = {row["id"]: row for row in corpus}

    def excerpt(made: Row) -> Row:
        row = articles[made["id"]]
        return _excerpt(row, [row["body"][start:end] for start, end in made["spans"]])

    for made in corpora.read(corpora.MADE / "model-comments.jsonl.xz"):
        row = excerpt(made) | {"model_comments": made["comments"]}
        yield f"{made['style']}-{row['lang']}", row
    for made in corpora.fiction():
        if comments := made.get("comments"):
            yield (
                "written-en",
                {k: made[k] for k in ("lang", "title", "body")} | {"model_comments": comments},
            )
    for made in corpora.read(corpora.MADE / "model-verdicts.jsonl.xz"):
        row = excerpt(made) | {key: made[key] for key in ("accepted", "rejected")}
        yield f"judged-{made['writer']}-{made.get('round', 1)}-{row['lang']}", row


def _excerpt(row: Row, sentences: list[str]) -> Row:
    return {"lang": row["lang"], "title": row["title"], "sentences": sentences}


def main(data: Path, folder: Path) -> None:
    files = defaultdict(list)
    for part, row in parts(data):
        held = zlib.crc32(row["title"].encode()) % _VALIDATION_ONE_IN == 0
        name = "validation.jsonl" if held else "train.jsonl"
        files[f"{part}/{name}"].append(row)
    for name, rows in files.items():
        corpora.write(folder / name, rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
