"""Debian's Chromium, through Playwright."""

import contextlib
import shutil

from harness import require
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)


@contextlib.contextmanager
def open_browser():
    program = shutil.which("chromium")
    require(program, "needs chromium")
    with sync_playwright() as playwright:
        # It finds no host but this one.
        alone = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
        browser = playwright.chromium.launch(executable_path=program, args=[alone, "--disable-gpu"])
        yield browser
        browser.close()
