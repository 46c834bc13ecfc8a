"""`newsprism comment` and `newsprism erase`, and the filters that choose their rows."""

import io
import itertools
import json
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from newsprism.cli.main import app
from newsprism.models.analyzer import LocalAnalyzer
from newsprism.models.article import Comment
from newsprism.models.errors import UsageError
from newsprism.models.settings import Settings
from newsprism.ray_jobs.score.comment import comment
from newsprism.runtime import storage
from newsprism.runtime.readers import Fields
from newsprism.runtime.scoring.loading import Models
from newsprism.runtime.scoring.progress import Progress
from newsprism.runtime.table import verdicts
from newsprism.runtime.table.filters import Filters
from newsprism.runtime.table.schema import ARTICLES
from tests.review.outputs import Output, story
from tests.scoring.sites import FORMAT_1, PROFILE, Site, crash, dying_at, ids, jsonl
from tests.scoring.stand_ins import Inline, Killed

DATED = Fields(keep=("published",))


def dated(**dates):
    rows = ({"id": k, "body": f"The ferry {k} is back.", "published": v} for k, v in dates.items())
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def stored_text(site):
    def text(url, data):
        if url.endswith(".arrow"):
            return str(pa.ipc.open_stream(data).read_all().to_pylist())
        return str(pq.read_table(io.BytesIO(data)).to_pylist() if url.endswith("parquet") else data)

    return " ".join(url + text(url, data) for url, data in site.contents().items())


@pytest.mark.parametrize(
    ("where", "values", "chosen"),
    [
        ("x>9", ["10", "9", "9.5", "1e3", "many", None], [0, 2, 3]),
        ("x=7", ["7.0", "07", "8"], [0, 1]),
        ("x=9007199254740993", ["9007199254740993", "9007199254740992"], [0]),
        (
            "x<2025-01-01",
            ["2024-12-31T23:59:59Z", "2025-01-01", "Tue, 31 Dec 2024 10:00:00 GMT", "soon"],
            [0, 2],
        ),
        ("x<2025-01-01", ["1801011200000", "20241231"], [1]),
        ("x>2025-01-01", ["2025-01-01T23:00", "2025-01-01T23:00-05:00"], [1]),
        ("x>=2025-01-01T12:00", ["2025-01-01T12:00", "2025-01-01T11:59"], [0]),
        ("kept.x = a=b", ["a=b", "A=B"], [0]),
        ("x!=a", ["a", "b", None], [1]),
        ("id=007", ["007", "7"], [0]),
        ("x=01000", ["01000", "1000"], [0]),
        ("x=True", ["true", "TRUE", "false"], [0, 1]),
    ],
)
def test_filters_compare_numbers_and_dates_as_such(where, values, chosen):
    table = pa.Table.from_pylist([{"id": v, "kept": [("x", v)]} for v in values], ARTICLES)
    mask = Filters.parse(where=[where]).mask(table).to_pylist()
    assert [number for number, hit in enumerate(mask) if hit] == chosen


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_ids_may_come_from_any_editor(tmp_path, encoding):
    (tmp_path / "ids").write_bytes("007\r\n渡 1\r8 \n".encode(encoding))
    assert Filters.parse(ids_file=str(tmp_path / "ids")).ids == {"007", "渡 1", "8"}


def test_a_year_that_matches_nothing_is_told_how_to_write_a_date():
    assert "Write a date as" in str(Filters.parse(where=["published<2025"]).nothing_matched())


def test_erase_counts_the_ids_that_it_did_not_find(local):
    shutil.copytree(FORMAT_1, local.output)
    run = CliRunner().invoke(app, ["erase", local.output, "--id=007", "--id=8", "--id=x", "-y"])
    assert "no stored article has, and that will be kept out: 2." in run.stderr


def test_filters_that_make_no_sense_are_refused(tmp_path):
    (empty := tmp_path / "ids").write_text("\n")
    for given in ({"where": ["published"]}, {"where": ["x<soon"]}, {"ids_file": str(empty)}):
        with pytest.raises(UsageError):
            Filters.parse(**given)


