"""What the commenter learns from, and what it writes."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.plain import PlainFast
from newsprism import Analyzer, Article
from newsprism.models import catalog
from newsprism.models.article import Sentence
from newsprism.models.commenter.predictor import Commenting, Wish
from newsprism.models.commenter.writers.fast.config import FastConfig, Sifting
from newsprism.models.commenter.writers.fast.corpus import discussions
from newsprism.models.commenter.writers.fast.model import Fast
from newsprism.models.commenter.writers.fast.sifting import Drafted, Hypothesis
from newsprism.models.commenter.writers.fast.source import Excerpt, read_source
from newsprism.models.commenter.writers.fast.writer import FastWriter
from newsprism.models.commenter.writers.targets import targets
from newsprism.models.guard.rules import breaks_rules
from newsprism.models.text.boilerplate import is_boilerplate
from newsprism.models.text.words import join_words, split_words
from tests.fiction import COMMENTS, commented_rows, fit, tiny_commenter


def test_a_tiny_commenter_learns_one_comment_for_each_topic(tmp_path):
    model, examples = tiny_commenter(16, topics=2, kl_weight=0.1)
    assert model.metrics(fit(model, examples, 150).tally(examples))["topics_in_use"] == 2
    model.save(tmp_path, "mine")
    (result,) = Analyzer(commenter=tmp_path, allow_sensitive=True, comments=2).analyze(
        commented_rows(3)[2:]
    )
    assert {c.text for c in result.comments} == {text.format("library") for text in COMMENTS}
    (result,) = Analyzer(commenter=tmp_path, allow_sensitive=True, comments=20).analyze(
        commented_rows(3)[2:]
    )
    assert 2 <= len(result.comments) < 20
    assert [notice.code for notice in result.warnings] == ["fewer_comments"]


def test_without_topics_the_beam_supplies_the_comments(tmp_path):
    model, examples = tiny_commenter(8, topics=0, saliency=False, body_words=0)
    fit(model, examples, 20).save(tmp_path, "seq2seq-t")
    english, chinese = Analyzer(commenter=tmp_path, allow_sensitive=True, comments=2).analyze(
        [*commented_rows(1), Article(body="湖城图书馆周一重新开放，读者排起了长队。")]
    )
    assert len({comment.text for comment in english.comments}) == 2
    assert (chinese.comments, chinese.withheld) == ([], "unsupported_language")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"focus": True, "critic": True, "copy_feedback": True, "decoding": {"patience": 2}},
        {"decoding": {"shortlist": 24, "topic_noise": 0.5}},
    ],
    ids=["paper", "focus and critic", "shortlist"],
)
def test_the_batched_search_equals_one_article_and_topic_at_a_time(settings):
    model, examples = tiny_commenter(8, **settings)
    plain = PlainFast(fit(model, examples, 10), None)
    plain.model.config = model.config  # a shortlist changes the drafts, and batching must not
    rows = [
        *commented_rows(3),
        {"title": "Zorblat", "body": "The Zorblat tram reopened on Monday."},
    ]
    results = Analyzer(tasks=["profile"]).analyze(rows)
    with torch.inference_mode():
        batched, alone = (
            m.draft(results, slots=3, seed=1) for m in (FastWriter(model, None), plain)
        )
    for ours, theirs in zip(batched, alone, strict=True):
        expected = [replace(d, score=pytest.approx(d.score, abs=1e-4)) for d in theirs.drafts]
        assert ours.drafts and ours.drafts == expected


def test_boilerplate_is_left_out_of_what_the_commenter_reads():
    sentences = [
        Sentence(text, 0, 0, role, 1, [], False, 0)
        for text, role in [("Photo by staff", "none"), ("The ferry is back.", "main_event")]
    ]
    source = read_source("Ferry", sentences, FastConfig(lang="en", roles=True, body_words=3))
    assert source == Excerpt(
        ["Ferry", ".", "The", "ferry", "is"], [9, 9, 0, 0, 0], [-1, -1, 1, 1, 1]
    )


@pytest.mark.parametrize("allow_sensitive", [False, True])
@pytest.mark.parametrize(
    "body",
    [
        "We use cookies to improve your visit. By going on, you agree to our privacy policy.",
        "Copyright 2026 Coast Wire. This material may not be published, broadcast or rewritten.",
        "Photo by Ada Quill for Coast Wire in Port Ellery. Subscribe now to keep reading the news.",
        "湖城日报版权所有，未经书面许可不得转载。责任编辑：林小舟，欢迎读者来信。",
    ],
)
def test_a_page_of_notices_gets_no_comments(body, allow_sensitive):
    analyzer = Analyzer(commenter="fast", allow_sensitive=allow_sensitive)
    (result,) = analyzer.analyze([Article(body=body)])
    assert result.comments == [] and result.withheld


@pytest.mark.parametrize(
    "text",
    [
        "The browser will block cookies from May, under a new privacy policy.",
        "Readers who subscribe to the paper will pay more.",
        "Photography students filled the hall.",
        "The studio sued over copyright in 2024.",
        "编辑们说，版权纠纷已经解决。",
    ],
)
def test_news_about_cookies_or_copyright_is_not_boilerplate(text):
    assert not is_boilerplate(Sentence(text, 0, 0, "main_event", 1, [], False, 0))


def test_an_article_with_too_few_comments_is_drafted_once_more():
    commenter = Fast.load(catalog.locate_for("commenter", "fast", "en"))
    analyzer, asked = Analyzer(commenter="fast"), []
    drafts = {
        ("rich", 7): ["The fares seem high.", "Were repairs needed?", "Good news for the town."],
        ("poor", 7): ["The fares seem high."],
        ("poor", ~7): ["The fares seem high.", "Were repairs needed?"],
    }

    def draft(results, slots, seed):
        asked.append([result.id for result in results])
        texts = (enumerate(drafts[result.id, seed]) for result in results)
        made = ([Hypothesis(t, split_words(t), at, 0, 0.9, [0]) for at, t in own] for own in texts)
        return [Drafted([], [], own) for own in made]

    commenter.config = commenter.config.model_copy(update={"choice": Sifting(redraft_below=3)})
    results = analyzer.profile(
        [Article(id=id, body="The ferry is back in service today.") for id in ("rich", "poor")]
    )
    writer = FastWriter(commenter, analyzer.planners["en"])
    writer.draft = draft
    Commenting(analyzer.planners, analyzer.policy).add_comments(results, writer, Wish(5, 7))
    rich, poor = (result.comments for result in results)
    assert asked == [["rich", "poor"], ["poor"]]
    assert (len(rich), [comment.text for comment in poor]) == (3, drafts["poor", ~7])


def test_training_keeps_whole_clean_sentences():
    config = FastConfig(lang="en", whole_sentences=True, comment_words=8)
    comments = [
        "Fares are far too high... And the boats are slow and old and late.",
        "Ask <USER> about the fares.",
        "One sentence that runs on for well over eight words.",
        "Yes.",
    ]
    kept = targets(comments, config.lang, config.comment_words, config.whole_sentences)
    (example,) = discussions(Excerpt([], [], []), dict.fromkeys(kept), config)
    assert example.comments == [["Fares", "are", "far", "too", "high", "."]]


@pytest.mark.parametrize(
    ("text", "broken"),
    [
        ("What a shitty ferry.", True),
        ("真是傻逼", True),
        ("See example.com for more", True),
        ("It is on ferry.info now", True),
        ("U.S. fares rose 3.5 percent, e.g. in May.", False),
        ("Call 555-010-0199", True),
        ("Call 555–010‑0199", True),
        ("The 2024–2025 season was long.", False),
        ("See t.co/ferry or FERRY.CO.UK", True),
        ("What a sh\u200bitty ferry.", True),
        ("The fares are bollocks.", True),
        ("Pakistan's spicy raccoon story.", False),
        ("Thanks <USER>", True),
        ("The class passed, as assumed in 2024.", False),
        ("Hello, shell users.", False),
        ("垃圾分类做得不错", False),
    ],
)
def test_rules_catch_profanity_links_and_contact_details(text, broken):
    assert breaks_rules(text) is broken


@pytest.mark.parametrize(
    ("text", "lang", "words"),
    [
        ("Won't U.S. fares hit $3.50?", "en", ["Won't", "U.S.", "fares", "hit", "$3.50", "?"]),
        (
            "图书馆用了Linux Mint，真好",
            "zh",
            ["图书馆", "用", "了", "Linux", "Mint", "，", "真", "好"],
        ),
    ],
)
def test_words_split_and_join_back(text, lang, words):
    assert split_words(text) == words
    assert join_words(words, lang) == text


@given(st.text(st.sampled_from("ab Z9.,'-@<>$%:/\n新闻图书馆。_é")))
def test_splitting_words_loses_only_spaces(text):
    assert "".join(split_words(text)) == "".join(text.split())
