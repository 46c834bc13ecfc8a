"""Usable and Topic fit: a blind sheet of comments for judges, and the figures once they answer.

python -m benchmarks.usable sheet FOLDER RESULTS.jsonl ...    (from `analyze --json` or `export`)
python -m benchmarks.usable score FOLDER

Each file is a system, named for its stem. Add two controls of 25 comments on the same articles:
release.jsonl from release 0.1.0, and good.jsonl written for the purpose. A judge reads the five
tests in docs/comments.md and FOLDER/sheet.txt, and writes FOLDER/verdicts-NAME.txt: for each
comment a line `NUMBER usable|near|no TOPIC`.
"""

import json
import math
import random
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

from newsprism import Result
from newsprism.models.commenter.planner.story import Story
from newsprism.models.commenter.planner.topics import list_topics
from newsprism.models.evaluation import measures, overlap
from newsprism.models.settings import Settings
from newsprism.models.text.words import split_words

_OPTIONS, _FRAMES_SAMPLE = 4, 200
_CONTROLS = {"release": (0, 0.2), "good": (0.8, 1)}  # what a judge must pass of each


def sheet(folder: Path, sources: list[Path]) -> None:
    generator, names = random.Random(0), [t.name for t in list_topics(Settings(), "en")]
    articles: dict[str, Result] = {}
    comments, automatic = defaultdict(list), {}
    for path in sources:
        groups = defaultdict(list)
        for row in map(json.loads, path.read_bytes().splitlines()):
            result = Result.from_dict(row)
            articles.setdefault(result.id, result)
            own = [result.lang, *["zh-Hant"] * Story.of(result).traditional]
            comments[result.id] += [(path.stem, own, c) for c in result.comments or ()]
            for group in own:
                groups[f"{path.stem} {group}"].append(result)
        automatic |= {group: _automatic(results) for group, results in groups.items()}
    lines, key = [], []
    for result in generator.sample(list(articles.values()), len(articles)):
        if own := comments[result.id]:
            body = " ".join(sentence.text for sentence in result.sentences or ())
            lines.append(f"\nARTICLE {result.title} || {body}")
        for system, groups, comment in generator.sample(own, len(own)):
            topic = comment.topic_name or generator.choice(names)
            options = [topic, *generator.sample([n for n in names if n != topic], _OPTIONS - 1)]
            key.append({"system": system, "groups": groups, "topic": comment.topic_name})
            key[-1] |= {"text": comment.text, "id": result.id}
            lines.append(f"{len(key)} {comment.text}  [{' '.join(sorted(options))}]")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "sheet.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
    (folder / "key.json").write_text(json.dumps({"comments": key, "automatic": automatic}))


def _automatic(results: list[Result]) -> dict[str, float]:
    permitted = [r for r in results if r.withheld in (None, "no_good_candidate")]
    if not (answered := [result for result in results if result.comments]):
        return {}
    texts = [comment.text for result in answered for comment in result.comments or ()]
    # By their words alone, so that a comment with a brief and one without count alike.
    stories = [(Story.of(result), result.comments or []) for result in answered]
    taken_up = [
        {
            at
            for c in own
            if (f := s.answered_by(c.text)) is not None
            for at in s.evidence(c.text, f, s.told)
        }
        for s, own in stories
    ]
    return {
        "articles": len(permitted),
        "served": measures.served(results),
        "frames": measures.frames(random.Random(0).sample(texts, min(len(texts), _FRAMES_SAMPLE))),
        "reach": measures.reach(answered),
        "topics": fmean(len({c.topic for c in own}) for _, own in stories),
        "covered": fmean(map(len, taken_up)),
        "m_distinct_4": overlap.distinct([split_words(text.lower()) for text in texts], 4),
    }


def score(folder: Path) -> None:
    key = json.loads((folder / "key.json").read_text())
    judges = []
    for path in sorted(folder.glob("verdicts-*.txt")):
        marks = {n: rest for n, *rest in map(str.split, path.read_text().strip().splitlines())}
        judged = [(c, *marks[str(n)]) for n, c in enumerate(key["comments"], 1)]
        passed = {
            name: fmean(own)
            for name in _CONTROLS
            if (own := [mark == "usable" for c, mark, _ in judged if c["system"] == name])
        }
        sound = all(_CONTROLS[name][0] <= v <= _CONTROLS[name][1] for name, v in passed.items())
        print(f"{path.stem} passes {passed}{'' if sound else ', and is discarded'}")
        judges += [judged] * sound
    agreed = [
        len({mark == "usable" for _, mark, _ in own}) == 1 for own in zip(*judges, strict=True)
    ]
    print(f"{len(judges)} judges agree on {fmean(agreed):.1%} of {len(agreed)}")
    groups: dict[str, list[Any]] = defaultdict(list)
    for verdict in (verdict for judged in judges for verdict in judged):
        for group in verdict[0]["groups"]:
            groups[f"{verdict[0]['system']} {group}"].append(verdict)
    for group, own in sorted(groups.items()):
        count, usable = len(own) // len(judges), fmean(mark == "usable" for _, mark, _ in own)
        low, high = _wilson(usable, count)
        found = {"near": fmean(mark == "near" for _, mark, _ in own), **key["automatic"][group]}
        if own[0][0]["topic"]:
            found["topic_fit"] = fmean(comment["topic"] == topic for comment, _, topic in own)
        shown = ", ".join(f"{name} {value:.3g}" for name, value in found.items())
        print(f"{group:<18}usable {usable:.1%} of {count} ({low:.0%} to {high:.0%}); {shown}")


def _wilson(share: float, count: int, z: float = 1.96) -> tuple[float, float]:
    centre, scale = share + z * z / (2 * count), 1 + z * z / count
    margin = z * math.sqrt(share * (1 - share) / count + (z / (2 * count)) ** 2)
    return (centre - margin) / scale, (centre + margin) / scale


if __name__ == "__main__":
    if sys.argv[1] == "sheet":
        sheet(Path(sys.argv[2]), list(map(Path, sys.argv[3:])))
    else:
        score(Path(sys.argv[2]))
