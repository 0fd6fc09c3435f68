"""Makes docs/console.png: it tunes examples/tuning/train.py, and photographs the job's page.

Usage: ./dev python tools/screenshot.py
"""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parent.parent
SEARCH = [
    *("--tune=lr=log(1e-4,1e-1)", "--tune=units=logint(8,128)", "--tune=solver=choice(adam,sgd)"),
    *("--tune=momentum=linear(0,0.95)", "--maximize=accuracy", "--trials=40", "--parallel=2"),
]


def shunter(*words: str) -> Any:  # noqa: ANN401
    return json.loads(subprocess.check_output(["shunter", "--json", *words], cwd=ROOT))


def main() -> None:
    with tempfile.TemporaryDirectory() as state, sync_playwright() as playwright:
        os.environ["SHUNTER_STATE"] = state
        try:
            trainer = ["python3", "examples/tuning/train.py"]
            job = shunter("run", "--quiet", "--name=digits-mlp", *SEARCH, "--", *trainer)
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1360, "height": 1120})
            page.goto(shunter("console", job["name"])["url"])
            page.locator(".bars li").first.wait_for()
            page.screenshot(path=ROOT / "docs/console.png")
        finally:
            subprocess.run(["shunter", "stop"], check=False)


if __name__ == "__main__":
    main()
