"""What the desk lists, stores and exports, through its HTTP routes."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import httpx
import pyarrow.parquet as pq
import pytest

from newsprism.review import desk as desk_module
from newsprism.runtime import storage
from newsprism.runtime.table import manifest, verdicts
from newsprism.runtime.table.erase import erase
from newsprism.runtime.table.filters import Filters
from newsprism.runtime.table.folder import OutputFolder
from tests.review.outputs import Output, desk, story
from tests.scoring.sites import Site, jsonl

FORMAT_1 = Path(__file__).parents[1] / "scoring" / "format_1"


def night(prefix, count, **fields):
    return [story(f"{prefix}{number}", **fields) for number in range(count)]


def ids(rows):
    return [row["id"] for row in rows]


@pytest.mark.parametrize("search_s", [0, 60])
def test_every_story_with_drafts_comes_once_and_the_newest_first(output, monkeypatch, search_s):
    monkeypatch.setattr(desk_module, "_SEARCH_S", search_s)
    old, new = night("old", 45), night("new", 23)
    output.add([story("withheld", []), *old], group_rows=100)
    output.add([*new, story("profiled") | {"comments": None}])
    output.add(night("none", 9, drafts=[]))
    with desk(output.url) as client:
        assert client.ids() == ids(new + old)


def test_drafts_added_to_an_old_night_are_the_newest(output):
    first = output.add([story("old", [])])
    output.add([story("new")])
    path = output.add([story("old")], replacing=first)
    marked = {path: replace(output.state.files[path], commented="by a later command")}
    manifest.append(output.folder, output.state, manifest.Manifest(number=4, files=marked))
    with desk(output.url) as client:
        assert client.ids() == ["old", "new"]


def test_opening_reads_only_the_row_groups_that_it_shows(output, monkeypatch):
    output.add(night("old", 200), group_rows=25)
    output.add(night("profiled", 200, drafts=[]), group_rows=25)
    monkeypatch.setattr(desk_module, "_SEARCH_S", 60)
    reads, read = [], pq.ParquetFile.read_row_group

    def noting(file, group, columns, **options):
        reads.append((group, columns and sorted(columns)))
        return read(file, group, columns, **options)

    monkeypatch.setattr(pq.ParquetFile, "read_row_group", noting)
    with desk(output.url) as client:
        assert len(client.ask("stories")["stories"]) == 20
    assert [each for each in reads if each[1] is None] == [(0, None)] and len(reads) == 2
    with desk(output.url, ids=["old190"]) as client:
        assert client.ids() == ["old190"]
    assert reads[2:-1] == [*((group, ["id"]) for group in range(8)), (7, None)]


def test_the_pages_filters_narrow_the_commands(output):
    output.add([story("a", section="sport"), story("b", topics=["risk"]), story("c")])
    output.add([story("d", topics=["risk", "cost"], section="sport")])
    with desk(output.url) as client:
        batch = client.ask("stories")
        assert set(batch["topics"]) == {"cost", "doubt", "praise", "risk"}
        assert set(batch["values"]["section"]) == {"local", "sport"}
        assert client.ids(field="section", value="sport") == ["d", "a"]
        shown = [[d["text"] for d in each["drafts"]] for each in client.stories(topic="risk")]
        assert shown == [["On risk of d."], ["On risk of b."]]
    with desk(output.url, where=["run_date=2026-01-01"]) as client:
        assert client.ids(field="section", value="sport") == ["a"]


def test_verdicts_survive_a_restart_and_fill_the_views(anywhere):
    anywhere.add([story("a"), story("b"), story("c", ["Only."]), story("d")])
    with desk(anywhere.url) as client:
        a, b, c, _ = client.stories()
        client.judge(a, 0, "accepted")
        client.judge(a, 1, "accepted", "My own words.")
        client.judge(b, 0, "accepted")
        client.judge(b, 0, "rejected")
        client.judge(b, 1, "accepted")
        client.judge(b, 1, None)
        client.judge(c, 0, "rejected")
    with desk(anywhere.url) as client:
        accepted = {"On cost of a.": "accepted", "My own words.": "edited"}
        rejected = {"On cost of b.": "rejected", "Only.": "rejected"}
        assert client.verdicts() == accepted | rejected
        assert client.verdicts(view="accepted") == accepted
        assert client.verdicts(view="rejected") == rejected
        assert client.ids(view="open") == ["b", "d"]


def test_a_verdict_that_is_taken_back_leaves_no_copy_of_its_story(output):
    output.add([story("a")])
    with desk(output.url) as client:
        (a,) = client.stories()
        client.judge(a, 0, "accepted").raise_for_status()
        client.judge(a, 0, None)
    assert storage.list_objects(output.folder.state("verdicts")) == []


def test_two_desks_lose_none_of_each_others_verdicts(anywhere):
    anywhere.add(night("a", 4))
    with desk(anywhere.url) as one, desk(anywhere.url) as other, ThreadPoolExecutor(6) as pool:
        for number, each in enumerate(one.stories() * 3):
            pool.submit((one, other)[number // 4 % 2].judge, each, number // 4, "accepted")
        pool.shutdown()
        assert len(other.verdicts()) == 12


def test_a_verdict_stays_with_its_own_draft_when_files_are_rewritten(output):
    path = output.add([story("a", ["One.", "Two.", "Three."]), story("b", ["One."])])
    with desk(output.url) as client:
        a, _ = client.stories()
        client.judge(a, 0, "accepted")
        client.judge(a, 1, "rejected")
        namesake = story("a", ["One."], body=["Another text under the same id."])
        again = [story("b", ["One."]), namesake, story("a", ["New.", "Three.", "One."])]
        output.add(again, replacing=path)
        client.judge(a, 2, "accepted")  # from a page that was loaded before
        shown = [
            [(draft["text"], draft["verdict"], draft["earlier"]) for draft in each["drafts"]]
            for each in client.stories()
        ]
    assert shown[0] == [("One.", None, False)]
    assert shown[1] == [
        ("New.", None, False),
        ("Three.", "accepted", False),
        ("One.", "accepted", False),
        ("Two.", "rejected", True),
    ]


def test_text_that_has_been_corrected_is_not_offered_accepted_or_exported(output):
    output.add([*night("a", 9), *map(story, ["body", "title", "resent", "undone", "gone"])])
    with desk(output.url, where=["section=local"]) as client:
        for each in (before := client.stories()[9:]):
            client.judge(each, 0, "accepted")
        wrong = {"body": ["It sank."], "section": "sport"}
        output.add([story("body", [], **wrong), story("undone", **wrong), story("resent", [])])
        output.add([*night("b", 8), story("title", title="Put right"), story("undone", [])])
        shown = [each["row"] for each in client.stories() if not each["row"]["id"][1].isdigit()]
        assert ids(shown) == ["title", "resent", "undone", "gone"]
        assert shown[0]["title"] == "Put right"
        assert ids(client.export()) == ["resent", "undone", "gone"]
        assert client.ids(view="accepted") == ["gone", "undone", "resent"]
        assert "corrected" in client.judge(before[0], 1, "accepted").json()["error"]


def test_a_correction_in_the_same_file_takes_its_verdicts_out_of_the_export(tmp_path):
    site = Site(tmp_path)
    site.put("a.jsonl", jsonl("abc"))
    site.score()
    with desk(site.output) as client:
        for each in client.stories():
            client.judge(each, 0, "accepted")
        site.put("a.jsonl", jsonl("ab", a="The ferry is not back."))
        site.score()
        assert ids(client.export()) == ["b", "c"]


def test_the_newest_night_is_shown_without_opening_older_files(output):
    storage.delete(output.folder.at(output.add(night("old", 3))))
    output.add(night("new", 30))
    with desk(output.url) as client:
        assert len(client.ask("stories")["stories"]) >= 20


def test_listing_goes_on_after_its_file_is_replaced(output):
    old, new = night("old", 3), night("new", 40)
    output.add(old)
    path = output.add(new)
    with desk(output.url) as client:
        batch = client.ask("stories")
        output.add(new[1:], replacing=path)
        assert client.ids(at=batch["next"]) == ids(new[1:] + old)


def test_verdicts_outlive_a_real_run_and_go_with_an_erased_story(tmp_path):
    site = Site(tmp_path)
    site.put("a.jsonl", jsonl(["kept", "gone"]))
    site.score()
    with desk(site.output) as client:
        for each in (before := client.stories()):
            client.judge(each, 0, "accepted", f"About {each['row']['id']}.")
        site.put("a.jsonl", jsonl(["new", "gone", "kept"]))
        site.score()
        assert client.verdicts() == {"About kept.": "edited", "About gone.": "edited"}
        erase(OutputFolder(site.output), Filters.parse(["gone"]), print, print)
        assert "erased" in client.judge(before[1], 0, "accepted").json()["error"]
        assert ids(client.export()) == ["kept"]
    stored = [storage.read_bytes(url) for url in site.files("_newsprism/verdicts")]
    assert len(stored) == 2 and not [data for data in stored if b"gone" in data]


def test_format_1_is_reviewed_and_its_verdicts_last_when_rows_gain_a_hash(tmp_path):
    output = Output(shutil.copytree(FORMAT_1, tmp_path / "out"))
    with desk(output.url) as client:
        first, second = client.stories(topic="topic 3")
        client.judge(first, 0, "accepted")
        client.judge(second, 0, "accepted")
        output.add([story("007", ["Good news."], title="Ferry returns")])
        (newest, *_) = client.stories()
        assert newest["drafts"][0]["verdict"] == "accepted"
        client.judge(newest, 0, "rejected")
        rows = client.export(with_rejected=True)
    assert [(row["title"], row["verdict"]) for row in rows] == [
        ("渡轮复航", "accepted"),
        ("Ferry returns", "rejected"),
    ]


def test_export_is_marked_safe_in_a_spreadsheet_and_never_offers_a_rejected_draft(output):
    output.add([story("a", ['=1+1, "b"\n渡轮', "Two.", "Three."], "@title", section="-2+3")])
    with desk(output.url) as client:
        assert client.export() == []
        (a,) = client.stories()
        client.judge(a, 0, "accepted")
        client.judge(a, 1, "accepted", "+Mine")
        client.judge(a, 2, "rejected")
        rows = client.export(with_rejected=True)
        assert client.export() == rows[:2]
        assert client.export(topic="doubt") == rows[1:2]
        assert client.export(field="section", value="sport") == []
    assert [(row["comment"], row["verdict"], row["draft"]) for row in rows] == [
        ('\'=1+1, "b"\n渡轮', "accepted", '\'=1+1, "b"\n渡轮'),
        ("'+Mine", "edited", "Two."),
        ("", "rejected", "Three."),
    ]
    marks = {(row["machine_generated"], row["title"], row["kept.section"]) for row in rows}
    assert marks == {("true", "'@title", "'-2+3")}


def test_bad_verdicts_are_refused_and_store_nothing(output):
    output.add([story("a")])
    with desk(output.url) as client:
        (a,) = client.stories()
        answers = [client.judge(a, 0, "accepted", text) for text in ("", " \n", "x" * 5001)]
        answers.append(client.judge(a, 0, "maybe"))
        for row in ({}, a["row"] | {"id": [1]}):
            answers.append(client.judge(a | {"row": row}, 0, "accepted"))
    assert [answer.status_code for answer in answers] == [400] * 6
    assert not verdicts.listing(output.folder)


def test_a_damaged_or_missing_file_is_named(output):
    path = output.folder.at(output.add([story("a")]))
    with desk(output.url) as client:
        client.judge(client.stories()[0], 0, "accepted")
        storage.write_bytes(url := verdicts.listing(output.folder)[0].url, b"{")
        assert f"{url} is damaged" in client.post("export").json()["error"]
        storage.write_bytes(path, b"not Parquet")
        assert f"{path} is damaged" in client.post("stories").json()["error"]
        storage.delete(path)
        assert f"{path} does not exist" in client.post("stories").json()["error"]


def test_without_the_key_or_under_another_name_nothing_is_read_or_stored(output):
    output.add([story("a")])
    with desk(output.url) as client, httpx.Client(base_url=client.url, trust_env=False) as http:
        (a,) = client.stories()
        body = {"row": a["row"], "comment": a["drafts"][0]["comment"], "verdict": "accepted"}
        for route in ("about", "stories", "export", "verdict"):
            for headers in ({}, {"Authorization": "Bearer another"}):
                answer = http.post(f"/api/{route}", json=body | {"text": "Hi"}, headers=headers)
                assert answer.status_code == 403 and list(answer.json()) == ["error"]
        asking = {"Origin": "https://other.example", "Access-Control-Request-Method": "POST"}
        preflight = http.options("/api/verdict", headers=asking)
        assert preflight.is_error and "access-control-allow-origin" not in preflight.headers
        assert http.get("/", headers={"Host": "other.example"}).status_code == 400
        assert "frame-ancestors 'none'" in http.get("/").headers["content-security-policy"]
    assert not verdicts.listing(output.folder)
