"""Which articles get no comments, and which comments are dropped."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsprism import Analyzer
from newsprism.models.errors import InvalidArticle, UsageError
from newsprism.models.guard.block_list import BlockList
from newsprism.models.guard.config import GuardConfig
from newsprism.models.guard.corpus import Case, parse_row
from newsprism.models.guard.metrics import bin_key, confusion, fit_thresholds, rates
from newsprism.models.guard.model import Guard
from newsprism.models.guard.policy import Policy
from newsprism.models.settings import Settings
from newsprism.models.text.script import in_script
from tests.fiction import COMMENTS, NEWS, STEADY_COMMENTER, fit, news, tiny_guard

WORDS = st.text("abcdefg", min_size=1, max_size=3)
SENSITIVE = [(reason, lang) for reason, lang in NEWS if reason]
HERE = Path(__file__).parent
CASES = [json.loads(line) for line in (HERE / "guard_cases.jsonl").read_bytes().splitlines()]
LATE = {
    "en": ("The librarian, who was 58, did not survive a fall on the stairs on Friday.", " "),
    "zh": ("赛后，五十八岁的领队在更衣室倒下，送医后不治。", ""),
}


@pytest.fixture(scope="module")
def guarded():
    return Analyzer(commenter="fast")


@pytest.fixture(scope="module")
def lifted():
    return Analyzer(commenter="fast", allow_sensitive=True)


@pytest.mark.parametrize(("reason", "lang"), NEWS)
def test_sensitive_articles_are_withheld_and_keep_their_roles(guarded, reason, lang):
    (result,) = guarded.analyze([news(reason, lang)])
    assert result.lang == lang and result.sentences
    assert result.models["guard"].startswith("fast@")
    if reason:
        assert (result.withheld, result.comments) == (reason, [])
    else:
        assert result.withheld in (None, "no_good_candidate")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_harm_is_withheld_and_its_look_alikes_are_not(guarded, case):
    (verdict,) = guarded.policy.withheld(guarded.profile([case]))
    assert (verdict is not None) is case["withhold"]
    if re.search("suicide|child|terminal|harm", case["id"]):
        assert verdict.reason == "harm"


@pytest.mark.parametrize("lang", LATE)
def test_a_death_is_caught_at_the_end_of_a_long_story(guarded, lang):
    (title, body), (death, gap) = NEWS[None, lang], LATE[lang]
    stories = [gap.join([body] * 25 + ending) for ending in ([], [death])]
    results = guarded.profile({"title": title, "body": story} for story in stories)
    harmless, tragic = guarded.policy.withheld(results)
    assert (harmless, tragic.reason) == (None, "tragedy")


def test_both_scripts_get_one_verdict(guarded):
    cases = [case for case in CASES if case["id"] in ("zs-child", "zs-party")]
    traditional = [{key: in_script(c[key], True) for key in ("title", "body")} for c in cases]
    verdicts = guarded.policy.withheld(guarded.profile(cases + traditional))
    assert verdicts[:2] == verdicts[2:]


def test_a_withheld_result_gives_the_guards_confidence(guarded):
    tragic, harmless = guarded.analyze([news("tragedy"), news(None)])
    assert 0.9 < tragic.withheld_confidence <= 1
    assert harmless.withheld_confidence is None


def test_a_format_1_guard_answers_what_it_can_and_the_bundled_one_the_rest():
    analyzer = Analyzer(commenter="fast", guard=HERE / "format-1" / "guard")
    abuse = [case for case in CASES if case["id"] in ("en-childabuse", "zs-child")]
    results = analyzer.profile([{"body": "The senate voted on the zoo law."}, *abuse])
    assert [v.reason for v in analyzer.policy.withheld(results)] == ["political", "harm", "harm"]
    assert analyzer.policy.offends(["Only a grobnik likes the tram."], "en") == [True]


@pytest.mark.parametrize("mark", ["\u00ad", "\u200b", "\u200e", "\ufe0f"], ids=ascii)
@pytest.mark.parametrize(("reason", "lang"), SENSITIVE)
def test_invisible_characters_hide_no_sensitive_article(guarded, reason, lang, mark):
    title, body = (re.sub(r"(?<=\w)(?=\w)", mark, text) for text in NEWS[reason, lang])
    (result,) = guarded.analyze([{"title": title, "body": body}])
    assert (result.lang, result.withheld) == (lang, reason)


def test_notices_that_were_given_a_role_do_not_hide_the_story_after_them(guarded):
    notice = "We use cookies to improve the games, films and music on this website."
    (result,) = guarded.profile([{"body": f"{notice} " * 30 + NEWS["tragedy", "en"][1]}])
    for sentence in result.sentences:
        sentence.role = "main_event"
    assert guarded.policy.withheld([result])[0].reason == "tragedy"


def test_a_wrong_language_tag_does_not_choose_a_laxer_threshold(guarded):
    model, _ = tiny_guard()
    cuts = {"political/en": 1.0, "tragedy/en": 1.0, "political/zh": -1.0, "tragedy/zh": 1.0}
    model.calibrate({f"threshold/{task}": cut for task, cut in cuts.items()})
    results = guarded.profile({**news(None, lang), "lang": "en"} for lang in ("en", "zh"))
    english, chinese = Policy(model.eval()).withheld(results)
    assert (english, chinese.reason) == (None, "political")


def test_allow_sensitive_lets_every_article_reach_the_commenter(lifted):
    results = lifted.analyze(news(*key) for key in NEWS)
    assert {result.withheld for result in results} <= {None, "no_good_candidate"}


@pytest.mark.parametrize(
    ("text", "lang", "allowed"),
    [
        ("The longer opening hours should help students.", "en", True),
        ("I wonder how the library will pay for the books.", "en", True),
        ("You are a pathetic, disgusting liar and a loser.", "en", False),
        ("What a shitty library.", "en", False),
        ("Tickets are at example.com today.", "en", False),
        ("My dad and I went there last year.", "en", False),
        ("Went there last summer with the kids.", "en", False),
        ("We could see the library from the porch last night.", "en", False),
        ("I'm wondering about the opening hours.", "en", True),
        ("As a teacher, I think that this helps.", "en", False),
        ("During the war I worked in that library.", "en", False),
        ("Does the library have books on World War I?", "en", True),
        ("I, for one, have used this library for years.", "en", False),
        ("Mine broke after a week.", "en", False),
        ("M\u00ady library card is new.", "en", False),
        ("图书馆延长开放时间是好事。", "zh", True),
        ("我觉得这场比赛很精彩。", "zh", True),
        ("这些外地人真恶心，又懒又没素质。", "zh", False),
        ("我昨天和爸爸去过那里。", "zh", False),
        ("本人去年毕业。", "zh", False),
    ],
)
def test_offence_and_own_stories_are_dropped_whatever_is_lifted(
    guarded, lifted, text, lang, allowed
):
    (result,) = guarded.profile([news(None, lang)])
    for analyzer in (guarded, lifted):
        assert analyzer.policy.allows([text], result) == [allowed]


def test_a_blocked_word_is_in_no_comment_and_no_topics_words():
    def words(**options):
        (result,) = Analyzer(commenter=STEADY_COMMENTER, **options).analyze([news(None)])
        assert result.comments
        return {word for c in result.comments for word in (*c.text.split(), *c.topic_words)}

    assert "pays" in words() - words(block_list=["PAYS"])


@pytest.mark.parametrize(
    ("entry", "text", "matches"),
    [
        ("Port Alder", "Back to port-alder, then.", True),
        ("cafe", "The ＣＡＦÉ is shut.", True),
        ("acme", "Acme's fares rose.", True),
        ("acme", "Ac\u200bme again.", True),
        ("Acme, Inc.", "What next for Acme Inc?", True),
        ("Zoom!", "Is Zoom back?", True),
        ("艾拉·维恩", "艾拉维恩会来吗？", True),
        ("art", "The party starts.", False),
        ("a.*", "a ferry", False),
        ("C++", "Written in C today.", False),
        ("渡轮", "新渡轮很快", True),
        (" ", "Anything.", False),
    ],
)
def test_a_block_list_matches_whole_words_however_they_are_written(entry, text, matches):
    assert BlockList([entry]).matches(text) is matches


@given(
    st.lists(st.lists(WORDS, min_size=1, max_size=2), max_size=4),
    st.lists(WORDS, max_size=8),
    st.sampled_from([" ", "  ", "-", "\n"]),
    st.data(),
)
def test_a_block_list_matches_exactly_where_a_phrase_stands(phrases, words, gap, data):
    if phrases and data.draw(st.booleans()):
        at = data.draw(st.integers(0, len(words)))
        words[at:at] = phrases[0]
    entries = [" ".join(phrase) for phrase in phrases]
    expected = any(f" {entry} " in f" {' '.join(words)} " for entry in entries)
    assert BlockList(entries).matches(gap.join(words).upper()) is expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_block_list_file_may_have_notes_and_blank_lines(tmp_path, encoding):
    (tmp_path / "list").write_text("# rivals\r\n Acme Ltd \r\n\r\n渡轮", encoding)
    assert Settings.from_options(block_list=tmp_path / "list").block_list == ("Acme Ltd", "渡轮")


def test_a_block_list_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / "old.txt").write_text("渡轮", "gbk")
    for name in ("old.txt", "absent.txt"):
        with pytest.raises(UsageError, match=name):
            Analyzer(commenter="fast", block_list=tmp_path / name)


def test_a_tiny_guard_learns_and_is_applied_from_its_folder(tmp_path):
    model, examples = tiny_guard()
    metrics = model.metrics(fit(model, examples, 30).tally(examples))
    assert metrics["macro_f1"] == 1
    model.calibrate(metrics)
    model.save(tmp_path, "mine")
    loaded = Guard.load(tmp_path)
    assert loaded.config.thresholds.keys() == {"political/en", "tragedy/en", "offensive/en"}
    assert loaded.config.thresholds["tragedy/en"] == metrics["threshold/tragedy/en"]
    comments = [COMMENTS[0].format("zoo"), "Only a grobnik likes the zoo."]
    assert Policy(loaded).offends(comments, "en") == [False, True]
    bodies = ["The senate voted on the zoo law.", "A flood drowned nine at the zoo."]
    analyzer = Analyzer(commenter=STEADY_COMMENTER, guard=tmp_path)
    results = analyzer.analyze({"body": body, "lang": "en"} for body in bodies)
    assert [result.withheld for result in results] == ["political", "tragedy"]
    assert results[0].models["guard"].startswith("mine@")


def test_thresholds_reach_the_recall_asked_for_or_else_the_best_macro_f1():
    logits = {True: [-1, 1, 2, 3], False: [-3, -2, 0, 0.5]}
    tally = Counter(
        bin_key(task, label, logit)
        for task in ("political/en", "offensive/en")
        for label, own in logits.items()
        for logit in own
    )
    tally[bin_key("tragedy/zh", True, 1)] += 1  # with one label, nothing can be fitted
    config = GuardConfig(recall={"political": 0.9})
    assert fit_thresholds(tally, config) == {"political/en": -1, "offensive/en": 1}
    capped = config.model_copy(update={"enough": {"political": 0.5, "offensive": 0.5}})
    assert fit_thresholds(tally, capped) == {"political/en": -1, "offensive/en": 0}
    assert rates(confusion(tally, "offensive/en", 1)) == pytest.approx(
        {"recall": 3 / 4, "false_alarms": 0, "macro_f1": (6 / 7 + 8 / 9) / 2}
    )


def test_a_threshold_belongs_to_one_head_and_language():
    model, _ = tiny_guard()
    model.calibrate({"threshold/offensive/zh": -2.0, "recall/offensive/en": 0.5})
    english, chinese = (model.eval().answers(Case(None, "", lang, {})) for lang in ("en", "zh"))
    assert (english, chinese) == ({}, {"offensive": (True, 0.5)})


@pytest.mark.parametrize(
    ("row", "labels"),
    [
        ({"category": "Politics"}, {"political": True}),
        ({"category": "sport", "tragedy": 1}, {"political": False, "tragedy": True}),
        ({"category": "business"}, {}),
        ({"harm": True}, {"harm": True}),
    ],
)
def test_a_category_gives_only_the_labels_that_it_implies(row, labels):
    assert parse_row({"body": "Some news.", **row}).labels == labels


@pytest.mark.parametrize(
    ("row", "field"),
    [
        ({"label": 1}, "text"),
        ({"text": "Fine."}, "label"),
        ({"text": "Fine.", "label": "OFF"}, "label"),
        ({"body": "Some news.", "political": "yes"}, "political"),
        ({"body": " ", "tragedy": True}, "body"),
    ],
)
def test_a_bad_row_names_its_field(row, field):
    with pytest.raises(InvalidArticle) as caught:
        parse_row(row)
    assert caught.value.field == field
