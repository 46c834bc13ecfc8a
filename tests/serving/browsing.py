"""Drives the page in Chromium, for the tests and the screenshot."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests import servers


@contextmanager
def page(url, **options):
    """The page at `url`, which must raise no error and ask for nothing from another address."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=servers.require("chromium"))
        opened = browser.new_page(**options)
        opened.set_default_timeout(120_000)
        requests, errors, messages = [], [], []
        opened.on("request", lambda request: requests.append(request.url))
        opened.on("pageerror", lambda error: errors.append(error))
        opened.on("console", lambda message: messages.append(message.text))
        opened.goto(url)
        yield opened
        browser.close()
    assert not errors and all(request.startswith(f"{url}/") for request in requests)
    assert not [message for message in messages if "Content Security Policy" in message]


def analyze(opened, key):
    """Submit the form, and return the result once the page shows it."""
    opened.get_by_label("API key").fill(key)
    with opened.expect_response("**/v1/*") as answer:
        opened.get_by_role("button", name="Analyze").click()
    opened.get_by_role("status").get_by_text("Sentences labelled").wait_for()
    return answer.value.json()["results"][0]
