"""What calls cost, and what happens to the charge when something goes wrong."""

import asyncio
import sqlite3
import threading
from collections import Counter
from contextlib import closing

import pytest
from ray.exceptions import RayActorError
from ray.serve.exceptions import BackPressureError

from newsprism.serve_deploy.batches import ModelBroken
from newsprism.serve_deploy.quota.keys import key_digest
from newsprism.serve_deploy.quota.redis_store import RedisStore
from newsprism.serve_deploy.quota.store import StoreUnavailable
from tests import servers
from tests.serving.harness import ARTICLE, eventually, refusal, valkey

pytestmark = pytest.mark.anyio


@pytest.fixture
async def server(start, store):
    return await start(store)


def spent(server):
    return server.store.account(key_digest(server.key)).day.used


@pytest.mark.parametrize(("route", "each"), [("profile", 1), ("comments", 3), ("analyze", 4)])
async def test_each_article_and_each_comment_asked_for_costs_a_unit(server, route, each):
    withheld = {**ARTICLE, "title": "political"}
    response = await server.call(route, [ARTICLE, withheld] * 16, comments=3)
    assert {name: value for name, value in response.headers.items() if "quota" in name} == {
        "x-quota-charged": str(32 * each),
        "x-quota-limit-minute": "1000",
        "x-quota-remaining-minute": str(1000 - 32 * each),
        "x-quota-reset-minute": "60",
        "x-quota-limit-day": "100000",
        "x-quota-remaining-day": str(100_000 - 32 * each),
        "x-quota-reset-day": "43200",
    }
    assert await server.used() == (32 * each, 32 * each)


async def test_over_quota_says_when_to_come_back_and_costs_nothing(server, clock):
    server.use_key(per_minute=3, per_day=5)
    await server.call(articles=[ARTICLE] * 2)
    clock.now += 20.5
    refused = await server.call(articles=[ARTICLE] * 2)
    assert refusal(refused)[:2] == (429, "over_quota")
    assert refused.headers["Retry-After"] == "40"
    assert refused.headers["X-Quota-Remaining-Minute"] == "1"
    clock.now += 40
    assert (await server.call(articles=[ARTICLE] * 3)).status_code == 200
    assert (await server.call()).headers["Retry-After"] == str(43_200 - 60)
    assert len(server.profiler.responses) == 2


async def test_answered_call_stays_charged_after_its_lease(server, clock):
    await server.call()
    clock.now += 3600
    assert await server.used() == (0, 1)


@pytest.mark.parametrize("quota", ["per_minute", "per_day"])
async def test_call_that_could_never_fit_says_so(server, quota):
    server.use_key(**{quota: 5})
    response = await server.call("analyze", comments=5)
    assert refusal(response)[:2] == (413, "never_fits_quota")
    assert quota.replace("_", " ") in response.text and "Retry-After" not in response.headers


async def test_parallel_calls_through_several_servers_admit_exactly_the_quota(start, reopen):
    group = [await start(reopen()) for _ in range(3)]
    group[0].use_key(per_minute=10)
    for server in group:
        server.http.headers["Authorization"] = f"Bearer {group[0].key}"
    responses = await asyncio.gather(*(group[n % 3].call() for n in range(50)))
    assert Counter(response.status_code for response in responses) == {200: 10, 429: 40}


@pytest.mark.parametrize(
    ("faults", "status", "code"),
    [
        ([BackPressureError(9, 9)], 503, "overloaded"),
        ([RayActorError(), RayActorError()], 503, "unavailable"),
        ([ModelBroken(), ModelBroken()], 503, "unavailable"),
        ([KeyError("private detail")], 500, "internal_error"),
    ],
)
async def test_failed_call_costs_nothing(server, faults, status, code):
    server.commenter.faults = list(faults)
    response = await server.call("analyze")
    assert refusal(response)[:2] == (status, code) and "private" not in response.text
    assert ("Retry-After" in response.headers) == (status == 503)
    assert response.headers["X-Quota-Remaining-Day"] == "100000"
    assert await server.used() == (0, 0)


