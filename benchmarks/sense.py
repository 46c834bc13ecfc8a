"""Sense: a blind sheet of comments for someone to judge, and the shares once they have.

python -m benchmarks.sense sheet FOLDER NAME=DRAFTS.jsonl ...   (from `eval commenter --drafts`)
python -m benchmarks.sense score FOLDER

The judge reads FOLDER/sheet.txt alone, and writes FOLDER/verdicts.txt: a line `NUMBER y` or
`NUMBER n` for each comment. Each file's readers' comments are shuffled in, as NAME/readers.
"""

import json
import math
import random
import sys
from collections import defaultdict
from pathlib import Path

_COMMENTS = 100
_READERS_CHARACTERS = 200  # longer ones would give themselves away
_QUESTION = (
    "For each numbered comment: is it grammatical, does it make sense under its article, and does "
    "it invent no fact and tell no personal story? Answer y only if all three hold.\n"
)


def sheet(folder: Path, sources: list[str]) -> None:
    generator = random.Random(0)
    pools: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for name, _, path in (source.partition("=") for source in sources):
        for row in map(json.loads, Path(path).read_bytes().splitlines()):
            if comments := row["result"]["comments"]:
                article = " ".join(f"{row['title']} || {row['opening']}".split())
                pools[name] += [(article, comment["text"]) for comment in comments]
                short = (text for text in row["readers"] if len(text) <= _READERS_CHARACTERS)
                pools[f"{name}/readers"] += [(article, " ".join(text.split())) for text in short]
    by_article = defaultdict(list)
    for name, pool in pools.items():
        for article, text in generator.sample(pool, min(_COMMENTS, len(pool))):
            by_article[article].append((name, text))
    lines, key = [_QUESTION], []
    for article, own in generator.sample(sorted(by_article.items()), len(by_article)):
        lines.append(f"\nARTICLE {article}")
        for name, text in generator.sample(own, len(own)):
            key.append(name)
            lines.append(f"{len(key)} {text}")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "sheet.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
    (folder / "key.json").write_text(json.dumps(key))


def score(folder: Path) -> None:
    verdicts = dict(map(str.split, (folder / "verdicts.txt").read_text().strip().splitlines()))
    marks = defaultdict(list)
    for number, name in enumerate(json.loads((folder / "key.json").read_text()), 1):
        marks[name].append(verdicts[str(number)] == "y")
    for name, own in sorted(marks.items()):
        share = sum(own) / len(own)
        margin = 1.96 * math.sqrt(share * (1 - share) / len(own))
        print(f"{name:<24}{share:.0%} of {len(own)}, give or take {margin:.0%}")


if __name__ == "__main__":
    if sys.argv[1] == "sheet":
        sheet(Path(sys.argv[2]), sys.argv[3:])
    else:
        score(Path(sys.argv[2]))
