"""The report's numbers, against values worked by hand and against the rows themselves."""

import random
from collections import Counter

import pytest

from newsprism.models.article import ROLES
from newsprism.models.errors import NewsprismError, UsageError
from newsprism.report import breakdown
from newsprism.runtime import storage
from newsprism.runtime.table import reader
from tests.report.newsroom import article, findings, lines, score


def nonzero(counts):
    return {name: count for name, count in counts.items() if count}


@pytest.mark.parametrize("whole_file_bytes", [0, 1 << 20])
def test_counts_equal_those_of_the_rows(site, monkeypatch, whole_file_bytes):
    monkeypatch.setattr(reader, "BATCH_BYTES", 5000)
    monkeypatch.setattr(reader, "_WHOLE_FILE_BYTES", whole_file_bytes)
    draw = random.Random(0)
    for name, tasks in ("a", ("profile", "comment")), ("b", ("profile",)), ("c", ("comment",)):
        rows = [
            article(
                draw.choices(ROLES, k=draw.randrange(12)),
                draw.sample(range(6), 2),
                draw.choice([None, None, "political", "tragedy"]),
                publisher=draw.choice(["Coast", "Hill"]),
            )
            for _ in range(30)
        ]
        site.put(f"{name}.jsonl", lines(*rows, "{", {"title": "No body"}, "{"))
        score(site, tasks)

    found, rows = findings(site, "publisher"), site.rows()
    assert (found.total.articles, found.total.profiled, found.total.asked) == (90, 60, 60)
    assert found.withheld == Counter(row["withheld"] for row in rows if row["withheld"])
    assert found.warnings == Counter(w["code"] for row in rows for w in row["warnings"])
    assert [(r.reason, r.rows) for r in found.rejects] == [("bad_json", 6), ("no_body", 3)]
    assert sum(map(Counter, found.positions), Counter()) == found.total.roles
    topics = Counter(comment["topic"] for row in rows for comment in row["comments"] or ())
    assert found.topics["commenter@1", "en"].comments == topics
    assert found.breakdowns[0].top.keys() == {"Coast", "Hill"}
    for publisher, counts in found.breakdowns[0].top.items():
        own = [row for row in rows if row["kept"]["publisher"] == publisher]
        assert nonzero(counts.roles) == Counter(
            s["role"] for r in own for s in r["sentences"] or ()
        )
        assert counts.withheld == sum(row["withheld"] is not None for row in own)


def test_positions_are_the_lead_and_fifths_of_the_rest(local):
    long = [ROLES[0], *(role for role in ROLES[1:6] for _ in range(2))]
    local.put("a.jsonl", lines(article(long), article([]), article(["none", "expectation"])))
    score(local)
    assert [nonzero(roles) for roles in findings(local).positions] == [
        {"main_event": 1, "none": 1},
        {"consequence": 2},
        {"previous_event": 2},
        {"current_context": 2, "expectation": 1},
        {"historical_event": 2},
        {"anecdotal_event": 2},
    ]


def test_topics_of_different_models_and_languages_stay_apart(local):
    local.put("a.jsonl", lines(article(text="ferry"), article(text="渡轮", lang="zh")))
    score(local)
    local.put("b.jsonl", lines(article(text="tram"), article(text="tram")))
    score(local, version="2")
    assert {key: (t.comments[3], t.words[3][1]) for key, t in findings(local).topics.items()} == {
        ("commenter@2", "en"): (2, "tram"),
        ("commenter@1", "en"): (1, "ferry"),
        ("commenter@1", "zh"): (1, "渡轮"),
    }


@pytest.mark.parametrize("tracked", [5, 1000])
def test_many_values_give_exact_top_counts_and_a_remainder(local, monkeypatch, tracked):
    monkeypatch.setattr(reader, "BATCH_BYTES", 1)
    monkeypatch.setattr(breakdown, "TRACKED", tracked)
    monkeypatch.setattr(breakdown, "SHOWN", 2)
    # "Late" is forgotten after its first row, so one pass would count it short.
    names = ["Late", *["Early"] * 30, *(f"Rare {n}" for n in range(60)), *["Late"] * 40, None, " "]
    local.put("a.jsonl", lines(*(article(publisher=name) for name in names)))
    score(local)
    (found,) = findings(local, "publisher").breakdowns
    assert [(name, c.articles) for name, c in found.top.items()] == [("Late", 41), ("Early", 30)]
    assert (found.other.articles, found.other.sentences, found.missing.articles) == (60, 60, 2)
    assert found.distinct == (62 if tracked > 62 else None)


