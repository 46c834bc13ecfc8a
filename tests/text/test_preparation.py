import pytest

from newsprism.models.article import Article
from newsprism.models.preparation import prepare, sentence_limit


def codes(result):
    return [notice.code for notice in result.warnings]


def test_a_title_is_cleaned_as_a_body_is():
    dirty = "<b>Renée</b>&#8217;s café".encode().decode("cp1252")
    result, text = prepare(Article(title=dirty, body=dirty))
    assert result.title == result.cleaned_body == text.title == "Renée’s café"
    assert codes(result) == ["html_removed", "mojibake_fixed"]


@pytest.mark.parametrize("given", [{"body": "1\n\n" * 33_000}, {"sentences": ["1"] * 33_000}])
def test_very_many_sentences_are_joined_with_a_warning_and_no_text_is_lost(given):
    result, text = prepare(Article(lang="en", **given))
    assert codes(result) == ["sentences_joined"]
    assert len(text.spans) <= sentence_limit(len(text.body)) <= 3300
    assert sum(text.body.count("1", *span) for span in text.spans) == 33_000


def test_a_long_article_of_ordinary_sentences_keeps_them_all():
    result, text = prepare(Article(body="The ferry came back into service today. " * 3000))
    assert (len(text.spans), codes(result)) == (3000, [])
