import json

import pytest

from newsprism.models.article import Article
from newsprism.serve_deploy.batches import CommentStep, Job, ModelBroken, ProfileStep
from tests.serving.harness import ToyAnalyzer


def articles(*ids, title=""):
    return [Article(name, title, "The ferry is back.") for name in ids]


def profiled(given):
    return ProfileStep(ToyAnalyzer()).run([Job(given, comments=1)])[0].outputs


def results(outcome):
    return [json.loads(output) for output in outcome.outputs]


def test_callers_share_one_model_call_and_get_their_own_results():
    step = ProfileStep(ToyAnalyzer())
    first, second = step.run([Job(articles("a", "b")), Job(articles("c"), seed=9)])
    assert step.analyzer.calls == [["a", "b", "c"]]
    assert results(first) == [r.to_dict() for r in ToyAnalyzer().profile(articles("a", "b"))]
    assert [result["id"] for result in results(second)] == ["c"]


def test_callers_in_one_batch_keep_their_own_comments_and_seed():
    step = CommentStep(ToyAnalyzer())
    asked = {"a": (True, 1, 5), "b": (True, 2, 5), "c": (False, 1, 5), "d": (True, 1, 6)}
    outcomes = step.run([Job(profiled(articles(name)), *asked[name]) for name in asked])
    assert step.analyzer.calls == [["a", "c"], ["b"], ["d"]]
    for outcome, (name, (sentences, count, seed)) in zip(outcomes, asked.items(), strict=True):
        [result] = results(outcome)
        assert (result["id"], result["sentences"] is not None) == (name, sentences)
        texts = [comment["text"] for comment in result["comments"]]
        assert texts == [f"{n} with seed {seed}" for n in range(count)]


@pytest.mark.parametrize("model", ["profiler", "commenter"])
def test_bad_article_fails_only_its_own_caller(model):
    step, feed = (ProfileStep, list) if model == "profiler" else (CommentStep, profiled)
    calls = [
        articles("a"),
        articles("b") + articles("c", title=f"fails the {model}"),
        articles("d"),
    ]
    outcomes = step(ToyAnalyzer()).run([Job(feed(call), comments=1) for call in calls])
    assert [(len(o.outputs), o.failed) for o in outcomes] == [(1, None), (0, 1), (1, None)]


def test_broken_model_is_not_blamed_on_the_caller():
    step = ProfileStep(ToyAnalyzer())
    step.analyzer.broken = True
    with pytest.raises(ModelBroken, match="the model tripped"):
        step.run([Job(articles("a"))])
