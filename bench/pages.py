"""How long the console's views take to show in Chromium, at sizes that are large."""

import contextlib
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from event_reading import submit, unread_copy, write_events
from measuring import Figure, Service
from playwright.sync_api import Page, sync_playwright

# shown(selector, text) gives the time just after the first frame that has the text there.
WATCHER = """
window.shown = (selector, text) => new Promise((resolve) => {
  const look = () => {
    if (![...document.querySelectorAll(selector)].at(-1)?.textContent.includes(text)) return;
    observer.disconnect();
    const tell = () => resolve(performance.timeOrigin + performance.now());
    requestAnimationFrame(() => setTimeout(tell));
  };
  const observer = new MutationObserver(look);
  observer.observe(document, { subtree: true, childList: true, characterData: true });
  look();
});
"""


def load(page: Page, address: str, selector: str, text: str) -> float:
    """Milliseconds from the start of the navigation."""
    page.goto("about:blank")
    page.goto(address, wait_until="commit")
    script = "async ([selector, text]) => await shown(selector, text) - performance.timeOrigin"
    return float(page.evaluate(script, [selector, text]))


@contextlib.contextmanager
def signed_in_page(service: Service) -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.add_init_script(WATCHER)
        load(page, service.json("console")["url"], "h1", "Jobs")
        yield page
        browser.close()


def log_delays(service: Service, page: Page, bucket: Path, count: int) -> list[float]:
    os.mkfifo(bucket / "said")
    job = submit(service, ["sh", "-c", "seq 1000000; cat /gcs/bench/said"])
    delays = []
    with (bucket / "said").open("w", buffering=1) as said:
        load(page, f"{service.url}/console/jobs/{job}/logs", ".line", "1000000")
        for number in range(count):
            time.sleep(0.2 + number % 7 / 50)
            page.evaluate(f"void (window.next = shown('.line', 'news {number}'))")
            start = time.time() * 1000
            said.write(f"news {number}\n")
            delays.append(page.evaluate("window.next") - start)
    return delays


def measure(service: Service, bucket: Path, rounds: int) -> list[Figure]:
    # With no engine such a job fails at once, so making them takes seconds and not minutes.
    for _ in range(10_000):
        submit(service, ["true"], image="example.org/trainer:1")
    long_log = submit(
        service,
        ["seq", "-f", "step %.0f: the loss is 0.123456, at 512 examples a second", "1000000"],
    )
    service.json("jobs", "wait", long_log)
    write_events(bucket / "one.tfevents", tags=1, as_tensors=True)
    curved = [
        submit(service, ["true"], **unread_copy(bucket / "one.tfevents")) for _ in range(rounds)
    ]
    service.json("jobs", "wait", curved[-1])

    jobs = f"{service.url}/console/jobs"
    logs = f"{jobs}/{long_log}/logs?replica=workerpool0-0"
    views = [
        ("The list of 10,000 jobs", [jobs] * rounds, ".pager", "of 10,0", 500),
        ("The end of a log of a million lines", [logs] * rounds, ".line", "step 1000000:", 500),
        (
            "A search of that log for its first line",
            [f"{logs}&search=step+1:"] * rounds,
            ".line",
            "step 1:",
            None,
        ),
        (
            "A curve of a million points, never read before",
            [f"{jobs}/{job}/curves" for job in curved],
            ".card:has(canvas)",
            "metric_0",
            500,
        ),
    ]
    with signed_in_page(service) as page:
        figures = [
            Figure(
                name,
                [load(page, address, selector, text) for address in addresses],
                "ms",
                at_most=most,
            )
            for name, addresses, selector, text, most in views
        ]
        delays = log_delays(service, page, bucket, 5 * rounds)
    return [*figures, Figure("A new line, after a million", delays, "ms", at_most=200)]
