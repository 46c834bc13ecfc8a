"""Redraws docs/images/page.png and desk.png, with the real models.

tests/offline.sh python -m benchmarks.serving_screenshot [--sample 1] [--commenter NAME]
"""

import argparse
import io
import json
import tempfile
from importlib.resources import files
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser, Page

from newsprism import Analyzer
from newsprism.serve_deploy.quota.sqlite_store import SqliteStore
from tests.review.outputs import Output, desk
from tests.serving import browsing
from tests.serving.harness import InProcess

WINDOW = {"width": 1360, "height": 800}


def save(page: Page, path: Path) -> None:
    """With a palette, in which a page of text takes a third of the bytes."""
    picture = Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(path, optimize=True)
    print(path)


def draw_page(browser: Browser, home: Path, analyzer: Analyzer, sample: int, path: Path) -> None:
    server = InProcess(SqliteStore(home / "keys.sqlite"), {"audit_log": home / "audit.jsonl"})
    server.profiler.step.analyzer = server.commenter.step.analyzer = analyzer
    with browsing.hosting(server.app) as url, browsing.page(browser, url, viewport=WINDOW) as page:
        page.get_by_label("Pick an article").select_option(index=sample)
        page.get_by_label("API key").fill(server.key)
        browsing.analyze(page)
        save(page, path)


def draw_desk(browser: Browser, home: Path, analyzer: Analyzer, path: Path) -> None:
    lines = (files("newsprism") / "samples.jsonl").read_bytes().splitlines()
    output = Output(home / "out")
    output.add([each.to_dict() | {"kept": {}} for each in analyzer.analyze(map(json.loads, lines))])
    with (
        desk(output.url) as client,
        browsing.page(browser, client.address, viewport=WINDOW) as page,
    ):
        page.locator(".draft").first.wait_for()
        for key in "arkk":
            page.keyboard.press(key)
        page.get_by_text("Saved.").wait_for()
        page.locator("#reading").evaluate("column => column.scrollTop = 0")
        page.locator("#output").evaluate("line => line.textContent = 'out'")
        save(page, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=1, help="which of the page's articles")
    parser.add_argument("--folder", type=Path, default=Path("docs/images"))
    parser.add_argument("--commenter", default="fluent")
    args = parser.parse_args()
    analyzer = Analyzer(commenter=args.commenter, comments=4)
    with tempfile.TemporaryDirectory() as home, browsing.chromium() as browser:
        draw_page(browser, Path(home), analyzer, args.sample, args.folder / "page.png")
        draw_desk(browser, Path(home), analyzer, args.folder / "desk.png")


if __name__ == "__main__":
    main()
