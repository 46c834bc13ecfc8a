"""The desk in Chromium."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect
from starlette.responses import HTMLResponse

from tests.review.outputs import ONCE, Client, csv_rows, desk, story
from tests.serving import browsing


@pytest.fixture(scope="module")
def browser():
    with browsing.chromium() as opened:
        yield opened


@pytest.fixture
def sit(browser, output):
    """Opens the desk on these rows."""
    with ExitStack() as stack:

        def open_desk(rows, **options):
            output.add(rows)
            client = stack.enter_context(desk(output.url))
            page = stack.enter_context(browsing.page(browser, client.address, **options))
            expect(page.locator(".draft").first).to_be_visible()
            return page, client

        yield open_desk


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)


def saved(page):
    expect(page.locator("#saved")).to_have_text("Saved.")


def test_the_keyboard_accepts_edits_rejects_copies_and_undoes(sit):
    page, client = sit([story("a"), story("b")])
    expect(page.locator(".answered .text")).to_have_text("The ferry a sailed.")
    press(page, "ar")
    expect(page.locator(".answered .text")).to_have_text("Fares will not rise.")
    press(page, "e")
    page.keyboard.type(" A rare treat.\n")
    press(page, "c")
    assert browsing.clipboard(page) == "On praise of a. A rare treat."
    press(page, "jr")
    expect(page.locator("#story h2")).to_have_text("Ferry b")
    press(page, "pu")
    expect(page.locator("#story h2")).to_have_text("Ferry b")
    saved(page)
    assert client.verdicts() == {
        "On cost of a.": "accepted",
        "On doubt of a.": "rejected",
        "On praise of a. A rare treat.": "edited",
    }
    page.reload()
    expect(page.locator(".verdict")).to_have_text(["Accepted", "Rejected", "Edited"])
    assert "key=" not in page.url


def test_the_mouse_filters_judges_and_exports(sit):
    page, _ = sit([story("a"), story("b", section="sport"), story("c", topics=["risk"])])
    page.get_by_label("Topic").focus()
    page.get_by_label("Topic").dispatch_event("pointerdown")
    page.get_by_label("Topic").select_option("doubt")
    expect(page.get_by_label("Topic")).not_to_be_focused()
    expect(page.locator("#queue .title")).to_have_text(["Ferry a", "Ferry b"])
    page.get_by_label("Equals").fill("sport")
    expect(page.locator("#queue .title")).to_have_text(["Ferry b"])
    page.reload()
    expect(page.locator(".draft .text")).to_have_text(["On doubt of b."])
    page.get_by_role("button", name="Edit").click()
    page.get_by_label("Your wording").fill("Thrown away.")
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Accept", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export accepted").click()
    (row,) = csv_rows(download.value.path().read_bytes())
    assert (row["comment"], row["machine_generated"]) == ("On doubt of b.", "true")
    page.get_by_label("Show").select_option("open")
    expect(page.get_by_text("Nothing is left to review.")).to_be_visible()


def test_more_stories_load_as_the_editor_goes_on(sit):
    page, _ = sit([story(str(number), ["Fine."]) for number in range(45)])
    for number in range(2, 46):
        expect(page.locator("#next")).to_have_attribute("aria-disabled", "false")
        press(page, "n")
        expect(page.locator("#position")).to_contain_text(f"{number} of")
    expect(page.locator("#position")).to_have_text("45 of 45")


def test_a_verdict_that_cannot_be_saved_is_taken_back_and_said(sit, tmp_path):
    page, _ = sit([story("a")])
    (tmp_path / "out" / "_newsprism" / "verdicts").write_text("a file where a folder must go")
    press(page, "e")
    page.keyboard.type(" Mine.\n")
    expect(page.get_by_role("alert")).to_contain_text("“On cost of a. Mine.” was not saved: cannot")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(page.locator(".verdict")).to_have_text(["", "", ""])
    press(page, "e")
    expect(page.get_by_label("Your wording")).to_have_value("On cost of a. Mine.")


def test_on_a_phone_markup_stays_text_and_nothing_is_too_wide(sit):
    markup = "<img src=x onerror='window.ran = true'>" + "w" * 200
    rows = [story(markup, [markup], markup, [markup], [markup], section=markup), story("b")]
    page, client = sit(rows, **browsing.PHONE)
    expect(page.locator(".draft blockquote")).to_have_text(markup)
    assert page.locator("img").count() == 0 and not browsing.is_too_wide(page)
    page.get_by_role("button", name="Next").tap()
    expect(page.locator(".draft").first).to_be_in_viewport()
    page.get_by_role("button", name="Reject").first.tap()
    saved(page)
    assert client.verdicts() == {"On cost of b.": "rejected"}


def test_the_address_on_the_browsers_command_line_works_only_for_that_browser(browser, output):
    output.add([story("a")])
    with desk(output.url) as client:
        launched = Client(client.url, ONCE)
        with browsing.page(browser, launched.address) as page:
            expect(page.locator(".draft")).to_have_count(3)
            page.reload()
            expect(page.locator(".draft")).to_have_count(3)
        assert launched.post("about").status_code == 403


def test_another_site_in_the_editors_browser_can_neither_read_nor_post(sit):
    page, client = sit([story("a")])
    (a,) = client.stories()
    verdict = {"row": a["row"], "comment": a["drafts"][0]["comment"], "verdict": "accepted"}
    send = """([url, body, options]) => fetch(url, { method: "POST", body: JSON.stringify(body), ...options })
        .then((answer) => answer.text(), () => "blocked")"""  # noqa: E501
    with browsing.hosting(HTMLResponse("<p>Another site</p>"), lifespan="off") as elsewhere:
        other = page.context.new_page()
        other.goto(elsewhere)
        for route, body in (("stories", {}), ("verdict", verdict | {"text": "Planted."})):
            asked = [f"{client.url}/api/{route}", body]
            assert other.evaluate(send, [*asked, {"mode": "no-cors"}]) == ""
            assert other.evaluate(send, [*asked, {"headers": client.headers}]) == "blocked"
    assert client.verdicts() == {}


def test_an_address_without_the_key_says_which_to_open(browser, output):
    output.add([story("a")])
    with desk(output.url) as client, browsing.page(browser, client.url) as page:
        expect(page.get_by_role("alert")).to_contain_text("open the whole address")
        page.goto(client.address)
        expect(page.locator(".draft")).to_have_count(3)
