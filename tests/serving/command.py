"""Runs `newsprism serve` as a user would, for the tests, the benchmarks and the screenshot."""

import os
import re
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from newsprism.serve_deploy.quota.keys import create_key
from newsprism.serve_deploy.quota.sqlite_store import SqliteStore
from tests.serving.harness import samples, wait_for

NEWSPRISM = [sys.executable, "-m", "newsprism"]


@dataclass
class Running:
    process: subprocess.Popen
    home: Path
    url: str = ""

    def output(self):
        return (self.home / "output.txt").read_text()

    def key(self, name, per_minute=10**9, per_day=10**9):
        with closing(SqliteStore(self.home / "keys.sqlite")) as store:
            return create_key(store, name, per_minute, per_day)


def environment(home):
    inherited = {name: value for name, value in os.environ.items() if name != "NEWSPRISM_REDIS_URL"}
    return {**inherited, "NEWSPRISM_HOME": str(home)}


def client(url, key):
    headers = {"Authorization": f"Bearer {key}"}
    return httpx.Client(base_url=url, headers=headers, timeout=240, trust_env=False)


def metrics(url):
    response = httpx.get(f"{url}/metrics", timeout=60, trust_env=False)
    return samples(response.text) if response.is_success else {}


def replicas(url, deployment):
    """None while /metrics cannot answer."""
    return metrics(url).get(f'newsprism_replicas{{deployment="{deployment}"}}')


@contextmanager
def newsprism_serve(home, *flags, checkout=None):
    """A ready server on a free port, with its state and its output under `home`.

    `checkout` is another version, with its own .venv.
    """
    command = [checkout / ".venv/bin/python", *NEWSPRISM[1:]] if checkout else NEWSPRISM
    with (home / "output.txt").open("w") as output:
        process = subprocess.Popen(
            [*command, "serve", "--port", "0", *map(str, flags)],
            cwd=checkout,
            env=environment(home),
            stdout=output,
            stderr=output,
            process_group=0,
        )
    running = Running(process, home)

    def announcement():
        assert process.poll() is None, running.output()
        return re.search(r"ready at (\S+)\n(.*\n){2}", running.output())

    try:
        running.url = wait_for(announcement, 360)[1]
        yield running
    finally:
        process.terminate()
        try:
            process.wait(120)
        finally:
            process.kill()
