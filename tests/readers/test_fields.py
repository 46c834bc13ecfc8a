import json

import pytest

from newsprism.models.errors import UsageError
from newsprism.runtime.readers import Fields, NotUnderstood
from tests.readers.saving import CHOIR, as_lines, as_parquet, as_table

WRITERS = {"a.jsonl": as_lines, "a.csv": as_table, "a.parquet": as_parquet}


@pytest.fixture(params=WRITERS)
def any_format(request, items):
    return lambda rows, **flags: items(request.param, WRITERS[request.param](rows), **flags)


@pytest.fixture(params=["a.jsonl", "a.parquet"])
def typed_format(request, items):
    return lambda rows, **flags: items(request.param, WRITERS[request.param](rows), **flags)


@pytest.mark.parametrize(
    "names",
    [
        ("ID", "Headline", "Content"),
        ("_id", "TITLE", "text"),
        ("Article ID", " title ", "articleBody"),
        ("编号", "标题", "正文"),
    ],
)
def test_usual_names_need_no_flags(any_format, names):
    (record,) = any_format([dict(zip(names, CHOIR.values(), strict=True))])
    assert (record.article.id, record.article.title, record.article.body) == tuple(CHOIR.values())


def test_a_plainer_name_wins_over_a_rarer_one(any_format):
    (record,) = any_format([{"_id": "x", "uuid": "y", "article": "z", **CHOIR}])
    assert (record.article.id, record.article.body) == (CHOIR["id"], CHOIR["body"])


@pytest.mark.parametrize("pair", [("text", "content"), ("Body", "body")])
def test_two_likely_bodies_get_a_message_and_a_flag_settles_it(any_format, pair):
    rows = [dict(zip(pair, ["First.", "Second."], strict=True))]
    with pytest.raises(NotUnderstood, match=f"(?s){', '.join(pair)}.*--body-field"):
        any_format(rows)
    assert any_format(rows, body=pair[1])[0].article.body == "Second."


def test_a_field_that_a_flag_took_is_no_rival(any_format):
    (record,) = any_format([{"text": "Fair", "content": "It opens."}], title="text")
    assert (record.article.title, record.article.body) == ("Fair", "It opens.")


@pytest.mark.parametrize("role", ["id", "title", "body"])
def test_a_mistyped_flag_lists_the_fields(any_format, role):
    with pytest.raises(NotUnderstood, match=f"(?s)found: id, title, body.*--{role}-field"):
        any_format([CHOIR], **{role: "storey"})


def test_a_missing_id_follows_the_content(any_format):
    rows = [{"id": None, "body": body} for body in ("Same.", "Same.", "Other.")]
    first, second, third = (record.article.id for record in any_format(rows))
    assert first == second != third


def test_a_rows_language_is_used_unless_the_flag_is_given(any_format):
    rows = [{"body": "Text.", "Language": tag} for tag in ("EN-us", "Chinese", "fr", "", "0.9")]
    assert [r.article.lang for r in any_format(rows)] == ["en", "zh", "fr", None, None]
    assert {r.article.lang for r in any_format(rows, lang="ZH")} == {"zh"}
    with pytest.raises(UsageError, match="--lang"):
        Fields(lang="klingon")


def test_dotted_names_reach_nested_fields(typed_format):
    row = {"doc": {"Story": "Text.", "n": 5}, "by": [{"name": "Ada"}, {"name": "Bo"}], "a.b": "c"}
    keep = ["by.1.name", "by.name", "a.b", "doc.none"]
    (record,) = typed_format([row], body="doc.story", id="doc.n", keep=keep)
    assert (record.article.id, record.article.body) == ("5", "Text.")
    assert list(record.kept.values()) == ["Bo", '["Ada", "Bo"]', "c", None]


def test_a_nested_body_gets_a_message(typed_format):
    with pytest.raises(NotUnderstood, match=r"(?s)rendered.*--body-field"):
        typed_format([{"content": {"rendered": "Text."}}])


def test_kept_fields_are_text(typed_format):
    extras = {"Views": 12, "share": 0.5, "paid": True, "tags": ["桥"], "note": None}
    (record,) = typed_format([{**CHOIR, **extras}], keep=["views", *list(extras)[1:], "absent"])
    assert list(record.kept.values()) == ["12", "0.5", "true", '["桥"]', None, None]


def test_paragraphs_are_joined_with_blank_lines(typed_format):
    assert typed_format([{"body": ["One.", "", "Two."]}])[0].article.body == "One.\n\nTwo."


def test_sentences_stand_in_for_a_body(typed_format, items):
    good, bad = typed_format([{"sentences": ["One.", "Two."]}, {"sentences": ["One.", " "]}])
    assert (good.article.sentences, bad.reason) == (("One.", "Two."), "bad_field")
    table = as_table([{"sentences": json.dumps(["One.", "Two."])}])
    assert items("a.csv", table)[0].article == good.article


def test_a_count_of_sentences_is_ignored(any_format):
    assert any_format([{**CHOIR, "sentences": 1}])[0].article.sentences is None


@pytest.mark.parametrize(
    ("given", "text"), [(0, "0"), (7.0, "7"), (2**70, str(2**70)), ({"$oid": "5f"}, "5f")]
)
def test_ids_become_exact_text(rows, given, text):
    found = rows("a.jsonl", as_lines([{"id": given, "title": float("nan"), "body": "Text."}]))
    assert found == [{"id": text, "title": "", "body": "Text."}]


def test_an_unknown_language_tag_leaves_it_to_detection(any_format):
    rows = [{"body": "Text.", "lang": tag} for tag in ("cn", "chineset", "NA", "tw")]
    assert {record.article.lang for record in any_format(rows)} == {None}


def test_a_title_may_be_an_object_with_its_text(typed_format):
    (record,) = typed_format([{"title": {"raw": "x", "rendered": "Fair"}, "body": "It opens."}])
    assert record.article.title == "Fair"


def test_a_hint_names_only_a_field_that_holds_text(rows):
    row = {"next": "/search?page=2&size=1000&sort=newest", "link": "https://a.example/" + "x" * 50}
    with pytest.raises(NotUnderstood, match="--body-field NAME"):
        rows("a.jsonl", as_lines([row]))
    with pytest.raises(NotUnderstood, match=r"--body-field doc\.story"):
        rows("a.jsonl", as_lines([{**row, "doc": {"story": "It opens."}}]))
