"""Latency, throughput and autoscaling of /v1/profile, under a bounded load on loopback.

tests/offline.sh python -m benchmarks.serving CORPUS [--seconds 30] [--calls 500]
"""

import argparse
import gzip
import http.client
import itertools
import json
import math
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from newsprism.runtime.cluster import cores
from tests import servers
from tests.serving.command import newsprism_serve, replicas
from tests.serving.harness import wait_for

ARTICLES_PER_CALL = 16
CALLERS_PER_CORE = 4
IDLE_SECONDS = 5


@dataclass
class Tally:
    seconds: list[float]
    failed: int
    elapsed: float

    @property
    def calls_per_second(self) -> float:
        return len(self.seconds) / self.elapsed

    def percentile(self, rank: int) -> float:
        if len(self.seconds) < 2:
            return math.nan
        return statistics.quantiles(self.seconds, n=100, method="inclusive")[rank - 1]

    def __str__(self) -> str:
        return (
            f"p50 {self.percentile(50) * 1000:.1f} ms, p99 {self.percentile(99) * 1000:.1f} ms, "
            f"{self.failed} failed of {len(self.seconds) + self.failed}"
        )


@dataclass
class Target:
    """Callers are spread evenly over `ports`, each on one connection that it keeps."""

    ports: list[int]
    key: str = ""
    path: str = "/v1/profile"

    def load(
        self, bodies: list[bytes], callers: int, seconds: float, calls: int = 0, rate: float = 0
    ) -> Tally:
        """Call for `seconds`, or `calls` times: back to back, or else `rate` times a second."""
        turns = itertools.count()
        latencies: list[float] = []
        failures: list[int] = []
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        began = time.perf_counter()

        def caller(number: int) -> None:
            port = self.ports[number % len(self.ports)]
            with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
                for turn in turns:
                    # A paced call is timed from when it was due, so that a stall cannot hide.
                    due = began + turn / rate if rate else time.perf_counter()
                    if turn >= calls if calls else due - began > seconds:
                        return
                    time.sleep(max(due - time.perf_counter(), 0))
                    try:
                        body = bodies[turn % len(bodies)]
                        connection.request("POST" if body else "GET", self.path, body, headers)
                        response = connection.getresponse()
                        answered = bool(response.read()) and response.status == 200
                    except (OSError, http.client.HTTPException):
                        connection.close()
                        answered = False
                    if answered:
                        latencies.append(time.perf_counter() - due)
                    else:
                        failures.append(turn)

        with ThreadPoolExecutor(callers) as pool:
            list(pool.map(caller, range(callers)))
        return Tally(latencies, len(failures), time.perf_counter() - began)


def read_articles(corpus: Path, count: int) -> list[dict[str, str]]:
    """The first articles of 300 to 800 words, which is the size of an ordinary news report."""
    articles = []
    for path in sorted(corpus.glob("*.jsonl*")) if corpus.is_dir() else [corpus]:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
            for row in map(json.loads, lines):
                if 300 <= len(row["body"].split()) <= 800:
                    articles.append({"title": row.get("title"), "body": row["body"]})
                if len(articles) == count:
                    return articles
    sys.exit(f"{corpus} has {len(articles)} articles of 300 to 800 words, and {count} are needed")


def encode(articles: list[dict[str, str]], size: int) -> list[bytes]:
    starts = range(0, len(articles), size)
    return [json.dumps({"articles": articles[at : at + size]}).encode() for at in starts]


@contextmanager
def plain_servers() -> Iterator[Target]:
    """One uvicorn for each core. Its own --workers would share out connections unevenly."""
    command = [sys.executable, "-m", "uvicorn", "benchmarks.serving_plain:app"]
    command += ["--no-access-log", "--log-level", "error", "--timeout-keep-alive", "90"]
    with ExitStack() as stack:
        ports = []
        for _ in range(cores()):
            ports.append(servers.free_port())
            stack.enter_context(servers.listening([*command, "--port", str(ports[-1])], ports[-1]))
        yield Target(ports)


def idle(target: Target, singles: list[bytes], calls: int) -> None:
    target.load(singles, 1, 0, calls=10)
    print(f"  one article, idle: {target.load(singles, 1, 0, calls=calls)}")


def saturate(target: Target, batches: list[bytes], seconds: float) -> float:
    callers = CALLERS_PER_CORE * cores()
    target.load(batches, callers, seconds / 10)
    tally = target.load(batches, callers, seconds)
    rate = tally.calls_per_second * ARTICLES_PER_CALL
    print(f"  saturated, {callers} callers: {rate:.1f} articles/s; {tally}")
    return rate


def scale_up(target: Target, url: str, batches: list[bytes]) -> None:
    began, failed, first = time.perf_counter(), 0, replicas(url, "profiler")
    while True:
        failed += target.load(batches, CALLERS_PER_CORE * cores(), 2).failed
        took = time.perf_counter() - began
        if replicas(url, "profiler") == cores():
            break
        if took > 240:
            sys.exit("the profiler did not scale up")
    print(f"  profiler replicas: {first:.0f} to {cores()}, {took:.0f} s of load; {failed} failed")


def measure_serve(singles: list[bytes], batches: list[bytes], seconds: float, calls: int) -> float:
    with (
        tempfile.TemporaryDirectory() as home,
        newsprism_serve(
            Path(home), "--idle-seconds", IDLE_SECONDS, "--commenter", "fast"
        ) as server,
    ):
        target = Target([int(server.url.rpartition(":")[2])], server.key("benchmark"))
        idle(target, singles, calls)

        scale_up(target, server.url, batches)
        rate = saturate(target, batches, seconds)

        paced = 0.7 * rate / ARTICLES_PER_CALL
        tally = target.load(batches, 32, seconds / 2, rate=paced)
        print(f"  paced at 70% of that: {tally}")

        scale_up(target, server.url, batches)  # the lighter load may have needed fewer replicas
        began = time.perf_counter()
        wait_for(lambda: replicas(server.url, "profiler") == 1)
        took = time.perf_counter() - began
        print(f"  profiler replicas: {cores()} to 1, {took:.0f} s after the load")
    return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines with a body field, or their folder")
    parser.add_argument("--seconds", type=float, default=30, help="of each saturated run")
    parser.add_argument("--calls", type=int, default=500, help="timed on each idle server")
    args = parser.parse_args()
    articles = read_articles(args.corpus, 32 * ARTICLES_PER_CALL)
    singles, batches = encode(articles, 1), encode(articles, ARTICLES_PER_CALL)
    words = statistics.mean(len(article["body"].split()) for article in articles)
    print(f"{cores()} cores; {words:.0f} words an article; {ARTICLES_PER_CALL} a call under load")

    print(f"newsprism serve --idle-seconds {IDLE_SECONDS}", flush=True)
    ours = measure_serve(singles, batches, args.seconds, args.calls)
    print("plain FastAPI and uvicorn", flush=True)
    with plain_servers() as target:
        idle(target, singles, args.calls)
        plain = saturate(target, batches, args.seconds)
    print(f"throughput ratio: {ours / plain:.2f}")


if __name__ == "__main__":
    main()
