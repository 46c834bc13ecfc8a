"""The same articles as other tools lay them out: none is merged, lost or garbled."""

import csv
import gzip
import io
import json
import re

import pandas as pd
import pyarrow as pa
import pytest

from newsprism.runtime import storage
from newsprism.runtime.readers import Fields, Record, Unread, read_inputs
from tests.readers.saving import ARTICLES, COMPRESSORS, as_lines, as_parquet, as_table

URL = "https://velden.example/news/"


def each(shape):
    return [shape(*article.values()) for article in ARTICLES]


def hit(id_, title, body):
    source = {"title": title, "body": body, "tags": [{"name": "city"}]}
    return {"_index": "news", "_id": id_, "_score": 1.0, "_source": source}


def mongo(id_, title, body):
    seen = {"$date": {"$numberLong": "1772355600000"}}
    return {"_id": {"$oid": id_}, "title": title, "content": body, "seen": seen}


def bigquery(id_, title, body):
    authors = [{"name": "Ada Olk"}]
    return {"article_id": id_, "headline": title, "body_text": body, "authors": authors}


def newspaper(id_, title, body):
    meta = {"og": {"title": title, "type": "article"}, "description": "From Velden."}
    lists = {"authors": ["Ada Olk"], "keywords": [], "movies": [], "images": [URL + "a.jpg"]}
    return {"title": title, "text": body, "html": "<html></html>", "meta_data": meta, **lists}


def news_please(id_, title, body):
    return {"description": "From Velden.", "maintext": body, "text": None, "title": title}


def scraped(id_, title, body):
    return {"url": URL + id_, "title": [title], "body": body.split("\n\n")}


def gdelt(id_, title, body):
    return {"url": URL + id_, "title": title, "seendate": "20260301T090000Z", "domain": "velden"}


def dynamo(id_, title, body):
    return {"id": {"S": id_}, "title": {"S": title}, "body": {"S": body}}


def arrow_stream(rows):
    table, data = pa.Table.from_pylist(rows), io.BytesIO()
    with pa.ipc.new_stream(data, table.schema) as writer:
        writer.write_table(table)
    return data.getvalue()


def by_columns(rows):
    return pd.DataFrame(rows).to_dict("list")


def flat(rows):
    return [{**row, "body": " ".join(row["body"].split())} for row in rows]