@pytest.mark.parametrize("command", ["comment", "erase"])
@pytest.mark.parametrize(
    ("filters", "message"),
    [({"ids": ["z"]}, "no stored row matches"), ({"where": ["desk=sea"]}, "no field 'desk'")],
)
def test_unknown_field_or_no_match_changes_nothing(local, command, filters, message):
    shutil.copytree(FORMAT_1, local.output)
    before = local.contents()
    with pytest.raises(UsageError, match=message):
        getattr(local, command)(**filters)
    assert local.contents() == before


def test_chosen_rows_get_comments_with_no_input_and_later_runs_keep_them(site):
    data = dated(a="2024-05-01", b="2026-05-01", c="2026-06-01")
    site.put("a.jsonl", data)
    site.score(settings=PROFILE, fields=DATED)
    site.remove("a.jsonl")
    before = site.rows()
    assert site.comment(where=["published>2026-01-01"]).written == 2
    assert (site.scored, site.commented) == ([], ["b", "c"])
    comments = site.column("comments")
    assert [bool(each) for each in comments.values()] == [False, True, True]
    blank = {"comments": None, "models": None}
    assert [row | blank for row in site.rows()] == [row | blank for row in before]
    assert (site.comment(where=["published>2026-01-01"]).skipped, site.commented) == (2, [])
    site.put("a.jsonl", data + dated(d="2026-07-01"))
    site.score(settings=PROFILE, fields=DATED)
    site.score(settings=PROFILE, fields=DATED, version="2", rescore=True)
    assert site.column("comments") == comments | {"d": None}
    site.assert_holds("abcd")


def test_comments_with_other_settings_replace_the_old_ones_in_format_1(local):
    shutil.copytree(FORMAT_1, local.output)
    before = local.rows()
    local.comment(["007"], seed=7)
    first, second = local.rows()
    assert (first["comments"][0]["text"], second) == ("[7]", before[1])
    assert first["first_run"] == before[0]["run"]


@pytest.mark.parametrize("withheld", ["no_good_candidate", "unsupported_language"])
def test_a_row_with_no_new_draft_keeps_the_comments_that_are_still_allowed(
    local, monkeypatch, withheld
):
    def find_none(self, results, comments=None):
        return [replace(result, comments=[], withheld=withheld) for result in results]

    monkeypatch.setattr(LocalAnalyzer, "comment", find_none)
    monkeypatch.setattr(LocalAnalyzer, "load", lambda self, task: None)
    ferry = ["The ferry is back in service.", "Fares will not rise."]
    crash = ["Twelve people were killed when a bus crashed.", "Their families are in mourning."]
    Output(local.output).add(
        [
            story("kept", ["Who pays for the repairs?", "Will the tickets sell out?"], body=ferry),
            story("blocked", ["Will the tickets sell out?"], body=ferry),
            story("guarded", ["Who pays for the repairs?"], "Twelve die in crash", crash),
        ]
    )
    settings = Settings(tasks=("comment",), commenter="fast", block_list=("tickets", "ferry"))
    models = replace(Models.from_settings(settings), build=LocalAnalyzer)
    summary = comment(local.folder, Filters(), models, Inline(), Progress(quiet=True))
    kept, *others = local.rows()
    assert [(c["text"], c["topic_words"]) for c in kept["comments"]] == [
        ("Who pays for the repairs?", [])
    ]
    assert (kept["withheld"], kept["models"]["commenter"]) == (None, "toy@2")
    assert [row["comments"] for row in others] == [[], []]
    assert summary.warnings == {"earlier_comments": 1}


def test_comment_resumes_and_a_row_that_fails_stays_as_it_was(local):
    local.put("a.jsonl", jsonl(ids("a", 20), a18="RUDE"))
    local.score(settings=PROFILE)
    with pytest.raises(Killed):
        local.comment(before=Mock(side_effect=[None, Killed]))
    summary = local.comment()
    assert (summary.resumed, summary.written, summary.exit_code) == (8, 19, 3)
    assert [name for name, own in local.column("comments").items() if own is None] == ["a18"]
    local.assert_holds(ids("a", 20))


