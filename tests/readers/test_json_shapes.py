"""Many articles are never merged into one, and an article's own lists are not taken for rows."""

import json

import pandas as pd
import pytest

from newsprism.runtime.readers import NotUnderstood
from tests.readers.saving import ARTICLES, BRIDGE, CHOIR, TRAM, as_lines

FRAME = pd.DataFrame(ARTICLES)
HOLDERS = {
    "any key": {"found": ARTICLES, "next": "/page/2"},
    "nested": {"response": {"tags": [{"n": 1}], "results": ARTICLES}},
    "beside a note": {"content": "Daily digest", "articles": ARTICLES},
    "under a body's name": {"content": ARTICLES, "totalPages": 1},
    "beside an empty list": {"data": [], "posts": ARTICLES},
    "pages in an array": [{"articles": [TRAM]}, {"articles": []}, {"articles": [BRIDGE, CHOIR]}],
    "columns as lists": FRAME.to_dict("list"),
    **{
        f"pandas {orient}": json.loads(FRAME.to_json(orient=orient))
        for orient in ("columns", "index", "split", "table")
    },
}


@pytest.fixture(params=[("a.jsonl", None), ("a.json", None), ("a.json", 2)], ids=str)
def shaped(request, rows):
    name, indent = request.param
    return lambda value, **flags: rows(name, json.dumps(value, indent=indent), **flags)


@pytest.mark.parametrize("holder", HOLDERS)
def test_the_articles_in_a_value_are_its_rows(shaped, holder):
    assert shaped(HOLDERS[holder]) == ARTICLES


def test_each_line_may_be_a_page(rows):
    pages = [{"articles": [TRAM, BRIDGE]}, {"articles": []}, {"articles": [CHOIR]}]
    assert rows("a.jsonl", as_lines(pages)) == ARTICLES


@pytest.mark.parametrize(
    "lists",
    [
        {"comments": [{"text": "A comment that is longer than the article it is under. " * 3}]},
        {"related": [TRAM]},
        {"data": [{"text": "A caption."}]},
        {"items": []},
    ],
)
def test_an_articles_own_lists_are_not_rows(shaped, lists):
    assert shaped(lists | CHOIR) == [CHOIR]


def test_the_comments_of_a_row_with_no_body_are_not_articles(rows):
    video = {"id": "9", "comments": [{"text": "Nice."}]}
    assert rows("a.jsonl", as_lines([CHOIR, video])) == [CHOIR, (2, "no_body")]


def test_several_lists_need_the_flag(shaped):
    value = {"articles": [TRAM], "old": {"data": [BRIDGE, CHOIR]}}
    with pytest.raises(NotUnderstood, match=r"(?s)articles, old\.data.*--rows-at"):
        shaped(value)
    assert shaped(value, rows_at="old.data") == [BRIDGE, CHOIR]
    with pytest.raises(NotUnderstood, match=r"(?s)no list at new .*articles"):
        shaped(value, rows_at="new")


def test_an_article_that_holds_articles_needs_the_flag(shaped):
    with pytest.raises(NotUnderstood, match="--rows-at"):
        shaped(TRAM | {"articles": [CHOIR]})
    assert shaped(TRAM | {"articles": [CHOIR]}, rows_at=".") == [TRAM]


def test_a_dotted_body_joins_paragraphs_but_never_articles(shaped):
    blocks = {"id": "1", "blocks": [{"text": "One."}, {"text": "Two."}]}
    assert [row["body"] for row in shaped(blocks, body="blocks.text")] == ["One.\n\nTwo."]
    page = {
        "response": {"results": [{"id": row["id"], "f": {"s": row["body"]}} for row in ARTICLES]}
    }
    with pytest.raises(NotUnderstood, match=r"--rows-at response\.results --body-field f\.s"):
        shaped(page, body="response.results.f.s")
    assert len(shaped(page, body="f.s")) == 3


def test_a_dotted_body_never_joins_articles_that_are_in_envelopes(shaped):
    nodes = [{"node": {"id": a["id"], "title": a["title"], "story": a["body"]}} for a in ARTICLES]
    with pytest.raises(NotUnderstood, match=r"--rows-at feed\.edges --body-field story\."):
        shaped({"feed": {"edges": nodes}}, body="feed.edges.node.story")
    assert shaped({"feed": {"edges": nodes}}, rows_at="feed.edges", body="story") == ARTICLES


def test_a_bad_element_of_a_wrapped_list_costs_one_row_and_has_its_own_line(rows):
    text = f'{{"found": [\n{json.dumps(TRAM)},\n{{"body": oops}},\n{json.dumps(CHOIR)}\n]}}'
    assert rows("a.json", text) == [TRAM, (3, "bad_json"), CHOIR]


def test_a_spoiled_page_with_a_bad_byte_in_its_key_is_refused(rows):
    with pytest.raises(NotUnderstood):
        rows("a.json", b'{"f\xffund": [' + json.dumps(TRAM).encode() + b", {oops}]}")


def test_a_second_list_with_bodies_is_not_skipped_for_its_lack_of_titles(shaped):
    with pytest.raises(NotUnderstood, match="articles, briefs"):
        shaped({"id": "feed", "articles": [TRAM], "briefs": [{"body": "It opens."}]})


def test_a_row_with_a_null_body_is_not_replaced_by_its_related_articles(rows):
    video = {"id": "9", "body": None, "related": [TRAM]}
    assert rows("a.jsonl", as_lines([CHOIR, video])) == [CHOIR, (2, "no_body")]


def test_an_article_may_hold_a_table(shaped):
    assert shaped(CHOIR | {"columns": ["town"], "data": [["Orsk"]]}) == [CHOIR]


def test_columns_of_unequal_length_are_not_merged(shaped):
    with pytest.raises(NotUnderstood, match="2 titles for 3 bodies"):
        shaped({"title": ["A", "B"], "text": ["One.", "Two.", "Three."]})
