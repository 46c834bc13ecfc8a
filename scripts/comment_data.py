"""Writes the commenters' training data under FOLDER, each part as {train,validation}.jsonl.

usage: python -m scripts.comment_data DATA FOLDER

written-LANG        Excerpts, with the comments that a language model wrote for them
simple-LANG         The same, with plainer comments that each take up one phrase
judged-WRITER-LANG  Excerpts, with drafts by our commenters that it accepted or rejected
lessons.jsonl       English excerpts, for `fluent` to write comments that `fast` learns from
bbc                 BBC business, sport and entertainment articles, held out, to measure on
"""

import random
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from newsprism.models.text.sentences import split_sentences
from scripts import corpora
from scripts.corpora import Row

_VALIDATION_ONE_IN = 25
_LESSON_SENTENCES, _SCANNED_SENTENCES = 4, 16
_LESSONS_PER_ARTICLE = {"blog": 2, "news": 3, "science": 2}  # and 6 for any other category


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

    for made in corpora.read(corpora.MADE / "model-comments.jsonl.gz"):
        row = excerpt(made) | {"model_comments": made["comments"]}
        yield f"{made['style']}-{row['lang']}", row
    for made in corpora.fiction():
        if comments := made.get("comments"):
            yield (
                "written-en",
                {k: made[k] for k in ("lang", "title", "body")} | {"model_comments": comments},
            )
    for made in corpora.read(corpora.MADE / "model-verdicts.jsonl.gz"):
        row = excerpt(made) | {key: made[key] for key in ("accepted", "rejected")}
        yield f"judged-{made['writer']}-{row['lang']}", row


def lessons(data: Path) -> Iterator[Row]:
    """Each article's lead, with other sentences of it each time."""
    generator, labels = random.Random(0), corpora.model_labels()
    rows = [row for row in corpora.news(data, "en-bbc") if row["category"] != "politics"]
    rows += [row for row in corpora.news(data, "en-allsides") if labels.get(row["id"]) == "N"]
    for row in rows + corpora.discussed(data, "en") + corpora.fiction():
        if row["split"] != "train" or row["lang"] != "en" or labels.get(row.get("id", ""), row.get("label", "N")) != "N":
            continue
        body = row["body"][:3000]
        found = [body[start:end] for start, end in split_sentences(body)]
        usable = [text for text in found if 6 <= len(text.split()) <= 48][:_SCANNED_SENTENCES]
        if len(usable) < 2:
            continue
        yield _excerpt(row, usable[: _LESSON_SENTENCES + 1])
        more = _LESSONS_PER_ARTICLE.get(row.get("category", ""), 6) - 1
        for _ in range(min(more, len(usable) - _LESSON_SENTENCES - 1)):
            others = sorted(generator.sample(range(1, len(usable)), _LESSON_SENTENCES))
            yield _excerpt(row, [usable[at] for at in (0, *others)])


def _excerpt(row: Row, sentences: list[str]) -> Row:
    return {"lang": row["lang"], "title": row["title"], "sentences": sentences}


def main(data: Path, folder: Path) -> None:
    files = defaultdict(list)
    for part, row in parts(data):
        held = zlib.crc32(row["title"].encode()) % _VALIDATION_ONE_IN == 0
        files[f"{part}/{'validation' if held else 'train'}.jsonl"].append(row)
    for name, rows in files.items():
        corpora.write(folder / name, rows)
    corpora.write(folder / "lessons.jsonl", lessons(data))
    light = [r for r in corpora.news(data, "en-bbc") if r["category"] not in ("politics", "tech")]
    for split in ("validation", "test"):
        corpora.write(
            folder / f"bbc/{split}.jsonl",
            (r | {"comments": []} for r in light if r["split"] == split),
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
