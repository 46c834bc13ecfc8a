"""What the page says, for every kind of output."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from newsprism.models import labels
from newsprism.models.article import ROLES
from newsprism.report import wording
from newsprism.runtime import storage
from tests import servers
from tests.report.newsroom import Page, article, lines, score
from tests.tables.stored import Store

ROOT = Path(__file__).parents[2]
MARKUP = '"><img src=x onerror=alert(1)></style><script>alert(1)</script>{{ 7*7 }}'


@pytest.mark.parametrize(
    ("tasks", "sections", "says"),
    [
        (("profile", "comment"), {"roles", "positions", "topics", "withheld"}, "Articles 1"),
        (("profile",), {"roles", "positions"}, "The articles have no comments"),
        (("comment",), {"topics", "withheld"}, "The articles have no roles"),
    ],
)
def test_sections_follow_the_tasks(local, tasks, sections, says):
    local.put("a.jsonl", lines(article(publisher="Coast")))
    score(local, tasks)
    page = Page(local, "publisher")
    assert (
        page.sections.keys() == {"overview", "by-field", "runs", "rejects", "examples"} | sections
    )
    assert says in page.sections["overview"]
    assert ("Machine-generated" in page.sections["examples"]) == ("comment" in tasks)


def test_output_with_no_commit_says_so(local):
    Store(local.output)
    assert "No run has committed" in Page(local).sections["overview"]


def test_output_with_no_rows_says_so(local):
    local.put("a.jsonl", b"")
    score(local)
    page = Page(local, "publisher")
    assert page.sections.keys() == {"overview"}
    assert "has no articles." in page.sections["overview"]


def test_output_with_only_rejects_gives_their_reasons(local):
    local.put("a.jsonl", lines({"body": " "}, {"body": " "}))
    score(local)
    page = Page(local, "publisher")
    assert "every row was rejected" in page.sections["overview"]
    reason, *counts = page.rows("rejects")[1]
    assert reason.startswith("no_body") and reason.endswith("a.jsonl, line 1")
    assert counts == ["2", "100%"]


def test_every_reason_to_withhold_is_listed(local):
    reasons = ["tragedy", "tragedy", "political", None]
    local.put("a.jsonl", lines(*(article(withheld=reason) for reason in reasons)))
    score(local)
    assert [(row[0].split()[0], *row[1:]) for row in Page(local).rows("withheld")[1:]] == [
        ("tragedy", "2", "50.0%"),
        ("political", "1", "25.0%"),
        ("harm", "0", "0%"),
        ("too_short", "0", "0%"),
        ("no_good_candidate", "0", "0%"),
        ("unsupported_language", "0", "0%"),
    ]


def test_change_passes_over_runs_that_scored_nothing(local):
    local.put("a.jsonl", lines(article(["main_event", "evaluation"])))
    score(local)
    assert "nothing to compare yet" in Page(local).sections["runs"]

    local.put("damaged.jsonl.gz", b"\x1f\x8b\x08 cut off")
    for _ in range(10):  # each commits a manifest that has no rows
        score(local)
    assert "could not score 1 file" in Page(local).sections["overview"]

    local.remove("damaged.jsonl.gz")
    local.put("b.jsonl", lines(*[article(["main_event", *["evaluation"] * 3])] * 3, "{"))
    score(local)
    assert "scored nothing" not in Page(local).sections["runs"]

    score(local)
    page = Page(local)
    assert "scored nothing" in page.sections["runs"]
    assert "different models" not in page.sections["runs"]
    assert "could not score" not in page.sections["overview"]
    assert ["Written", "1", "3", "+2"] in page.rows("runs")
    assert ["Rejected", "0%", "25.0%", "+25.0 pt"] in page.rows("runs")
    assert ["Main event", "50.0%", "25.0%", "−25.0 pt"] in page.rows("runs")


def test_change_warns_of_other_models_and_replaced_rows(local):
    local.put("a.jsonl", lines(article()))
    score(local)
    local.put("a.jsonl", lines(article(text="The tram is back.")))
    score(local, ("comment",), version="2", rescore=True)
    storage.write_bytes(f"{local.output}/_newsprism/summary.json", b"{")
    said = Page(local).sections["runs"]
    assert "different models or tasks" in said and "replaced the earlier results of 1 file" in said
    assert "Main event" not in said and "scored nothing" not in said


def test_examples_are_new_and_cover_the_languages(local):
    local.put("a.jsonl", lines(article(title="Old")))
    score(local)
    local.put("b.jsonl", lines(*[article(title="New")] * 20, article(title="渡轮", lang="zh")))
    score(local)
    assert re.findall("Old|New|渡轮", Page(local).sections["examples"]) == ["New", "渡轮", "New"]


def test_one_huge_article_does_not_swell_the_page(local):
    huge = article(["none"] * 500, [*range(50)], text="x" * 2000, title="y" * 100_000)
    local.put("a.jsonl", lines(huge))
    score(local)
    page = Page(local)
    assert len(page.html) < 80_000 and "And 460 more sentences" in page.sections["examples"]


def test_users_text_stays_text(local):
    text = f"{MARKUP}\u202e\x00"
    row = article(text=text, title=text, id=text) | {MARKUP: text}
    local.put("<img src=x>.jsonl", lines(row, text))
    score(local, keep=(MARKUP,))
    page = Page(local, MARKUP)
    assert not page.tags & {"img", "script", "link", "a", "iframe"}
    assert not page.attributes & {"src", "href", "onerror"}
    assert not {"\u202e", "\x00"} & set(page.html)
    assert all(MARKUP in page.sections[name] for name in ("by-field", "examples"))
    assert "default-src 'none'" in page.html


def test_roles_have_the_names_and_colours_of_the_served_page():
    served = (ROOT / "serve_deploy/page/base.css").read_text("utf-8")
    rules = re.findall(r'role="(\w+)"\] {(?: --hue: (\d+);)?(?: --colour: (\d+)%;)? }', served)
    assert {role: (int(h or 0), int(c or 75)) for role, h, c in rules} == labels.ROLE_COLOURS
    assert tuple(labels.ROLE_LABELS) == ROLES
    script = (ROOT / "serve_deploy/page/story.js").read_text("utf-8")
    assert all(f'{role}: ["{name}"' in script for role, (name, _) in labels.ROLE_LABELS.items())


@pytest.mark.parametrize(
    ("value", "shown"),
    [(None, "–"), (0, "0%"), (1e-6, "<0.1%"), (0.256, "25.6%"), (0.99999, ">99.9%"), (1, "100%")],
)
def test_rounding_never_hides_a_few_rows(value, shown):
    assert wording.percent(value) == shown


def test_page_fits_a_phone_and_asks_for_nothing(local):
    local.put("a.jsonl", lines(article(ROLES, text="x" * 300, publisher="y" * 300), "{"))
    score(local)
    Page(local, "publisher")
    url, requests, messages = Path(local.output, "report.html").as_uri(), [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=servers.require("chromium"))
        page = browser.new_page(viewport={"width": 360, "height": 700})
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(url)
        width = page.evaluate("document.documentElement.scrollWidth")
        browser.close()
    assert (width, requests, messages) == (360, [url], [])
