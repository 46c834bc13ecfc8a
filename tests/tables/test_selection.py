"""Which stored rows a reader gets, and in which order."""

import random
import shutil

import pytest

from newsprism import read_results
from newsprism.models.errors import NewsprismError, UsageError
from newsprism.runtime import storage
from newsprism.runtime.table import latest, reader
from newsprism.runtime.table.export import as_rows
from newsprism.runtime.table.export_plan import select
from newsprism.runtime.table.filters import Filters
from tests.report.newsroom import article, lines, score
from tests.report.test_command import FORMAT_1
from tests.tables.stored import Store, row, run_of


def place(each):
    return each["source"], each["position"]


def source(name, count, **options):
    return [row(f"{name}{n}", name, n, **options) for n in range(count)]


@pytest.mark.parametrize("seed", range(12))
def test_any_layout_gives_the_rows_that_a_plain_sort_does(tmp_path, monkeypatch, seed):
    draw = random.Random(seed)
    monkeypatch.setattr(latest, "SORTED_AT_ONCE", draw.choice([7, 1000]))
    monkeypatch.setattr(reader, "BATCH_BYTES", draw.choice([1, 1 << 20]))
    store, rows = Store(tmp_path, keep=["desk"]), []
    for commit in range(3):
        own = [
            row(f"{draw.randrange(40):03}", f"{name}{commit}", position, night)
            | {"kept": [("desk", draw.choice("xyz"))]}
            for name, night in zip("ab渡", draw.choices(range(1, 5), k=3), strict=True)
            for position in range(draw.randrange(1, 12))
        ]
        files = {}
        for each in own:
            files.setdefault(draw.randrange(1 + seed % 5), []).append(each)
        store.commit(*files.values())
        rows += own

    last = {each["id"]: each for each in sorted(rows, key=lambda r: (r["first_run"], *place(r)))}
    for only_latest in False, True:
        for where in [], ["desk=x"]:
            expected = [
                place(each)
                for each in rows
                if (not only_latest or last[each["id"]] is each)
                and (not where or each["kept"] == [("desk", "x")])
            ]
            selection, _ = select(store.folder, False, only_latest, Filters.parse(where=where))
            assert list(map(place, as_rows(selection.tables()))) == expected
    ids = [each["id"] for each in rows]
    assert selection.latest.repeated_ids == sum(ids.count(each) > 1 for each in last)


def test_correction_stays_the_latest_whatever_is_done_to_the_old_file(site):
    def titles():
        return {r["id"]: r["title"] for r in read_results(site.output, latest=True)}

    old = article(id="007", title="Wrong"), article(id="7", title="Other")
    site.put("z.jsonl", lines(*old))
    score(site)
    site.put("a.jsonl", lines(article(id="007", title="Right")))
    score(site)
    assert titles() == {"007": "Right", "7": "Other"}
    site.put("z.jsonl", lines(*old, article(id="8", title="More")))
    score(site)
    score(site, version="2", rescore=True)
    site.comment(["007"])
    site.erase(["7"])
    assert titles() == {"007": "Right", "8": "More"}


def test_row_that_was_scored_again_is_no_newer(tmp_path):
    store = Store(tmp_path)
    store.commit([row("x", "fix", night=2)])
    store.commit([row("x", "old", night=3, first_run=run_of(1))])
    assert [each["source"] for each in read_results(tmp_path, latest=True)] == ["fix"]


def test_format_1_row_gives_way_to_its_correction(local):
    shutil.copytree(FORMAT_1, local.output)
    assert [each["id"] for each in read_results(local.output, latest=True)] == ["007", "008"]
    local.put("a.jsonl", lines(article(id="007", title="Right")))
    score(local)
    titles = [each["title"] for each in read_results(local.output, latest=True)]
    assert titles == ["渡轮复航", "Right"]


def test_output_with_no_rows_has_no_latest(tmp_path):
    assert list(read_results(Store(tmp_path).output, latest=True)) == []


def test_rejects_have_no_latest():
    with pytest.raises(UsageError, match="cannot be read with --latest"):
        read_results(FORMAT_1, rejects=True, latest=True)


@pytest.mark.parametrize("only_latest", [False, True])
def test_files_merged_during_a_read_give_each_row_once(site, monkeypatch, only_latest):
    monkeypatch.setattr(reader, "_WHOLE_FILE_BYTES", 0)
    store, stored = Store(site.output), [*source("a", 4), *source("b", 9)]
    small = store.commit(stored[:6], stored[6:9], stored[9:])
    rows = read_results(site.output, latest=only_latest)
    shown = [next(rows) for _ in range(5)]
    store.commit(stored, remove=small, merging=True)
    assert list(map(place, [*shown, *rows])) == list(map(place, stored))


def test_latest_leaves_out_what_arrives_during_the_read(tmp_path):
    store, stored = Store(tmp_path), source("a", 4)
    small = store.commit(stored[:2], stored[2:])
    rows = read_results(tmp_path, latest=True)
    first = next(rows)
    store.commit([row("a0", "fix", night=2)])
    store.commit(stored, remove=small, merging=True)
    assert list(map(place, [first, *rows])) == list(map(place, stored))


def test_latest_stops_if_rows_that_it_compared_are_replaced(tmp_path):
    store = Store(tmp_path)
    _, second = store.commit(source("a", 2), source("b", 2))
    rows = read_results(tmp_path, latest=True)
    next(rows)
    store.commit([row("a0", "b", night=2)], remove=[second])
    with pytest.raises(NewsprismError, match="replaced the rows of b while"):
        list(rows)


def test_file_deleted_between_ranged_reads_is_gone_and_not_damaged(bucket, monkeypatch):
    monkeypatch.setattr(reader, "_WHOLE_FILE_BYTES", 0)
    store, noise = Store(bucket), [random.Random(n).randbytes(1 << 18).hex() for n in range(8)]
    (path,) = store.commit([row("x", position=n, title=text) for n, text in enumerate(noise)])
    assert [each["title"] for each in read_results(bucket)] == noise
    with pytest.raises(storage.ObjectChanged), reader.parquet(store.folder.at(path)) as file:
        storage.delete(store.folder.at(path))
        file.read(use_threads=False)