SEARCH = {"took": 2, "hits": {"total": {"value": 3}, "hits": each(hit)}}
VIEWER = {
    "features": [{"feature_idx": 0, "name": "body", "type": {"dtype": "string"}}],
    "rows": [{"row_idx": n, "row": a, "truncated_cells": []} for n, a in enumerate(ARTICLES)],
}
SPARK = {"doublequote": False, "escapechar": "\\", "quoting": csv.QUOTE_ALL}
WINDOWS = as_table([a | {"": ""} for a in ARTICLES], ";").replace("\n0", "\r\n0") + ";;;\r\n"
POSTGRES = "id\ttitle\tbody\n" + "".join(
    "\t".join(a.values()).replace("\n", "\\n") + "\n" for a in ARTICLES
)
EXPORTS = {
    "Excel CSV": {"a.csv": WINDOWS.encode("utf-8-sig")},
    "Chinese Excel CSV": {
        "a.csv": WINDOWS.replace("id;title;body", "编号;标题;正文").encode("gb18030")
    },
    "PowerShell": {"a.csv": ("#TYPE Story\n" + as_table(ARTICLES, quoting=1)).encode("utf-16")},
    "Elasticsearch search": {"a.json": json.dumps(SEARCH, indent=2)},
    "elasticdump": {"a.json": as_lines(each(hit))},
    "mongoexport": {"a.json": as_lines(each(mongo))},
    "mongoexport --pretty": {"a.json": "\n".join(json.dumps(r, indent="\t") for r in each(mongo))},
    "BigQuery JSON": {"a-000000000000": gzip.compress(as_lines(each(bigquery), True).encode())},
    "DynamoDB export": {"a.json": as_lines([{"Item": row} for row in each(dynamo)])},
    "Solr": {"a.json": json.dumps({"response": {"docs": each(scraped)}}, indent=1)},
    "Airtable": {
        "a.json": json.dumps({"records": [{"id": "r" + a["id"], "fields": a} for a in ARTICLES]})
    },
    "GraphQL": {
        "a.json": json.dumps({"data": {"posts": {"edges": [{"node": a} for a in ARTICLES]}}})
    },
    "Firebase": {"a.json": json.dumps({"articles": {"-N" + a["id"]: a for a in ARTICLES}})},
    "sections": {"a.json": json.dumps({"sections": [{"name": "All", "stories": ARTICLES}]})},
    "splits by columns": {
        "a.json": json.dumps({"train": by_columns(ARTICLES[:2]), "test": by_columns(ARTICLES[2:])})
    },
    "Scrapy, run twice": {
        "a.json": "".join(
            "[\n" + as_lines(part).replace("}\n{", "},\n{") + "]"
            for part in (each(scraped)[:2], each(scraped)[2:])
        )
    },
    "newspaper3k": {f"{n}.json": json.dumps(row) for n, row in enumerate(each(newspaper))},
    "news-please": {
        f"{n}.json": json.dumps(row, indent=4) for n, row in enumerate(each(news_please))
    },
    "Hugging Face folder": {
        "dataset_dict.json": '{"splits": ["train"]}',
        "train/data-00000-of-00001.arrow": arrow_stream(ARTICLES),
        "train/dataset_info.json": '{"description": ""}',
        "train/state.json": '{"_data_files": [{"filename": "data-00000-of-00001.arrow"}]}',
    },
    "Hugging Face viewer": {"a.json": json.dumps(VIEWER)},
    "Spark CSV": {
        "_SUCCESS": "",
        "_committed_17": '{"added": []}',
        ".part-00000.csv.crc": b"crc\0",
        "dt=1/part-00000-c000.csv.bz2": COMPRESSORS[".bz2"](as_table(ARTICLES, **SPARK).encode()),
        "dt=2/part-00001-c000.csv": "id,title,body\n",
    },
    "Postgres COPY": {"a.tsv": POSTGRES},
}
HEADLESS = as_table(ARTICLES).partition("\n")[2]
FEED = "".join(f"<item><title>{a['title']}</title></item>\n" for a in ARTICLES)
REFUSED = {
    "GDELT list": ("a.json", json.dumps({"articles": each(gdelt)}), "--body-field NAME"),
    "GDELT events": ("a.export.CSV", f"11\t20260301\t\tUSA\t{URL}1\n" * 3, "no header row"),
    "Hive text": (
        "000000_0",
        "".join("\x01".join(a.values()) + "\n" for a in flat(ARTICLES)),
        "no header row",
    ),
    "Spark text": (
        "part-00000-0a1b2c3d-c000.txt",
        "".join(a["body"] + "\n" for a in flat(ARTICLES)),
        "no header row",
    ),
    "Redshift": (
        "unload000",
        "1|Fair|It opens.\n2|Show|It is off.\n3|Tram|It runs.\n",
        "no header row",
    ),
    "no header or suffix": ("news", HEADLESS, "no header row"),
    "RSS": ("feed", f'<?xml version="1.0"?>\n<rss><channel>{FEED}</channel></rss>', "is XML"),
    "mysqldump": ("dump", "-- MySQL dump\nINSERT INTO news VALUES (1,'It opens.');\n", "SQL dump"),
}
HINTED = {
    "a.csv": pd.json_normalize(each(hit)).to_csv(index=False).encode(),
    "a.parquet": as_parquet([{"offset": 1, "value": article} for article in ARTICLES]),
}


def saved(folder, files):
    for name, content in files.items():
        storage.write_bytes(
            folder / name, content.encode() if isinstance(content, str) else content
        )
    return folder


def texts(items):
    return [(i.article.title, i.article.body) if isinstance(i, Record) else i for i in items]


@pytest.mark.parametrize("tool", EXPORTS)
def test_an_export_needs_no_flags(tmp_path, tool):
    assert texts(read_inputs(saved(tmp_path, EXPORTS[tool]))) == each(lambda _, *text: text)


@pytest.mark.parametrize("tool", REFUSED)
def test_an_export_that_cannot_be_read_is_not_merged_into_one_article(tmp_path, tool):
    name, content, cause = REFUSED[tool]
    (item,) = read_inputs(saved(tmp_path, {name: content}))
    assert isinstance(item, Unread) and cause in item.message


@pytest.mark.parametrize("name", HINTED)
def test_following_a_hint_loses_no_title(tmp_path, name):
    (item,) = read_inputs(saved(tmp_path, {name: HINTED[name]}))
    flags = dict(re.findall(r"--(\w+)-field ([\w.]*\w)", item.message))
    assert texts(read_inputs(tmp_path, Fields(**flags))) == each(lambda _, *text: text)


def test_an_envelopes_own_fields_are_the_articles_too(items):
    found = items("a.json", json.dumps(SEARCH), keep=["_index", "_source.tags.0.name"])
    assert [(r.article.id, *r.kept.values()) for r in found] == each(
        lambda n, *_: (n, "news", "city")
    )


@pytest.mark.parametrize("first", ["1,000 march", "COVID-19,", '"No," he says', "BEGIN again"])
def test_an_article_that_starts_like_data_is_still_an_article(rows, first):
    (found,) = rows("000001_2.txt", f"{first}\n2,500 came, police said.\n")
    assert found["title"] == first
