"""What a call may ask of the commenter, and what it may learn of the LLM behind it."""

import pytest

from tests.serving.harness import ARTICLE, refusal, samples

pytestmark = pytest.mark.anyio


async def names(server, query=""):
    topics = (await server.http.get(f"/v1/topics{query}")).json()["topics"]
    return [topic["name"] for topic in topics]


async def test_topics_are_listed_by_language_for_free(server):
    english, chinese = await names(server, "?lang=en"), await names(server, "?lang=zh")
    assert len(english) > 4 and sorted(await names(server)) == sorted(english + chinese)
    wrong = await server.http.get("/v1/topics?lang=fr")
    assert refusal(wrong) == (422, "invalid_request", "lang")
    assert await server.used() == (0, 0) and server.audit()[0]["route"] == "/v1/topics"


async def test_topics_and_seen_comments_reach_the_commenter(server):
    name = (await names(server))[0]
    await server.call("comments", topics=[name.upper(), name], exclude=["Seen.", "看过。"])
    assert server.commenter.step.analyzer.asked[-1] == ((name,), ("Seen.", "看过。"))


async def test_caller_can_only_narrow_the_operators_topics(start, server):
    first, second, other, *_ = await names(server, "?lang=en")
    server = await start(settings={"topics": [first, second]})
    assert set(await names(server)) == {first, second}
    assert (await server.call("comments", topics=[second])).status_code == 200
    refused = await server.call("comments", topics=[other])
    assert refusal(refused) == (422, "invalid_request", "topics")
    assert first in refused.text and second in refused.text


async def test_outage_is_a_503_that_costs_nothing_and_names_no_endpoint(server):
    response = await server.call("analyze", [ARTICLE, {**ARTICLE, "title": "outage"}])
    assert refusal(response) == (503, "llm_unavailable", None)
    assert "Retry-After" in response.headers and "10.0.0.9" not in response.text
    assert await server.used() == (0, 0)


async def test_no_route_shows_the_endpoint_or_the_style(start, tmp_path):
    (style := tmp_path / "style.txt").write_text("Say hush.")
    private = {"llm_url": "http://127.0.0.1:9/hush", "llm_model": "toy", "style": style}
    server = await start(settings=private)
    for path in ("/v1/models", "/v1/topics", "/openapi.json", "/metrics"):
        page = await server.http.get(path)
        assert page.is_success and "hush" not in page.text


async def test_calls_and_tokens_of_the_llm_are_counted_once(server):
    server.commenter.step.analyzer.usage.update(llm_calls=2, input_tokens=900, output_tokens=70)
    for _ in range(2):
        await server.call("comments")
    found = samples((await server.http.get("/metrics")).text)
    counted = ("calls", "input_tokens", "output_tokens")
    assert [found[f"newsprism_llm_{name}_total"] for name in counted] == [2, 900, 70]
