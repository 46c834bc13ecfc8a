"""The page at / and the API reference in Chromium, over the real routes and toy models."""

from contextlib import ExitStack
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from newsprism.models.article import ROLES, Comment, Notice, Result, Sentence
from newsprism.serve_deploy.api.refusals import ERRORS
from newsprism.serve_deploy.quota.sqlite_store import SqliteStore
from tests.serving import browsing
from tests.serving.harness import STORIES, InProcess


def profile(articles):
    def sentences(body):
        return [
            Sentence(text, 0, len(text), ROLES[n % 9], 0.9, [0.1] * 9, False, n // 3)
            for n, text in enumerate(body.split("\n"))
        ]

    notes = [Notice("html_removed", "HTML was removed; offsets refer to cleaned_body.")]
    return [Result(a.id, "en", a.title, None, sentences(a.body), warnings=notes) for a in articles]


def comment(results, comments, seed, topics, exclude):
    """The drafts are numbered on from those excluded. A title may be a reason to withhold."""
    numbers, topic = range(len(exclude), len(exclude) + comments), (*topics, "doubt")[0]
    return [
        replace(result, comments=[], withheld=result.title, withheld_confidence=0.998)
        if result.title == "harm"
        else replace(
            result,
            comments=[
                Comment(f"<b>{n}</b>", 0, [], 0.5, [n % len(result.sentences)], topic_name=topic)
                for n in numbers
            ],
        )
        for result in results
    ]


@pytest.fixture(scope="module")
def browser():
    with browsing.chromium() as opened:
        yield opened


@pytest.fixture
def visit(browser, tmp_path, clock):
    """Opens the page of a new server, with a key filled in and the first sample picked."""
    with ExitStack() as stack:

        def open_page(screen=None, quotas=None, **config):
            config["audit_log"] = tmp_path / "audit.jsonl"
            server = InProcess(SqliteStore(tmp_path / "keys.sqlite", clock), config)
            server.profiler.step.analyzer.profile = profile
            server.commenter.step.analyzer.comment = comment
            server.use_key(**quotas or {})
            url = stack.enter_context(browsing.hosting(server.app))
            page = stack.enter_context(browsing.page(browser, url, **screen or {}))
            page.get_by_label("Pick an article").select_option(index=1)
            if server.config.require_keys:
                page.get_by_label("API key").fill(server.key)
            return page

        yield open_page


def fails(page, message):
    page.get_by_role("button", name="Analyze").click()
    expect(page.locator("#error")).to_contain_text(message)
    expect(page.locator("#error")).to_be_in_viewport()
    assert page.locator(".sentence, .draft").count() == 0


def test_it_shows_roles_with_their_meanings_and_the_sentence_that_a_draft_answers(visit):
    page = visit()
    result = browsing.analyze(page)
    sentences = page.locator(".sentence")
    shown = sentences.evaluate_all("all => all.map(s => [s.dataset.role, s.lastChild.textContent])")
    assert shown == [[s["role"], s["text"]] for s in result["sentences"]]
    assert page.locator(".subtopic").count() == 3
    colours = "all => all.map(e => [e.dataset.role, getComputedStyle(e).backgroundColor])"
    legend = dict(page.locator("#legend dt").evaluate_all(colours))
    assert len(set(legend.values())) == 9
    assert all(legend[role] == colour for role, colour in sentences.evaluate_all(colours))
    expect(page.get_by_text("A reaction or an opinion")).to_be_visible()
    expect(page.locator("#warnings")).to_have_text("HTML was removed from the text.")
    for number, draft in enumerate(page.locator(".draft").all()):
        draft.focus()
        expect(page.locator(".answered .text")).to_have_text(result["sentences"][number]["text"])


def test_drafts_can_be_selected_copied_and_followed_by_more_on_a_topic(visit):
    page = visit()
    browsing.analyze(page)
    page.locator(".draft .text").first.click(click_count=3)
    assert page.evaluate("String(getSelection())").strip() == "<b>0</b>"
    page.get_by_role("button", name="Copy").last.click()
    assert browsing.clipboard(page) == "<b>2</b>"
    page.get_by_label("Text").fill("Not analyzed yet, so more drafts are not about this.")
    page.get_by_label("cost", exact=True).check()
    with page.expect_request("**/v1/comments") as sent:
        page.get_by_role("button", name="More drafts").click()
    expect(page.locator(".draft .text")).to_have_text([f"<b>{n}</b>" for n in range(6)])
    expect(page.locator(".topic")).to_have_text(["doubt"] * 3 + ["cost"] * 3)
    assert sent.value.post_data_json["articles"] == STORIES[:1]


def test_the_picker_loses_no_pasted_text_and_a_sample_lends_no_title(visit):
    page = visit()
    picker, title, text = map(page.get_by_label, ["Pick an article", "Title", "Text"])
    text.fill(STORIES[0]["body"] + " One more line.")
    expect(title).to_have_value(STORIES[0]["title"])
    text.fill("My first story.")
    expect(title).to_have_value("")
    picker.select_option(label=STORIES[1]["title"])
    text.fill("My second story.")
    for mine in ("My first story.", "My second story."):
        picker.select_option(label=f"Yours: {mine}")
        expect(text).to_have_value(mine)
    picker.select_option(label=STORIES[1]["title"])
    expect(text).to_have_value(STORIES[1]["body"])


def test_on_a_phone_errors_are_in_view_in_plain_words_and_clear_the_last_result(visit):
    page = visit(browsing.PHONE, {"per_day": 9}, limits={"max_characters": 2000})
    browsing.analyze(page)
    expect(page.locator(".draft").first).to_be_in_viewport()
    assert not browsing.is_too_wide(page)
    page.get_by_label("Text").fill("Long. " * 400)
    fails(page, "The article is too long. Cut it to 2,000 characters.")
    page.get_by_label("Text").fill(" ")
    fails(page, "Pick an article, or paste its text.")
    page.get_by_label("Text").fill("The sign said <img src=x> on Monday.")
    page.get_by_label("Title").fill("harm")
    browsing.analyze(page)
    expect(page.get_by_text("No drafts: this looks like a story about")).to_be_in_viewport()
    expect(page.locator("#withheld")).to_contain_text("grave illness (99% confident).")
    expect(page.locator("#story")).to_contain_text("<img src=x>")
    expect(page.get_by_role("button", name="More drafts")).to_be_hidden()
    fails(page, "used up for now. Try again in about 12 hours.")
    page.get_by_label("API key").fill("npk_wrong")
    fails(page, "This key is wrong")
    page.get_by_label("API key").fill("")
    fails(page, "needs an API key")


def test_it_asks_only_for_what_the_server_needs_and_offers(visit):
    page = visit(require_keys=False, settings={"tasks": ["profile"]})
    assert browsing.analyze(page)["comments"] is None
    for label in ("API key", "Drafts at a time", "Comment drafts"):
        expect(page.get_by_label(label)).to_be_hidden()


def test_the_reference_says_how_to_get_a_key_and_lists_roles_and_errors(visit):
    page = visit(browsing.PHONE)
    page.get_by_role("link", name="API reference").click()
    page.get_by_role("heading", name="POST /v1/analyze").wait_for()
    assert "Authorization: Bearer" in page.locator("pre").first.text_content()
    visible = page.locator("main").inner_text()
    advice = [advice.replace("`", "") for _, advice in ERRORS.values()]
    assert all(part in visible for part in ["newsprism keys create", *ROLES, *ERRORS, *advice])
    assert "`" not in visible
    assert not browsing.is_too_wide(page)
