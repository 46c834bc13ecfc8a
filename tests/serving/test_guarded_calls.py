"""The guard over HTTP, with the real Analyzer behind the in-process application."""

import pytest

from newsprism import Analyzer
from newsprism.models.analyzer import LocalAnalyzer
from newsprism.serve_deploy.batches import CommentStep, ProfileStep
from tests.fiction import STEADY_COMMENTER, news
from tests.serving.harness import refusal, samples

pytestmark = pytest.mark.anyio

ARTICLES = [news(reason) for reason in ("political", "tragedy", None)]


@pytest.fixture
def real(start):
    async def start_real(**settings):
        server = await start(settings={"commenter": STEADY_COMMENTER, **settings})
        analyzer = LocalAnalyzer(server.config.settings)
        server.profiler.step, server.commenter.step = ProfileStep(analyzer), CommentStep(analyzer)
        return server

    return start_real


async def test_sensitive_articles_are_withheld_and_counted(real):
    server = await real()
    results = (await server.call("comments", ARTICLES)).json()["results"]
    assert [result["withheld"] for result in results] == ["political", "tragedy", None]
    assert [bool(result["withheld_confidence"]) for result in results] == [True, True, False]
    assert [bool(result["comments"]) for result in results] == [False, False, True]
    shown = (await server.http.get("/v1/models")).json()
    assert shown["withholds"] == ["political", "tragedy", "harm"]
    assert shown["models"] == results[0]["models"] and shown["models"]["guard"]
    found = samples((await server.http.get("/metrics")).text)
    for reason, count in zip(shown["withholds"], (1, 1, 0), strict=True):
        assert found[f'newsprism_withheld_articles_total{{reason="{reason}"}}'] == count


async def test_a_caller_cannot_lift_the_guard(real):
    server = await real()
    for field, value in {"allow_sensitive": True, "guard": "none", "block_list": []}.items():
        response = await server.call("comments", ARTICLES, **{field: value})
        assert refusal(response)[1:] == ("invalid_request", field)
    url = "/v1/comments?allow_sensitive=true"
    response = await server.http.post(url, json={"articles": ARTICLES[:1]})
    assert response.json()["results"][0]["withheld"] == "political"


async def test_the_operator_can_lift_it_and_no_caller_sees_the_block_list(real):
    server = await real(allow_sensitive=True, block_list=["pays", "Zorblat"])
    answer = await server.call("comments", ARTICLES)
    results = answer.json()["results"]
    assert not {result["withheld"] for result in results} & {"political", "tragedy"}
    assert results[2]["comments"]
    pages = [await server.http.get(path) for path in ("/v1/models", "/openapi.json", "/metrics")]
    assert pages[0].json()["withholds"] == []
    assert not any(word in page.text for page in [answer, *pages] for word in ("pays", "Zorblat"))


async def test_the_documented_call_gets_comments(real):
    server = await real()
    schemas = (await server.http.get("/openapi.json")).json()["components"]["schemas"]
    answer = await server.http.post("/v1/analyze", json=schemas["CallBody"]["examples"][0])
    assert [result["withheld"] for result in answer.json()["results"]] == [None]


async def test_the_health_probe_gets_past_the_guard_to_the_commenter():
    step = CommentStep(Analyzer(commenter=STEADY_COMMENTER))
    job = step._probe_job()
    assert step.run(job.items, [job])[0].withheld in (None, "no_good_candidate")
