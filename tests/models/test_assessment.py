"""The profiler's calibration and what `eval` reports, against values worked by hand."""

from collections import Counter
from itertools import pairwise

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from newsprism.models.article import ROLES, Sentence
from newsprism.models.evaluation import roles as assessment
from newsprism.models.profiler import calibration
from newsprism.models.profiler.corpus import LabelledArticle
from newsprism.models.profiler.metrics import paired_gains, role_counts, role_metrics, tally_labels
from tests.fiction import fit, tiny_profiler


def sentence(start=0, end=1, role="none", confidence=1.0, subtopic=0):
    return Sentence("x", start, end, role, confidence, [], False, subtopic)


def test_calibration_error_weighs_each_bins_gap_by_its_size():
    tally = calibration.tally_confidence([0.9] * 4 + [0.5], [True, True, False, False, True])
    assert calibration.calibration_error(tally) == pytest.approx(0.8 * 0.4 + 0.2 * 0.5)


def test_the_temperature_undoes_overconfidence():
    logits = torch.randn(50, 9)
    chinese = torch.arange(50) < 20
    stretched = logits * (2 + 2 * chinese[:, None])
    tally = calibration.tally_temperatures(stretched, logits.softmax(1), chinese)
    assert calibration.best_temperatures(tally) == {"temperature": 2, "chinese_temperature": 4}


def test_calibrating_changes_confidence_and_no_role_and_is_not_applied_twice():
    model, articles = tiny_profiler(8)
    passages = [(article.title, article.sentences) for article in articles]
    before = fit(model, articles, 8).label(passages).probabilities
    model.calibrate(metrics := model.metrics(model.tally(articles)))
    after = model.label(passages).probabilities
    assert after.argmax(1).equal(before.argmax(1))
    assert not after.allclose(before, atol=0.01)
    assert model.metrics(model.tally(articles)) == metrics


def test_further_training_weighs_the_roles_by_its_own_data():
    model, _ = tiny_profiler(class_balance=1)
    model.adapt([LabelledArticle("", ["a"] * 4, [0, 0, 0, 1], [None] * 4, [None] * 4)])
    weights = model.network.role_weights
    assert (weights[:3] / weights[0]).tolist() == pytest.approx([1, 2, 4])


def test_an_interval_is_a_point_for_equal_articles_and_wide_for_unequal_ones():
    def metrics(*guesses):
        tallies = (tally_labels(range(9), guess, [], []) for guess in guesses)
        return role_metrics(sum(tallies, Counter()))

    right, wrong = range(9), [*range(1, 9), 0]
    assert metrics(*[right] * 5)["macro_f1/low"] == 100
    mixed = metrics(*[right, wrong] * 50)
    assert (mixed["micro_f1/low"], mixed["macro_f1/high"]) == pytest.approx((40, 60), abs=2)


def test_a_paired_interval_sees_a_small_steady_gain_between_uneven_articles():
    def articles(extra):
        hits = [count + extra for count in (0, 8) * 20]
        return [role_counts(tally_labels([0] * 10, [0] * n + [1] * (10 - n), [], [])) for n in hits]

    gains = paired_gains(articles(0), articles(1))
    assert [gains[f"micro_f1_gain{side}"] for side in ("", "/low", "/high")] == pytest.approx(
        [10] * 3
    )
    assert set(paired_gains(articles(0), articles(0)).values()) == {0}


def test_the_position_baseline_never_sees_the_article_that_it_labels():
    assert assessment.position_baseline([[0, 1, 8], [0, 2, 8]]) == pytest.approx(100 * 4 / 6)


def test_boundaries_are_counted_alone_and_where_they_agree():
    roles = ["main_event", "evaluation", "main_event", "evaluation"]
    gold = LabelledArticle("", ["a"] * 4, [*map(ROLES.index, roles)], [None] * 4, [None] * 4)
    measured = assessment.Assessment()
    measured.add(gold, [sentence(role=role, subtopic=i) for i, role in enumerate(roles)])
    metrics = measured.metrics()
    names = ("model", "pyramid", "tiling", "model+pyramid", "model+pyramid+tiling")
    assert [metrics[f"boundaries/{name}"] for name in names] == [3, 1, 0, 1, 0]
    assert (metrics["micro_f1"], metrics["calibration_error"]) == (100, 0)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.integers(1, 9), min_size=1, max_size=8), st.sets(st.integers(1, 80)))
def test_a_gold_sentence_takes_the_answer_that_covers_most_of_it(lengths, cuts):
    gold = ["x" * length for length in lengths]
    size = len(" ".join(gold))
    edges = [0, *sorted(cut for cut in cuts if cut < size), size]
    found = [sentence(start, end) for start, end in pairwise(edges)]
    start = 0
    for text, match in zip(gold, assessment.match_sentences(gold, found), strict=True):
        overlaps = [min(s.end, start + len(text)) - max(s.start, start) for s in found]
        assert overlaps[found.index(match)] == max(overlaps)
        start += len(text) + 1
