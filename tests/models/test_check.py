"""The grounding rules that every writer's drafts pass."""

import pytest

from newsprism.models.article import Result, Sentence
from newsprism.models.commenter.check import Grounding
from newsprism.models.commenter.planner.story import Story

BODIES = {
    "en": "The Alder ferry sailed again to Canada on Monday after repairs that cost $1,250,000, "
    "and U.S. fares rose by 5.4 percent for six weeks.",
    "zh": "临澜渡轮周一恢复运营，维修花费125万元，船长林书豪说票价将在六周内上涨。",
}


def fault(lang, text):
    sentence = Sentence(BODIES[lang], 0, 0, "main_event", 1, [], False, 0)
    return Grounding(Story.of(Result("id", lang, "", sentences=[sentence]))).fault(text)


@pytest.mark.parametrize(
    ("lang", "text", "expected"),
    [
        ("en", "The fares seem high in Paris.", "name"),
        ("en", "NASA would have fixed it faster.", "name"),
        ("en", "The fares rose by 7.", "number"),
        ("en", "The Alder ferry sailed again to Canada.", "copied"),
        ("en", "票价涨得太快了。", "language"),
        ("zh", "张学友也会觉得票价太高。", "name"),
        ("zh", "花300万元维修太贵了。", "number"),
        ("zh", "臨瀾渡輪週一恢復運營，很好。", "copied"),
        ("zh", "The fares seem high.", "language"),
    ],
)
def test_an_ungrounded_draft_is_dropped(lang, text, expected):
    assert fault(lang, text) == expected


@pytest.mark.parametrize(
    ("lang", "text"),
    [
        ("en", "Repairs are repairs. Somebody pays in the end."),
        ("en", "A rise of 5% for 6 weeks hardly covers $1,250,000."),
        ("en", "Canadians and US riders will watch Alder's timetable on Friday."),
        ("en", "That seems steep"),
        ("zh", "林書豪說的漲價，125萬元的維修費恐怕只是理由之一。"),
        ("zh", "高中生每天坐船，6周后多花的钱谁来补？"),
    ],
)
def test_a_grounded_draft_may_have_two_sentences_and_repeat_a_word(lang, text):
    assert fault(lang, text) is None


def test_a_name_may_be_shortened_and_a_number_rounded_in_another_unit():
    text = "The United States paid $1,237,400 for the boat, or 8,915,000 yuan."
    sentence = Sentence(text, 0, 0, "main_event", 1, [], False, 0)
    grounding = Grounding(Story.of(Result("id", "en", "", sentences=[sentence])))
    assert grounding.fault("Over $1.2 million is a lot for the U.S. to spend.") is None
    assert grounding.fault("Over $1.5 million is a lot to spend.") == "number"
    assert grounding.fault("That is a lot for the U.K. to spend.") == "name"
