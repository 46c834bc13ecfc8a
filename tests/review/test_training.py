"""What `newsprism train commenter --data OUT` reads."""

from dataclasses import replace

import pytest

from newsprism.models.errors import UsageError
from newsprism.runtime.training.corpus import read_rows
from newsprism.runtime.training.plan import make_plan
from tests.fiction import fit
from tests.review.outputs import desk, story

BODY = [
    "The Port Alder ferry sailed again on Monday after three months of repairs to its engine.",
    "Two thousand islanders cross to work every day, and had faced long detours by road.",
    "The company said that fares will not rise before the summer timetable begins.",
]
DRAFTS = ["Good to see the ferry back.", "Those detours were long.", "The fares are an engine."]


def plan(output):
    return make_plan(
        "commenter", [output.url], recipe="tiny", overrides={"model": {"critic": True}}
    )


def test_a_commenter_learns_from_verdicts_and_not_from_unreviewed_drafts(anywhere):
    path = anywhere.add([story("unread"), story("a", DRAFTS, body=BODY)])
    with pytest.raises(UsageError, match="has no verdicts"):
        plan(anywhere)
    with desk(anywhere.url) as client:
        _, a = client.stories()
        client.judge(a, 0, "accepted")
        before = plan(anywhere).run_name
        client.judge(a, 1, "accepted", "Those detours must have been tiring.")
        client.judge(a, 2, "rejected", "An edit that was given up.")
    anywhere.add([story("unread")], replacing=path)

    made = plan(anywhere)
    ((_, row),) = read_rows(made.train)
    accepted = [DRAFTS[0], "Those detours must have been tiring."]
    facts = {"id": "a", "title": "Ferry a", "lang": "en", "sentences": BODY}
    assert row == facts | {"accepted": accepted, "rejected": DRAFTS[2:]}
    assert made.run_name != before and not made.validation

    examples = made.model_type.row_reader(made.config, made.profiler)(row)
    assert sorted(verdict for each in examples for verdict in each.verdicts) == [False, True, True]
    assert not any(each.by_readers for each in examples)

    model = fit(made.model_type.create(made.config, examples), examples, 40)
    contrary = [replace(each, verdicts=[not v for v in each.verdicts]) for each in examples]
    agreeing, disagreeing = (model.metrics(model.tally(each)) for each in (examples, contrary))
    assert agreeing["critic_loss"] < 0.4 and disagreeing["critic_loss"] > 1


def test_verdicts_alone_tune_the_bundled_commenter_for_long_enough(output):
    output.add([story("a", DRAFTS, body=BODY)])
    with desk(output.url) as client:
        client.judge(client.stories()[0], 0, "accepted")
    made = make_plan("commenter", [output.url])
    assert made.init_id.startswith("fast@") and made.recipe.training.epochs == 10
    shorter = make_plan("commenter", [output.url], overrides={"training": {"epochs": 2}})
    assert shorter.recipe.training.epochs == 2 and not plan(output).init


def test_fluent_learns_an_llms_comments_on_the_stories_that_have_no_verdict(output):
    by_llm = {"models": {"profiler": "fast@1", "commenter": "llm:big@2", "guard": "fast@3"}}
    output.add([story(id, DRAFTS, body=BODY) | by_llm for id in "ab"])
    output.add([story("own", DRAFTS, body=BODY)])
    with desk(output.url) as client:
        client.judge(next(s for s in client.stories() if s["row"]["id"] == "a"), 0, "rejected")
    made = plan(output)
    judged, taught = (row for _, row in read_rows(made.train))
    assert (judged["id"], judged["rejected"], taught["id"]) == ("a", DRAFTS[:1], "b")
    assert [comment["text"] for comment in taught["model_comments"]] == DRAFTS
    (example,) = made.model_type.row_reader(made.config, made.profiler)(taught)
    assert len(example.comments) == 3 and not example.by_readers