def test_long_values_that_start_alike_stay_apart(local):
    local.put("a.jsonl", lines(*(article(publisher="x" * 5000 + end) for end in "aab")))
    score(local)
    top = findings(local, "publisher").breakdowns[0].top
    assert [counts.articles for counts in top.values()] == [2, 1]
    assert max(map(len, top)) < 300


def test_rows_scored_before_a_field_was_kept_have_no_value(local):
    local.put("a.jsonl", lines(article(publisher="Coast")))
    score(local, keep=())
    with pytest.raises(UsageError, match=r"kept: none.*\nUse --by lang"):
        findings(local, "publisher")
    local.put("b.jsonl", lines(article(publisher="Coast")))
    score(local)
    (found,) = findings(local, "publisher").breakdowns
    assert (found.top["Coast"].articles, found.missing.articles) == (1, 1)


def test_lang_is_the_language_and_kept_lang_the_field(local):
    local.put("a.jsonl", lines(article(lang="en")))
    score(local, keep=("lang",))
    fields = [findings(local, by).breakdowns[0].field for by in ("lang", "kept.lang")]
    assert [field.kept for field in fields] == [False, True]
    assert findings(local).breakdowns == []


def test_uncommitted_files_are_not_counted(local):
    local.put("a.jsonl", lines(article()))
    score(local)
    (url,) = local.files("articles")
    storage.write_bytes(url.replace("/00000001-", "/00000002-"), storage.read_bytes(url))
    assert findings(local).total.articles == 1


def commit_while_reading(site, monkeypatch, times):
    """Each time, a run replaces every row just as the report begins on the articles."""
    batches, sizes = reader.scan, list(range(2, 2 + times))

    def overtaken(folder, state, kind, columns):
        if kind == "articles" and sizes:
            site.put("a.jsonl", lines(*[article()] * sizes.pop(0)))
            score(site)
        return batches(folder, state, kind, columns)

    site.put("a.jsonl", lines(article(), "{"))
    score(site)
    monkeypatch.setattr(reader, "scan", overtaken)


def test_run_that_replaces_files_meanwhile_is_reported_whole(site, monkeypatch):
    commit_while_reading(site, monkeypatch, times=1)
    found = findings(site)
    assert (found.commit, found.total.articles, found.rejected) == (2, 2, 0)
    assert [run.read for run in found.runs.scoring] == [2, 2]


def test_run_that_only_adds_meanwhile_is_left_out_whole(local, monkeypatch):
    local.put("a.jsonl", lines(article()))
    score(local)
    batches = reader.scan

    def overtaken(*arguments):
        monkeypatch.setattr(reader, "scan", batches)
        local.put("b.jsonl", lines(article(), article()))
        score(local)
        return batches(*arguments)

    monkeypatch.setattr(reader, "scan", overtaken)
    found = findings(local)
    assert (found.total.articles, len(found.runs.scoring), found.runs.last.read) == (1, 1, 1)


def test_endless_commits_end_in_an_error(local, monkeypatch):
    commit_while_reading(local, monkeypatch, times=reader.ATTEMPTS)
    with pytest.raises(NewsprismError, match="again when they have ended"):
        findings(local)


def test_damaged_or_missing_file_is_named(local):
    local.put("a.jsonl", lines(article()))
    score(local)
    (url,) = local.files("articles")
    storage.write_bytes(url, b"not Parquet")
    with pytest.raises(NewsprismError, match=f"{url} is damaged"):
        findings(local)
    storage.delete(url)
    with pytest.raises(NewsprismError, match=f"missing or has changed: {url}"):
        findings(local)
