"""Keys and quotas in Valkey or Redis, shared by the nodes of a cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any, cast

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from newsprism.models.errors import UsageError
from newsprism.serve_deploy.quota.store import (
    FORMAT_VERSION,
    Account,
    NewerStore,
    StoreUnavailable,
    Window,
)

_TIMEOUT_S = 3.0
_FORMAT, _NAMES = "newsprism:format", "newsprism:names"


class RedisStore:
    """A `Store` at a redis:// URL. Without `clock`, every node goes by the server's time."""

    def __init__(self, url: str, clock: Callable[[], float] | None = None) -> None:
        try:
            self._client = redis.Redis.from_url(
                url.replace("valkey", "redis", 1) if url.startswith("valkey") else url,
                decode_responses=True,
                socket_timeout=_TIMEOUT_S,
                socket_connect_timeout=_TIMEOUT_S,
                # One more try, for a pooled connection that a restart or a firewall has cut.
                retry=Retry(NoBackoff(), 1, supported_errors=(redis.ConnectionError,)),
            )
        except ValueError:
            # The cause would quote the URL, and with it the password.
            raise UsageError(
                "NEWSPRISM_REDIS_URL must look like redis://:PASSWORD@HOST:6379/0, "
                "or start with rediss:// for TLS."
            ) from None
        given = self._client.connection_pool.connection_kwargs
        self.location = given.get("path") or (
            f"redis://{given.get('host')}:{given.get('port', 6379)}/{given.get('db', 0)}"
        )
        self._clock = clock
        source = files(__package__).joinpath("redis_store.lua").read_text(encoding="utf-8")
        self._script = self._client.register_script(source)

    def check(self) -> None:
        self._run("check", "")

    def add(self, digest: str, name: str, per_minute: int, per_day: int) -> bool:
        return self._run("add", digest, digest, name, per_minute, per_day)[0]

    def remove(self, name: str) -> bool:
        with self._reachable():
            digest = cast(str | None, self._client.hget(_NAMES, name)) or ""
        return self._run("remove", digest, digest, name)[0]

    def accounts(self) -> list[Account]:
        self._run("read", "")  # refuses a newer format, whose names may live elsewhere
        with self._reachable():
            digests = cast(dict[str, str], self._client.hgetall(_NAMES))
        return [found for name in sorted(digests) if (found := self.account(digests[name]))]

    def account(self, digest: str) -> Account | None:
        return self._run("read", digest)[1]

    def reserve(
        self, digest: str, hold: str, units: int, lease_s: float
    ) -> tuple[bool, Account | None]:
        return self._run("reserve", digest, hold, units, round(lease_s * 1000))

    def settle(self, digest: str, hold: str, *, refund: bool) -> Account | None:
        return self._run("refund" if refund else "keep", digest, hold)[1]

    def close(self) -> None:
        self._client.close()

    def _run(self, operation: str, digest: str, *arguments: Any) -> tuple[bool, Account | None]:
        keys = [_FORMAT, _NAMES, f"newsprism:key:{digest}", f"newsprism:holds:{digest}"]
        now = round(self._clock() * 1000) if self._clock else ""
        with self._reachable():
            status, *rest = self._script(keys, [operation, FORMAT_VERSION, now, *arguments])
        if status < 0:
            raise NewerStore(self.location, rest[0])
        if not rest:
            return bool(status), None
        name, created, *numbers = rest
        minute, day = (
            Window(limit, used, ms / 1000) for limit, used, ms in (numbers[:3], numbers[3:])
        )
        return bool(status), Account(digest, name, created / 1000, minute, day)

    @contextmanager
    def _reachable(self) -> Iterator[None]:
        try:
            yield
        except (redis.RedisError, OSError) as error:
            raise StoreUnavailable(
                f"cannot use the keys at {self.location}: {str(error).rstrip('.')}. "
                "Check that server and NEWSPRISM_REDIS_URL."
            ) from error
