"""Keys and quotas in Valkey or Redis, shared by the nodes of a cluster."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.commands.core import Script
from redis.exceptions import RedisClusterException
from redis.retry import Retry

from newsprism.models.errors import UsageError
from newsprism.serve_deploy.quota.store import (
    FORMAT_VERSION,
    Account,
    NewerStore,
    QuotaWindow,
    StoreUnavailable,
)

_TIMEOUT_S = 3.0
# A script may touch only keys of one slot, and braces choose the slot.
_PREFIX, _CLUSTER_PREFIX = "newsprism", "{newsprism}"
_RESTORE = """
if redis.call('EXISTS', KEYS[1]) == 1 then return end
for i, name in ipairs(KEYS) do redis.call('RESTORE', name, 0, ARGV[i], 'REPLACE') end
"""


@dataclass(frozen=True)
class _Server:
    client: Any
    prefix: str
    script: Script


class RedisStore:
    """A `Store` at a redis:// URL: of one primary, or of any node of a cluster.

    Without `clock`, every node goes by the server's time.
    """

    def __init__(self, url: str, clock: Callable[[], float] | None = None) -> None:
        self._url = url.replace("valkey", "redis", 1) if url.startswith("valkey") else url
        self._options: dict[str, Any] = {
            "decode_responses": True,
            "socket_timeout": _TIMEOUT_S,
            "socket_connect_timeout": _TIMEOUT_S,
            # One more try, for a pooled connection that a restart or a firewall has cut.
            "retry": Retry(NoBackoff(), 1, supported_errors=(redis.ConnectionError,)),
        }
        try:
            self._node = redis.Redis.from_url(self._url, **self._options)
        except ValueError:
            # The cause would quote the URL, and with it the password.
            raise UsageError(
                "NEWSPRISM_REDIS_URL must look like redis://:PASSWORD@HOST:6379/0, "
                "or start with rediss:// for TLS."
            ) from None
        given = self._node.connection_pool.connection_kwargs
        self.location = given.get("path") or (
            f"redis://{given.get('host')}:{given.get('port', 6379)}/{given.get('db', 0)}"
        )
        self._clock = clock
        self._connecting = threading.Lock()
        self._server: _Server | None = None

    def check(self) -> None:
        self._run("check", "")

    def add(self, digest: str, name: str, per_minute: int, per_day: int) -> bool:
        return self._run("add", digest, digest, name, per_minute, per_day)[0]

    def remove(self, name: str) -> bool:
        with self._reachable() as server:
            digest = server.client.hget(f"{server.prefix}:names", name) or ""
        return self._run("remove", digest, digest, name)[0]

    def accounts(self) -> list[Account]:
        self._run("read", "")  # refuses a newer format, whose names may live elsewhere
        with self._reachable() as server:
            digests = server.client.hgetall(f"{server.prefix}:names")
        return [found for name in sorted(digests) if (found := self.account(digests[name]))]

    def account(self, digest: str) -> Account | None:
        return self._run("read", digest)[1]

    def reserve(
        self, digest: str, hold: str, units: int, lease_s: float
    ) -> tuple[bool, Account | None]:
        return self._run("reserve", digest, hold, units, round(lease_s * 1000))

    def settle(self, digest: str, hold: str, *, keep: int) -> Account | None:
        return self._run("settle", digest, hold, keep)[1]

    def close(self) -> None:
        self._node.close()
        if self._server:
            self._server.client.close()

    def _run(self, operation: str, digest: str, *arguments: Any) -> tuple[bool, Account | None]:
        now = round(self._clock() * 1000) if self._clock else ""
        with self._reachable() as server:
            keys = [f"{server.prefix}:{name}" for name in _names(digest)]
            status, *rest = server.script(keys, [operation, FORMAT_VERSION, now, *arguments])
        if status < 0:
            raise NewerStore(self.location, rest[0])
        if not rest:
            return bool(status), None
        name, created, *numbers = rest
        minute, day = (
            QuotaWindow(limit, used, ms / 1000) for limit, used, ms in (numbers[:3], numbers[3:])
        )
        return bool(status), Account(digest, name, created / 1000, minute, day)

    @contextmanager
    def _reachable(self) -> Iterator[_Server]:
        try:
            with self._connecting:
                self._server = self._server or self._connect()
            yield self._server
        except (redis.RedisError, RedisClusterException, OSError) as error:
            raise StoreUnavailable(
                f"cannot use the keys at {self.location}: {str(error).rstrip('.')}. "
                "Check that server and NEWSPRISM_REDIS_URL."
            ) from error

    def _connect(self) -> _Server:
        client: Any = self._node
        prefix, about = _PREFIX, {}
        with suppress(redis.ResponseError):  # a user's rights may leave out INFO
            about = client.info("cluster")
        if about.get("cluster_enabled"):
            client, prefix = (
                redis.RedisCluster.from_url(self._url, **self._options),
                _CLUSTER_PREFIX,
            )
            _adopt(client)
        source = files(__package__).joinpath("redis_store.lua").read_text(encoding="utf-8")
        return _Server(client, prefix, client.register_script(source))


def _names(*digests: str) -> list[str]:
    return ["format", "names", *(f"{kind}:{d}" for d in digests for kind in ("key", "holds"))]


def _adopt(cluster: Any) -> None:
    """Copies a single server's keys, once imported into a cluster, into one slot. Only once."""
    if cluster.exists(f"{_CLUSTER_PREFIX}:format") or not cluster.exists(f"{_PREFIX}:format"):
        return
    names = _names(*cluster.hvals(f"{_PREFIX}:names"))
    dumps = {
        f"{_CLUSTER_PREFIX}:{name}": dump
        for name in names
        if (dump := cluster.dump(f"{_PREFIX}:{name}"))
    }
    cluster.eval(_RESTORE, len(dumps), *dumps, *dumps.values())
