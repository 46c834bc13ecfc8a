"""Keys and quotas in one SQLite file, shared by the processes of one machine."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from newsprism.serve_deploy.quota.store import (
    DAY_MS,
    DRIFT_MS,
    FORMAT_VERSION,
    MINUTE_MS,
    Account,
    NewerStore,
    QuotaWindow,
    StoreUnavailable,
)

_LOCK_WAIT_S = 5.0
_SCHEMA = (
    """CREATE TABLE IF NOT EXISTS keys (
        digest TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, created INTEGER NOT NULL,
        per_minute INTEGER NOT NULL, per_day INTEGER NOT NULL,
        minute_ends INTEGER NOT NULL DEFAULT 0, minute_used INTEGER NOT NULL DEFAULT 0,
        day_ends INTEGER NOT NULL DEFAULT 0, day_used INTEGER NOT NULL DEFAULT 0)""",
    """CREATE TABLE IF NOT EXISTS holds (
        digest TEXT NOT NULL REFERENCES keys ON DELETE CASCADE, hold TEXT NOT NULL,
        units INTEGER NOT NULL, minute_ends INTEGER NOT NULL, day_ends INTEGER NOT NULL,
        expires INTEGER NOT NULL, PRIMARY KEY (digest, hold)) WITHOUT ROWID""",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


@dataclass
class _Row:
    """A row of `keys`. Times are Unix milliseconds."""

    digest: str
    name: str
    created: int
    per_minute: int
    per_day: int
    minute_ends: int
    minute_used: int
    day_ends: int
    day_used: int
    shortened: bool = False

    def give_back(self, units: int, minute_ends: int, day_ends: int) -> None:
        # A hold's window ends later than the key's only if that has been shortened since.
        if minute_ends >= self.minute_ends:
            self.minute_used = max(self.minute_used - units, 0)
        if day_ends >= self.day_ends:
            self.day_used = max(self.day_used - units, 0)

    def account(self, now: int) -> Account:
        left_ms = max(self.minute_ends - now, 0)
        minute = QuotaWindow(self.per_minute, self.minute_used, left_ms / 1000)
        day = QuotaWindow(self.per_day, self.day_used, (self.day_ends - now) / 1000)
        return Account(self.digest, self.name, self.created / 1000, minute, day)


class SqliteStore:
    """A `Store` at `path`, which is created on first use."""

    def __init__(self, path: Path, clock: Callable[[], float] = time.time) -> None:
        self.location = str(path)
        self._path = path
        self._clock = clock
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._inode = 0

    def check(self) -> None:
        with self._transaction(write=True):
            pass

    def add(self, digest: str, name: str, per_minute: int, per_day: int) -> bool:
        with self._transaction(write=True) as (db, now):
            insert = "INSERT OR IGNORE INTO keys VALUES (?, ?, ?, ?, ?, 0, 0, 0, 0)"
            return db.execute(insert, (digest, name, now, per_minute, per_day)).rowcount == 1

    def remove(self, name: str) -> bool:
        with self._transaction(write=True) as (db, _):
            return db.execute("DELETE FROM keys WHERE name = ?", (name,)).rowcount == 1

    def accounts(self) -> list[Account]:
        with self._transaction(write=False) as (db, now):
            digests = db.execute("SELECT digest FROM keys ORDER BY name").fetchall()
            return [row.account(now) for (digest,) in digests if (row := _load(db, digest, now))]

    def account(self, digest: str) -> Account | None:
        with self._transaction(write=False) as (db, now):
            row = _load(db, digest, now)
            return row.account(now) if row else None

    def reserve(
        self, digest: str, hold: str, units: int, lease_s: float
    ) -> tuple[bool, Account | None]:
        with self._transaction(write=True) as (db, now):
            if not (row := _load(db, digest, now)):
                return False, None
            if _held(db, digest, hold, now):
                return True, row.account(now)
            if row.minute_used + units > row.per_minute or row.day_used + units > row.per_day:
                if row.shortened:
                    _save(db, row, now)
                return False, row.account(now)
            row.minute_ends = row.minute_ends or now + MINUTE_MS
            row.minute_used += units
            row.day_used += units
            _save(db, row, now)
            db.execute(
                "INSERT INTO holds VALUES (?, ?, ?, ?, ?, ?)",
                (digest, hold, units, row.minute_ends, row.day_ends, now + round(lease_s * 1000)),
            )
            return True, row.account(now)

    def settle(self, digest: str, hold: str, *, keep: int) -> Account | None:
        with self._transaction(write=True) as (db, now):
            if not (row := _load(db, digest, now)):
                return None
            if held := _held(db, digest, hold, now):
                db.execute("DELETE FROM holds WHERE digest = ? AND hold = ?", (digest, hold))
                units, *windows = held
                if keep < units:
                    row.give_back(units - keep, *windows)
                    _save(db, row, now)
            return row.account(now)

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[tuple[sqlite3.Connection, int]]:
        with self._lock:
            try:
                db = self._connection()
                with db:
                    db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                    if (version := _version(db)) > FORMAT_VERSION:
                        raise NewerStore(self.location, version)
                    yield db, round(self._clock() * 1000)
            except (sqlite3.Error, OSError) as error:
                self._disconnect()
                raise StoreUnavailable(
                    f"cannot use the keys at {self.location}: {error}. "
                    "Check that file, or set NEWSPRISM_HOME to a folder on a local disk."
                ) from error

    def _connection(self) -> sqlite3.Connection:
        # An open connection would go on honouring the keys of a file that has been replaced.
        with suppress(FileNotFoundError):
            if self._db and self._path.stat().st_ino == self._inode:
                return self._db
        self._disconnect()
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            self._path.touch(mode=0o600, exist_ok=False)
        self._inode = self._path.stat().st_ino
        self._db = db = sqlite3.connect(
            self._path, timeout=_LOCK_WAIT_S, isolation_level=None, check_same_thread=False
        )
        _use_write_ahead_log(db)
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA foreign_keys = ON")
        if _version(db) == 0:
            with db:
                db.execute("BEGIN IMMEDIATE")
                for statement in _SCHEMA:
                    db.execute(statement)
        return db

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
        self._db = None


def _use_write_ahead_log(db: sqlite3.Connection) -> None:
    """SQLite does not wait for the lock that this takes, and replicas start all at once."""
    deadline = time.monotonic() + _LOCK_WAIT_S
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _version(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def _load(db: sqlite3.Connection, digest: str, now: int) -> _Row | None:
    """A key as it stands now: lapsed holds given back, and ended windows emptied."""
    found = db.execute("SELECT * FROM keys WHERE digest = ?", (digest,)).fetchone()
    if not found:
        return None
    row = _Row(*found)
    lapsed = "SELECT units, minute_ends, day_ends FROM holds WHERE digest = ? AND expires <= ?"
    for held in db.execute(lapsed, (digest, now)):
        row.give_back(*held)
    if now >= row.minute_ends:
        row.minute_ends = row.minute_used = 0
    elif row.minute_ends > now + MINUTE_MS + DRIFT_MS:
        row.minute_ends, row.shortened = now + MINUTE_MS, True
    midnight = (now // DAY_MS + 1) * DAY_MS
    if now >= row.day_ends:
        row.day_ends, row.day_used = midnight, 0
    elif row.day_ends > now + DAY_MS + DRIFT_MS:
        row.day_ends, row.shortened = midnight, True
    return row


def _save(db: sqlite3.Connection, row: _Row, now: int) -> None:
    db.execute("DELETE FROM holds WHERE digest = ? AND expires <= ?", (row.digest, now))
    db.execute(
        "UPDATE keys SET minute_ends = ?, minute_used = ?, day_ends = ?, day_used = ? "
        "WHERE digest = ?",
        (row.minute_ends, row.minute_used, row.day_ends, row.day_used, row.digest),
    )


def _held(db: sqlite3.Connection, digest: str, hold: str, now: int) -> tuple[int, int, int] | None:
    return db.execute(
        "SELECT units, minute_ends, day_ends FROM holds "
        "WHERE digest = ? AND hold = ? AND expires > ?",
        (digest, hold, now),
    ).fetchone()
