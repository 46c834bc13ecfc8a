"""The reference files beside the checkout, each with the result that files.json gives it."""

import json
from pathlib import Path

import pytest

from newsprism.models.preparation import prepare
from newsprism.runtime.readers import Fields, Record, Reject, Unread, read_inputs

_INDEX = Path(__file__).parents[3] / "shared/inputs/files.json"
CASES = json.loads(_INDEX.read_text()) if _INDEX.exists() else {"absent": {}}
_EXPECTED = _INDEX.with_name("exports") / "expected.json"
EXPORTS = json.loads(_EXPECTED.read_text()) if _EXPECTED.exists() else [{}]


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


@pytest.mark.parametrize("case", EXPORTS, ids=lambda case: case.get("kind"))
def test_another_tools_export_is_read_or_refused_with_its_cause(shared, case):
    pairs = zip(case["args"][::2], case["args"][1::2], strict=True)
    fields = Fields(**{flag.split("-")[2]: value for flag, value in pairs})
    items = list(read_inputs(shared / "inputs/exports" / case["file"], fields))
    expect = case["expect"]
    if "refused_naming" in expect or (case.get("or_refused") and isinstance(items[0], Unread)):
        (unread,) = items
        assert expect.get("refused_naming", "articles") in unread.message
        return
    prepared = [prepare(item.article) for item in items if isinstance(item, Record)]
    found = {
        "ids": [result.id for result, _ in prepared],
        "titles": [result.title for result, _ in prepared],
        "lang": [result.lang for result, _ in prepared],
        "sentences": [[text.body[a:b] for a, b in text.spans] for _, text in prepared],
    }
    assert all(found[name] == expect[name] for name in found.keys() & expect)
    assert all(part in prepared[0][1].body for part in expect.get("body_contains", ()))
    assert not any(part in prepared[0][1].body for part in expect.get("body_lacks", ()))
