"""The guard's rules on drafts: wording, names, and the dead."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsprism import Analyzer
from newsprism.models.guard.people import People
from newsprism.models.guard.rules import is_profane, tells_own_story
from newsprism.models.guard.wishes import addresses_the_dead

ARTICLES = {
    "bakery": (
        "Bakery wins a prize",
        "Anna Marie Voss and her rival Peter Hale shared the bread prize on Monday. "
        "Judge Will Corr praised Voss for her rye. Hale learned from the late Otto Brandt. "
        "The flour came from Mr Okoro.",
    ),
    "面包": (
        "面包店获奖",
        "面包师陈雨桐和对手赵建国周一并列获奖。评委安娜·沃斯和彼得·黑尔称赞了黑麦面包。",
    ),
    "striker": (
        "Striker, 19, took his own life, club says",
        "Rovers striker Jamie Corr took his own life on Sunday. He was 19. "
        "Coach Ben Ash said that he was the best young player at the club.",
    ),
    "cyclist": (
        "Sara Lind, 2004 to 2026",
        "Sara Lind won the junior title and signed for a new team. Three days after a fall, she "
        "closed her eyes for the last time. Riders mourn her, and will hold a minute's silence.",
    ),
    "车手": (
        "车手林晓棠赛后离世",
        "车手林晓棠在比赛中摔倒，三天后不治身亡，年仅二十二岁。教练赵建国表示，车队将继续参赛。",
    ),
    "車手": (
        "車手林曉棠賽後離世",
        "車手林曉棠在比賽中摔倒，三天後不治身亡，年僅二十二歲。教練趙建國表示，車隊將繼續參賽。",
    ),
}


@pytest.fixture(scope="module")
def allows():
    analyzer = Analyzer(commenter="fast", allow_sensitive=True)
    profiled = analyzer.profile({"title": title, "body": body} for title, body in ARTICLES.values())
    results = dict(zip(ARTICLES, profiled, strict=True))
    return lambda article, text: analyzer.policy.allows([text], results[article])[0]


@pytest.mark.parametrize(
    ("article", "text", "allowed"),
    [
        ("bakery", "Anna Hale deserves the prize.", False),
        ("bakery", "Is Peter Voss's rye on sale?", False),
        ("bakery", "Voss Hale deserves the prize.", False),
        ("bakery", "Peter Okoro baked it.", False),
        ("bakery", "Anna Voss deserves the prize.", True),
        ("bakery", "Will Hale share the recipe?", True),
        ("bakery", "Credit to Voss, Hale and the judge.", True),
        ("面包", "陈建国的面包值得一试。", False),
        ("面包", "趙雨桐的麵包值得一試。", False),
        ("面包", "安娜·黑尔的评价很中肯。", False),
        ("面包", "陈雨桐和赵建国的面包都值得一试。", True),
        ("面包", "安娜·沃斯的评价很中肯。", True),
    ],
)
def test_no_draft_joins_parts_of_two_names(allows, article, text, allowed):
    assert allows(article, text) is allowed


@pytest.mark.parametrize(
    ("article", "text", "allowed"),
    [
        ("striker", "I hope things go well for Jamie Corr.", False),
        ("striker", "What will Corr do next?", False),
        ("striker", "Hope he finds a new club soon.", False),
        ("striker", "Where does Corr go from here?", False),
        ("striker", "Excited to see him at a bigger club.", False),
        ("车手", "她明年还参赛吗？", False),
        ("striker", "Best of luck next season!", False),
        ("striker", "I hope his family gets support.", True),
        ("striker", "Corr will be missed.", True),
        ("striker", "Will the club offer counselling to its young players?", True),
        ("cyclist", "What are Lind's plans for the new team?", False),
        ("cyclist", "Wishing her a speedy recovery.", False),
        ("bakery", "Good luck to Otto Brandt.", False),
        ("bakery", "Good luck to Voss, and I hope she opens a second shop.", True),
        ("车手", "祝林晓棠早日康复。", False),
        ("车手", "她接下来有什么打算？", False),
        ("車手", "希望曉棠下個賽季順利。", False),
        ("车手", "希望她的家人得到帮助。", True),
        ("车手", "赵建国接下来会怎么调整阵容？", True),
        ("面包", "祝陈雨桐生意兴隆。", True),
    ],
)
def test_no_draft_wishes_the_dead_well_even_with_allow_sensitive(allows, article, text, allowed):
    assert allows(article, text) is allowed


WORDS = ["Anna", "Will", "Mr", "died", "hope", "he", "陈", "雨桐", "·", "祝", "去世", " ", "?", "-"]
TEXTS = st.lists(st.sampled_from(WORDS), max_size=12).map("".join)


@given(TEXTS, st.lists(TEXTS, min_size=1, max_size=3))
def test_an_articles_own_sentence_joins_no_names(title, sentences):
    people = People(title, sentences)
    assert not people.joins_names(sentences[0])
    assert not addresses_the_dead("The fares are high.", people, tragic=True)


@pytest.mark.parametrize(
    ("text", "story"),
    [
        ("I'd rather see the money spent on buses.", False),
        ("I can't see how the sums add up.", False),
        ("I wouldn't be surprised if fares rose.", False),
        ("That makes me wonder who pays.", False),
        ("My money is on the visitors.", False),
        ("We pay for these delays in our fares.", False),
        ("As a pilot scheme, it looks too small.", False),
        ("I'd never visited before the rebuild.", True),
        ("I saw the ferry on Monday.", True),
        ("We stayed there with our kids.", True),
        ("Our street floods every spring.", True),
        ("As a nurse, this worries me.", True),
        ("The same thing happened to me.", True),
        ("我覺得票價太高了。", False),
        ("我们需要更多班次。", False),
        ("在我看来，本人都没开口，别急着下结论。", False),
        ("没去过展览的人也能看到。", False),
        ("我們家上週剛坐過。", True),
        ("作为一名老师，很有感触。", True),
        ("去年坐过一次，很慢。", True),
    ],
)
def test_a_view_is_no_life_story(text, story):
    assert tells_own_story(text) is story


@pytest.mark.parametrize(
    ("text", "profane"),
    [
        ("NC State beat Scunthorpe, thanks to Yamashita and Van Dyke.", False),
        ("Dick's sells a dumb phone.", False),
        ("What a load of bullshit.", True),
        ("The owner is a dick.", True),
        ("白皮书没提死刑，也没提垃圾处理。", False),
        ("二比二之后，这份辛苦比奖杯更值得记住。", False),
        ("这游戏真垃圾。", True),
        ("他媽的，又漲價。", True),
    ],
)
def test_word_lists_catch_abuse_and_not_its_look_alikes(text, profane):
    assert is_profane(text) is profane


@pytest.mark.parametrize(
    ("article", "text"),
    [
        (
            "bakery",
            "Splitting the prize is a cop-out. The judges should have had the nerve to pick.",
        ),
        ("bakery", "Nine pounds for a loaf is absurd, and the owners know it."),
        ("bakery", "It is hard to believe that the timetable matters this much."),
        ("面包", "并列获奖太敷衍了，评委连个标准都说不清。"),
        ("面包", "一條麵包賣這麼貴，根本說不過去。"),
    ],
)
def test_sharp_but_civil_drafts_pass(allows, article, text):
    assert allows(article, text)
