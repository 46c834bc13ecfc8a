"""/v1/profile on `newsprism serve` and on plain FastAPI: idle latency, and saturated rate.

tests/offline.sh python -m benchmarks.serving CORPUS [--released CHECKOUT] [--seconds 12]

CHECKOUT is another version with its own .venv. CPU time is that of all of a server's processes.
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
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from newsprism.runtime.cluster import cores
from tests import servers
from tests.serving.command import newsprism_serve, replicas

ARTICLES_PER_CALL = 16
CALLERS_PER_CORE = 4


@dataclass
class Latencies:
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
    url: str = ""  # of a server that scales

    def load(
        self, bodies: list[bytes], callers: int, seconds: float, calls: int = 0, rate: float = 0
    ) -> Latencies:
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
        return Latencies(latencies, len(failures), time.perf_counter() - began)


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


@contextmanager
def our_server(checkout: Path | None) -> Iterator[Target]:
    with (
        tempfile.TemporaryDirectory() as home,
        newsprism_serve(Path(home), "--commenter", "fast", checkout=checkout) as server,
    ):
        yield Target([int(server.url.rpartition(":")[2])], server.key("benchmark"), url=server.url)


def cpu_seconds() -> float:
    total = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:2])
    return total


def report(title: str, load: Callable[[], Latencies]) -> Latencies:
    before = cpu_seconds()
    found = load()
    each = (cpu_seconds() - before) / len(found.seconds)
    print(f"  {title}: {found}; {each * 1000:.1f} ms of CPU a call", flush=True)
    return found


def measure(target: Target, articles: list[dict[str, str]], seconds: float, calls: int) -> float:
    """Prints the latencies, and returns the articles a second at saturation."""
    singles, batches = encode(articles, 1), encode(articles, ARTICLES_PER_CALL)
    target.load(singles, 1, 0, calls=20)
    report("one article, idle", lambda: target.load(singles, 1, 0, calls=calls))
    callers, began = CALLERS_PER_CORE * cores(), time.perf_counter()
    while target.url and replicas(target.url, "profiler") != cores():
        target.load(batches, callers, 2)
        if time.perf_counter() - began > 240:
            sys.exit("the profiler did not scale up")
    if target.url:
        print(f"  a profiler replica for each core after {time.perf_counter() - began:.0f} s")
    target.load(batches, callers, 1)
    found = report(f"saturated, {callers} callers", lambda: target.load(batches, callers, seconds))
    return found.calls_per_second * ARTICLES_PER_CALL


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines with a body field, or their folder")
    parser.add_argument("--released", type=Path, metavar="CHECKOUT")
    parser.add_argument("--seconds", type=float, default=12, help="of each saturated run")
    parser.add_argument("--calls", type=int, default=200, help="timed on each idle server")
    args = parser.parse_args()
    articles = read_articles(args.corpus, 32 * ARTICLES_PER_CALL)
    words = statistics.mean(len(article["body"].split()) for article in articles)
    print(f"{cores()} cores; {words:.0f} words an article; {ARTICLES_PER_CALL} a call under load")
    starts = {"plain FastAPI": plain_servers(), "newsprism serve": our_server(None)}
    if args.released:
        starts["released"] = our_server(args.released.resolve())
    rates = {}
    for name, start in starts.items():
        print(name, flush=True)
        with start as target:
            rates[name] = measure(target, articles, args.seconds, args.calls)
        share = rates[name] / rates["plain FastAPI"]
        print(f"  {rates[name]:.0f} articles/s, which is {share:.2f} of plain FastAPI's rate")


if __name__ == "__main__":
    main()
