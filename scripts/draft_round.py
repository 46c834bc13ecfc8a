"""One round of teaching `fluent`: briefs go to a model, and its answers into scripts/data/.

usage: python -m scripts.draft_round sheet ARTICLES FOLDER [COMMENTER [DEVICE]]
       python -m scripts.draft_round collect FOLDER...

ARTICLES is a JSON Lines file of rows from the corpora, and `sheet` writes FOLDER/sheet.txt. With a
COMMENTER, each brief has its drafts, for scripts/data/judging-guide.md; without, it is for
scripts/data/brief-guide.md. The answers go in FOLDER/answers-*.txt.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import torch

from newsprism import Analyzer
from newsprism.models import catalog
from newsprism.models.commenter.check import Grounding
from newsprism.models.commenter.drafts import Order
from newsprism.models.commenter.planner.story import Story
from newsprism.models.commenter.writers.fluent.model import Fluent
from newsprism.models.commenter.writers.fluent.writer import FluentWriter
from newsprism.models.text.sentences import split_sentences
from scripts import corpora
from scripts.corpora import Row

_BRIEFS, _BATCH = 5, 40
_VERDICTS: dict[str, Row] = {
    "u": {"verdict": "accepted"},
    "n": {"verdict": "rejected", "near": True},
    "x": {"verdict": "rejected"},
}


def permitted(analyzer: Analyzer, rows: list[Row]) -> Iterator[tuple[Row, Story]]:
    for row in rows:
        spans = split_sentences(row["body"])
        given = {"title": row.get("title", ""), "sentences": [row["body"][a:b] for a, b in spans]}
        (result,) = analyzer.profile([given])
        whole = len(result.sentences or ()) == len(spans)
        if whole and not analyzer.policy.withheld([result])[0] and Story.of(result).answerable:
            yield row | {"offsets": [start for start, _ in spans]}, Story.of(result)


@torch.inference_mode()
def sheet(articles: Path, folder: Path, commenter: str = "", device: str = "cpu") -> None:
    analyzer, made, lines = Analyzer(commenter="fast"), list[Row](), list[str]()
    chosen = list(permitted(analyzer, corpora.read(articles)))
    planner = analyzer.planners[lang := chosen[0][1].result.lang]
    topics, writer = planner.config.topics, None
    if commenter:
        model = Fluent.load(catalog.locate_for("commenter", commenter, lang))
        writer = FluentWriter(model.to(device), topics)
    for start in range(0, len(chosen), _BATCH):
        rows, stories = zip(*chosen[start : start + _BATCH], strict=True)
        orders = [Order(plan.story, plan.take(_BRIEFS)) for plan in planner.plan(stories, (), "")]
        drafted = writer.draft(orders) if writer else [[] for _ in orders]
        for row, order, drafts in zip(rows, orders, drafted, strict=True):
            story, each, briefs = order.story, len(drafts) // _BRIEFS, []
            body = " ".join(story.told.values()) if writer else story.told[story.answerable[0]]
            lines.append(f"\nARTICLE {story.title} || {body}")
            for at, brief in enumerate(order.briefs):
                key, topic, fault = (
                    f"{len(made)}.{at}",
                    topics[brief.topic].name,
                    Grounding(story).fault,
                )
                own = dict.fromkeys(draft.text for draft in drafts[at * each :][:each])
                texts = [text for text in own if text and not fault(text)]
                offset = row["offsets"][brief.focus]
                briefs.append({"key": key, "offset": offset, "topic": topic, "drafts": texts})
                if not writer:
                    lines.append(f"{key} {topic}: {story.told[brief.focus]}")
                elif texts:
                    lines.append(f"{key} {' | '.join(texts)}")
            made.append({"id": row["id"], "briefs": briefs})
    corpora.write(folder / "briefs.jsonl", made)
    (folder / "sheet.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


def answered(brief: Row, marks: list[str], written: str) -> Iterator[Row]:
    """`marks` has each draft's verdict or, where there are none, the written comment's topic."""
    aim, drafts = {name: brief[name] for name in ("offset", "topic")}, brief.get("drafts", [])
    if len(marks) == len(drafts) and set(marks) <= _VERDICTS.keys():
        for mark, text in zip(marks, drafts, strict=True):
            yield aim | {"text": text, **_VERDICTS[mark]}
    if written:
        yield aim | {"text": written} | ({} if drafts else {"topic": marks[0]})


def collect(folder: Path) -> None:
    lines = (text for path in folder.glob("answers-*.txt") for text in path.open(encoding="utf-8"))
    parts = (line.strip().partition(" | ") for line in lines if line.strip())
    answers = {head.split()[0]: (head.split()[1:], written) for head, _, written in parts}
    rows = corpora.read(folder / "briefs.jsonl")
    judged = any(brief.get("drafts") for row in rows for brief in row["briefs"])
    file = corpora.MADE / f"{'judged-drafts' if judged else 'brief-comments'}.jsonl.xz"
    kept = {row["id"]: row for row in corpora.read(file)} if file.exists() else {}
    for row in rows:
        own = (brief for brief in row["briefs"] if brief["key"] in answers)
        if comments := [each for b in own for each in answered(b, *answers[b["key"]])]:
            kept[row["id"]] = {"id": row["id"], "comments": comments}
    corpora.write(file, kept.values())


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["sheet", articles, folder, *writer] if len(writer) < 3:
            sheet(Path(articles), Path(folder), *writer)
        case ["collect", *folders] if folders:
            for folder in folders:
                collect(Path(folder))
        case _:
            sys.exit(__doc__)
