"""One suite for SQLite, one Valkey, and Valkey in cluster mode."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from newsprism.models.errors import UsageError
from newsprism.serve_deploy.quota.keys import create_key, key_digest
from newsprism.serve_deploy.quota.redis_store import RedisStore
from newsprism.serve_deploy.quota.sqlite_store import SqliteStore
from newsprism.serve_deploy.quota.store import NewerStore, StoreUnavailable
from tests import servers
from tests.serving.harness import NOON, raw_client

FORMAT_1 = Path(__file__).parent / "format_1"
LEASE = 150


@pytest.fixture
def key(store):
    return key_digest(create_key(store, "desk", per_minute=10, per_day=25))


def used(account):
    return account.minute.used, account.day.used


def spend(store, key, hold, units):
    admitted, _ = store.reserve(key, hold, units, LEASE)
    store.settle(key, hold, keep=units)
    return admitted


def test_keys_are_listed_by_name_and_names_are_unique(store):
    assert store.add("b", "中文", 1, 2) and store.add("a", "desk", 10**12, 10**12)
    assert not store.add("c", "desk", 5, 5)
    assert [(a.name, a.minute.limit, a.day.limit, a.created) for a in store.accounts()] == [
        ("desk", 10**12, 10**12, NOON),
        ("中文", 1, 2, NOON),
    ]
    assert store.account("c") is None


def test_removed_key_is_gone_at_once_for_every_connection(store, reopen, key):
    other = reopen()
    other.reserve(key, "a", 1, LEASE)
    assert store.remove("desk") and not store.remove("desk")
    assert other.account(key) is None
    assert other.reserve(key, "b", 1, LEASE) == (False, None)
    assert other.settle(key, "a", keep=0) is None
    assert store.accounts() == []


def test_fifty_parallel_calls_on_a_quota_of_ten_admit_exactly_ten(reopen, key):
    stores = [reopen() for _ in range(5)]
    with ThreadPoolExecutor(25) as pool:
        admitted = list(pool.map(lambda n: spend(stores[n % 5], key, str(n), 1), range(50)))
    assert sum(admitted) == 10
    assert used(reopen().account(key)) == (10, 10)


def test_connections_can_all_be_the_first(reopen):
    stores = [reopen() for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda n: stores[n].add(str(n), str(n), 1, 1), range(8)))


def test_call_that_one_window_refuses_takes_nothing_from_the_other(store, key, clock):
    assert spend(store, key, "a", 10) and not spend(store, key, "b", 1)
    assert used(store.account(key)) == (10, 10)
    clock.now += 60
    assert spend(store, key, "c", 10)
    clock.now += 60
    assert not spend(store, key, "d", 6)
    assert used(store.account(key)) == (0, 20)
    assert spend(store, key, "e", 5)


def test_minute_runs_from_its_first_charge_and_day_to_midnight(store, key, clock):
    clock.now += 59
    spend(store, key, "a", 10)
    clock.now += 59.5
    account = store.account(key)
    assert (account.minute.remaining, account.minute.resets_in) == (0, 0.5)
    assert account.day.resets_in == 12 * 3600 - 118.5
    clock.now = NOON + 12 * 3600
    assert used(store.account(key)) == (0, 0)


def test_clock_set_back_grants_nothing(store, key, clock):
    spend(store, key, "a", 10)
    clock.now -= 86_400
    assert not spend(store, key, "b", 1)


def test_windows_begun_by_a_clock_that_ran_ahead_end_on_time(store, key, clock):
    clock.now += 365 * 86_400
    spend(store, key, "a", 7)
    store.reserve(key, "open", 3, LEASE)
    clock.now = NOON
    admitted, account = store.reserve(key, "b", 1, LEASE)
    assert (admitted, account.minute.resets_in, account.day.resets_in) == (False, 60, 12 * 3600)
    clock.now += 60
    assert spend(store, key, "c", 10)
    assert used(store.settle(key, "c", keep=0)) == (10, 20)
    clock.now = NOON + 12 * 3600
    assert used(store.account(key)) == (0, 0)


def test_refund_reaches_a_window_that_was_shortened(store, key, clock):
    clock.now += 365 * 86_400
    store.reserve(key, "open", 3, LEASE)
    clock.now = NOON
    assert used(store.settle(key, "open", keep=1)) == (1, 1)


def test_part_of_a_hold_can_be_kept(store, key, clock):
    store.reserve(key, "a", 8, LEASE)
    assert used(store.settle(key, "a", keep=3)) == (3, 3)
    clock.now += LEASE
    assert used(store.settle(key, "a", keep=0)) == (0, 3)


def test_reserving_and_refunding_twice_count_once(store, key):
    spend(store, key, "kept", 2)
    for _ in range(2):
        admitted, account = store.reserve(key, "a", 8, LEASE)
        assert admitted and used(account) == (10, 10)
    for hold in ("a", "a", "kept", "never reserved"):
        assert used(store.settle(key, hold, keep=0)) == (2, 2)


def test_refund_lands_only_in_the_windows_that_were_charged(store, key, clock):
    store.reserve(key, "last minute", 4, LEASE)
    clock.now += 61
    spend(store, key, "a", 5)
    assert used(store.settle(key, "last minute", keep=0)) == (5, 5)
    clock.now = NOON + 12 * 3600 - 1
    store.reserve(key, "yesterday", 3, LEASE)
    clock.now += 2
    spend(store, key, "b", 6)
    assert used(store.settle(key, "yesterday", keep=0)) == (6, 6)


def test_hold_of_a_dead_server_is_refunded_once_when_its_lease_ends(store, key, clock):
    store.reserve(key, "orphan", 6, LEASE)
    spend(store, key, "a", 3)
    clock.now += LEASE
    assert used(store.account(key)) == used(store.account(key)) == (0, 3)
    spend(store, key, "b", 1)
    assert used(store.settle(key, "orphan", keep=0)) == (1, 4)


def test_format_1_opens(store, reopen, clock):
    if isinstance(store, SqliteStore):
        with closing(sqlite3.connect(store.location)) as db:
            db.executescript((FORMAT_1 / "keys.sql").read_text())
    else:
        with closing(raw_client(store.location)) as client:
            for command in json.loads((FORMAT_1 / "valkey.json").read_text()):
                client.execute_command(*command)
    key = key_digest("npk_" + "0" * 48)
    clock.now += 15
    [account] = store.accounts()
    assert account == store.account(key)
    assert (account.name, account.minute.limit, account.day.limit) == ("archive", 10, 25)
    assert (*used(account), account.minute.resets_in) == (7, 7, 45)
    assert used(store.settle(key, "open", keep=0)) == (4, 4)
    assert spend(store, key, "a", 6) and not spend(store, key, "b", 1)
    assert store.remove("archive") and reopen().accounts() == []


def test_newer_format_is_refused(store, key):
    if isinstance(store, SqliteStore):
        with closing(sqlite3.connect(store.location)) as db:
            db.execute("PRAGMA user_version = 2")
    else:
        with closing(raw_client(store.location)) as client:
            name = (
                "{newsprism}:format" if client.exists("{newsprism}:format") else "newsprism:format"
            )
            assert client.set(name, 2, get=True) == b"1"
    for operation in (store.check, store.accounts, lambda: spend(store, key, "a", 1)):
        with pytest.raises(NewerStore, match=r"format 2.*Upgrade"):
            operation()


def test_valkey_keeps_time_by_its_own_clock(valkey_url):
    with closing(RedisStore(valkey_url.replace("/0", "/2"))) as store:
        key = key_digest(create_key(store, "own clock"))
        _, account = store.reserve(key, "a", 1, LEASE)
        assert account.minute.resets_in == 60
        assert (account.created + account.day.resets_in + 60) % 86_400 < 61
        assert used(store.settle(key, "a", keep=0)) == (0, 0)


def test_errors_never_show_the_password():
    port = servers.free_port()
    with pytest.raises(StoreUnavailable, match=f"127.0.0.1:{port}") as down:
        RedisStore(f"valkey://:hunter2@127.0.0.1:{port}").check()
    with pytest.raises(UsageError, match="NEWSPRISM_REDIS_URL") as malformed:
        RedisStore("redis://:hunter2/more@127.0.0.1")
    assert "hunter2" not in f"{down.value} {malformed.value}"


def test_deleted_sqlite_file_takes_its_keys_with_it(tmp_path):
    with closing(SqliteStore(tmp_path / "keys.sqlite")) as store:
        key = key_digest(create_key(store, "desk"))
        for path in tmp_path.iterdir():
            path.unlink()
        assert store.account(key) is None
