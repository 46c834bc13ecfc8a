"""Oversized, over-nested and damaged input costs bounded memory, and is always reported."""

import gzip
import json
import tracemalloc

import pyarrow as pa
import pytest

from newsprism.runtime.readers import DamagedObject, NotUnderstood, compression, read
from newsprism.runtime.readers.records import MAX_DEPTH, MAX_RECORD_BYTES
from tests.readers.saving import (
    ARTICLES,
    CHOIR,
    COMPRESSORS,
    TRAM,
    as_lines,
    as_parquet,
    outcome,
    stored,
)

GOOD_JSON = json.dumps(CHOIR).encode()
GOOD_CSV = b'0043,Choir tours,"The Orsk choir leaves in June, by bus."\n'
MEGABYTE = b"word " * (2**20 // 5)


def inflating(before, megabytes, after, filler=MEGABYTE):
    """A small zstd file of many frames, with a long run in its middle."""
    pack = compression.zstd.compress
    return pack(before) + pack(filler) * megabytes + pack(after)


def read_traced(obj):
    tracemalloc.start()
    try:
        return outcome(read(obj)), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "before", "after", "expected"),
    [
        ("a.jsonl", b'{"body": "', b'"}\n' + GOOD_JSON, [(1, "too_large"), CHOIR]),
        ("a.json", b'[{"body": "', b'"},' + GOOD_JSON + b"]", [(1, "too_large"), CHOIR]),
        ("a.csv", b'id,title,body\n1,A,"\n', b'"\n' + GOOD_CSV, [(2, "too_large"), CHOIR]),
        ("a.csv", b"id,title,body\n1,A,", b"\n" + GOOD_CSV, [(2, "too_large"), CHOIR]),
        ("a.txt", b"Title\n", b".", [(1, "too_large")]),
    ],
    ids=["lines", "array", "quoted", "unquoted", "txt"],
)
def test_an_oversized_record_is_rejected_without_being_held(
    tmp_path, name, before, after, expected
):
    found, peak = read_traced(stored(tmp_path, f"{name}.zst", inflating(before, 64, after)))
    assert found == expected
    assert peak < 2.5 * MAX_RECORD_BYTES


def test_the_limit_is_exact(items):
    fits = b'{"body": "' + b"a" * (MAX_RECORD_BYTES - 12) + b'"}'
    record, reject = items("a.jsonl", fits + b"\n" + fits.replace(b"body", b"body "))
    assert (len(record.article.body), reject.reason) == (MAX_RECORD_BYTES - 12, "too_large")


def test_lines_are_right_after_an_oversized_row(rows):
    huge = b'1,A,"' + (MEGABYTE + b"\n") * 18 + b'"\n'
    found = rows("a.csv", b"id,title,body\n" + huge + b"2,B,\n" + GOOD_CSV)
    assert found == [(2, "too_large"), (21, "no_body"), CHOIR]


def test_a_wrapper_over_the_limit_is_streamed_and_a_second_list_in_it_is_noticed(rows):
    articles = [{**CHOIR, "body": "word " * 200_000}] * 18
    assert rows("a.json", json.dumps({"page": {"n": 1, "found": articles}})) == articles
    with pytest.raises(NotUnderstood, match="--rows-at"):
        rows("a.json", json.dumps({"found": articles, "more": [TRAM]}))
    late = json.dumps({"old": articles * 2, "more": [TRAM]})
    with pytest.raises(NotUnderstood, match="old, more"):
        rows("a.json", late)
    assert rows("a.json", late, rows_at="more") == [TRAM]


