import io
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from newsprism.models.errors import UsageError
from newsprism.runtime import storage
from newsprism.runtime.readers import Fields, Record, find_objects, read_inputs
from tests.readers.saving import (
    ARTICLES,
    CHOIR,
    COMPRESSORS,
    as_lines,
    as_parquet,
    as_table,
    outcome,
)


@pytest.fixture(params=["folder", "s3"])
def root(request, tmp_path):
    return request.getfixturevalue("bucket") if request.param == "s3" else str(tmp_path.resolve())


def fill(root, *names):
    for name in names:
        storage.write_bytes(storage.join(root, name), as_lines([CHOIR]).encode())


def names(root, objects):
    return [obj.url.removeprefix(f"{root}/") for obj in objects]


def test_objects_are_found_once_and_sorted_by_type(root):
    known = ["_late.jsonl", "a.JSONL.GZ", "b/c.snappy.parquet", "d.txt", "part-0"]
    clutter = ["_SUCCESS", ".a.crc", "._d.txt", "~$e.csv", "_temporary/0/a.csv", ".git/a.json"]
    fill(root, *known, *clutter, "e.docx", "LICENSE", "out/articles/f.parquet")
    found = find_objects([root, f"{root}/*.txt", f"{root}/b/"], exclude=[f"{root}/out"])
    assert (names(root, found.objects), names(root, found.unknown)) == (known, ["e.docx"])


def test_what_is_hidden_can_be_named(root):
    fill(root, ".cache/a.csv", "_raw/b.csv", ".c.csv")
    found = find_objects([f"{root}/.cache", f"{root}/_*/*.csv", f"{root}/.c.csv"])
    assert len(found.objects) == 3


def test_an_input_that_matches_nothing_is_an_error_even_beside_others(root):
    fill(root, "news/a.jsonl", "other/a.pdf")
    for find in (find_objects, lambda inputs: next(read_inputs(inputs))):
        with pytest.raises(UsageError, match=r"no input matches .*/new:"):
            find([f"{root}/news", f"{root}/new"])
    with pytest.raises(UsageError, match=r"known type.*a\.pdf"):
        find_objects(f"{root}/other")


def test_a_file_and_a_link_to_it_are_one_object(tmp_path):
    fill(tmp_path, "a.jsonl")
    (tmp_path / "latest.jsonl").symlink_to("a.jsonl")
    assert [Path(obj.url).name for obj in find_objects(tmp_path).objects] == ["a.jsonl"]
    assert outcome(read_inputs([tmp_path, tmp_path / "a.jsonl"])) == [CHOIR]


def test_unreadable_objects_are_reported_and_the_rest_are_read(root):
    fill(root, "c.docx", "d.jsonl")
    storage.write_bytes(f"{root}/a.jsonl.gz", COMPRESSORS[".gz"](b"{}\n" * 99)[:-9])
    storage.write_bytes(f"{root}/b.csv", b"ref,blob\n1,Text.\n")
    *unread, record = read_inputs(root)
    assert [item.reason for item in unread] == ["damaged", "not_understood", "unknown_type"]
    assert all(item.url in item.message for item in unread)
    assert isinstance(record, Record)


@pytest.mark.parametrize(
    "content",
    [
        as_lines(ARTICLES).encode(),
        COMPRESSORS[".gz"](as_table(ARTICLES).encode()),
        as_parquet(ARTICLES),
    ],
    ids=["lines", "compressed table", "parquet"],
)
def test_standard_input_is_told_by_its_content(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    items = list(read_inputs("-"))
    assert (outcome(items), items[0].url) == (ARTICLES, "standard input")


def test_a_pipe_is_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=["Fair\nIt opens."], daemon=True).start()
    assert [item.article.title for item in read_inputs(pipe)] == ["Fair"]


def test_reading_a_local_text_file_loads_nothing_heavy(tmp_path):
    fill(tmp_path, "a.jsonl")
    script = (
        "import sys; from newsprism.runtime.readers import read_inputs;"
        "list(read_inputs(sys.argv[1]));"
        "print({'boto3', 'chardet', 'ftfy', 'pyarrow', 'ray', 'torch'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "set()\n"


def test_a_folder_of_markers_alone_holds_no_objects(tmp_path):
    fill(tmp_path, "_SUCCESS")
    assert (find_objects(tmp_path).objects, list(read_inputs(tmp_path))) == ([], [])


@pytest.mark.parametrize("name", ["part-00000", "000000_0.gz", "news.2026-12-30"])
@pytest.mark.parametrize("write", [as_lines, as_table, as_parquet])
def test_a_file_with_no_suffix_is_told_by_its_content(rows, name, write):
    assert rows(name, write(ARTICLES)) == ARTICLES


def test_a_binary_file_with_no_suffix_is_of_unknown_type(tmp_path):
    (tmp_path / "core").write_bytes(bytes(range(256)) * 9)
    assert [item.reason for item in read_inputs(tmp_path)] == ["unknown_type"]


def test_a_kept_field_is_found_in_the_path_unless_the_row_has_it(tmp_path):
    path = tmp_path / "dt=2026-12-30/desk=city%20hall/by=__HIVE_DEFAULT_PARTITION__/a.jsonl"
    storage.write_bytes(path, as_lines([CHOIR, {**CHOIR, "dt": "own"}]).encode())
    found = [item.kept for item in read_inputs(path, Fields(keep=("dt", "desk", "by")))]
    assert found == [{"dt": dt, "desk": "city hall", "by": None} for dt in ("2026-12-30", "own")]
