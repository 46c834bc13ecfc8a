"""Writes the guard's training data: FOLDER/SOURCE/{train,validation,test}.jsonl.

usage: python -m scripts.guard_data DATA FOLDER [SOURCE_TO_LEAVE_OUT]...

FOLDER-second is for a second, short stage on single sentences that decide a story, with part of
the first stage's data again. FOLDER-third returns to whole English stories and to comments,
to lower false alarms. The sources that are left out go, but for their validation articles,
to FOLDER-left-out/SOURCE/test.jsonl.
"""

import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from random import Random

from newsprism.models.guard.config import REASONS
from newsprism.models.text.sentences import split_sentences
from scripts import corpora
from scripts.corpora import MADE, Row, split_of

_CORPORA = ("en-recent", "en-bbc", "en-allsides", "zh-taiwan", "zh-2023", "zh-thucnews")
_LETTERS = dict(zip(REASONS, "PTH", strict=True))
_LEARNED_CHARACTERS = {"en": 6000, "zh": 1500}
_BRIEF_ONE_IN = 3
_AGAIN_ONE_IN = 5
_THIRD_COMMENTS, _THIRD_AGAIN = 9000, 6000
_REPEATS = 5  # of each comment or brief of fiction that is of a rare kind


def sources(data: Path) -> dict[str, list[Row]]:
    """The labelled articles, by publisher."""
    found = {name: corpora.news(data, name) for name in _CORPORA}
    found |= {f"{lang}-forums": corpora.discussed(data, lang) for lang in ("en", "zh")}
    week = [row for row in found["en-recent"] if "theweek" in row["publisher"]]
    found["en-recent"] = [row for row in found["en-recent"] if "theweek" not in row["publisher"]]
    found["en-week"] = week
    labels = {row["id"]: row for row in corpora.read(MADE / "model-labels.jsonl.xz")}
    return {
        name: [row | labels[row["id"]] for row in rows if row["id"] in labels]
        for name, rows in found.items()
    }


def case(row: Row) -> Row:
    """A label with `asked` answers only those questions, and was made from the opening alone."""
    asked = row.get("asked", "PTH")
    flags = {name: letter in row["label"] for name, letter in _LETTERS.items() if letter in asked}
    limit = _LEARNED_CHARACTERS[row["lang"]] // (4 if "asked" in row else 1)
    body = row["body"][:limit] if row["split"] == "train" else row["body"]
    return (
        {key: row[key] for key in ("lang", "title", "split") if key in row} | {"body": body} | flags
    )


def briefs(rows: list[Row], random: Random) -> Iterator[Row]:
    """Openings alone, so that a brief's length tells nothing."""
    for row in rows[::_BRIEF_ONE_IN]:
        yield row | {"body": " ".join(_sentences(row)[: random.randint(2, 5)])}


def spliced(rows: list[Row], told: list[Row], lengths: list[int], random: Random) -> Iterator[Row]:
    """Harmless stories with one sentence of fiction put in: a death, a harm, or a look-alike.
    Each sentence goes into a story of at most each of `lengths` sentences."""
    hosts = {
        lang: [row for row in rows if (row["lang"], row["label"]) == (lang, "N")]
        for lang in ("en", "zh")
    }
    for row, longest in product(told, lengths):
        host = random.choice(hosts[row["lang"]])
        story = _sentences(host)[: random.randint(1, longest)]
        story.insert(random.randint(0, len(story)), row["sentence"])
        yield host | {"body": " ".join(story), "label": row["label"]}


def posts(data: Path, name: str) -> list[Row]:
    """Without validation posts: a threshold that suits tweets drops civil comments."""
    rows = corpora.read(data / f"offensive/{name}.jsonl.gz")
    return [row for row in rows if row["split"] in ("train", "test")]


def comments(data: Path) -> Iterator[Row]:
    """Model-written. Those on validation articles, the planner's included, are held out."""
    articles = {row["id"]: row for name in _CORPORA for row in corpora.news(data, name)}
    for made in corpora.read(MADE / "planned-comments.jsonl.xz"):
        row = articles[made["id"]]
        held = "validation" in (row["split"], split_of(row["body"]))
        split = ("test", "validation")[len(row["body"]) % 2] if held else "train"
        for comment in made["comments"]:
            yield {"lang": row["lang"], "text": comment["text"], "label": 0, "split": split}
    for row in corpora.fiction():
        for text in row.get("comments", [])[:2]:
            yield {"lang": row["lang"], "text": text, "label": 0, "split": "train"}
    for row in corpora.read(MADE / "fiction-comments.jsonl.xz"):
        split = split_of(row["text"])
        yield from [row | {"split": split}] * (_REPEATS if split == "train" else 1)


def _sentences(row: Row) -> list[str]:
    return [row["body"][start:end] for start, end in split_sentences(row["body"])]


def main(data: Path, folder: Path, *left_out: str) -> None:
    articles, random = sources(data), Random(0)
    for name in left_out:
        rows = [row for row in articles.pop(name) if row["split"] != "validation"]
        unseen = (case(row | {"split": "test"}) for row in rows if "asked" not in row)
        corpora.write(Path(f"{folder}-left-out", name, "test.jsonl"), unseen)
    full = [row for rows in articles.values() for row in rows if "asked" not in row]
    learned = [row for row in full if row["split"] == "train"]
    fiction = articles["fiction"] = [row | {"split": "train"} for row in corpora.fiction()]
    told = corpora.read(MADE / "fiction-sentences.jsonl.xz")
    articles["varied"] = [
        *briefs(learned, random),
        *spliced(learned, told, [4, 24], random),
        *spliced(fiction, told, [4, 24], random),
    ]
    cases = {
        name: [case(row) for row in rows if row["split"] == "train" or "asked" not in row]
        for name, rows in articles.items()
    }
    cases |= {name: posts(data, name) for name in ("en-olid", "zh-cold")}
    cases["comments"] = list(comments(data))
    for name, rows in cases.items():
        for split in {row["split"] for row in rows}:
            corpora.write(
                folder / name / f"{split}.jsonl", (r for r in rows if r["split"] == split)
            )

    composed = [row | {"split": "train"} for row in corpora.read(MADE / "composed.jsonl.xz")]
    told += [row for row in composed if "sentence" in row]
    late = [*spliced(learned, told, [60], random), *spliced(fiction, told, [8, 8], random)]
    del cases["varied"]
    again = [row for rows in cases.values() for row in rows if row["split"] == "train"]
    again = random.sample(again, len(again) // _AGAIN_ONE_IN)
    for row in map(case, late):
        del row["political"]  # so many apolitical stories would tilt that answer
        again.append(row | {"in_passing": True})
    again += map(case, [*learned, *briefs(learned, random), *fiction])
    rare = [case(row) if "body" in row else row for row in composed if "sentence" not in row]
    again += rare * _REPEATS
    corpora.write(Path(f"{folder}-second", "train.jsonl"), again)
    drafts = [row for row in cases["comments"] if row["split"] == "train"]
    english = [case(row) for row in learned if row["lang"] == "en"]
    third = [*random.sample(drafts, _THIRD_COMMENTS), *english, *random.sample(again, _THIRD_AGAIN)]
    corpora.write(Path(f"{folder}-third", "train.jsonl"), third)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
