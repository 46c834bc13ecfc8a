"""Redraws docs/images/page.png and desk.png, with the real models.

tests/offline.sh python -m benchmarks.serving_screenshot [--sample 1] [--folder DIR] [MODEL FLAGS]
"""

import argparse
import io
import json
import subprocess
import tempfile
from importlib.resources import files
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser, Page

from newsprism.serve_deploy.quota.keys import PER_DAY, PER_MINUTE
from tests.review.outputs import Output, desk
from tests.serving import browsing
from tests.serving.command import NEWSPRISM, newsprism_serve

WINDOW = {"width": 1360, "height": 800}


def save(page: Page, path: Path) -> None:
    """With a palette, in which a page of text takes a third of the bytes."""
    picture = Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("RGB")
    picture.quantize(256, Image.Quantize.FASTOCTREE).save(path, optimize=True)
    print(path)


def draw_page(browser: Browser, home: Path, flags: list[str], sample: int, path: Path) -> None:
    with (
        newsprism_serve(home, *flags) as server,
        browsing.page(browser, server.url, viewport=WINDOW) as page,
    ):
        page.get_by_label("Pick an article").select_option(index=sample)
        page.get_by_label("API key").fill(server.key("screenshot", PER_MINUTE, PER_DAY))
        browsing.analyze(page)
        save(page, path)


def draw_desk(browser: Browser, home: Path, flags: list[str], path: Path) -> None:
    samples = str(files("newsprism") / "samples.jsonl")
    lines = subprocess.check_output([*NEWSPRISM, "analyze", samples, "--json", *flags])
    output = Output(home / "out")
    output.add([json.loads(line) | {"kept": {}} for line in lines.splitlines()])
    with (
        desk(output.url) as client,
        browsing.page(browser, client.address, viewport=WINDOW) as page,
    ):
        page.locator(".draft").first.wait_for()
        for key in "ar":
            page.keyboard.press(key)
        page.get_by_text("Saved.").wait_for()
        page.locator("#output").evaluate("line => line.textContent = 'out'")
        save(page, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=1, help="which of the page's articles")
    parser.add_argument("--folder", type=Path, default=Path("docs/images"))
    args, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as home, browsing.chromium() as browser:
        draw_page(browser, Path(home), flags, args.sample, args.folder / "page.png")
        draw_desk(browser, Path(home), flags, args.folder / "desk.png")


if __name__ == "__main__":
    main()
