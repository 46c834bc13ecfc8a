"""The reference files beside the checkout, each with the result that files.json gives it."""

import json
from pathlib import Path

import pytest

from newsprism.runtime.readers import Record, Reject, Unread, read_inputs

_INDEX = Path(__file__).parents[3] / "shared/inputs/files.json"
CASES = json.loads(_INDEX.read_text()) if _INDEX.exists() else {"absent": {}}


@pytest.fixture
def files(shared):
    return shared / "inputs/files"


def articles(path):
    return [item.article for item in read_inputs(path) if isinstance(item, Record)]


@pytest.mark.parametrize("name", CASES)
def test_a_file_gives_its_ids_and_rejects(files, name):
    case, items = CASES[name], list(read_inputs(files / name))
    if case["ids"] is None:
        assert isinstance(items[-1], Unread)
        return
    assert [article.id for article in articles(files / name)] == case["ids"]
    assert sum(isinstance(item, Reject) for item in items) == case["rejects"]
    assert len(items) == len(case["ids"]) + case["rejects"]
    if "same as the reference" in case["expect"]:
        assert articles(files / name) == articles(files / "clean.jsonl")


def test_legacy_encodings_give_the_reference_text(files):
    first, second, third = articles(files / "clean.jsonl")
    assert articles(files / "cp1252.csv") == [first, third]
    assert articles(files / "gb18030.csv")[0] == second


@pytest.mark.parametrize("name", ["bad-line.jsonl", "bad-byte.jsonl"])
def test_the_bad_line_is_named_and_its_neighbours_are_intact(files, name):
    reject = list(read_inputs(files / name))[1]
    assert (Path(reject.url).name, reject.line) == (name, 2)
    assert articles(files / name) == articles(files / "clean.jsonl")[::2]


def test_unreadable_files_are_explained_beside_the_rest(files):
    items = list(read_inputs(files))
    damaged, unclear = (item for item in items if isinstance(item, Unread))
    assert (damaged.reason, unclear.reason) == ("damaged", "not_understood")
    assert "ref, caption, blob" in unclear.message and "--body-field" in unclear.message
    expected = sum(len(case["ids"] or ()) for case in CASES.values())
    assert sum(isinstance(item, Record) and item.url != damaged.url for item in items) == expected
