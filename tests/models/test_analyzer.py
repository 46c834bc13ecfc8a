"""The Analyzer with the bundled models."""

import json
from importlib.resources import files

import pandas as pd
import pyarrow as pa
import pytest

from newsprism import Analyzer, Article, Result
from newsprism.models.article import ROLES
from newsprism.models.errors import InvalidArticle, UsageError

SAMPLES = [
    Article.from_fields(json.loads(line))
    for line in (files("newsprism") / "samples.jsonl").read_text("utf-8").splitlines()
]


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer(commenter="fast")


@pytest.fixture(scope="module")
def unguarded():
    return Analyzer(commenter="fast", allow_sensitive=True)


@pytest.fixture(scope="module")
def results(analyzer):
    return analyzer.analyze(SAMPLES)


def decisions(result):
    """Everything but the floats."""
    return (
        [(s.text, s.role, s.speech, s.subtopic) for s in result.sentences],
        [(c.text, c.topic, c.evidence) for c in result.comments],
    )


def test_every_sentence_has_exact_offsets_and_a_role(results):
    assert {result.lang for result in results} == {"en", "zh"}
    for article, result in zip(SAMPLES, results, strict=True):
        assert result.sentences[0].role == "main_event"
        subtopics = [sentence.subtopic for sentence in result.sentences]
        assert subtopics == sorted(subtopics)
        assert set(subtopics) == set(range(subtopics[-1] + 1))
        for sentence in result.sentences:
            assert article.body[sentence.start : sentence.end] == sentence.text
            assert sum(sentence.probabilities) == pytest.approx(1, abs=1e-3)
            assert sentence.confidence == sentence.probabilities[ROLES.index(sentence.role)]
            assert sentence.confidence == max(sentence.probabilities)


def test_each_article_gets_up_to_five_different_comments_on_different_topics(results):
    for result in results:
        assert result.withheld is None
        count = len(result.comments)
        assert 1 <= count <= 5
        assert len({c.text for c in result.comments}) == count
        assert len({c.topic for c in result.comments}) >= min(count, 3)
        assert [notice.code for notice in result.warnings] == ["fewer_comments"] * (count < 5)
        for comment in result.comments:
            assert "<" not in comment.text
            assert comment.machine_generated and comment.topic_words and comment.evidence
            assert all(result.sentences[index].role != "none" for index in comment.evidence)


def test_a_result_does_not_depend_on_its_neighbours(analyzer, results):
    for article, together in zip(SAMPLES, results, strict=True):
        assert decisions(analyzer.analyze([article])[0]) == decisions(together)


def test_the_seed_changes_comments_and_not_roles(results):
    others = [decisions(result) for result in Analyzer(commenter="fast", seed=1).analyze(SAMPLES)]
    assert [roles for roles, _ in others] == [decisions(result)[0] for result in results]
    assert others != [decisions(result) for result in results]


def test_a_task_not_asked_for_gives_null(results):
    (profiled,) = Analyzer(tasks=["profile"]).analyze(SAMPLES[:1])
    (commented,) = Analyzer(commenter="fast", tasks="comment").analyze(SAMPLES[:1])
    assert profiled.comments is profiled.models["commenter"] is commented.sentences is None
    assert profiled.models["guard"] is None and commented.models["guard"].startswith("fast@")
    assert [c.text for c in commented.comments] == [c.text for c in results[0].comments]


def test_a_result_survives_json(results):
    assert Result.from_dict(json.loads(json.dumps(results[0].to_dict()))) == results[0]


@pytest.mark.parametrize("name", ["<USER>", "<unk>", "[URL]", "{{NAME}}", "<PHONE_1>", "ann@qq.de"])
@pytest.mark.parametrize(
    ("lang", "text"),
    [
        ("en", "{0} said that {0} will sell the ferry to {0}. "),
        ("zh", "{0}表示，{0}将把渡轮卖给{0}。"),
    ],
)
def test_placeholders_and_addresses_are_never_copied(unguarded, name, lang, text):
    (result,) = unguarded.analyze([Article(title=name, body=text.format(name) * 4, lang=lang)])
    assert result.withheld in (None, "no_good_candidate")  # so drafts were written
    assert not any(name.strip("<>[]{}") in comment.text for comment in result.comments)


def test_html_and_half_characters_are_cleaned_with_a_warning(analyzer):
    body = (
        "<p>Dunmore &amp; Sons won a prize \ud83d today.</p><script>x()</script><p>It is old.</p>"
    )
    (result,) = analyzer.profile([Article(id="\udc00", body=body)])
    assert [notice.code for notice in result.warnings] == ["invalid_unicode", "html_removed"]
    texts = [result.cleaned_body[s.start : s.end] for s in result.sentences]
    assert texts == ["Dunmore & Sons won a prize \ufffd today.", "It is old."]
    assert result.id == "\ufffd"


