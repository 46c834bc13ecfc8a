"""Times `newsprism review` on a large output, from its start to the first draft in Chromium."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack

import psutil
from playwright.sync_api import Browser

from benchmarks.bucket import bucket
from benchmarks.stored import build
from newsprism.runtime import storage
from tests.serving import browsing
from tests.serving.command import NEWSPRISM


def sit_down(browser: Browser, output: str, filters: str) -> tuple[float, ...]:
    """Seconds to the address and to the first draft, the command's CPU so far, and to a verdict."""
    with browser.new_page() as page:
        page.set_default_timeout(300_000)
        began = time.monotonic()
        command = [*NEWSPRISM, "review", output, *filters.split()]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as process:
            assert process.stdout
            try:
                address = process.stdout.readline().split()[-1]
                ready = time.monotonic()
                page.goto(address, wait_until="commit")
                page.wait_for_function("() => document.querySelector('.draft')")
                shown, cpu = time.monotonic(), sum(psutil.Process(process.pid).cpu_times()[:2])
                with page.expect_response("**/api/verdict"):
                    page.keyboard.press("a")
                return ready - began, shown - began, cpu, time.monotonic() - shown
            finally:
                process.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="the median is printed")
    parser.add_argument("--minio", action="store_true", help="use a bucket, and not a folder")
    parser.add_argument("--keep", help="a folder that keeps the rows for the next time")
    given = parser.parse_args()
    with ExitStack() as stack:
        root = stack.enter_context(bucket() if given.minio else tempfile.TemporaryDirectory())
        if not storage.list_objects(output := f"{given.keep or root}/out-{given.rows}"):
            build(output, given.rows)
        browser = stack.enter_context(browsing.chromium())
        print(f"{given.rows:,} rows, {os.cpu_count()} cores; in seconds\n")
        print("| Filters | Address printed | First draft | Its CPU | Verdict saved |")
        print("|---|---|---|---|---|")
        for filters in ("", "--where publisher=p7", "--id story-2"):  # that is in the oldest file
            trials = [sit_down(browser, output, filters) for _ in range(given.repeats)]
            medians = (f"{statistics.median(each):.2f}" for each in zip(*trials, strict=True))
            print(f"| {filters or 'none'} | {' | '.join(medians)} |", flush=True)


if __name__ == "__main__":
    main()
