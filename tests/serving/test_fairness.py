"""Units follow the work, and no key can take the ingress for itself."""

import asyncio
import json
import threading
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsprism.serve_deploy import audit, work
from newsprism.serve_deploy.api.callers import Callers
from tests.serving.harness import ARTICLE, STORIES, eventually, refusal

pytestmark = pytest.mark.anyio
LONG = {
    "body": "The ferry sailed again on Monday after a long winter of costly repairs to its engine. "
    * 500
}
FOREIGN = {**ARTICLE, "title": "unsupported_language"}


@pytest.mark.parametrize(
    ("route", "article", "units"),
    [
        *[("profile", story, 1) for story in STORIES],
        ("profile", LONG, 3),
        ("comments", LONG, 2 + 5),
        ("analyze", LONG, 3 + 5),
        ("profile", {"body": "渡" * 6000}, 2),
        ("profile", {"title": "x" * 20_000, "body": "x"}, 2),
        ("profile", {"body": "1\n\n" * 1000}, 5),
        ("profile", {"body": "<p>1</p>" * 999}, 5),
        ("profile", {"sentences": ["1"] * 1000}, 5),
        ("profile", {"body": "x", "sentences": ["x" * 500] * 90}, 3),
        ("profile", {"body": "1\n\n" * 33_000}, 20),
        ("analyze", FOREIGN, 1),
        ("comments", FOREIGN, 0),
        ("comments", {**FOREIGN, **LONG}, 2),
    ],
    ids=lambda value: str(value)[:24],
)
async def test_units_follow_the_work(server, route, article, units):
    response = await server.call(route, [article])
    assert (response.status_code, response.headers["X-Quota-Charged"]) == (200, str(units))
    assert await server.used() == (units, units)


@given(st.lists(st.floats(1, 12), min_size=1, max_size=20), st.integers(1, 10))
def test_slices_cover_a_call_in_order_and_only_a_lone_item_overflows(needed, room):
    spans = list(work.slices(needed, room))
    assert (spans[0].start, spans[-1].stop) == (0, len(needed))
    assert all(one.stop == other.start for one, other in pairwise(spans))
    assert all(len(needed[span]) == 1 or 0 < sum(needed[span]) <= room for span in spans)


@pytest.fixture
def pause(monkeypatch):
    """Makes a model stop inside its third batch, and returns the batches that it was given."""
    release = threading.Event()

    def pause_third(analyzer):
        profile = analyzer.profile
        analyzer.calls.clear()

        def slowly(articles):
            results = profile(articles)
            assert len(analyzer.calls) < 3 or release.wait(60)
            return results

        monkeypatch.setattr(analyzer, "profile", slowly)
        return analyzer.calls

    yield pause_third
    release.set()


async def test_hang_up_stops_the_call_and_pays_for_the_articles_that_started(start, pause):
    server = await start(profiler_batch={"max_articles": 4})
    batches = pause(server.profiler.step.analyzer)
    call = asyncio.create_task(server.call("analyze", [LONG] * 6))
    await eventually(lambda: len(batches) == 3)
    call.cancel()
    await asyncio.wait([call])
    await eventually(lambda: server.store.accounts()[0].day.used == 9)
    assert len(server.profiler.responses) == 3 and server.commenter.responses == []
    assert [(line["outcome"], line["units"]) for line in server.audit()] == [("hung_up", 9)]


@pytest.mark.parametrize(("silent_s", "units"), [(0, 9), (61, 0)], ids=["busy", "stuck"])
async def test_time_limit_costs_the_started_work_unless_the_model_is_stuck(
    start, pause, monkeypatch, silent_s, units
):
    server = await start(profiler_batch={"max_articles": 4})
    batches, limits, timeout = pause(server.profiler.step.analyzer), {}, asyncio.timeout
    monkeypatch.setattr(
        asyncio, "timeout", lambda s: limits.__setitem__(s, timeout(s)) or limits[s]
    )
    clock = type("Time", (), {"monotonic": lambda: now})
    monkeypatch.setattr("newsprism.serve_deploy.backend.time", clock)
    now = 0
    call = asyncio.create_task(server.call(articles=[LONG] * 6))
    await eventually(lambda: len(batches) == 3)
    now = silent_s
    limits[server.config.limits.timeout_s].reschedule(0)
    assert refusal(await call)[:2] == (503, "timed_out")
    assert await server.used() == (units, units)


async def test_unfinished_uploads_count_against_their_own_key_alone(start):
    server = await start(limits={"max_open_calls": 2})
    begun, finish = [], asyncio.Event()

    async def body():
        begun.append(True)
        await finish.wait()
        yield json.dumps({"articles": [ARTICLE]}).encode()

    uploads = asyncio.gather(*(server.http.post("/v1/profile", content=body()) for _ in range(2)))
    await eventually(lambda: len(begun) == 2)
    refused, first = await server.call(), server.http.headers["Authorization"]
    assert refusal(refused)[:2] == (429, "too_many_calls") and "Retry-After" in refused.headers
    assert await server.used() == (0, 0)
    server.use_key()
    assert (await server.call()).status_code == 200
    finish.set()
    assert [upload.status_code for upload in await uploads] == [200, 200]
    server.http.headers["Authorization"] = first
    assert (await server.call()).status_code == 200


async def test_caller_whose_body_was_slow_to_parse_lets_others_go_first(monkeypatch):
    ticks = iter([0, 0.01, *[1] * 4])
    monkeypatch.setattr("time.thread_time", lambda: next(ticks))
    callers, order = Callers(None), []

    async def parse(caller):
        async with callers.holding_the_loop(caller):
            order.append(caller)

    monkeypatch.setattr("newsprism.serve_deploy.api.callers._REST", 50)
    await asyncio.gather(parse("heavy"), parse("heavy"), parse("light"))
    assert order == ["heavy", "light", "heavy"]


async def test_calls_without_a_key_cannot_fill_the_audit_log(server, clock, monkeypatch):
    monkeypatch.setattr(audit, "time", type("Time", (), {"monotonic": clock}))
    for seconds in (*[0] * (audit.SOME_PER_MINUTE + 5), 60):
        clock.now += seconds
        response = await server.http.get("/v1/quota", headers={"Authorization": ""})
        assert (response.status_code, response.headers["X-Quota-Charged"]) == (401, "0")
    assert [x.get("left_out") for x in server.audit()] == [None] * audit.SOME_PER_MINUTE + [5]


async def test_format_1_audit_log_is_continued_in_the_same_shape(server):
    old = (Path(__file__).parent / "format_1" / "audit.jsonl").read_text()
    server.config.audit_log.write_text(old)
    await server.call()
    first, new = server.audit()
    assert first == json.loads(old) and list(new) == list(first) and new["format"] == 1
