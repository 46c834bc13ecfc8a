"""Subheadings and related links are no part of the story, whatever the network thinks."""

import pytest

from newsprism import Analyzer

STORIES = {
    "en": ["The ferry returned on Monday.", "Fares will rise in May.", "A second boat is planned."],
    "zh": ["渡轮周一恢复运营。", "票价将在五月上调。", "公司计划再造一艘船。"],
}


@pytest.fixture(scope="module")
def role_of():
    analyzer = Analyzer(tasks="profile")

    def role(line, lang, gap):
        first, *rest = STORIES[lang]
        (result,) = analyzer.analyze([{"body": gap.join([first, line, *rest])}])
        return next(sentence for sentence in result.sentences if sentence.text == line)

    return role


@pytest.mark.parametrize("gap", ["\n", "\n\n", "\r\n\r\n", " \n  "])
@pytest.mark.parametrize(
    ("line", "lang"),
    [
        ("Islanders waited two hours", "en"),
        ("Company admits it got the winter wrong", "en"),
        ("What happens next?", "en"),
        ("'We had no choice'", "en"),
        ("Related: The storm closed the harbour for a week.", "en"),
        ("岛民等了两个小时", "zh"),
        ("延伸閱讀：風暴讓港口關閉一週", "zh"),
    ],
)
def test_a_subheading_or_a_link_is_none(role_of, line, lang, gap):
    sentence = role_of(line, lang, gap)
    assert (sentence.role, sentence.probabilities[-1], sentence.speech) == ("none", 1, False)


@pytest.mark.parametrize(
    "line",
    [
        "The storm closed the harbour.",
        "- The harbour closed",
        "Waits: 2 hours",
        '"Who pays?" she asked.',
    ],
)
def test_a_short_sentence_or_an_item_of_a_list_is_left_to_the_network(role_of, line):
    assert role_of(line, "en", "\n").confidence < 1
