"""Tables in memory, and our own export."""

import json

import pandas as pd
import pyarrow as pa
import pytest

from newsprism.models.article import Article
from newsprism.models.errors import UsageError
from newsprism.runtime.readers import Fields, read_table, to_articles
from tests.readers.saving import CHOIR, as_lines, as_parquet, as_table

MAKERS = [list, pd.DataFrame, pa.Table.from_pylist, pa.RecordBatch.from_pylist]
EXPORTED = {
    "id": "-7",
    "lang": "en",
    "title": "=Fair opens",
    "cleaned_body": None,
    "sentences": [{"text": "It opens.", "start": 0}, {"text": "Come early.", "start": 11}],
    "comments": [{"text": "What will it cost to get in, and who pays for it?"}],
    "withheld": None,
    "models": {"profiler": "fast"},
}


@pytest.mark.parametrize("make", MAKERS)
def test_a_table_in_memory_follows_the_field_rules(make):
    rows = [
        {"ID": 7, "Headline": None, "Text": "It opens."},
        {"ID": None, "Headline": "A", "Text": "B."},
    ]
    assert to_articles(make(rows)) == [Article("7", "", "It opens."), Article("", "A", "B.")]


@pytest.mark.parametrize("make", MAKERS)
def test_a_bad_row_is_a_reject_or_an_error_that_names_it(make):
    table = make([CHOIR, CHOIR | {"body": None}])
    record, reject = read_table(table, Fields(keep=("title",)))
    assert (record.kept, reject.position, reject.reason) == ({"title": "Choir tours"}, 1, "no_body")
    with pytest.raises(UsageError, match="row 1: the body is empty"):
        to_articles(table)


def test_a_frame_may_have_arrays_and_its_ids_as_its_index():
    frame = pa.table({"id": ["a"], "sentences": [["One.", "Two."]]}).to_pandas().set_index("id")
    assert to_articles(frame) == [Article("a", sentences=["One.", "Two."])]


def as_exported_csv(rows):
    (row,) = rows
    cells = {name: json.dumps(v) if isinstance(v, list | dict) else v for name, v in row.items()}
    del cells["kept"]
    return as_table([cells | {"id": "'-7", "title": "'=Fair opens", "kept.desk": "'@city"}])


@pytest.mark.parametrize(
    ("name", "write"),
    [("a.jsonl", as_lines), ("a.csv", as_exported_csv), ("a.parquet", as_parquet)],
)
def test_our_own_export_gives_its_articles_back(items, name, write):
    (record,) = items(name, write([EXPORTED | {"kept": {"desk": "@city"}}]), keep=["desk"])
    sentences = ["It opens.", "Come early."]
    assert record.article == Article("-7", "=Fair opens", "\n\n".join(sentences), "en", sentences)
    assert record.kept == {"desk": "@city"}


def test_an_apostrophe_in_another_table_is_text(rows):
    assert rows("a.csv", "title,body\n'-ish,Text.\n")[0]["title"] == "'-ish"


def test_rows_that_share_a_large_buffer_are_not_taken_for_oversized():
    bodies = pa.array(["word " * 200_000] * 20, pa.string_view())
    assert len(to_articles(pa.table({"body": bodies}))) == 20
