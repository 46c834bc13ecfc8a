"""Redraws docs/images/page.png from a real server.

tests/offline.sh python -m benchmarks.serving_screenshot [--sample 1] [--output FILE] [SERVE FLAGS]
"""

import argparse
import tempfile
from pathlib import Path

from newsprism.serve_deploy.quota.keys import PER_DAY, PER_MINUTE
from tests.serving import browsing
from tests.serving.command import newsprism_serve


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=1, help="which of the page's articles")
    parser.add_argument("--output", type=Path, default=Path("docs/images/page.png"))
    args, flags = parser.parse_known_args()
    with (
        tempfile.TemporaryDirectory() as home,
        newsprism_serve(Path(home), *flags) as server,
        browsing.page(server.url, viewport={"width": 1440, "height": 800}) as page,
    ):
        page.get_by_label("Pick an article").select_option(index=args.sample)
        if browsing.analyze(page, server.key("screenshot", PER_MINUTE, PER_DAY))["comments"]:
            page.locator(".comment").first.click()
        page.screenshot(path=args.output, full_page=True)
    print(args.output)


if __name__ == "__main__":
    main()