def test_another_language_is_flagged(analyzer):
    body = "Le bac a repris son service lundi, et les habitants de la ville sont très contents."
    (result,) = analyzer.analyze([Article(body=body)])
    assert (result.lang, result.sentences, result.comments) == ("other", [], [])
    assert result.withheld == result.warnings[0].code == "unsupported_language"


@pytest.mark.parametrize(
    "body", ["Yes.", "It is back.", "好。", "<p></p>", "\u200b", "!!! ??? ... ,,, --- 😀😀"]
)
def test_an_article_with_next_to_no_text_gets_no_comments(analyzer, body):
    (result,) = analyzer.analyze([Article(body=body, lang="en")])
    assert (result.comments, result.withheld) == ([], "too_short")


@pytest.mark.parametrize("body", ["", "It sailed. It sank.  Dr. Who", "Something else."])
def test_an_articles_own_sentences_are_kept(analyzer, body):
    own = ["It sailed. It sank.", "Dr. Who"]
    article = Article(body=body, sentences=own, lang="en")
    (result,) = analyzer.profile([article])
    text = result.cleaned_body or article.body
    assert [s.text for s in result.sentences] == [text[s.start : s.end] for s in result.sentences]
    assert [sentence.text for sentence in result.sentences] == own


def test_a_very_long_article_is_labelled_to_its_end(analyzer):
    body = " ".join(f"The ferry made trip number {number} on Monday." for number in range(1500))
    long, short = analyzer.analyze([Article(body=body), SAMPLES[0]])
    assert (len(long.sentences), long.sentences[-1].end) == (1500, len(body))
    assert {notice.code for notice in long.warnings} <= {"fewer_comments", "not_a_report"}
    assert short.id == SAMPLES[0].id


def test_no_articles_give_no_results(analyzer):
    assert analyzer.analyze([]) == []


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"body": " "}, "body"),
        ({"body": "x", "title": 3}, "title"),
        ({"sentences": "x"}, "sentences"),
    ],
)
def test_a_bad_article_names_its_field(fields, field):
    with pytest.raises(InvalidArticle) as caught:
        Article(**fields)
    assert caught.value.field == field


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tasks": ["summarise"]}, "tasks must be"),
        ({"comments": 0}, "comments must be from 1"),
        ({"comments": "5"}, "comments must be a whole number"),
        ({"seed": 0.5}, "seed must be a whole number"),
        ({"device": "gpu"}, "device must be"),
        ({"profiler": "quick"}, "neither a bundled model"),
        ({"guard": "lenient"}, "no guard at 'lenient'"),
        ({"allow_sensitive": "no"}, "allow_sensitive must be"),
        ({"block_list": [3]}, "block_list must be"),
    ],
)
def test_bad_settings_fail_at_once(arguments, message):
    with pytest.raises(UsageError, match=message):
        Analyzer(commenter="fast", **arguments)


@pytest.mark.parametrize("make", [pd.DataFrame, pa.Table.from_pylist], ids=["pandas", "arrow"])
def test_a_table_gives_the_results_of_its_rows(analyzer, results, make):
    table = make([{"id": a.id, "Headline": a.title, "text": a.body} for a in SAMPLES[:2]])
    assert list(map(decisions, analyzer.analyze(table))) == list(map(decisions, results[:2]))


def test_a_series_of_articles_is_no_table(analyzer, results):
    found = analyzer.analyze(pd.Series(SAMPLES[:1]))
    assert list(map(decisions, found)) == [decisions(results[0])]


@pytest.mark.parametrize(
    "paragraphs",
    [
        (
            "The Marlow ferry resumed service on Monday after a month of repairs.",
            "Read more: Five islands to visit by boat this summer",
            "Fares may rise in May, when the board meets.",
            "Related: Harbour bridge to close for painting",
        ),
        (
            "湖城渡轮经过一个月的检修，于周一恢复运营。",
            "相关阅读：今年夏天值得乘船游览的五个小岛",
            "董事会五月开会后，票价可能上调。",
            "延伸阅读：港口大桥将封闭刷漆",
        ),
    ],
)
def test_related_links_are_no_part_of_the_story(paragraphs):
    (result,) = Analyzer(tasks="profile").analyze([{"body": "\n\n".join(paragraphs)}])
    assert [sentence.role == "none" for sentence in result.sentences] == [False, True] * 2
