"""A result as a notebook shows it."""

import html
import re

import pytest

from newsprism import Result
from newsprism.models.article import Notice
from newsprism.models.labels import why_withheld
from tests.report.test_page import MARKUP
from tests.tables.stored import row


def words(result):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", result._repr_html_())).split())


def test_roles_are_coloured_named_and_explained():
    result = Result.from_dict(row("007"))
    assert "1 Main event The ferry is back. 2 Evaluation Good, she said." in words(result)
    assert "Evaluation A reaction or an opinion." in words(result)
    assert "Machine-generated comments Who pays? cost · answers sentence 2" in words(result)
    assert set(re.findall(r"hsla\((\d+)", result._repr_html_())) == {"355", "212"}


def test_withheld_result_says_what_it_looks_like():
    result = Result("a", "en", "", comments=[], withheld="harm", withheld_confidence=0.87)
    assert words(result).endswith("No comments. Looks like harm to a person (87% confident).")


@pytest.mark.parametrize(("confidence", "said"), [(None, ""), (0.9999, " (99% confident)")])
def test_guard_is_never_certain(confidence, said):
    assert why_withheld("political", confidence) == f"Looks like politics{said}"


def test_users_text_stays_text():
    text = f"{MARKUP}\u202e\ud800"
    result = Result.from_dict(row(text, title=text, lang=text))
    result.sentences[0].text = result.comments[0].text = result.comments[0].topic_name = text
    result.warnings = [Notice("code", text)]
    assert not re.search("<img|<script|\u202e|\ud800", result._repr_html_())
    assert words(result).count(MARKUP) == 7
