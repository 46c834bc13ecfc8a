"""Real articles from MinIO to Parquet on MinIO, with both tasks, through the command line.

tests/offline.sh python -m benchmarks.end_to_end CORPUS [--articles 5000] [--workers 2]
"""

import argparse
import gzip
import json
import subprocess
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from benchmarks.scoring_setup import CORPUS_HELP, articles, as_lines, bucket
from newsprism import read_results
from newsprism.runtime import storage

FILES = 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help=CORPUS_HELP)
    parser.add_argument("--articles", type=int, default=5000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--tasks", default="profile,comment")
    arguments = parser.parse_args()
    rows = list(articles(arguments.corpus, arguments.articles))
    with bucket() as root:
        for index in range(FILES):
            data = gzip.compress(b"".join(as_lines(rows[index::FILES])), 1)
            storage.write_bytes(f"{root}/in/{index}.jsonl.gz", data)
        command = ["newsprism", "score", f"{root}/in", "--output", f"{root}/out"]
        command += ["--workers", str(arguments.workers), "--tasks", arguments.tasks]
        command += ["--commenter", "fast"]
        print("$", *command, flush=True)
        first, seconds = score(command)
        second, again = score(command)
        ids = describe(f"{root}/out")

    exact = ids == Counter(row["id"] for row in rows)
    print(f"models: {first['models']}")
    print(f"read {first['read']:,} = written {first['written']:,} + rejected {first['rejected']:,}")
    print(f"every article exactly once: {exact}")
    print(
        f"{first['rate']:.1f} articles/s on {first['workers']} workers, after "
        f"{first['startup_seconds']:.1f} s of start-up; {seconds:.1f} s in all"
    )
    print(f"second run: read {second['read']}, skipped {second['skipped']:,}, in {again:.1f} s")
    sys.exit(0 if exact else 1)


def score(command: list[str]) -> tuple[dict[str, Any], float]:
    began = time.monotonic()
    summary = subprocess.check_output([sys.executable, "-m", *command, "--json"])
    return json.loads(summary), time.monotonic() - began


def describe(output: str) -> Counter[str]:
    """Print each language's comments and topics. Returns the ids."""
    ids: Counter[str] = Counter()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    topics: dict[str, set[int]] = defaultdict(set)
    for row in read_results(output):
        ids[row["id"]] += 1
        comments = row["comments"] or []
        different = len({comment["text"] for comment in comments})
        counts[row["lang"]].update(articles=1, withheld=bool(row["withheld"]), comments=different)
        topics[row["lang"]].update(comment["topic"] for comment in comments)
    for lang, count in sorted(counts.items()):
        each = count["comments"] / max(1, count["articles"] - count["withheld"])
        print(
            f"{lang}: {count['articles']:,} articles, {count['withheld']:,} withheld, "
            f"{each:.2f} different comments for each of the rest, {len(topics[lang])} topics in use"
        )
    return ids


if __name__ == "__main__":
    main()
