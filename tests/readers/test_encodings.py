import json

import pytest

from newsprism.runtime.readers.text_source import HEAD_BYTES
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
    ("gb18030", {**CHOIR, "body": "Señor Olk’s choir © 2026 🎉"}),
    ("gb18030", BRIDGE),
    ("gb18030", QUOTED),
    ("gb18030", {**BRIDGE, "body": BRIDGE["body"] + "𠮷😀"}),
    ("gb18030", TRADITIONAL),
    ("cp950", TRADITIONAL),
]
WIDE = ["utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(("encoding", "article"), LEGACY + [(wide, BRIDGE) for wide in WIDE])
def test_the_encoding_is_found(rows, name, encoding, article):
    assert rows(name, WRITERS[name]([CHOIR, article]).encode(encoding)) == [CHOIR, article]


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(("encoding", "article"), [("cp1252", TRAM), ("gb18030", BRIDGE)])
def test_the_encoding_is_found_after_a_long_start_in_ascii(rows, name, encoding, article):
    articles = [{**CHOIR, "body": "Long. " * (HEAD_BYTES // 4)}, article]
    assert rows(name, WRITERS[name](articles).encode(encoding)) == articles


def test_one_accent_is_enough_in_a_table(rows):
    assert rows("a.csv", b"body\nCaf\xe9 opens.\n")[0]["body"] == "Café opens."


@pytest.mark.parametrize("stray", [b"\xff", b"\xe9", b"\xe4\xb8", b"\xff\xfe\xfd"])
def test_stray_bytes_in_ascii_json_are_damage(rows, stray):
    content = b'{"body": "A ' + stray + b' b."}\n' + json.dumps(TRAM).encode()
    assert rows("a.jsonl", content) == [(1, "bad_encoding"), TRAM]


@pytest.mark.parametrize(
    ("encoding", "article", "stray"),
    [("utf-8", TRAM, b"\xe9"), ("utf-8", BRIDGE, b"\xff"), ("gb18030", BRIDGE, b"\xff")],
)
def test_one_bad_byte_in_a_table_costs_one_row(rows, encoding, article, stray):
    content = as_table([CHOIR, article]).encode(encoding).replace(b"Orsk", b"Ors" + stray + b" ")
    assert rows("a.csv", content) == [(2, "bad_encoding"), article]


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("cp1251", "Хор уезжает в июне на автобусе."),
        ("shift_jis", "合唱団は六月にバスで出発します。"),
    ],
)
def test_an_encoding_that_is_not_supported_is_rejected_and_not_garbled(rows, encoding, body):
    content = as_table([CHOIR, {**CHOIR, "body": body}]).encode(encoding)
    assert rows("a.csv", content) == [CHOIR, (3, "bad_encoding")]


def test_utf16_keeps_half_an_emoji_and_rejects_half_a_character(rows):
    content = "id\tbody\n1\tA \ud83d.\n2\tCut".encode("utf-16", "surrogatepass")[:-1]
    assert rows("a.tsv", content) == [
        {"id": "1", "title": "", "body": "A \ud83d."},
        (3, "bad_encoding"),
    ]
