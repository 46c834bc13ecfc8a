import gzip
import json

import pytest

from newsprism.models.errors import UsageError
from newsprism.runtime.readers import DamagedObject, NotUnderstood, read_fields
from tests.readers.saving import (
    ARTICLES,
    BRIDGE,
    CHOIR,
    TRAM,
    as_lines,
    as_parquet,
    as_table,
    stored,
)

LAYOUTS = {
    "lines": as_lines(ARTICLES),
    "no last line end": as_lines(ARTICLES).strip(),
    "joined Windows files": "".join(f"\ufeff{json.dumps(row)}\r\n\r\n" for row in ARTICLES),
    "array": json.dumps(ARTICLES),
    "indented array": json.dumps(ARTICLES, indent=2),
    "array of lines": "[\n" + as_lines(ARTICLES).replace("}\n", "},\n") + "]\n",
    "two arrays": json.dumps(ARTICLES[:1], indent=1) + "\n" + json.dumps(ARTICLES[1:]),
    "indented objects": "\n".join(json.dumps(row, indent=2) for row in ARTICLES),
    "API answer": json.dumps({"meta": {"n": [3]}, "articles": ARTICLES, "next": "]"}, indent=2),
}


@pytest.mark.parametrize("name", ["a.json", "a.NDJSON"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_layout_is_told_from_the_content(rows, name, layout):
    assert rows(name, LAYOUTS[layout]) == ARTICLES


@pytest.mark.parametrize(
    "text", ["".join(map(json.dumps, ARTICLES)), json.dumps({"Data": ARTICLES})]
)
def test_a_json_file_may_be_all_on_one_line(rows, text):
    assert rows("a.json", text) == ARTICLES


def test_an_article_with_a_list_in_it_is_not_a_wrapper(rows):
    assert rows("a.json", json.dumps({"items": [{"n": 1}], **CHOIR})) == [CHOIR]
    story = {"id": "1", "data": [], "story": "Text."}
    assert rows("a.json", json.dumps(story), body="story")[0]["body"] == "Text."


@pytest.mark.parametrize("text", ["", "\n \n", "\ufeff", "[]", '{"articles": []}'])
def test_an_empty_file_has_no_rows(rows, text):
    assert rows("a.json", text) == []


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
@pytest.mark.parametrize("at", [0, 1, 2])
@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b'{"id": "1", "body": "cut o', "bad_json"),
        (b"Traceback (most recent call last):", "bad_json"),
        (b'{"body": "Text.", "n": ' + b"9" * 5000 + b"}", "bad_json"),
        (b"null", "not_an_object"),
        (b'{"body": "One \xff byte."}', "bad_encoding"),
        (b'{"id": "1"}', "no_body"),
        (b'{"body": " "}', "no_body"),
        (b'{"body": 12}', "bad_field"),
        (b'{"text": "One.", "content": "Two."}', "ambiguous_field"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_costs_one_row(rows, name, at, line, reason):
    lines, expected = as_lines([TRAM, BRIDGE]).encode().splitlines(), [TRAM, BRIDGE]
    lines.insert(at, line)
    expected.insert(at, (at + 1, reason))
    assert rows(name, b"\n".join(lines)) == expected


def test_a_stray_carriage_return_is_not_the_files_line_end(rows):
    assert rows("a.jsonl", as_lines(ARTICLES).replace(", ", ",\r", 1)) == ARTICLES


def test_a_list_on_the_first_line_does_not_make_an_array(rows):
    assert rows("a.jsonl", "[1, 2]\n" + as_lines([CHOIR])) == [(1, "not_an_object"), CHOIR]


def test_a_bad_element_costs_one_row_and_has_its_own_line(rows):
    text = f'[\n{json.dumps(TRAM)},\n\n{{"body": "open\n}},\n7,\n{json.dumps(CHOIR)}]'
    assert rows("a.json", text) == [TRAM, (4, "bad_json"), (6, "not_an_object"), CHOIR]


@pytest.mark.parametrize("layout", ["array", "indented array", "indented objects", "API answer"])
@pytest.mark.parametrize("cut", [1, 20, 150])
def test_json_that_is_cut_off_is_damaged(rows, layout, cut):
    with pytest.raises(DamagedObject, match="cut off"):
        rows("a.json", LAYOUTS[layout][:-cut])


@pytest.mark.parametrize(
    "text", ["id,body\n1,Text.\n", "[1, 2]", "// export\n" + LAYOUTS["indented array"]]
)
def test_a_file_without_objects_is_not_understood(rows, text):
    with pytest.raises(NotUnderstood, match="no JSON objects"):
        rows("a.json", text)


@pytest.mark.parametrize("body", ["One.\u2028Two.\x85Three.", "<p>A &amp; B</p>", " A\r\nB\x00 "])
def test_a_body_passes_through_untouched(rows, body):
    assert rows("a.jsonl", as_lines([{**CHOIR, "body": body}])) == [{**CHOIR, "body": body}]


def test_half_an_emoji_stays_in_the_body_but_not_in_what_is_written_as_it_is(items):
    text = as_lines([{"body": "A \ud83d.", "by": "\ud83d"}, {"\ud83d\x1b[2J": 1}], True)
    record, reject = items("a.jsonl", text, keep=["by"])
    assert (record.article.body, record.kept) == ("A \ud83d.", {"by": "\ufffd"})
    assert "\ufffd [2J" in reject.message


def test_an_excerpt_is_one_short_printable_line(items):
    _, reject = items("a.jsonl", as_lines([CHOIR]).encode() + b"\x1b[31m\xff" + b"x" * 9000)
    assert reject.excerpt.isprintable() and 150 < len(reject.excerpt) <= 200


def test_raw_rows_come_with_their_lines_until_a_bad_one(tmp_path):
    obj = stored(tmp_path, "a.jsonl.gz", gzip.compress(b'{"a": 1}\n\n{"b": [2]}\n{"c"\n'))
    found = read_fields(obj)
    assert [next(found), next(found)] == [(1, {"a": 1}), (3, {"b": [2]})]
    with pytest.raises(UsageError, match=r"a\.jsonl\.gz, line 4: not valid JSON"):
        next(found)


@pytest.mark.parametrize(("name", "write"), [("a.csv", as_table), ("a.parquet", as_parquet)])
def test_raw_rows_need_no_body(tmp_path, name, write):
    rows = [{"ref": "1", "label": "calm"}, {"ref": "2", "label": "rude"}]
    assert [row for _, row in read_fields(stored(tmp_path, name, write(rows)))] == rows
