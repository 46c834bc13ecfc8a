"""However a file is saved, split or resumed, it gives the same rows."""

import csv
import json
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newsprism.runtime.readers import (
    DamagedObject,
    NotUnderstood,
    Piece,
    Reject,
    compression,
    read,
    split,
    text_source,
)
from newsprism.runtime.storage import StoredObject
from tests.readers.saving import (
    ARTICLES,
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
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gb18030"]))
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


def attempt(pieces):
    try:
        return [item for piece in pieces for item in read(piece)]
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
@given(spoiled(), st.integers(1, 300), st.integers(5, 90), st.integers(0, 3))
def test_splitting_and_resuming_change_nothing_even_in_a_spoiled_file(
    folder, file, target, chunk_bytes, skip
):
    obj = stored(folder, *file)
    with (
        mock.patch.object(compression, "CHUNK_BYTES", chunk_bytes),
        mock.patch.object(text_source, "HEAD_BYTES", 200),
    ):
        whole = attempt([Piece.whole(obj)])
        pieces = [Piece.from_dict(json.loads(json.dumps(p.to_dict()))) for p in split(obj, target)]
        assert attempt(pieces) == whole
        if isinstance(whole, list):
            for piece in (pieces[0], pieces[-1]):
                assert list(read(piece, skip=skip)) == list(read(piece))[skip:]
            rejects = [item for item in whole if isinstance(item, Reject)]
            assert all((item.message + item.excerpt).encode() for item in rejects)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.jsonl", as_lines),
        ("a.json", json.dumps),
        ("a.csv", as_table),
        ("a.tsv", lambda rows: as_table(rows, "\t").encode("utf-16")),
        ("a.parquet", lambda rows: as_parquet(rows, compression="none")),
    ],
)
def test_a_large_file_is_spread_evenly(tmp_path, name, write):
    rows = [{**row, "body": row["body"] * 20 + str(n)} for n, row in enumerate(ARTICLES * 400)]
    obj = stored(tmp_path, name, write(rows))
    parts = [outcome(read(piece)) for piece in split(obj, obj.size // 6)]
    assert [row for part in parts for row in part] == rows
    assert 5 <= len(parts) <= 8 and max(map(len, parts)) < len(rows) / 4


@pytest.mark.parametrize(("url", "size"), [("/gone/a.csv", 100), ("/gone/a.csv.gz", 10**9)])
def test_a_small_or_compressed_object_is_one_piece_and_is_not_opened(url, size):
    obj = StoredObject(url, size, "1")
    assert split(obj, 100) == [Piece.whole(obj)]
