"""One key's small calls, and health checks, beside each of another key's worst legal loads.

tests/offline.sh python -m benchmarks.serving_fairness [--seconds 8] [--route profile] [LOAD ...]

The server has its default settings but for the `fast` commenter. The heavy key's quota is
unlimited, unless its load says otherwise. The target is a p99 under a second, with no failure.
"""

import argparse
import asyncio
import json
import multiprocessing
import resource
import secrets
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.serving import Latencies, Target
from newsprism.serve_deploy.config import Limits
from tests.serving.command import newsprism_serve
from tests.serving.harness import STORIES

CALLS_PER_SECOND = 5
OPEN, FLOOD = Limits().max_open_calls, 1100


def call(article: dict, count: int, **fields: object) -> bytes:
    return json.dumps({"articles": [article] * count, **fields}, ensure_ascii=False).encode()


@dataclass(frozen=True)
class Load:
    """Each connection sends `body` again as soon as it is answered, or after `patience_s`."""

    body: bytes
    connections: int = OPEN
    request: str = "POST /v1/profile"
    key: str = "unlimited"
    unsent: int = 0
    patience_s: float | None = None


ENGLISH, CHINESE = (next(s for s in STORIES if ("。" in s["body"]) is zh) for zh in (False, True))
FRAGMENTS = call({"body": "1\n\n" * 33_000, "lang": "en"}, 12)
LOADS = {
    "none": Load(b"", 0),
    "fragments": Load(FRAGMENTS),
    "longest": Load(call({"body": (CHINESE["body"] * 1000)[:99_000]}, 6)),
    "comments": Load(call(ENGLISH, 64, comments=10), request="POST /v1/analyze"),
    "small-calls": Load(call(ENGLISH, 1), FLOOD),
    "hang-ups": Load(FRAGMENTS, patience_s=1),
    "bad-bodies": Load(b"[" + b"[]," * 690_000 + b"0]"),
    "uploads": Load(b"{", FLOOD, key="spent", unsent=100),
    "over-quota": Load(call(ENGLISH, 1), FLOOD, key="spent"),
    "no-key": Load(call(ENGLISH, 1), FLOOD, key="none"),
    "made-up-keys": Load(call(ENGLISH, 1), FLOOD, key="made up"),
    "health-checks": Load(b"", FLOOD, "GET /healthz", key="none"),
}


async def keep_calling(load: Load, port: int, key: str) -> None:
    while True:
        with suppress(OSError, EOFError):
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            try:
                while True:
                    given = f"npk_{secrets.token_hex(24)}" if load.key == "made up" else key
                    head = f"{load.request} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {given}"
                    head += f"\r\nContent-Length: {len(load.body) + load.unsent}\r\n\r\n"
                    writer.writelines([head.encode(), load.body])
                    answer = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), load.patience_s)
                    await reader.readexactly(int(answer.split(b"content-length:")[1].split()[0]))
            finally:
                writer.transport.abort()


def press(load: Load, port: int, key: str) -> None:
    async def together() -> None:
        await asyncio.gather(*(keep_calling(load, port, key) for _ in range(load.connections)))

    asyncio.run(together())


@contextmanager
def pressing(load: Load, port: int, key: str) -> Iterator[None]:
    """In a process of its own, so that it does not delay the timing of the other key's calls."""
    process = multiprocessing.get_context("fork").Process(target=press, args=(load, port, key))
    process.start()
    try:
        yield
        assert process.exitcode in (None, 0), "the load failed"
    finally:
        process.kill()
        process.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loads", nargs="*", metavar="LOAD", help=", ".join(LOADS))
    parser.add_argument("--seconds", type=float, default=8, help="beside each load")
    parser.add_argument("--route", choices=["profile", "analyze"], default="profile")
    args = parser.parse_args()
    loads = {name: LOADS[name] for name in args.loads or LOADS}
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 4 * FLOOD), most_files))
    small, missed, every = [call(ENGLISH, 1)], [], Latencies([], 0, 0)
    with (
        tempfile.TemporaryDirectory() as home,
        newsprism_serve(Path(home), "--commenter", "fast") as server,
        ThreadPoolExecutor(2) as pool,
    ):
        port = int(server.url.rpartition(":")[2])
        light = Target([port], server.key("light"), f"/v1/{args.route}")
        light.load(small, 1, 0, calls=5)
        for name, load in loads.items():
            key = server.key(name, per_day=1 if load.key == "spent" else 10**9)
            Target([port], key).load(small, 1, 0, calls=1)
            with pressing(load, port, "" if load.key == "none" else key):
                calls, checks = (
                    pool.submit(target.load, bodies, 16, args.seconds, rate=CALLS_PER_SECOND)
                    for target, bodies in ((light, small), (Target([port], "", "/healthz"), [b""]))
                )
                calls, checks = calls.result(), checks.result()
            print(f"{name:14} small call: {calls}\n{'':14} /healthz:   {checks}", flush=True)
            if calls.failed or checks.failed or calls.percentile(99) >= 1:
                missed.append(name)
            if load.connections:
                every = Latencies(every.seconds + calls.seconds, every.failed + calls.failed, 0)
    print(f"{'every load':14} small call: {every}")
    sys.exit(f"missed the target beside: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
