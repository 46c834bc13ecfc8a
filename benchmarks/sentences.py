"""Sentence boundary F1 on NewsDiscourse, with each article's sentences rejoined by single spaces.

python benchmarks/sentences.py NEWSDISCOURSE_FOLDER [--split validation] [--errors]
"""

import argparse
import re
import time
from itertools import accumulate
from pathlib import Path

from newsprism.models.text.sentences import split_sentences

_SENTENCE = re.compile(r"^S\d+[ \t]+(\S.*)$", re.MULTILINE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds train, validation and test")
    parser.add_argument("--split", default="validation", choices=["train", "validation", "test"])
    parser.add_argument("--errors", action="store_true", help="print each wrong boundary")
    args = parser.parse_args()
    paths = sorted((args.folder / args.split).rglob("*.txt"))
    if not paths:
        parser.error(f"{args.folder / args.split} holds no .txt files")

    right = found = wanted = words = 0
    seconds = 0.0
    for path in paths:
        sentences = [line.strip() for line in _SENTENCE.findall(path.read_text("utf-8"))]
        text = " ".join(sentences)
        started = time.process_time()
        spans = split_sentences(text)
        seconds += time.process_time() - started
        # The end of the article is not counted: no splitter can miss it.
        gold = {end - 1 for end in accumulate(len(s) + 1 for s in sentences[:-1])}
        ends = {end for _, end in spans[:-1]}
        right, found, wanted = right + len(gold & ends), found + len(ends), wanted + len(gold)
        words += len(text.split())
        for end in sorted(gold ^ ends) if args.errors else ():
            kind = "missed" if end in gold else "extra "
            print(f"{kind} {text[max(0, end - 40) : end]}|{text[end : end + 40]}")

    print(f"{args.split}: {len(paths)} articles, {wanted} boundaries")
    print(f"precision {right / found:.4f}  recall {right / wanted:.4f}", end="  ")
    print(f"F1 {2 * right / (found + wanted):.4f}")
    print(f"{seconds * 1000 * 550 / words:.2f} ms of CPU per 550 words")


if __name__ == "__main__":
    main()
