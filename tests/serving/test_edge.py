"""The middleware in Serve's proxy, around stand-ins for the proxy."""

import asyncio

import httpx
import pytest
from starlette.responses import JSONResponse, PlainTextResponse

from newsprism.serve_deploy.config import BODY_CEILING
from newsprism.serve_deploy.edge import Edge
from tests.serving.harness import refusal

pytestmark = pytest.mark.anyio


async def through_edge(proxy, path="/v1/profile", **request):
    async with httpx.AsyncClient(transport=httpx.ASGITransport(Edge(proxy, 64))) as client:
        return await client.post(f"http://127.0.0.1{path}", **request)


async def silent(scope, receive, send):
    pass


async def dies_after_the_status(scope, receive, send):
    await send({"type": "http.response.start", "status": 200, "headers": []})


@pytest.mark.parametrize(
    "proxy",
    [silent, dies_after_the_status, PlainTextResponse("full", 503), PlainTextResponse("no", 404)],
)
async def test_proxys_own_failures_become_json(proxy):
    response = await through_edge(proxy, headers={"X-Request-ID": "mine"})
    assert refusal(response)[:2] == (503, "unavailable")
    assert response.headers["X-Request-ID"] == response.json()["error"]["request_id"] == "mine"


async def test_applications_errors_and_serves_health_check_pass_unchanged():
    assert (await through_edge(JSONResponse({"a": 1}, 429))).json() == {"a": 1}
    assert (await through_edge(PlainTextResponse("draining", 503), "/-/healthz")).text == "draining"


@pytest.mark.parametrize("given", [b"\xff\xfe", b"a b", b"<b>", b"x" * 200, b"npk_" + b"0" * 48])
async def test_unsafe_request_id_is_replaced_before_serve_sees_it(given):
    async def echo(scope, receive, send):
        ids = [value.decode() for name, value in scope["headers"] if name == b"x-request-id"]
        await JSONResponse(ids)(scope, receive, send)

    [seen] = (await through_edge(echo, headers={"X-Request-ID": given})).json()
    assert len(seen) == 36


@pytest.mark.parametrize(("headers", "chunks"), [({}, 5), ({"Content-Length": "9" * 12}, 0)])
async def test_proxy_stops_buffering_a_body_over_any_cap(headers, chunks, monkeypatch):
    monkeypatch.setattr("newsprism.serve_deploy.pacing.BYTES_PER_SECOND", float("inf"))

    async def body():
        while True:
            yield bytes(BODY_CEILING // 4)

    async def greedy(scope, receive, send):
        read = []

        async def buffer():
            while len(read) < 20:
                read.append(await receive())

        buffering = asyncio.create_task(buffer())
        await asyncio.wait([buffering], timeout=0.05)
        buffering.cancel()
        await JSONResponse(len(read))(scope, receive, send)

    assert (await through_edge(greedy, content=body(), headers=headers)).json() == chunks


async def test_caller_cannot_steer_serve_with_its_headers():
    async def echo(scope, receive, send):
        await JSONResponse([name.decode() for name, _ in scope["headers"]])(scope, receive, send)

    steering = ["x-request-timeout-seconds", "x-request-disconnect-disabled", "x_session_id"]
    headers = dict.fromkeys([*steering, "serve_multiplexed_model_id", "authorization"], "1")
    seen = (await through_edge(echo, headers=headers)).json()
    assert headers.keys() & set(seen) == {"authorization"}
