"""The edge's lanes, with a clock that stands still unless a test moves it."""

import asyncio
from functools import partial

import httpx
import pytest
from starlette.datastructures import Headers
from starlette.responses import JSONResponse

from newsprism.serve_deploy import edge
from newsprism.serve_deploy.pacing import BURST, BYTES_PER_SECOND, LINE, PER_SECOND, Lanes
from tests.serving.harness import eventually, refusal

pytestmark = pytest.mark.anyio
HEAVY, LIGHT, REVOKED, *MADE_UP = (f"npk_{number:048x}" for number in range(200))


class Proxy:
    """The edge around a stand-in that charges for POSTs, and knows two keys."""

    def __init__(self):
        self.passed, self.calls, self.answering = 0, [], asyncio.Event()
        self.answering.set()
        self.http = httpx.AsyncClient(
            transport=httpx.ASGITransport(edge.Edge(self, 64)), base_url="http://127.0.0.1"
        )

    async def __call__(self, scope, receive, send):
        self.passed += 1
        await self.answering.wait()
        known = Headers(scope=scope)["authorization"].split()[-1] in (HEAVY, LIGHT)
        status = 200 if known or scope["path"] == "/healthz" else 401
        status = {"/docs": 200, "/v1/nowhere": 404}.get(scope["path"], status)
        headers = {"X-Quota-Charged": str(int(known and scope["method"] == "POST"))}
        await JSONResponse({"passed": self.passed}, status, headers)(scope, receive, send)

    def call(self, key, method="GET", path="/v1/quota"):
        request = self.http.request(method, path, headers={"Authorization": f"Bearer {key}"})
        self.calls.append(asyncio.ensure_future(request))
        return self.calls[-1]


@pytest.fixture
async def proxy(clock, monkeypatch):
    monkeypatch.setattr(edge, "Lanes", partial(Lanes, clock))
    monkeypatch.setattr(edge, "_PAUSE_S", 0.01)
    monkeypatch.setattr(edge, "time", type("Time", (), {"monotonic": clock}))
    made = Proxy()
    yield made
    for call in made.calls:
        call.cancel()
    await asyncio.wait(made.calls)


async def test_paid_calls_are_not_paced(proxy):
    answers = await asyncio.gather(*(proxy.call(HEAVY, "POST") for _ in range(5 * BURST)))
    assert {answer.status_code for answer in answers} == {200}


async def test_paid_calls_wait_in_the_proxy_while_the_ingress_is_behind(proxy, clock):
    await proxy.call(HEAVY, "POST")
    proxy.answering.clear()
    calls = [proxy.call(HEAVY, "POST") for _ in range(200)]
    for _ in range(6):
        clock.now += 1
        await asyncio.sleep(2 / PER_SECOND)
    await eventually(lambda: proxy.passed == 1 + 64 + 8)
    proxy.answering.set()
    assert {answer.status_code for answer in await asyncio.gather(*calls)} == {200}


@pytest.mark.parametrize("key", [HEAVY, "none"], ids=["key", "no key"])
async def test_flood_of_free_calls_is_paced_then_refused_and_others_pass(proxy, clock, key):
    *_, last = [proxy.call(key) for _ in range(BURST + LINE + 1)]
    assert refusal(await last)[:2] == (429, "too_many_calls") and proxy.passed == BURST
    assert (await last).headers["X-Request-ID"] == (await last).json()["error"]["request_id"]
    assert (await proxy.call(LIGHT)).is_success
    assert (await proxy.call(key, path="/healthz")).is_success
    clock.now += 0.5
    await eventually(lambda: proxy.passed == BURST + 2 + PER_SECOND // 2)


@pytest.mark.parametrize(
    ("status", "free", "closes"), [(429, True, True), (200, False, False), (503, True, False)]
)
async def test_slow_free_answer_closes_its_lane_for_under_a_second(clock, status, free, closes):
    ticket = await Lanes(clock).enter("address", HEAVY, "no key")
    ticket.answered(status, free, seconds=100)
    assert ticket.lane.is_open() is not closes
    clock.now += 0.9
    assert ticket.lane.is_open()


async def test_large_bodies_wait_for_their_own_keys_earlier_bytes_alone(clock):
    lanes = Lanes(clock)
    heavy, light = [(await lanes.enter("address", key, "no key")).lane for key in (HEAVY, LIGHT)]
    clock.now += 60
    waits = [heavy.carry(BYTES_PER_SECOND) for _ in range(3)]
    assert waits == pytest.approx([1, 2, 3], abs=0.1) and light.carry(100_000) == 0


@pytest.mark.parametrize("path", ["/v1/quota", "/docs", "/v1/nowhere"])
async def test_made_up_keys_share_one_lane_and_do_not_stop_a_known_key(proxy, path):
    await proxy.call(LIGHT)
    for key in MADE_UP:
        proxy.call(key, path=path)
    own_lane = path == "/docs"  # LIGHT's first call took a ticket from the newcomers' alone
    assert (await proxy.call(LIGHT)).is_success and proxy.passed <= BURST + 1 + own_lane


async def test_made_up_keys_do_not_make_the_proxy_forget_a_quiet_key(proxy, monkeypatch):
    monkeypatch.setattr("newsprism.serve_deploy.pacing._LANES", 8)
    for key in (LIGHT, *MADE_UP[:10]):
        await proxy.call(key)
    for key in MADE_UP[10:]:
        proxy.call(key)
    assert (await asyncio.wait_for(proxy.call(LIGHT), 30)).is_success


async def test_flood_of_a_revoked_key_does_not_stop_a_new_key(proxy):
    await proxy.call(REVOKED)
    *_, last = [proxy.call(REVOKED) for _ in range(BURST + LINE + 1)]
    assert (await last).status_code == 429 and (await proxy.call(LIGHT)).is_success


async def test_flood_of_health_checks_all_get_the_latest_answer(proxy):
    answers = await asyncio.gather(*(proxy.call("none", path="/healthz") for _ in range(2 * LINE)))
    assert {answer.status_code for answer in answers} == {200}
    assert answers[-1].json() == {"passed": BURST} == {"passed": proxy.passed}
