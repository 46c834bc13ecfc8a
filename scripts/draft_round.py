"""One round of teaching `fluent`: its drafts go to a judge, and the verdicts into scripts/data/.

usage: python -m scripts.draft_round draft DATA FOLDER LANG ROUND COMMENTER ARTICLES
       python -m scripts.draft_round collect FOLDER

`draft` writes FOLDER/sheet-N.txt. A judge follows scripts/data/judging-guide.md, and answers in
FOLDER/verdicts-N.txt. With `-` for COMMENTER the briefs have no drafts, and the judge writes alone.
"""

import gzip
import json
import random
import sys
from collections.abc import Callable, Iterator
from itertools import groupby, islice
from pathlib import Path
from string import ascii_lowercase

import torch

from newsprism import Analyzer
from newsprism.models import catalog
from newsprism.models.commenter.check import Grounding
from newsprism.models.commenter.drafts import Draft, Order
from newsprism.models.commenter.planner.model import Planner
from newsprism.models.commenter.planner.story import Story
from newsprism.models.commenter.writers.fluent.model import Fluent
from newsprism.models.commenter.writers.fluent.writer import FluentWriter
from newsprism.models.text.sentences import split_sentences
from scripts import corpora
from scripts.corpora import Row

_CORPORA = {"en": ("en-recent",), "zh": ("zh-taiwan", "zh-2023")}
_CHARACTERS = {"en": range(900, 4200), "zh": range(300, 1100)}
_BRIEFS, _DRAFTS, _BATCH, _SHEET = 4, 5, 4, 50
_JUDGED = corpora.MADE / "judged-drafts.jsonl.gz"


def stories(data: Path, lang: str, seed: int) -> Iterator[tuple[Row, Story]]:
    """Training articles that the guard permits, and that the writer has not learned from."""
    files = (_JUDGED, corpora.MADE / "planned-comments.jsonl.gz")
    used = {row["id"] for file in files for row in corpora.read(file)}
    rows = [row for name in _CORPORA[lang] for row in corpora.news(data, name)]
    rows = [row for row in rows if row["split"] == "train" and row["id"] not in used]
    rows = [row for row in rows if len(row["body"]) in _CHARACTERS[lang]]
    analyzer = Analyzer(tasks="profile")
    for row in random.Random(seed).sample(rows, len(rows)):
        spans = split_sentences(row["body"])
        given = {"title": row["title"], "sentences": [row["body"][a:b] for a, b in spans]}
        (result,) = analyzer.profile([given])
        whole = len(result.sentences or ()) == len(spans)
        if whole and not analyzer.policy.withheld([result])[0] and Story.of(result).answerable:
            yield row | {"offsets": [start for start, _ in spans]}, Story.of(result)


def drafter(commenter: str, planner: Planner) -> Callable[[list[Order]], list[list[Draft]]]:
    if commenter == "-":
        return lambda orders: [[] for _ in orders]
    model = Fluent.load(catalog.locate_for("commenter", commenter, planner.config.lang))
    decoding = model.config.decoding.model_copy(update={"drafts_per_brief": _DRAFTS})
    model.config = model.config.model_copy(update={"decoding": decoding})
    return FluentWriter(model, planner.config.topics).draft


@torch.inference_mode()
def draft(data: Path, folder: Path, lang: str, number: int, commenter: str, count: int) -> None:
    planner, rows = Analyzer(commenter="fast").planners[lang], list[Row]()
    write = drafter(commenter, planner)
    chosen = islice(stories(data, lang, number), count)
    while batch := list(islice(chosen, _BATCH)):
        plans = planner.plan([story for _, story in batch], (), str(number))
        orders = [Order(plan.story, plan.take(_BRIEFS)) for plan in plans]
        for (row, story), order, drafts in zip(batch, orders, write(orders), strict=True):
            briefs, fault = [], Grounding(story).fault
            for at, brief in enumerate(order.briefs):
                texts = dict.fromkeys(each.text for each in drafts[at * _DRAFTS :][:_DRAFTS])
                briefs.append(
                    {
                        "key": f"{len(rows)}.{at}",
                        "focus": story.told[brief.focus],
                        "offset": row["offsets"][brief.focus],
                        "topic": planner.config.topics[brief.topic].name,
                        "drafts": [text for text in texts if not fault(text)],
                    }
                )
            rows.append({"id": row["id"], "round": number, "text": story.text, "briefs": briefs})
        corpora.write(folder / "drafts.jsonl", rows)
        for sheet, own in groupby(enumerate(rows), lambda pair: pair[0] // _SHEET):
            lines = (line for _, row in own for line in _shown(row))
            (folder / f"sheet-{sheet}.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


def _shown(row: Row) -> Iterator[str]:
    yield "\nARTICLE " + " ".join(row["text"].replace("\n", " || ", 1).split())
    for brief in row["briefs"]:
        yield f"{brief['key']} {brief['topic']}: {brief['focus'][:200]}"
        yield from map("{} {}".format, ascii_lowercase, brief["drafts"])


def collect(folder: Path) -> None:
    lines = (text for path in folder.glob("verdicts-*.txt") for text in path.open(encoding="utf-8"))
    marks = (line.strip().partition(" | ") for line in lines if line.strip())
    verdicts = {head.split()[0]: ("".join(head.split()[1:]), fixed) for head, _, fixed in marks}
    rows = {row["id"]: row for row in corpora.read(_JUDGED)}
    for row in map(json.loads, (folder / "drafts.jsonl").read_bytes().splitlines()):
        comments = []
        for brief in (brief for brief in row["briefs"] if brief["key"] in verdicts):
            usable, fixed = verdicts[brief["key"]]
            aim = {name: brief[name] for name in ("offset", "topic")}
            for letter, text in zip(ascii_lowercase, brief["drafts"], strict=False):
                verdict = "accepted" if letter in usable else "rejected"
                comments.append(aim | {"text": text, "verdict": verdict})
            comments += [aim | {"text": text} for text in fixed.split(" | ") if text]
        if comments:
            rows[row["id"]] = {"id": row["id"], "round": row["round"], "comments": comments}
    text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows.values())
    _JUDGED.write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["draft", data, folder, lang, number, commenter, count]:
            draft(Path(data), Path(folder), lang, int(number), commenter, int(count))
        case ["collect", folder]:
            collect(Path(folder))
        case _:
            sys.exit(__doc__)
