"""The report on an output that has had corrections, several commits a run, and named topics."""

from newsprism.report import page as report
from newsprism.report.findings import gather
from newsprism.report.page import render
from newsprism.runtime.table import manifest
from tests.report.newsroom import Page
from tests.tables.stored import Store, row


def test_repeats_are_counted_and_latest_leaves_them_out(site):
    store = Store(site.output, keep=["desk"])
    wrong = {"title": "Wrong", "kept": {"desk": "old"}}
    store.commit([row("x", **wrong), row("x", position=1, **wrong), row("y", position=2)], night=1)
    store.commit([row("x", "fix", 0, 2, **wrong), row("x", "fix", 1, 2, {"desk": "new"})], night=2)
    overview = Page(store).sections["overview"]
    assert "Articles 5" in overview and "Repeated ids 1 3 old rows counted" in overview

    found = gather(store.folder, "desk", latest=True)
    assert (found.total.articles, found.total.sentences, found.total.comments) == (2, 4, 2)
    assert list(found.breakdowns[0].top) == ["new"]
    assert "3 old rows left out" in render(found) and "Wrong" not in render(found)


def test_run_of_many_commits_counts_once(tmp_path):
    store = Store(tmp_path)
    for night in 1, 2:
        for wave in range(10 * night):
            paths = store.commit([last := row("x", f"{night}-{wave}", night=night)], night=night)
        store.commit([last], remove=paths, merging=True)
    assert [run.read for run in gather(store.folder).runs.scoring] == [20, 10]
    assert ["Written", "10", "20", "+10"] in Page(store).rows("runs")


def test_run_that_has_not_finished_is_said_to_be_partial(tmp_path):
    store = Store(tmp_path)
    store.commit([row("x")], night=1)
    assert "still going" not in Page(store).sections["overview"]
    manifest.append(store.folder, store.state, manifest.Manifest(number=2, unfinished=2))
    assert "still going" in Page(store).sections["overview"]


def test_topics_go_by_name_or_else_by_number_and_words(tmp_path):
    store, unnamed = Store(tmp_path), row("z", position=2)
    unnamed["comments"][0]["topic_name"] = None
    store.commit([row("x"), row("y", position=1), unnamed], night=1)
    page = Page(store)
    assert page.rows("topics")[1:] == [["cost", "2", "66.7%"], ["3 fare", "1", "33.3%"]]
    assert "Models: commenter@1, profiler@1." in page.html
    assert "cost · answers sentence 2" in page.sections["examples"]
    assert "topic 3 (fare) · from sentence 2" in page.sections["examples"]


def test_guard_is_quoted_with_its_confidence_and_roles_are_explained(tmp_path):
    store = Store(tmp_path)
    rows = [
        row("x", position=n, comments=[], withheld="harm", withheld_confidence=confidence)
        for n, confidence in enumerate([0.6, 0.8, None])
    ]
    store.commit(rows, night=1)
    page = Page(store)
    assert page.rows("withheld")[1][:2] == ["harm Looks like harm to a person (70% confident)", "3"]
    assert "Looks like harm to a person (60% confident)." in page.sections["examples"]
    assert "Consequence What the main event led to" in page.sections["roles"]


def test_article_that_goes_while_the_page_is_made_is_not_quoted(tmp_path, monkeypatch):
    store = Store(tmp_path)
    paths = store.commit([row("x", title="Libel"), stays := row("y", position=1)], night=1)

    def overtaken(findings):
        monkeypatch.setattr(report, "render", render)
        store.commit([stays], remove=paths)
        return render(findings)

    monkeypatch.setattr(report, "render", overtaken)
    page = Page(store)
    assert "Articles 1" in page.sections["overview"] and "Libel" not in page.html
