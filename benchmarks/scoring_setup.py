"""Real articles and a private MinIO, for the scoring benchmarks."""

import gzip
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path
from typing import Any

from tests import servers

CORPUS_HELP = "folder of .jsonl.gz files with id, lang, title and body"


def articles(corpus: Path, total: int, chars: int | None = None) -> Iterator[dict[str, Any]]:
    """The files' articles in turn, cut to `chars`. The corpus repeats under new ids if need be."""
    paths = sorted(corpus.glob("*.jsonl.gz"))
    if not paths:
        raise SystemExit(f"{corpus} has no .jsonl.gz files")

    def endless(path: Path) -> Iterator[dict[str, Any]]:
        for lap in count():
            with gzip.open(path) as lines:
                for row in map(json.loads, lines):
                    name = f"{row['id']}/{lap}" if lap else row["id"]
                    yield {"id": name, "title": row["title"], "body": row["body"][:chars]}

    turns = zip(*map(endless, paths), strict=True)
    return islice((row for turn in turns for row in turn), total)


def as_lines(rows: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    return (json.dumps(row, ensure_ascii=False).encode() + b"\n" for row in rows)


@contextmanager
def bucket() -> Iterator[str]:
    """An empty bucket on a MinIO on loopback, which this process and its children then use."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(servers.s3_environment(servers.free_port()))
    with tempfile.TemporaryDirectory() as folder, servers.minio(folder) as client:
        client.create_bucket(Bucket="news")
        yield "s3://news"