async def test_article_that_fails_in_a_model_is_named_and_only_finished_work_is_charged(server):
    response = await server.call("analyze", [ARTICLE, {**ARTICLE, "title": "fails the commenter"}])
    assert refusal(response) == (422, "article_failed", "articles[1]")
    assert await server.used() == (2, 2)
    response = await server.call(
        articles=[ARTICLE] * 33 + [{**ARTICLE, "title": "fails the profiler"}]
    )
    assert (refusal(response)[2], response.headers["X-Quota-Charged"]) == ("articles[33]", "32")


async def test_call_outlives_one_dead_replica_and_is_charged_once(server):
    server.profiler.faults = [RayActorError()]
    assert (await server.call()).status_code == 200
    assert await server.used() == (1, 1)


async def test_stuck_model_times_out_and_costs_nothing(start, store):
    server = await start(store, limits={"timeout_s": 0.05})
    server.profiler.open.clear()
    assert refusal(await server.call())[:2] == (503, "timed_out")
    assert await server.used() == (0, 0)


async def test_hang_up_before_any_work_leaves_the_queue_and_is_refunded(server):
    server.profiler.open.clear()
    call = asyncio.create_task(server.call())
    await eventually(lambda: server.profiler.responses)
    assert spent(server) == 1
    call.cancel()
    await eventually(lambda: spent(server) == 0)
    assert server.profiler.responses[0].cancelled()
    assert [(line["outcome"], line["units"]) for line in server.audit()] == [("hung_up", 0)]


async def test_slow_store_blocks_nobody_and_a_hang_up_during_it_is_refunded(server, monkeypatch):
    entered, release, reserved = threading.Event(), threading.Event(), []
    reserve = server.store.reserve

    def slow_reserve(*arguments):
        entered.set()
        assert release.wait(60)
        reserved.append(reserve(*arguments))
        return reserved[0]

    monkeypatch.setattr(server.store, "reserve", slow_reserve)
    call = asyncio.create_task(server.call())
    await eventually(entered.is_set)
    assert (await server.http.get("/v1/quota")).status_code == 200
    call.cancel()
    await asyncio.wait([call])
    release.set()
    await eventually(lambda: reserved and spent(server) == 0)
    assert reserved[0][0] is True


async def test_reservation_whose_reply_is_lost_is_refunded(server, monkeypatch):
    reserve = server.store.reserve

    def reserve_and_drop(*arguments):
        assert reserve(*arguments)[0]
        raise StoreUnavailable("connection reset")

    monkeypatch.setattr(server.store, "reserve", reserve_and_drop)
    assert refusal(await server.call())[:2] == (503, "store_unavailable")
    await eventually(lambda: spent(server) == 0)


async def assert_refusing(server):
    assert refusal(await server.call())[:2] == (503, "store_unavailable")
    assert refusal(await server.http.get("/readyz"))[:2] == (503, "store_unavailable")
    assert "newsprism_store_up 0" in (await server.http.get("/metrics")).text


async def assert_recovers(server, units):
    def refunded():
        try:
            return spent(server) == units
        except StoreUnavailable:
            return False

    await eventually(refunded)
    assert (await server.call()).status_code == 200
    assert (await server.http.get("/readyz")).status_code == 200


async def doomed_call(server):
    """One answered call, then one that holds its units and fails once the model is let go."""
    await server.call()
    server.profiler.open.clear()
    server.profiler.faults = [KeyError()]
    call = asyncio.create_task(server.call())
    await eventually(lambda: len(server.profiler.responses) == 2)
    return call


async def test_valkey_outage_refuses_then_recovers_and_refunds(start, tmp_path, clock):
    port = servers.free_port()
    with valkey(port, tmp_path) as url:
        server = await start(RedisStore(url, clock))
        call = await doomed_call(server)
    server.profiler.open.set()
    assert (await call).status_code == 500
    await assert_refusing(server)
    with valkey(port, tmp_path):
        await assert_recovers(server, units=1)


async def test_sqlite_outage_refuses_then_recovers_and_refunds(start, monkeypatch):
    monkeypatch.setattr("newsprism.serve_deploy.quota.sqlite_store._LOCK_WAIT_S", 0.05)
    server = await start()
    call = await doomed_call(server)
    with closing(sqlite3.connect(server.store.location)) as blocker:
        blocker.execute("BEGIN EXCLUSIVE")
        server.profiler.open.set()
        assert (await call).status_code == 500
        await assert_refusing(server)
    await assert_recovers(server, units=1)
