"""However a file is saved or resumed, it gives the same rows."""

import csv
import json
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newsprism.runtime.readers import DamagedObject, NotUnderstood, Reject, compression, read
from tests.readers.saving import (
    BRIDGE,
    COMPRESSORS,
    as_lines,
    as_parquet,
    as_table,
    items_of,
    outcome,
    stored,
)

TRICKY = ['"', '""', ",", ";", "|", "\t", "\n", "\\", " ", "[", "}", "é", "桥", "😀", "id", "body"]
texts = st.lists(st.sampled_from([*TRICKY, "Rain fell."]), max_size=8).map("".join)
articles = st.lists(
    st.fixed_dictionaries(
        {
            "id": st.from_regex(r"0[0-9]{2}", fullmatch=True),
            "title": texts.map(str.strip),
            "body": st.tuples(texts, texts).map("Sun.".join),
        }
    ),
    max_size=6,
).map(lambda drawn: [BRIDGE, *drawn])


@st.composite
def saved(draw, rows):
    """A file name and content, for one ordinary way of saving these rows."""
    case = draw(st.sampled_from([str.lower, str.upper, str.title]))
    names = draw(st.permutations(list(BRIDGE)))
    rows = [{case(name): row[name] for name in names} for row in rows]
    kind = draw(st.sampled_from(["jsonl", "json", "csv", "tsv", "parquet"]))
    if kind == "parquet":
        return "a.parquet", as_parquet(rows, row_group_size=draw(st.sampled_from([1, 3, 100])))
    if kind == "jsonl":
        text = as_lines(rows, draw(st.booleans()))
    elif kind == "json":
        value = draw(st.sampled_from([rows, {"articles": rows, "more": [{}]}]))
        text = json.dumps(value, indent=draw(st.sampled_from([None, 2])), ensure_ascii=False)
    else:
        quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
        text = draw(st.sampled_from(["", "Export\n\n"]))
        text += as_table(rows, draw(st.sampled_from(",;\t|")), quoting=quoting)
    text = text.replace("\n", draw(st.sampled_from(["\n", "\r\n", "\r"])))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
    return f"a.{kind}", text.encode(encoding)


@st.composite
def spoiled(draw):
    name, content = draw(articles.flatmap(saved))
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(content)))
        insert = draw(st.sampled_from([b"", b'"', b"\n", b"\xff", b"]", b"{", b",", b"\\"]))
        content = content[:at] + insert + content[at + draw(st.integers(0, 2)) :]
    return name, content


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


def attempt(obj, skip=0):
    try:
        return list(read(obj, skip=skip))
    except (DamagedObject, NotUnderstood) as error:
        return type(error)


@settings(max_examples=200)
@given(st.data(), articles, st.sampled_from(list(COMPRESSORS)))
def test_saving_another_ordinary_way_changes_nothing(folder, data, rows, suffix):
    name, content = data.draw(saved(rows))
    items = items_of(folder, name + suffix, COMPRESSORS[suffix](content))
    assert outcome(items) == rows
    assert [item.position for item in items] == list(range(len(rows)))


@settings(max_examples=200)
@given(spoiled(), st.integers(1, 90), st.integers(0, 3))
def test_buffering_and_resuming_change_nothing_even_in_a_spoiled_file(folder, file, chunk, skip):
    obj = stored(folder, *file)
    whole = attempt(obj)
    with mock.patch.object(compression, "CHUNK_BYTES", chunk):
        assert attempt(obj, skip) == (whole[skip:] if isinstance(whole, list) else whole)
    if isinstance(whole, list):
        assert [item.position for item in whole] == list(range(len(whole)))
        assert all((i.message + i.excerpt).encode() for i in whole if isinstance(i, Reject))


@settings(max_examples=100)
@given(st.sampled_from(["utf-8", "gb18030"]), st.integers(0x80, 0xFF), st.integers(14, 300))
def test_a_stray_byte_anywhere_in_a_table_spoils_at_most_its_own_row(folder, encoding, byte, at):
    rows = [{**BRIDGE, "id": str(n)} for n in range(5)]
    content = as_table(rows).encode(encoding)
    found = outcome(items_of(folder, "a.csv", content[:at] + bytes([byte]) + content[at:]))
    assert sum(row not in found for row in rows) <= 1


KEYS = st.sampled_from(["id", "title", "body", "articles", "sentences", "text", "data", "0", "x"])
VALUES = st.recursive(
    st.sampled_from([None, 1, True, "", "Rain fell."]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=10,
)


@settings(max_examples=300)
@given(st.dictionaries(KEYS, VALUES, min_size=1))
def test_any_json_object_gives_the_same_rows_indented_as_on_a_line(folder, value):
    def found(name, text):
        items = attempt(stored(folder, name, text))
        return items and items is not NotUnderstood and [getattr(i, "article", 0) for i in items]

    assert found("a.json", json.dumps(value, indent=1)) == found("a.jsonl", json.dumps(value))
