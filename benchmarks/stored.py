"""Times the upkeep of a large output folder: choosing a subset, --latest, the report and erase.

The rows are made up, and stored without the models. They have the size of real ones, and do not
compress better: 24 sentences of random words, with random probabilities.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import date, timedelta
from itertools import accumulate
from string import ascii_lowercase

import numpy as np
import pyarrow as pa

from benchmarks.bucket import bucket
from newsprism.models.article import ROLES, content_digest
from newsprism.runtime import storage
from newsprism.runtime.table.schema import ARTICLES
from tests.tables.stored import Store, row, run_of

_NIGHTS = 10
_FILE_ROWS = 12_500
_GROUP_ROWS = 1400  # about 8 MB decoded
_DISTINCT = 2 * _GROUP_ROWS
_TOPICS = ("cost", "fairness", "evidence", "who is affected", "what happens next")
# A process starts with its parent's peak memory, so a small one starts the command.
_MEASURE = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def build(output: str, rows: int) -> None:
    """Ten nights of rows with comments, which keep `publisher` (100 values) and `published`.

    The ids are `story-N`. From the second night on, one row in 50 corrects an earlier one.
    """
    store, pool = Store(output, keep=["publisher", "published"]), _articles(min(rows, _DISTINCT))
    for night, numbers in enumerate(np.array_split(np.arange(rows), _NIGHTS), 1):
        store.commit_tables(_files(pool, night, numbers), _GROUP_ROWS, night=night)


def _files(pool: pa.Table, night: int, numbers: np.ndarray) -> Iterator[pa.Table]:
    day = str(date(2026, 1, 1) + timedelta(night))
    for start in range(0, len(numbers), _FILE_ROWS):
        own = numbers[start : start + _FILE_ROWS].tolist()
        ids = [n - len(numbers) + 1 if night > 1 and n % 50 == 0 else n for n in own]
        columns = {
            "id": [f"story-{n}" for n in ids],
            "source": [f"/news/{day}/{start:09}.jsonl"] * len(own),
            "position": range(len(own)),
            "line": range(1, len(own) + 1),
            "kept": [[("publisher", f"p{n % 100}"), ("published", day)] for n in own],
            "text_hash": [content_digest(str(n)) for n in own],
        } | dict.fromkeys(["run", "first_run"], [run_of(night)] * len(own))
        same = pool.take(np.array(own) % len(pool))
        yield pa.table({name: columns.get(name, same[name]) for name in ARTICLES.names}, ARTICLES)


def _articles(count: int) -> pa.Table:
    draw = random.Random(0)
    words = ["".join(draw.choices(ascii_lowercase, k=draw.randint(2, 8))) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def text(length: int) -> str:
        return " ".join(draw.choices(words, cum_weights=weights, k=length)).capitalize() + "."

    rows = [row("", title=text(9)) for _ in range(count)]
    for each in rows:
        sentences, start = [], 0
        for index in range(24):
            said, chances = text(23), [round(draw.random() / 5, 4) for _ in ROLES]
            sentences.append(
                {"text": said, "start": start, "end": start + len(said), "subtopic": index // 6}
                | {"role": draw.choice(ROLES), "confidence": max(chances), "speech": False}
                | {"probabilities": chances}
            )
            start += len(said) + 1
        each["sentences"] = sentences
        each["comments"] = [
            each["comments"][0] | {"text": text(18), "topic": topic, "topic_name": name}
            for topic, name in enumerate(_TOPICS)
        ]
    return pa.Table.from_pylist(rows, ARTICLES)


def _cases(story: int) -> dict[str, str]:
    return {
        "one": f"export --id story-{story}",
        "subset": "export --where publisher=p7",
        "latest": "export --latest",
        "parquet": "export --latest --format parquet",
        "sentences": "export --latest --rows sentences --format parquet",
        "report": "report --latest --by publisher",
        "erase": f"erase --id story-{story} --yes",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--only", nargs="+", choices=list(_cases(0)), default=list(_cases(0)))
    parser.add_argument("--minio", action="store_true", help="use a bucket, and not a folder")
    parser.add_argument("--keep", help="a folder that keeps the rows for the next time")
    given = parser.parse_args()
    with ExitStack() as stack:
        root = stack.enter_context(bucket() if given.minio else tempfile.TemporaryDirectory())
        if not storage.list_objects(output := f"{given.keep or root}/out-{given.rows}"):
            build(output, given.rows)
        erased = len(storage.list_objects(f"{output}/_newsprism/erased"))
        cases = _cases(given.rows // 2 + 1 + 50 * erased)
        size = sum(obj.size for obj in storage.list_objects(output))
        print(f"{given.rows:,} rows, {size / 2**20:,.0f} MiB, {os.cpu_count()} cores\n")
        print("| Command | Seconds | CPU seconds | Peak MiB |\n|---|---|---|---|")
        for name in given.only:
            verb, *options = (command := cases[name]).split()
            began = time.monotonic()
            measure = [sys.executable, "-c", _MEASURE, "newsprism", verb, output, *options]
            cpu, kibibytes = map(float, subprocess.check_output(measure).split())
            seconds = time.monotonic() - began
            print(
                f"| `{command}` | {seconds:.1f} | {cpu:.1f} | {kibibytes / 1024:.0f} |", flush=True
            )


if __name__ == "__main__":
    main()
