"""How much of the rate that --llm-concurrency allows is reached, when a call takes a second.

tests/offline.sh python -m benchmarks.llm_rate [--articles 256] [--concurrency 32]

The rate is the endpoint's own count, from its first call on an article to its last answer.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

from newsprism import Analyzer
from scripts import corpora
from tests.chat_server import chat_server, focus_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--articles", type=int, default=256)
    parser.add_argument("--concurrency", type=int, default=32)
    given = parser.parse_args()
    samples = list(
        map(json.loads, (files("newsprism") / "samples.jsonl").read_bytes().splitlines())
    )
    rows = [samples[at % len(samples)] for at in range(given.articles)]
    rows = [row | {"id": at, "title": f"{row['title']} {at}"} for at, row in enumerate(rows)]
    for way in ("python", "analyze", "score"):
        with chat_server(seconds=1) as server, tempfile.TemporaryDirectory() as scratch:
            settings = {"llm_url": server.url, "llm_model": "mock"}
            settings["llm_concurrency"] = given.concurrency
            if way == "python":
                Analyzer(**settings).analyze(rows)
            else:
                corpora.write(path := Path(scratch, "in.jsonl"), rows)
                flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
                flags += ["--output", f"{scratch}/out"] if way == "score" else ["--json"]
                command = [sys.executable, "-m", "newsprism", way, path, *flags]
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            checks = sum(focus_of(call) is None for call in server.calls)
            began, ended = zip(*sorted(server.times)[checks:], strict=True)
            rate = len(began) / (max(ended) - min(began))
            print(
                f"{way:<8}{rate:.1f} calls a second, {rate / given.concurrency:.0%} of the limit; "
                f"at most {server.most_open} open"
            )


if __name__ == "__main__":
    main()
