"""Makes and revokes API keys. A key is shown once; the store only ever sees its hash."""

import hashlib
import os
import re
import secrets

from newsprism.models.errors import UsageError
from newsprism.runtime.home import newsprism_home
from newsprism.serve_deploy.quota.sqlite_store import SqliteStore
from newsprism.serve_deploy.quota.store import Store

PER_MINUTE = 1_000
PER_DAY = 100_000
_MAX_QUOTA = 10**12  # Lua counts in doubles
_KEY = re.compile(r"npk_[0-9a-f]{48}")
_NAME = re.compile(r"\w(?:[\w .@+:/-]{0,62}\w)?")


def open_store() -> Store:
    """The store at NEWSPRISM_REDIS_URL, or else the SQLite file under NEWSPRISM_HOME."""
    if url := os.environ.get("NEWSPRISM_REDIS_URL"):
        from newsprism.serve_deploy.quota.redis_store import RedisStore

        return RedisStore(url)
    return SqliteStore(newsprism_home() / "keys.sqlite")


def key_digest(key: str) -> str:
    """Keys hold 192 random bits, so a fast hash without salt is as safe as a slow one."""
    return hashlib.sha256(key.encode("utf-8", "surrogatepass")).hexdigest()


def holds_key(text: str) -> bool:
    """Whether `text` has a key in it, and so must not be logged."""
    return _KEY.search(text) is not None


def bearer(authorization: str) -> str:
    """What an Authorization header gives as its key, or ""."""
    scheme, _, key = authorization.partition(" ")
    return key.strip() if scheme.lower() == "bearer" else ""


def create_key(
    store: Store, name: str, per_minute: int = PER_MINUTE, per_day: int = PER_DAY
) -> str:
    if holds_key(name):
        raise UsageError("a key's name is logged, so it must not hold a key. Choose another.")
    if not _NAME.fullmatch(name):
        raise UsageError(
            f"{name!r} cannot name a key. Use up to 64 letters and digits, "
            "with spaces or any of _.@+:/- between them."
        )
    for period, quota in (("minute", per_minute), ("day", per_day)):
        if not 1 <= quota <= _MAX_QUOTA:
            raise UsageError(f"units per {period} must be from 1 to {_MAX_QUOTA:,}, not {quota}.")
    key = "npk_" + secrets.token_hex(24)
    if not store.add(key_digest(key), name, per_minute, per_day):
        raise UsageError(f"a key named {name!r} exists. Choose another name, or revoke it first.")
    return key


def revoke_key(store: Store, name_or_key: str) -> str:
    """Revoke by name, or by the key itself when one has leaked. Returns the name."""
    name = name_or_key
    if holds_key(name_or_key):
        if not (account := store.account(key_digest(name_or_key.strip()))):
            raise UsageError(f"that key is not in {store.location}; it may be revoked already.")
        name = account.name
    if not (_NAME.fullmatch(name) and store.remove(name)):
        raise UsageError(f"no key is named {name!r} in {store.location}. See: newsprism keys list")
    return name
