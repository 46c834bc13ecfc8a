"""Stand-ins for the models and their handles, and ways to start servers and wait on them."""

import asyncio
import json
import time
from collections import Counter
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import replace
from importlib.resources import files
from types import SimpleNamespace

import httpx
import redis

from newsprism.models.article import Comment, Result, Sentence
from newsprism.models.errors import Outage, UsageError
from newsprism.models.labels import WITHHELD
from newsprism.models.settings import Settings
from newsprism.serve_deploy.api.app import create_app
from newsprism.serve_deploy.backend import Backend
from newsprism.serve_deploy.batches import CommentStep, ProfileStep
from newsprism.serve_deploy.config import Batching, ServeConfig
from newsprism.serve_deploy.metrics import Reporter, Totals
from newsprism.serve_deploy.quota.keys import create_key
from newsprism.serve_deploy.replicas import ModelReplica
from tests import servers

NOON = 1_800_014_400.0  # 15 January 2027, UTC
ARTICLE = {"id": "007", "title": "Ferry returns", "body": "The Alder ferry sailed on Monday."}
STORIES = [
    {"title": sample["title"], "body": "\n".join(sample["paragraphs"])}
    for sample in json.loads(
        files("newsprism.serve_deploy").joinpath("page", "samples.json").read_bytes()
    )
]


class Clock:
    def __init__(self):
        self.now = NOON

    def __call__(self):
        return self.now


class ToyAnalyzer:
    """An article's title tells it to fail or to withhold. `calls` lists the ids in each call."""

    def __init__(self, **settings):
        self.settings = Settings(**settings)
        self.usage = Counter()
        self.asked = []
        self.models = {"profiler": "toy@1", "commenter": "toy@2", "guard": "toy@3"}
        self.calls = []
        self.broken = False

    def _enter(self, items, poison):
        self.calls.append([item.id for item in items])
        if self.broken or any(item.title == poison for item in items):
            raise RuntimeError(f"the model tripped on {[item.title for item in items]}")

    def profile(self, articles):
        self._enter(articles, "fails the profiler")
        return [Result(a.id, "en", a.title, None, [self._sentence(a.body)]) for a in articles]

    def _sentence(self, text):
        return Sentence(text, 0, len(text), "main_event", 1.0, [1.0] + [0.0] * 8, False, 0)

    def comment(self, results, comments, seed, topics, exclude):
        self._enter(results, "fails the commenter")
        self.asked.append((topics, exclude))
        if any(result.title == "outage" for result in results):
            raise Outage("http://10.0.0.9/v1 does not answer")
        if any(result.title == "revoked" for result in results):
            raise UsageError("http://10.0.0.9/v1 refused the model")
        drafts = [Comment(f"{n} with seed {seed}", n, ["toy"], 0.5, [0]) for n in range(comments)]
        return [
            replace(result, comments=[], withheld=result.title)
            if result.title in WITHHELD
            else replace(result, comments=drafts)
            for result in results
        ]

    def take_usage(self):
        taken, self.usage = self.usage, Counter()
        return taken


class ToyHandle:
    """A deployment handle. Calls raise `faults` first, and wait while `open` is clear."""

    def __init__(self, step):
        self.step = step
        self.faults = []
        self.responses = []
        self.open = asyncio.Event()
        self.open.set()
        self.run = SimpleNamespace(remote=lambda job: self._respond(self._run(job)))
        self.model_ids = SimpleNamespace(remote=lambda: self._respond(self._replica.model_ids()))

    @property
    def step(self):
        return self._step

    @step.setter
    def step(self, step):
        self._step, self._replica = step, ModelReplica(step, Batching())

    def broadcast(self, method, *arguments):
        async def results_async(return_exceptions):
            return [await getattr(self._replica, method)(*arguments)]

        return SimpleNamespace(results_async=results_async)

    def _respond(self, work):
        self.responses.append(asyncio.ensure_future(work))
        return self.responses[-1]

    async def _run(self, job):
        await self.open.wait()
        if self.faults:
            raise self.faults.pop(0)
        return await self._replica.run(job)


