"""Logs in the console."""

import json

from console_pages import HOLD, saved, submit
from harness import pool, wait_for
from playwright.sync_api import expect


def test_logs_are_live_and_filter_search_and_download(page, shunter):
    out = shunter.bucket("out")
    worker = 'echo Needle; echo oops >&2; echo \'{"severity": "warning"}\'; sleep 600'
    job = submit(
        shunter, "chatty", pool(f"echo first; {HOLD}; echo 'a.b ü'; sleep 600"), pool(worker)
    )
    page.open(f"jobs/{job}/logs?replica=workerpool0-0")
    texts = page.locator(".line > span:last-child")
    expect(texts).to_have_text(["first"])
    (out / "go").touch()
    expect(texts).to_have_text(["first", "a.b ü"])

    page.get_by_label("Replica").select_option("workerpool1-0")
    page.get_by_label("Severity").select_option("ERROR")
    expect(texts).to_have_text(["oops"])
    page.get_by_label("Severity").select_option("WARNING")
    expect(texts).to_have_count(2)
    page.open(f"jobs/{job}/logs?search=needle")
    expect(page.locator("mark")).to_have_text(["Needle"])
    page.get_by_label("Search the whole log").fill("b ü")
    expect(page.locator("mark")).to_have_text(["b ü"])

    page.open(f"jobs/{job}/logs?replica=workerpool0-0")
    name, text = saved(page, page.get_by_title("Download as text"))
    assert name == f"{job}.log"
    assert [line.split(" ", 1)[1] for line in text.decode().splitlines()] == [
        "[workerpool0-0] first",
        "[workerpool0-0] a.b ü",
    ]
    entries = json.loads(saved(page, page.get_by_title("Download as JSON"))[1])
    assert [(one["severity"], one["text"]) for one in entries] == [
        ("INFO", "first"),
        ("INFO", "a.b ü"),
    ]


def test_a_long_log_scrolls_both_ways_with_no_line_lost_or_repeated(page, shunter):
    job = submit(shunter, "long", pool("seq 20000"))
    shunter.wait(job)
    page.open(f"jobs/{job}/logs?replica=workerpool0-0")
    texts = page.locator(".line > span:last-child")
    expect(texts.last).to_have_text("20000")
    expect(texts.last).to_be_in_viewport()

    def scroll(top):
        page.get_by_role("log").evaluate(f"pane => {{ pane.scrollTop = {top} }}")
        numbers = [int(text) for text in texts.all_text_contents()]
        assert numbers == list(range(numbers[0], numbers[0] + len(numbers)))
        assert len(numbers) <= 3000
        return numbers

    wait_for(lambda: scroll(0)[-1] < 18000)
    wait_for(lambda: scroll(10**7)[-1] == 20000)
    page.get_by_role("button", name="Start").click()
    expect(texts.first).to_have_text("1")
    expect(texts.first).to_be_in_viewport()
    page.get_by_label("Search the whole log").fill("1234")
    expect(texts).to_have_text([str(n) for n in range(1, 20001) if "1234" in str(n)])
