"""Labels in the formats that `score` reads."""

import json

import pandas as pd
import pytest

from newsprism.models.errors import UsageError
from newsprism.models.guard.corpus import parse_row as parse_case
from newsprism.models.profiler.corpus import parse_row
from newsprism.runtime.training.corpus import find_parts, read_rows
from tests.fiction import labelled_rows

WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "tsv.gz": lambda table, path: table.to_csv(path, index=False, sep="\t"),
    "json": lambda table, path: table.to_json(path, orient="records"),
    "parquet": lambda table, path: table.to_parquet(path),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
}


def read(path, rows, suffix="csv"):
    WRITERS[suffix](pd.DataFrame(rows), path / f"train.{suffix}")
    return [row for _, row in read_rows(find_parts(str(path), "train", whole=True))]


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("by_sentence", [False, True])
def test_every_format_gives_the_same_partly_labelled_articles(tmp_path, suffix, by_sentence):
    articles = labelled_rows(3)
    articles[1]["sentences"][0]["role"] = None
    if by_sentence:
        rows = [
            {"id": number, "title": article["title"], **sentence}
            for number, article in enumerate(articles)
            for sentence in article["sentences"]
        ]
    else:
        as_cell = list if suffix in ("json", "parquet") else json.dumps
        rows = [{**article, "sentences": as_cell(article["sentences"])} for article in articles]
    assert [*map(parse_row, read(tmp_path, rows, suffix))] == [*map(parse_row, articles)]


def test_a_sorted_sheet_goes_back_into_its_articles(tmp_path):
    cells = [("B", 1, "Fine.", "none"), ("A", 0, "1984", "none"), ("B", 0, "True", "main_event")]
    rows = [dict(zip(("Headline", "Index", "Sentence", "Role"), row, strict=True)) for row in cells]
    found = [(a.title, a.sentences) for a in map(parse_row, read(tmp_path, rows))]
    assert found == [("B", ["True", "Fine."]), ("A", ["1984"])]


def test_a_sentence_of_no_article_is_refused(tmp_path):
    with pytest.raises(UsageError, match="line 2: a sentence needs its article's id or title"):
        read(tmp_path, [{"text": "It sailed.", "role": "main_event"}])


def test_a_guards_labels_come_from_a_sheet_too(tmp_path):
    (row,) = read(tmp_path, [{"text": "What a lovely boat.", "label": 0}])
    assert parse_case(row).labels == {"offensive": False}
