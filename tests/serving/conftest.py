"""A real store of each kind, and the application around stand-ins for the models."""

from contextlib import AsyncExitStack, closing

import pytest

from newsprism.serve_deploy.quota.redis_store import RedisStore
from newsprism.serve_deploy.quota.sqlite_store import SqliteStore
from tests import servers
from tests.serving.harness import Clock, InProcess, raw_client, valkey, valkey_cluster


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def valkey_url(tmp_path_factory):
    with valkey(servers.free_port(), tmp_path_factory.mktemp("valkey")) as url:
        yield url


@pytest.fixture(scope="session")
def cluster_url(tmp_path_factory):
    with valkey_cluster(tmp_path_factory.mktemp("cluster")) as url:
        yield url


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(params=["sqlite", "valkey", "cluster"])
def reopen(request, tmp_path, clock):
    """Opens one more connection to the same, initially empty, store."""
    opened = []
    if request.param != "sqlite":
        url = request.getfixturevalue(f"{request.param}_url")
        with closing(raw_client(url)) as client:
            client.flushdb()

    def open_store():
        if request.param != "sqlite":
            opened.append(RedisStore(url, clock))
        else:
            opened.append(SqliteStore(tmp_path / "keys.sqlite", clock))
        return opened[-1]

    yield open_store
    for store in opened:
        store.close()


@pytest.fixture
def store(reopen):
    return reopen()


@pytest.fixture
async def start(tmp_path, clock):
    """Starts the application in this process; keywords go to its ServeConfig."""
    async with AsyncExitStack() as stack:

        async def start_app(store=None, **config):
            store = store or SqliteStore(tmp_path / "keys.sqlite", clock)
            server = InProcess(store, {"audit_log": tmp_path / "audit.jsonl", **config})
            await stack.enter_async_context(server.running())
            return server

        yield start_app


@pytest.fixture
async def server(start):
    return await start()
