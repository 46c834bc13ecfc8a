"""Workbooks, Arrow files, web pages and web archives."""

import gzip
import io
import sys

import openpyxl
import pyarrow as pa
import pytest

from newsprism.runtime.readers import DamagedObject, NotUnderstood, read_inputs
from tests.readers.saving import ARTICLES, BRIDGE, CHOIR, TRAM, outcome, stored

PARAGRAPHS = [
    "The Velden tram ran to the château on Sunday for the first time since the flood of last "
    "spring, and the town had made every seat free for the day.",
    "Renée Olk, who drove it, said that the line would now be open from six in the morning until "
    "midnight, and that two more cars would be delivered before the winter.",
]
PAGE = (
    "<!DOCTYPE html><html><head><title>Tram reopens</title></head><body>"
    '<nav><a href="/">Home</a> <a href="/sport">Sport</a></nav><article><h1>Tram reopens</h1>'
    f"<p>{'</p><p>'.join(PARAGRAPHS)}</p></article><footer>Privacy</footer></body></html>"
)


def as_workbook(**sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


def cells(rows):
    return [list(CHOIR), *(list(row.values()) for row in rows)]


def as_arrow(new_writer):
    table, data = pa.Table.from_pylist(ARTICLES), io.BytesIO()
    with new_writer(data, table.schema) as writer:
        writer.write_table(table, max_chunksize=2)
    return data.getvalue()


def response(address, status, kind, content):
    http = f"HTTP/1.1 {status}\r\nContent-Type: {kind}\r\n\r\n".encode() + content
    header = f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: {address}\r\n"
    return f"{header}Content-Length: {len(http)}\r\n\r\n".encode() + http + b"\r\n\r\n"


ARCHIVE = [
    response("https://a.example/logo", "200 OK", "image/png", b"\x89PNG"),
    response("https://a.example/gone", "404 Not Found", "text/html", PAGE.encode()),
    response(
        "https://a.example/tram", "200 OK", "text/html; charset=cp1252", PAGE.encode("cp1252")
    ),
]


def test_every_sheet_with_a_body_column_is_read_unless_one_is_named(rows):
    first = [["Weekly export"], [], *cells([TRAM, BRIDGE])]
    content = as_workbook(Notes=[["Made on Monday"]], May=first, June=cells([CHOIR]))
    assert rows("a.xlsx", content) == ARTICLES
    assert rows("a.xlsx", content, rows_at="June") == [CHOIR]
    with pytest.raises(NotUnderstood, match=r"no sheet July .*May, June"):
        rows("a.xlsx", content, rows_at="July")


def test_a_sheet_may_have_numbers_and_empty_last_cells(rows):
    content = as_workbook(News=[["id", "body", "title"], [7, "It opens."], [8]])
    assert rows("a.xlsx", content) == [
        {"id": "7", "title": "", "body": "It opens."},
        (3, "no_body"),
    ]


@pytest.mark.parametrize("new_writer", [pa.ipc.new_stream, pa.ipc.new_file])
def test_a_dataset_that_hugging_face_saved_is_read_without_its_notes(tmp_path, new_writer):
    stored(tmp_path, "data-00000-of-00001.arrow", as_arrow(new_writer))
    for name in ("dataset_info.json", "state.json"):
        stored(tmp_path, name, '{"description": "News of Velden."}')
    assert outcome(read_inputs(tmp_path)) == ARTICLES


@pytest.mark.parametrize("name", ["a.html", "tram"])
def test_a_page_gives_its_article_without_its_menus(rows, name):
    (found,) = rows(name, PAGE)
    assert (found["title"], found["body"]) == ("Tram reopens", "\n\n".join(PARAGRAPHS))


def test_an_archive_gives_each_page_under_its_address(rows):
    (found,) = rows("a.warc.gz", b"".join(map(gzip.compress, ARCHIVE)))
    assert (found["id"], found["body"]) == ("https://a.example/tram", "\n\n".join(PARAGRAPHS))


def test_a_page_that_the_crawler_cut_off_is_a_reject(rows):
    cut = ARCHIVE[2].replace(b"WARC-Type", b"WARC-Truncated: length\r\nWARC-Type")
    assert rows("a.warc", cut) == [(1, "too_large")]


def test_an_oversized_row_of_a_sheet_is_a_reject(rows):
    header, choir = cells([CHOIR])
    content = as_workbook(News=[header, choir, ["word " * 6500] * 520, choir])
    assert rows("a.xlsx", content) == [CHOIR, (3, "too_large"), CHOIR]


@pytest.mark.parametrize("cut", [8, 100])
@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.xlsx", lambda: as_workbook(News=cells(ARTICLES))),
        ("a.arrow", lambda: as_arrow(pa.ipc.new_stream)),
        ("a.feather", lambda: as_arrow(pa.ipc.new_file)),
        ("a.warc", lambda: b"".join(ARCHIVE)),
    ],
)
def test_a_file_that_is_cut_off_is_damaged(rows, name, make, cut):
    with pytest.raises(DamagedObject):
        rows(name, make()[:-cut])


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("a.xlsx", "openpyxl", "excel"),
        ("a.html", "trafilatura", "web"),
        ("a.warc", "warcio", "web"),
    ],
)
def test_a_missing_extra_is_named(rows, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(NotUnderstood, match=rf"newsprism\[{extra}\]"):
        rows(name, PAGE)


def test_joined_arrow_streams_are_not_read_as_the_first_alone(rows):
    with pytest.raises(DamagedObject, match="joined"):
        rows("a.arrow", as_arrow(pa.ipc.new_stream) * 2)
