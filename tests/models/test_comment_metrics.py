import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from newsprism.models.evaluation.overlap import cider, distinct, meteor, rouge_l, self_bleu

comments = st.lists(st.sampled_from(["a", "b", "run", "runs", "雨"]), max_size=8)


def split(*texts):
    return [text.split() for text in texts]


def test_rouge_l_weighs_recall_by_beta():
    # The subsequence is "a c d": precision 3/4, recall 3/5.
    expected = 2.44 * 0.75 * 0.6 / (0.6 + 1.44 * 0.75)
    assert rouge_l(split("a b c d"), [split("a c x d y")]) == approx(expected)


def test_rouge_l_takes_precision_and_recall_from_different_references():
    assert rouge_l(split("a b c"), [split("a", "a b c x y z")]) == approx(1)


def test_rouge_l_is_the_mean_over_articles():
    assert rouge_l(split("a b", "c", ""), [split("a b"), split("d"), split("e")]) == approx(1 / 3)


def test_cider_gives_ten_to_a_copy_of_the_only_reference():
    assert cider(split("a b c d", "e f g h"), [split("a b c d"), split("e f g h")]) == approx(10)


def test_cider_ignores_ngrams_that_every_article_has():
    assert cider(split("the", "the"), [split("the cat"), split("the dog")]) == 0


def test_cider_clips_repeats_and_penalises_length():
    # In units of log 2, unigrams (a: 2, b: 1) meet (a: 1, b: 1) and bigrams (aa, ab) meet (ab).
    cosines = 2 / (math.sqrt(5) * math.sqrt(2)) + 1 / math.sqrt(2)
    first = 10 * cosines / 4 * math.exp(-1 / 72) / 2  # The other reference shares nothing.
    assert cider(split("a a b", "z"), [split("a b", "q"), split("c d")]) == approx(first / 2)


def test_meteor_matches_stems_and_takes_the_best_reference():
    # Three matches, one of them by its stem, in two chunks; 4 candidate and 5 reference words.
    precision, recall = 3 / 4, 3 / 5
    mean = precision * recall / (0.9 * precision + 0.1 * recall)
    references = [split("the fare will rise again", "nothing shared")]
    assert meteor(split("The fares are again"), references) == approx(mean * (1 - 0.5 * 8 / 27))


def test_meteor_is_the_mean_over_articles_and_knows_no_synonyms():
    found = meteor(split("雨 停 了", "car"), [split("雨 停 了"), split("auto")])
    assert found == approx((1 - 0.5 / 27) / 2)


def test_distinct_pools_comments_but_does_not_join_them():
    assert distinct(split("a b a b", "a b", "c"), 1) == approx(3 / 7)
    assert distinct(split("a b a b", "a b", "c"), 2) == approx(2 / 4)
    assert distinct(split("a b"), 3) == 0


def test_self_bleu_smooths_an_order_with_no_match():
    expected = (3 / 4 * 2 / 3 * 1 / 2 * 0.1 / 1) ** 0.25
    assert self_bleu([split("a b c d", "a b c e")]) == approx(expected)


def test_self_bleu_penalises_the_shorter_comment():
    shorter, longer = math.exp(1 - 3 / 2), (2 / 3 * 1 / 2 * 0.1) ** (1 / 3)
    assert self_bleu([split("a b", "a b c")]) == approx((shorter + longer) / 2)


def test_self_bleu_compares_within_an_article_and_skips_lone_comments():
    assert self_bleu([split("me too", "me too"), split("me too", "no"), split("me too")]) == 0.5


@pytest.mark.parametrize("metric", [rouge_l, cider, meteor])
def test_overlap_needs_references_for_each_candidate(metric):
    assert metric([], []) == 0
    with pytest.raises(ValueError, match="shorter"):
        metric(split("a", "b"), [split("a")])


@given(st.lists(st.tuples(comments, st.lists(comments, max_size=3)), max_size=4))
def test_scores_stay_in_range_even_for_empty_comments(articles):
    candidates, references = [c for c, _ in articles], [r for _, r in articles]
    scores = [
        rouge_l(candidates, references),
        cider(candidates, references) / 10,
        meteor(candidates, references),
        distinct(candidates, 2),
        self_bleu(references),
    ]
    assert all(0 <= score <= 1 + 1e-9 for score in scores)
