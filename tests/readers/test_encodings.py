import json

import pytest

from newsprism.models.errors import UsageError
from newsprism.runtime.readers import DamagedObject, Fields
from newsprism.runtime.readers.source import HEAD_BYTES
from tests.readers.saving import BRIDGE, CHOIR, TRAM, as_lines, as_table

TRADITIONAL = {
    "id": "5",
    "title": "青石橋修好了",
    "body": "鎮長說：「這項工程很成功，許多人會來。」",
}
QUOTED = {**CHOIR, "body": "“We sing,” they said."}
WRITERS = {"a.csv": as_table, "a.jsonl": as_lines}
LEGACY = [
    ("cp1252", TRAM),
    ("cp1252", QUOTED),
    ("cp1252", {**CHOIR, "body": "Größe, ação e informações: ¿qué? ¡Sí! 20 °C, £5…"}),
    ("cp1252", {**CHOIR, "body": "¡Hola, Óscar! ¡Adiós, ÑANDÚ!"}),
    ("mac-roman", TRAM),
    ("mac-roman", QUOTED),
    ("cp1250", {**CHOIR, "body": "Starosta Łęcki powiedział, że chór wyjeżdża w czerwcu."}),
    ("cp1251", {**CHOIR, "body": "Хор уезжает в июне на автобусе."}),
    ("euc-kr", {**CHOIR, "body": "합창단은 유월에 버스로 출발한다."}),
    ("shift_jis", {**CHOIR, "body": "合唱団は六月にバスで出発します。"}),
    ("gb18030", BRIDGE),
    ("gb18030", QUOTED),
    ("gb18030", {**BRIDGE, "body": BRIDGE["body"] + "𠮷😀"}),
    ("gb18030", TRADITIONAL),
    ("cp950", TRADITIONAL),
]
WIDE = ["utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize(("encoding", "article"), LEGACY)
def test_a_tables_encoding_is_found(rows, encoding, article):
    assert rows("a.csv", as_table([CHOIR, article]).encode(encoding)) == [CHOIR, article]


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("encoding", WIDE)
def test_wide_encodings_need_no_flag(rows, name, encoding):
    assert rows(name, WRITERS[name]([CHOIR, BRIDGE]).encode(encoding)) == [CHOIR, BRIDGE]


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(("encoding", "article"), LEGACY)
def test_the_flag_names_the_encoding(rows, name, encoding, article):
    assert rows(name, WRITERS[name]([article]).encode(encoding), encoding=encoding) == [article]


def test_json_in_another_encoding_is_a_reject_that_names_the_flag(items):
    _, reject = items("a.jsonl", as_lines([CHOIR, BRIDGE]).encode("gb18030"))
    assert reject.reason == "bad_encoding" and "--encoding" in reject.message


@pytest.mark.parametrize("name", ["klingon", "base64"])
def test_an_unknown_encoding_is_refused(name):
    with pytest.raises(UsageError, match="--encoding"):
        Fields(encoding=name)


@pytest.mark.parametrize(("encoding", "article"), [("cp1252", TRAM), ("gb18030", BRIDGE)])
def test_the_encoding_is_found_after_a_long_start_in_ascii(rows, encoding, article):
    articles = [{**CHOIR, "body": "Long. " * (HEAD_BYTES // 4)}, article]
    assert rows("a.csv", as_table(articles).encode(encoding)) == articles


def test_one_accent_is_enough_in_a_table(rows):
    assert rows("a.csv", b"body\nCaf\xe9 opens.\n")[0]["body"] == "Café opens."


@pytest.mark.parametrize("stray", [b"\xff", b"\xe9", b"\xe4\xb8", b"\xff\xfe\xfd"])
def test_stray_bytes_in_ascii_json_are_damage(rows, stray):
    content = b'{"body": "A ' + stray + b' b."}\n' + json.dumps(TRAM).encode()
    assert rows("a.jsonl", content) == [(1, "bad_encoding"), TRAM]


@pytest.mark.parametrize(
    ("encoding", "article", "stray"),
    [("utf-8", TRAM, b"\xe9"), ("utf-8", BRIDGE, b"\xff")],
)
def test_one_bad_byte_in_a_table_costs_one_row(rows, encoding, article, stray):
    content = as_table([CHOIR, article]).encode(encoding).replace(b"Orsk", b"Ors" + stray + b" ")
    assert rows("a.csv", content) == [(2, "bad_encoding"), article]


@pytest.mark.parametrize(
    ("encoding", "article", "stray"),
    [
        ("gb18030", BRIDGE, b"\xff"),
        ("gb18030", BRIDGE, b"\xb0"),
        ("cp950", TRADITIONAL, b"\xff"),
        ("euc-kr", {**CHOIR, "body": "합창단은 유월에 버스로 출발한다."}, b"\xff"),
        ("cp1252", TRAM, b"\x9d"),
    ],
)
def test_a_bad_byte_in_another_encoding_costs_one_row(rows, encoding, article, stray):
    content = as_table([CHOIR, article, article]).encode(encoding)
    content = content.replace(b"Orsk", b"Ors" + stray + b" ")
    for flag in (None, encoding):
        assert rows("a.csv", content, encoding=flag) == [(2, "bad_encoding"), article, article]


def test_a_page_in_a_cell_does_not_declare_the_tables_encoding(rows):
    article = {**BRIDGE, "body": "<meta charset=iso-8859-1>" + BRIDGE["body"]}
    assert rows("a.csv", as_table([article]).encode("gb18030")) == [article]


def test_utf16_text_needs_no_mark(rows):
    text = f"{BRIDGE['title']}\n{BRIDGE['body'] * 5}"
    assert rows("a.txt", text.encode("utf-16-le"))[0]["title"] == BRIDGE["title"]


def test_utf16_keeps_half_an_emoji_but_is_damaged_if_it_ends_in_half_a_character(rows):
    content = "id\tbody\n1\tA \ud83d.\n".encode("utf-16", "surrogatepass")
    assert rows("a.tsv", content) == [{"id": "1", "title": "", "body": "A \ud83d."}]
    with pytest.raises(DamagedObject, match="truncated"):
        rows("a.tsv", content[:-1])
