"""Records the `llm` writer's prompts for a strong model to answer, and replays its answers.

python -m benchmarks.replay DATA FOLDER [--split test] [--articles 60]

The first run picks recent articles, and writes FOLDER/prompts.txt and plain.txt. The answers to
both go into FOLDER/answers*.txt, a line `KEY | TEXT` each. Run it again until no prompt is left: a
dropped draft leads to another. It writes planned.jsonl, dropped.jsonl and plain.jsonl, which
benchmarks.usable reads.
"""

import argparse
import json
import random
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from newsprism import Analyzer, Result
from newsprism.models.article import Comment, content_digest
from newsprism.models.commenter.check import tokens
from newsprism.models.commenter.planner.story import Story
from scripts import corpora
from tests.chat_server import chat_server

_SHARES = {"en-recent": 1, "zh-taiwan": 0.5, "zh-2023": 0.5}
_CHARACTERS = {"en": range(1000, 7000), "zh": range(300, 1500)}
_COMMENTS = 5
_PLAINLY = "Write five reader comments on this news article, in its language, one a line."


def pick(data: Path, split: str, count: int) -> list[dict[str, Any]]:
    """At random, among those that the guard permits."""
    analyzer, picked = Analyzer(tasks="profile"), []
    for name, share in _SHARES.items():
        rows = [row for row in corpora.news(data, name) if row["split"] == split]
        rows = [row for row in rows if len(row["body"]) in _CHARACTERS[row["lang"]]]
        rows = random.Random(0).sample(rows, 4 * count)
        verdicts = zip(rows, analyzer.policy.withheld(analyzer.profile(rows)), strict=True)
        picked += [row for row, verdict in verdicts if not verdict][: int(count * share)]
    return picked


class Tape:
    """Answers a call from the recorded answers, and notes those that have none."""

    def __init__(self, answers: dict[str, list[str]]) -> None:
        self.answers, self.system, self.calls = answers, "", Counter[str]()
        self.open: dict[str, dict[str, str]] = defaultdict(dict)
        self.given: dict[str, list[str]] = defaultdict(list)
        self._first_unanswered: set[str] = set()

    def __call__(self, call: dict[str, Any]) -> str:
        self.system, asked = (message["content"] for message in call["messages"])
        article, _, brief = asked.partition("</article>\n\n")
        self.calls[article] += 1
        if (key := content_digest(self.system, asked)[:6]) in self.answers:
            self.given[article] += self.answers[key][:1]
            return self.answers[key][0]
        if self.calls[article] <= _COMMENTS:
            self._first_unanswered.add(article)
        if self.calls[article] <= _COMMENTS or article not in self._first_unanswered:
            self.open[article][key] = brief
        return ""

    def sheet(self) -> str:
        parts = [f"SYSTEM\n{self.system}"] if self.open else []
        for article, briefs in sorted(self.open.items()):
            parts += [f"{article}</article>", *(f"KEY {k}\n{b}" for k, b in sorted(briefs.items()))]
        return "\n\n".join(parts)


def with_texts(result: Result, texts: list[str]) -> Result:
    """Comments that had no brief, with their evidence found by their words."""
    story = Story.of(result)
    found = ((text, story.answered_by(text)) for text in texts)
    evidence = ((t, [] if at is None else story.evidence(t, at, story.told)) for t, at in found)
    return replace(result, comments=[Comment(text, 0, [], 0, own) for text, own in evidence])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--articles", type=int, default=60, help="in each language")
    given = parser.parse_args()
    folder, answers = given.folder, defaultdict(list)
    if not (folder / "articles.jsonl").exists():
        corpora.write(folder / "articles.jsonl", pick(given.data, given.split, given.articles))
    rows = list(map(json.loads, (folder / "articles.jsonl").read_bytes().splitlines()))
    for path in sorted(folder.glob("answers*.txt")):
        for key, _, text in (line.partition(" | ") for line in path.read_text().splitlines()):
            answers[key].append(text)

    tape, results, dropped, plain, unasked = Tape(answers), [], [], [], []
    with chat_server(tape) as server:
        analyzer = Analyzer(llm_url=server.url, llm_model="replay", comments=_COMMENTS)
        for row in rows:
            tape.given.clear()
            results += analyzer.analyze([row])
            kept = [tokens(comment.text) for comment in results[-1].comments or ()]
            lost = [t for own in tape.given.values() for t in own if tokens(t) not in kept]
            dropped.append(with_texts(results[-1], lost))
            key = content_digest(row["id"])[:6]
            plain.append(with_texts(results[-1], answers.get(key, [])))
            if key not in answers:
                unasked.append(f"KEY {key}\n{_PLAINLY}\n{row.get('title', '')}\n{row['body']}")
    for name, own in {"planned": results, "dropped": dropped, "plain": plain}.items():
        corpora.write(folder / f"{name}.jsonl", (result.to_dict() for result in own))
    (folder / "prompts.txt").write_text(tape.sheet())
    (folder / "plain.txt").write_text("\n\n".join(unasked))
    print(
        f"{sum(map(len, tape.open.values()))} prompts and {len(unasked)} plain ones are unanswered"
    )


if __name__ == "__main__":
    main()