def test_comment_needs_stored_sentences(local):
    local.put("a.jsonl", jsonl(["a"]))
    local.score(settings=Settings(tasks=("comment",)))
    with pytest.raises(UsageError, match="no sentences"):
        local.comment(seed=1)


def test_erased_article_is_nowhere_and_never_comes_back(site):
    broken = b'{"id": "story-9", "body": "The ferry story-9 is\n'
    site.put("a.jsonl", jsonl(["a", "story-9", "b"]) + broken + b"junk\n")
    site.score(settings=PROFILE)
    site.put("b.jsonl", jsonl(["story-9", *ids("c", 30)]))
    crash(site, block=3)
    for row in site.rows()[:2]:
        verdicts.give(site.folder, row, Comment("Why?", 0, [], 1, [0]), True, "Why?")
    storage.write_bytes(site.folder.at("report.html"), b"story-9")
    found = site.erase(["story-9"])
    assert (found.rows, found.excerpts, found.staged) == (1, 1, 1)
    assert "story-9" not in stored_text(site) and len(verdicts.listing(site.folder)) == 1
    assert [row["excerpt"] for row in site.rows(rejects=True)] == ["", "junk"]
    assert site.score(settings=PROFILE).resumed == 16
    summary = site.score(version="2", rescore=True)
    assert (summary.erased, summary.read) == (2, summary.written + summary.rejected)
    assert "story-9" not in stored_text(site) and "story-9" not in site.scored
    site.assert_holds(["a", "b", *ids("c", 30)], rejects=2)


def test_retention_takes_every_row_of_an_old_id_and_counts_rows_with_no_date(local):
    local.put("a.jsonl", dated(a="2024-05-01", b="2026-05-01", c="last week", d="2020-01-01"))
    local.put("b.jsonl", dated(a="2026-01-01"))
    local.score(fields=DATED)
    found = local.erase(where=["published<2025-01-01"])
    assert (found.ids, found.rows, found.undecided) == (2, 3, 1)
    Path(local.input, "a.jsonl").touch()
    assert local.score(fields=DATED).exit_code == 0
    local.assert_holds(["b", "c"])


def test_retention_reaches_a_verdict_that_has_outlived_its_row(local):
    local.put("a.jsonl", dated(a="2024-05-01"))
    local.score(fields=DATED)
    verdicts.give(local.folder, local.rows()[0], Comment("Why?", 0, [], 1, [0]), True, "Why?")
    local.put("a.jsonl", dated(b="2026-05-01"))
    local.score(fields=DATED)
    local.erase(where=["published<2025-01-01"])
    assert local.files("_newsprism/verdicts") == []


def test_erase_that_dies_at_any_write_is_finished_by_the_same_command(tmp_path, monkeypatch):
    for step in itertools.count():
        here = Site(tmp_path / str(step))
        here.put("a.jsonl", jsonl(["a", "story-9"]))
        here.score()
        with dying_at(step, monkeypatch):
            here.erase(["story-9"])
            break
        with suppress(UsageError):  # the commit was made, and only its old file is left
            here.erase(["story-9"])
        assert "story-9" not in stored_text(here)
        here.assert_holds(["a"])
    assert step > 5


def test_erase_shows_the_count_and_asks(local):
    shutil.copytree(FORMAT_1, local.output)

    def erase(*arguments, answer=""):
        return CliRunner().invoke(app, ["erase", local.output, *arguments], input=answer)

    for refused in (erase("--id", "007"), erase("--id", "007", answer="n\n"), erase("--yes")):
        assert isinstance(refused.exception, UsageError) and local.ids() == ["007", "008"]
    assert "Erase 1 article (1 id)?" in erase("--id", "007", answer="y\n").output
    assert erase("--where", "lang=zh", "--yes").exit_code == 0
    local.assert_holds([], rejects=1)
