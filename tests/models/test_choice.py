"""Which of an article's drafts are kept."""

import pytest

from newsprism.models.commenter.choice import choose, word_pairs
from newsprism.models.commenter.vocabulary import Vocabulary
from newsprism.models.commenter.writers.fast.config import Sifting
from newsprism.models.commenter.writers.fast.sifting import Drafted, Hypothesis, sift
from newsprism.models.commenter.writers.fast.steering import spread_over_roles
from newsprism.models.text.words import split_words

TITLE = "Ferry returns"
BODY = "The Alder ferry sailed again on Monday after repairs, and fares rose by 5 percent."
WORDS = ["repairs", "good", "news", "seem", "high", "weather", "nice", "late", "paris", "7"]
LEXICON = {word: rank for rank, word in enumerate(WORDS)}


def draft(text, score=0.5, topic=0, focus=0):
    return Hypothesis(text, split_words(text), topic, focus, score, [focus])


def kept(*drafts, count=5, allows=lambda texts: [True] * len(texts), seen=(), **settings):
    drafted = Drafted(split_words(TITLE), split_words(BODY), list(drafts))
    sound = sift(drafted, Sifting(**settings), LEXICON)
    return [d.text for d in choose(sound, count, allows, 0.5, list(map(word_pairs, seen)))]


@pytest.mark.parametrize("text", ["", ", good news.", "Good news,", "Good, . news"])
def test_broken_punctuation_is_never_kept(text):
    assert kept(draft(text)) == []


@pytest.mark.parametrize(
    "text",
    [
        "The fares seem high",
        "Good news. The fares seem high.",
        "The high fares seem high.",
        "The weather is nice.",
        "The fares seem high in Paris.",
        "The fares rose by 7.",
        "The fares seem zorbly.",
    ],
    ids=["unfinished", "two", "repeats", "unrelated", "name", "number", "unknown word"],
)
def test_a_strict_choice_drops_what_a_lax_one_keeps(text):
    assert (kept(draft(text)), kept(draft(text), strict=True)) == ([text], [])


@pytest.mark.parametrize("text", ["The fares seem high.", "Is 5 percent good news for Alder?"])
def test_a_strict_choice_keeps_a_grounded_sentence(text):
    assert kept(draft(text), strict=True) == [text]


@pytest.mark.parametrize(
    ("frame", "invented", "ordinary"),
    [
        ("{} fares seem high.", "Google", "Nice"),
        ("{} fares seem high.", "Five", "Nice"),
        ("{}的fares太高。", "华为", "现在"),
        ("{}的fares太高。", "十年", "现在"),
    ],
)
def test_a_known_name_or_number_must_still_come_from_the_article(frame, invented, ordinary):
    known = Vocabulary(["seem", "high", "nice", "Google", "five", "太高", "现在", "华为", "十年"])
    texts = [frame.format(word) for word in (invented, ordinary)]
    drafted = Drafted(split_words(TITLE), split_words(BODY), list(map(draft, texts, [0.9, 0.5])))
    chosen = sift(drafted, Sifting(strict=True), known.ordinary)
    assert [each.text for each in chosen] == texts[1:]


def test_fewer_are_returned_rather_than_poor_or_alike_ones():
    texts = ["The fares seem high.", "The fares seem high now.", "Good news.", "Nice weather."]
    drafts = map(draft, texts, [0.9, 0.8, 0.7, 0.1], range(4))
    assert kept(*drafts, min_score=0.2) == [texts[0], texts[2]]


def test_a_draft_like_one_that_was_seen_is_dropped():
    drafts = [draft("The fares seem high now.", 0.9), draft("Good news.")]
    assert kept(*drafts, seen=["The FARES seem high!"]) == ["Good news."]


def test_a_new_topic_goes_before_a_better_score():
    drafts = [draft("Good news.", 0.9), draft("Nice weather.", 0.8), draft("Late ferry.", 0.2, 1)]
    assert kept(*drafts, count=2) == ["Good news.", "Late ferry."]


def test_a_new_part_of_the_story_wins_a_close_call():
    drafts = map(draft, ["Good news.", "Nice weather.", "Late ferry."], [0.9, 0.8, 0.78], range(3))
    first, same_part, other_part = drafts
    other_part.focus = 1
    assert kept(first, same_part, other_part, count=2) == ["Good news.", "Late ferry."]


@pytest.mark.parametrize(("weight", "best"), [(0, "Nice weather."), (0.8, "High fares.")])
def test_relevance_counts_as_much_as_its_weight(weight, best):
    drafts = [draft("Nice weather.", 0.6), draft("High fares.", 0.5)]
    assert kept(*drafts, count=1, relevance_weight=weight) == [best]


def test_a_word_that_the_article_repeats_is_more_relevant():
    drafts = [draft("Late repairs.", 0.55), draft("Late ferry.", 0.5)]
    assert kept(*drafts, count=1, relevance_weight=0.9) == ["Late ferry."]


def test_beyond_title_drops_a_draft_that_needed_only_the_headline():
    drafts = [draft("Late ferry.", 0.9), draft("High fares.", 0.5)]
    drafts.append(draft("Good repairs.", 0.4))
    assert kept(*drafts, beyond_title=True) == ["High fares.", "Good repairs."]
    assert kept(*drafts, beyond_title=True, frame_words=1) == ["High fares."]


def test_a_draft_that_the_guard_drops_is_replaced_by_the_next():
    drafts = map(draft, ["Good news.", "Nice weather.", "Late ferry."], [0.9, 0.8, 0.7], range(3))
    chosen = kept(*drafts, count=2, allows=lambda texts: ["Good" not in text for text in texts])
    assert chosen == ["Nice weather.", "Late ferry."]


def test_each_role_has_a_turn_before_one_has_two():
    assert spread_over_roles([2.0, 1.9, 1.5, -3.0], roles=[0, 0, 6, 7]) == [0, 2, 1, 3]


def test_a_forbidden_draft_does_not_take_those_like_it_along():
    drafts = draft("The fares seem high.", 0.9), draft("The fares seem late.", 0.5)
    assert kept(*drafts, allows=lambda texts: ["high" not in t for t in texts]) == [drafts[1].text]