class InProcess:
    """The real application and backend over toy handles, with a client that has a key."""

    def __init__(self, store, config):
        self.store = store
        self.config = ServeConfig(**config)
        self.profiler = ToyHandle(ProfileStep(ToyAnalyzer()))
        self.commenter = ToyHandle(CommentStep(ToyAnalyzer()))
        self.replicas = {"profiler": 1, "commenter": 1}
        totals = Totals()
        reporter = Reporter(totals.add, totals.render)
        handles = {"profiler": self.profiler, "commenter": self.commenter}
        backend = Backend(self.config, handles, lambda: dict(self.replicas), reporter)
        self.app = create_app(self.config, backend, store, reporter)
        self.http = httpx.AsyncClient(
            transport=httpx.ASGITransport(self.app), base_url="http://127.0.0.1"
        )
        self.use_key()

    @asynccontextmanager
    async def running(self):
        async with self.app.router.lifespan_context(self.app), self.http:
            yield

    def use_key(self, name=None, **quotas):
        self.key = create_key(self.store, name or f"key {len(self.store.accounts())}", **quotas)
        self.http.headers["Authorization"] = f"Bearer {self.key}"

    async def call(self, route="profile", articles=(ARTICLE,), **fields):
        return await self.http.post(f"/v1/{route}", json={"articles": list(articles), **fields})

    async def used(self):
        quota = (await self.http.get("/v1/quota")).json()
        return quota["minute"]["used"], quota["day"]["used"]

    def audit(self):
        return [json.loads(line) for line in self.config.audit_log.read_text().splitlines()]


def refusal(response):
    """The status, code and field of an error, once it is known to have the one shape."""
    assert response.headers["content-type"] == "application/json", response.text
    assert list(response.json()) == ["error"], response.text
    error = response.json()["error"]
    assert list(error) == ["code", "message", "field", "request_id"]
    assert error["message"] and error["request_id"]
    return response.status_code, error["code"], error["field"]


def samples(text):
    """Prometheus's text format as a dict from series to value."""
    lines = (line.rpartition(" ") for line in text.splitlines() if not line.startswith("#"))
    return {series: float(value) for series, _, value in lines}


@contextmanager
def valkey(port, folder, *more):
    """A Valkey that keeps its data in `folder`, also when it is killed."""
    options = f"--bind 127.0.0.1 --port {port} --appendonly yes --appendfsync no".split()
    command = [
        servers.require("valkey-server"),
        *options,
        *more,
        "--save",
        "",
        "--dir",
        str(folder),
    ]
    with servers.listening(command, port):
        yield f"redis://127.0.0.1:{port}/0"


@contextmanager
def valkey_cluster(folder):
    """The URL of one of two primaries in cluster mode, which each have half of the slots."""
    with ExitStack() as stack:
        nodes = []
        for half in (0, 1):
            port, bus, own = servers.free_port(), servers.free_port(), folder / str(half)
            own.mkdir()
            mode = f"--cluster-enabled yes --cluster-port {bus}".split()
            url = stack.enter_context(valkey(port, own, *mode))
            nodes.append(stack.enter_context(redis.Redis.from_url(url)))
            nodes[-1].execute_command("CLUSTER", "ADDSLOTSRANGE", half * 8192, half * 8192 + 8191)
        nodes[0].execute_command("CLUSTER", "MEET", "127.0.0.1", port, bus)
        wait_for(lambda: all(b"state:ok" in n.execute_command("CLUSTER", "INFO") for n in nodes))
        yield url


def raw_client(url):
    """A client that reaches every key at `url`, in cluster mode or not."""
    with redis.Redis.from_url(url) as node:
        clustered = node.info("cluster")["cluster_enabled"]
    return (redis.RedisCluster if clustered else redis.Redis).from_url(url)


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.2)
    return found


async def eventually(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)