def test_a_quote_that_never_closes_does_not_swallow_a_file_in_silence(rows):
    with pytest.raises(DamagedObject, match="line 2 is not closed"):
        rows("a.csv.zst", inflating(b'id,body\n1,"Open\n', 20, b"\n2,Text.\n"))


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_deep_nesting_is_rejected_but_brackets_in_text_are_not(rows, name):
    def nested(depth):
        return json.dumps(CHOIR)[:-1] + ', "x": ' + "[" * depth + "]" * depth + "}"

    brackets = {**CHOIR, "body": '\\"[{' * 500}
    records = [nested(MAX_DEPTH - 1), nested(MAX_DEPTH), nested(200_000), json.dumps(brackets)]
    text = "\n".join(records) if name == "a.jsonl" else "[" + ",\n".join(records) + "]"
    assert rows(name, text) == [CHOIR, (2, "too_deep"), (3, "too_deep"), brackets]


def test_a_bomb_of_bytes_is_stopped(rows, monkeypatch):
    monkeypatch.setattr(compression, "FREE_BYTES", 32 << 20)
    with pytest.raises(DamagedObject, match="compression bomb"):
        rows("a.jsonl.zst", inflating(b'{"body": "', 10_000, b'"}'))


@pytest.mark.parametrize(("start", "filler"), [(b"", b'{"body":"a"}\n'), (b"[", b'{"body":"a"},')])
def test_a_bomb_of_rows_is_stopped_before_its_first_row(tmp_path, start, filler):
    obj = stored(tmp_path, "a.json.zst", inflating(start, 50, b"", filler * 50_000))
    with pytest.raises(DamagedObject, match="compression bomb"):
        next(read(obj))


def test_an_oversized_parquet_value_costs_one_row(rows):
    content = as_parquet([TRAM, {**CHOIR, "body": "a" * (MAX_RECORD_BYTES + 1)}, CHOIR])
    assert rows("a.parquet", content) == [TRAM, (2, "too_large"), CHOIR]


def test_a_parquet_bomb_is_never_decoded(rows):
    table = pa.table({"body": ["a" * (130 << 20), "Text."]})
    options = {"compression": "zstd", "use_dictionary": False, "write_statistics": False}
    alone = rows("a.parquet", as_parquet(table, row_group_size=1, **options))
    assert (alone[0], alone[1]["body"]) == ((1, "too_large"), "Text.")
    with pytest.raises(DamagedObject, match="compression bomb"):
        rows("a.parquet", as_parquet(table, **options))


@pytest.mark.parametrize("suffix", [".gz", ".zst", ".bz2", ".xz"])
def test_compressed_data_cut_off_anywhere_is_damaged(rows, suffix):
    content = COMPRESSORS[suffix](as_lines(ARTICLES).encode())
    for length in range(8, len(content), 7):
        with pytest.raises(DamagedObject, match="cut off"):
            rows(f"a.jsonl{suffix}", content[:length])


def test_a_wrong_checksum_is_damage(rows):
    content = gzip.compress(as_lines(ARTICLES).encode())
    with pytest.raises(DamagedObject, match="CRC"):
        rows("a.jsonl.gz", content[:-8] + bytes(4) + content[-4:])


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz"])
@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_joined_members_are_all_read_whatever_the_name_says(rows, name, suffix):
    content = b"".join(COMPRESSORS[suffix](as_lines([row]).encode()) for row in ARTICLES)
    assert rows(name, content) == ARTICLES


@pytest.mark.parametrize("suffix", [".gz", ".zst", ".bz2", ".xz"])
def test_a_corrupt_later_member_is_not_taken_for_the_end(rows, suffix):
    member = COMPRESSORS[suffix](as_lines([CHOIR]).encode())
    with pytest.raises(DamagedObject):
        rows(f"a.jsonl{suffix}", member + b"?" + member[1:] + member)


def test_a_line_that_is_oversized_by_its_spaces_is_not_taken_for_blank(rows):
    content = GOOD_JSON + b"\n" + b" " * (MAX_RECORD_BYTES + 9) + GOOD_JSON + b"\n" + GOOD_JSON
    assert rows("a.jsonl", content) == [CHOIR, (2, "too_large"), CHOIR]
