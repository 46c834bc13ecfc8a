import datetime
import gzip

import pandas as pd
import pyarrow as pa
import pytest

from newsprism.runtime.readers import DamagedObject
from tests.readers.saving import ARTICLES, CHOIR, as_parquet


@pytest.mark.parametrize("kind", [pa.large_string(), pa.binary(), pa.dictionary(pa.int8(), "utf8")])
def test_any_type_of_text_column_is_read(rows, kind):
    table = pa.table({name: pa.array([a[name] for a in ARTICLES]).cast(kind) for name in CHOIR})
    assert rows("a.parquet", as_parquet(table)) == ARTICLES


def test_dates_and_maps_can_be_kept(items):
    table = pa.table(
        {
            "body": ["Text."],
            "at": pa.array([datetime.datetime(2026, 3, 1, 9, 30)], pa.timestamp("ns")),
            "meta": pa.array([[("desk", "city")]], pa.map_(pa.string(), pa.string())),
        }
    )
    (record,) = items("a.parquet", as_parquet(table), keep=["at", "meta.desk"])
    assert record.kept == {"at": "2026-03-01T09:30:00", "meta.desk": "city"}


def test_a_bad_value_costs_one_row_and_has_its_row_number(rows):
    bodies = pa.array([b"One.", None, b"Bad \xff.", b"Four."]).view(pa.string())
    found = rows("a.parquet", as_parquet(pa.table({"body": bodies}), row_group_size=2))
    assert found[1:3] == [(2, "no_body"), (3, "bad_encoding")]
    assert found[3]["body"] == "Four."


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_gz_suffix_may_mean_the_codec_or_the_whole_file(rows, pack):
    assert rows("a.parquet.gz", pack(as_parquet(ARTICLES, compression="gzip"))) == ARTICLES


def test_ids_that_pandas_saved_as_a_range_are_read(rows):
    frame = pd.DataFrame({"body": ["One.", "Two.", "Three."]}, pd.RangeIndex(10, 16, 2, name="id"))
    found = rows("a.parquet", frame.to_parquet(row_group_size=2))
    assert [row["id"] for row in found] == ["10", "12", "14"]


def test_a_table_may_have_no_rows(rows):
    assert rows("a.parquet", as_parquet(pa.table({"body": pa.array([], pa.string())}))) == []


def test_a_cut_off_or_corrupt_file_is_damaged(rows):
    content = as_parquet(ARTICLES, compression="none", write_page_checksum=True)
    for spoiled in (content[:-30], content[:3], content.replace(b"Velden", b"Welden")):
        with pytest.raises(DamagedObject, match="Parquet"):
            rows("a.parquet", spoiled)
