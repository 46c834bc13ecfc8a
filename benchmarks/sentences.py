"""Sentence boundary F1, with each article's sentences rejoined: by a space, or in Chinese by none.

python benchmarks/sentences.py FOLDER [--split validation] [--errors]

FOLDER is NewsDiscourse, or holds SPLIT.jsonl.gz in the format of training data.
"""

import argparse
import gzip
import json
import re
import time
from itertools import accumulate
from pathlib import Path

from newsprism.models.text.sentences import split_sentences

_SENTENCE = re.compile(r"^S\d+[ \t]+(\S.*)$", re.MULTILINE)


def articles(folder: Path, split: str) -> list[tuple[str, list[str]]]:
    """What joins each article's sentences, and the sentences."""
    if (labelled := folder / f"{split}.jsonl.gz").exists():
        with gzip.open(labelled) as lines:
            rows = [json.loads(line) for line in lines]
        return [(" " * (r["lang"] != "zh"), [s["text"] for s in r["sentences"]]) for r in rows]
    paths = sorted((folder / split).rglob("*.txt"))
    return [(" ", _SENTENCE.findall(path.read_text("utf-8"))) for path in paths]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds train, validation and test")
    parser.add_argument("--split", default="validation", choices=["train", "validation", "test"])
    parser.add_argument("--errors", action="store_true", help="print each wrong boundary")
    args = parser.parse_args()
    if not (corpus := articles(args.folder, args.split)):
        parser.error(f"{args.folder} holds no {args.split} articles")

    right = found = wanted = characters = 0
    seconds = 0.0
    for joint, given in corpus:
        sentences = [sentence.strip() for sentence in given]
        text = joint.join(sentences)
        started = time.process_time()
        spans = split_sentences(text)
        seconds += time.process_time() - started
        # The end of the article is not counted: no splitter can miss it.
        gold = {end - len(joint) for end in accumulate(len(s + joint) for s in sentences[:-1])}
        ends = {end for _, end in spans[:-1]}
        right, found, wanted = right + len(gold & ends), found + len(ends), wanted + len(gold)
        characters += len(text)
        for end in sorted(gold ^ ends) if args.errors else ():
            kind = "missed" if end in gold else "extra "
            print(f"{kind} {text[max(0, end - 40) : end]}|{text[end : end + 40]}")

    print(f"{args.split}: {len(corpus)} articles, {wanted} boundaries")
    print(f"precision {right / found:.4f}  recall {right / wanted:.4f}", end="  ")
    print(f"F1 {2 * right / (found + wanted):.4f}")
    print(f"{seconds * 1000 * 3000 / characters:.2f} ms of CPU per 3,000 characters")


if __name__ == "__main__":
    main()
