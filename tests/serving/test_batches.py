"""A model replica with its queue, around a stand-in for the Analyzer."""

import asyncio
import json
import threading
from dataclasses import replace

import pytest

from newsprism.models.article import Article, Notice
from newsprism.serve_deploy.batches import CommentStep, ModelBroken, ProfileStep, Slice
from newsprism.serve_deploy.config import Batching
from newsprism.serve_deploy.replicas import ModelReplica
from tests.serving.harness import ToyAnalyzer, eventually

pytestmark = pytest.mark.anyio
ENDPOINT = {"llm_url": "http://127.0.0.1:9/v1", "llm_model": "toy"}


@pytest.fixture
def replica():
    """Makes a replica, and returns it with its Analyzer."""

    def make(step, max_articles=32, **settings):
        analyzer = ToyAnalyzer(**settings)
        made = ModelReplica(step(analyzer), Batching(max_articles=max_articles))
        analyzer.calls.clear()
        return made, analyzer

    return make


def articles(ids, title=""):
    return [Article(name, title, "The ferry is back.") for name in ids]


def profiled(given):
    outputs = ProfileStep(ToyAnalyzer()).run(given, [Slice(given, comments=1)] * len(given))
    return [output.data for output in outputs]


def results(outcome):
    return [json.loads(output) for output in outcome.outputs]


def run_all(model, jobs):
    return asyncio.gather(*map(model.run, jobs))


async def test_callers_share_one_model_call_and_get_their_own_results(replica):
    model, analyzer = replica(ProfileStep)
    first, second = await run_all(model, [Slice(articles("ab")), Slice(articles("c"), seed=9)])
    assert analyzer.calls == [["a", "b", "c"]]
    assert results(first) == [r.to_dict() for r in ToyAnalyzer().profile(articles("ab"))]
    assert [result["id"] for result in results(second)] == ["c"]
    assert first.batch_sizes + second.batch_sizes == [3]


async def test_call_that_does_not_fit_a_batch_keeps_its_place_in_the_queue(replica):
    model, analyzer = replica(ProfileStep, max_articles=3)
    outcomes = await run_all(model, [Slice(articles(ids)) for ids in ("a", "bcdef", "g", "h")])
    assert ["".join(batch) for batch in analyzer.calls] == ["abc", "def", "gh"]
    assert [result["id"] for result in results(outcomes[1])] == list("bcdef")


async def test_callers_take_turns_and_a_long_article_shares_no_batch(replica, monkeypatch):
    model, analyzer = replica(ProfileStep, max_articles=4)
    profile, release = analyzer.profile, threading.Event()
    monkeypatch.setattr(analyzer, "profile", lambda items: (profile(items), release.wait(60))[0])
    heavy = [Slice(articles(ids), caller="heavy", places=[9] * len(ids)) for ids in ("AB", "C")]
    calls = run_all(model, heavy)
    await eventually(lambda: analyzer.calls)
    later = run_all(
        model, [Slice(articles("abc"), caller="one"), Slice(articles("xy"), caller="two")]
    )
    await asyncio.sleep(0)
    release.set()
    await asyncio.gather(calls, later)
    assert ["".join(batch) for batch in analyzer.calls] == ["A", "axby", "c", "B", "C"]


async def test_hang_up_drops_the_articles_that_have_not_started(replica, monkeypatch):
    model, analyzer = replica(ProfileStep, max_articles=2)
    profile, release = analyzer.profile, threading.Event()
    monkeypatch.setattr(analyzer, "profile", lambda items: (profile(items), release.wait(60))[0])
    call = asyncio.create_task(model.run(Slice(articles("abcdef"))))
    await eventually(lambda: analyzer.calls)
    call.cancel()
    await asyncio.wait([call])
    release.set()
    await model.run(Slice(articles("z")))
    assert analyzer.calls == [["a", "b"], ["z"]]


async def test_callers_in_one_batch_keep_their_own_comments_and_seed(replica):
    model, analyzer = replica(CommentStep)
    asked = {"a": (True, 1, 5), "b": (True, 2, 5), "c": (False, 1, 5), "d": (True, 1, 6)}
    outcomes = await run_all(
        model, [Slice(profiled(articles(name)), *asked[name]) for name in asked]
    )
    assert analyzer.calls == [["a", "c"], ["b"], ["d"]]
    for outcome, (name, (sentences, count, seed)) in zip(outcomes, asked.items(), strict=True):
        [result] = results(outcome)
        assert (result["id"], result["sentences"] is not None) == (name, sentences)
        texts = [comment["text"] for comment in result["comments"]]
        assert texts == [f"{n} with seed {seed}" for n in range(count)]


