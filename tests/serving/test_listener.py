"""The ingress on a port of its own, over toy models."""

import asyncio
import json

import httpx
import pytest

from newsprism.serve_deploy.listener import Listener
from tests import servers
from tests.serving.harness import ARTICLE, eventually, refusal

pytestmark = pytest.mark.anyio
BODY = json.dumps({"articles": [ARTICLE]}).encode()


@pytest.fixture
def port():
    return servers.free_port()


@pytest.fixture(autouse=True)
async def listener(server, port, monkeypatch):
    monkeypatch.setattr("uvicorn.server.HANDLED_SIGNALS", ())  # a replica is not the main thread
    made = Listener(server.app, ("127.0.0.1", port), 64)
    yield made
    await made.close()


async def test_closing_finishes_the_calls_in_progress_and_takes_no_more(server, port, listener):
    server.profiler.open.clear()
    async with httpx.AsyncClient(headers=server.http.headers, trust_env=False) as http:
        url = f"http://127.0.0.1:{port}/v1/profile"
        call = asyncio.create_task(http.post(url, content=BODY))
        await eventually(lambda: server.profiler.responses)
        closing = asyncio.create_task(listener.close())
        with pytest.raises(httpx.TransportError):
            while True:
                await http.get(url)
        assert not closing.done()
        server.profiler.open.set()
        assert (await call).status_code == 200
    await closing


async def test_one_connection_carries_answers_and_refusals_with_their_ids(server, port):
    headers = {**server.http.headers, "X-Request-ID": "night-1"}
    async with httpx.AsyncClient(headers=headers, trust_env=False) as http:
        url = f"http://127.0.0.1:{port}/v1/profile"
        answers = [await http.post(url, content=body) for body in (BODY, bytes(20 * 2**20), BODY)]
    assert answers[0].json() == answers[2].json() == (await server.call()).json()
    assert refusal(answers[1])[:2] == (413, "body_too_large")
    assert [answer.headers.get_list("X-Request-ID") for answer in answers] == [["night-1"]] * 3


@pytest.mark.parametrize("unsent", [0, 5], ids=["waiting", "uploading"])
async def test_hang_up_ends_the_call(server, port, unsent):
    server.profiler.open.clear()
    _, writer = await asyncio.open_connection("127.0.0.1", port)
    head = f"POST /v1/profile HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {server.key}\r\n"
    writer.write(f"{head}Content-Length: {len(BODY) + unsent}\r\n\r\n".encode() + BODY)
    await eventually(lambda: unsent or server.profiler.responses)
    writer.close()
    await eventually(server.config.audit_log.exists)
    assert [(line["outcome"], line["units"]) for line in server.audit()] == [("hung_up", 0)]
    assert [response.cancelled() for response in server.profiler.responses] == [True] * (not unsent)
