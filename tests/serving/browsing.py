"""Drives the pages in Chromium, for the tests and the screenshots."""

import socket
import threading
from contextlib import contextmanager
from urllib.parse import urlsplit

import uvicorn
from playwright.sync_api import expect, sync_playwright

from tests import servers

PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=servers.require("chromium"))
        yield browser
        browser.close()


@contextmanager
def page(browser, url, **options):
    """The page at `url`, which must raise no error and ask for nothing from another address."""
    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(permissions=permissions, **options) as context:
        opened = context.new_page()
        opened.set_default_timeout(120_000)
        requests, errors, messages = [], [], []
        opened.on("request", lambda request: requests.append(request.url.removeprefix("blob:")))
        opened.on("pageerror", lambda error: errors.append(error))
        opened.on("console", lambda message: messages.append(message.text))
        opened.goto(url)
        yield opened
    assert not errors, errors
    assert {urlsplit(request).netloc for request in requests} == {urlsplit(url).netloc}
    assert not [message for message in messages if "Content Security Policy" in message]


@contextmanager
def hosting(app, lifespan="auto"):
    """The URL of an ASGI application, which runs in a thread."""
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", lifespan=lifespan))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def analyze(opened):
    """Submit the form, and return the result once the page shows it."""
    with opened.expect_response(lambda response: response.request.method == "POST") as answer:
        opened.get_by_role("button", name="Analyze").click()
    opened.get_by_role("status").get_by_text("Done").wait_for()
    return answer.value.json()["results"][0]


def clipboard(opened):
    expect(opened.get_by_role("button", name="Copied").first).to_be_visible()
    return opened.evaluate("navigator.clipboard.readText()")


def is_too_wide(opened):
    return opened.evaluate("document.documentElement.scrollWidth") > opened.viewport_size["width"]