@pytest.mark.parametrize("name", ["profiler", "commenter"])
async def test_bad_article_fails_only_its_own_caller_and_is_not_logged(replica, caplog, name):
    step, feed = (ProfileStep, list) if name == "profiler" else (CommentStep, profiled)
    model, _ = replica(step)
    calls = [articles("a"), articles("b") + articles("c", f"fails the {name}"), articles("d")]
    outcomes = await run_all(model, [Slice(feed(call), comments=1) for call in calls])
    assert [(len(o.outputs), o.failed) for o in outcomes] == [(1, None), (0, 1), (1, None)]
    assert "RuntimeError" in caplog.text and "tripped on ['fails" not in caplog.text


async def test_with_an_endpoint_a_slow_article_holds_up_no_other(replica, monkeypatch):
    model, analyzer = replica(CommentStep, **ENDPOINT, llm_concurrency=3)
    comment, release, waiting = analyzer.comment, threading.Event(), []

    def slowly(given, *numbers, **options):
        if given[0].title == "slow":
            waiting.append(given)
            assert release.wait(60)
        return comment(given, *numbers, **options)

    monkeypatch.setattr(analyzer, "comment", slowly)
    slow = asyncio.create_task(model.run(Slice(profiled(articles("ab", "slow")), comments=1)))
    quick = await model.run(Slice(profiled(articles("cde")), comments=1))
    await eventually(lambda: len(waiting) == 2)
    assert len(quick.outputs) == 3 and not slow.done()
    release.set()
    assert [result["id"] for result in results(await slow)] == ["a", "b"]


async def test_with_an_endpoint_callers_take_turns_at_its_calls(replica, monkeypatch):
    model, analyzer = replica(CommentStep, **ENDPOINT, llm_concurrency=4)
    comment, release, begun = analyzer.comment, threading.Semaphore(0), []

    def slowly(given, *numbers, **options):
        begun.append(given[0].id)
        assert release.acquire(timeout=60)
        return comment(given, *numbers, **options)

    monkeypatch.setattr(analyzer, "comment", slowly)
    heavy = run_all(model, [Slice(profiled(articles("ABCD")), comments=4, caller="heavy")])
    await eventually(lambda: begun)
    light = run_all(model, [Slice(profiled(articles("xy")), comments=1, caller="light")])
    await asyncio.sleep(0.05)
    assert begun == ["A"]
    release.release()
    await eventually(lambda: len(begun) == 3)
    assert sorted(begun[1:]) == ["B", "x"]
    release.release(5)
    await asyncio.gather(heavy, light)


async def test_a_caller_is_not_told_the_endpoints_own_words(replica, monkeypatch):
    model, analyzer = replica(CommentStep, **ENDPOINT)
    told = [Notice("llm_rejected", "400 api_base=http://10.0.0.9/v1")]
    monkeypatch.setattr(analyzer, "comment", lambda r, *_, **__: [replace(r[0], warnings=told)])
    (result,) = results(await model.run(Slice(profiled(articles("a")), comments=1)))
    assert result["warnings"][0]["code"] == "llm_rejected" and "10.0.0.9" not in str(result)


@pytest.mark.parametrize("fault", ["outage", "revoked"])
async def test_outage_blames_no_article_sends_no_probe_and_keeps_the_replica(fault):
    analyzer = ToyAnalyzer(**ENDPOINT)
    model = ModelReplica(CommentStep(analyzer), Batching())
    outcome = await model.run(Slice(profiled(articles("a", fault)), comments=1))
    assert (outcome.outage, outcome.failed, analyzer.calls) == (True, None, [["a"]])
    await model.check_health()
    assert (await model.run(Slice(profiled(articles("b")), comments=1))).outputs


async def test_broken_model_is_not_blamed_on_the_caller_and_fails_the_health_check(replica):
    model, analyzer = replica(ProfileStep)
    await model.check_health()
    analyzer.broken = True
    for attempt in (model.run(Slice(articles("ab"))), model.check_health()):
        with pytest.raises(ModelBroken, match="the model tripped"):
            await attempt
