"""Logs in the console."""

import json
import re

import tuning_jobs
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


def test_a_log_is_shown_searched_and_saved_as_one_plain_text(page, shunter):
    script = r"""
printf 'loss: \033[1;32m0.53\033(B\033[m '
printf '\033]8;;http://a\033\\Évalué\033]8;;\033\\ 10%%\b\b\b20%%\n'
printf '%s\n' '{"note": "caf\u00e9 \"x\""}'
printf '%09000d needle\n' 0
exit 1"""
    job = submit(shunter, "coloured", pool(script))
    plain = ["loss: 0.53 Évalué 20%", '{"note": "café "x""}']
    page.open(f"jobs/{job}")
    expect(page.get_by_role("region", name="Failure")).to_contain_text("needle")
    page.open(f"jobs/{job}/logs?replica=workerpool0-0")
    texts = page.locator(".line > span:last-child")
    expect(texts).to_contain_text([*plain, "Show all 9,007 characters"])
    _, text = saved(page, page.get_by_title("Download as text"))
    assert [line.split("] ", 1)[1] for line in text.decode().splitlines()[:2]] == plain
    assert "\x1b" not in shunter.job(job)["error"]["message"]
    for search, found in [
        ("loss: 0.53 évaLUÉ", "loss: 0.53 Évalué"),
        ('é "x"',) * 2,
        ("needle",) * 2,
    ]:
        page.get_by_label("Search the whole log").fill(search)
        expect(page.locator("mark")).to_have_text([found])

    page.set_viewport_size({"width": 390, "height": 800})
    assert texts.first.bounding_box()["width"] > 320


def test_a_progress_bar_shows_as_it_stands_and_a_paused_log_says_so(page, shunter):
    out = shunter.bucket("out")
    job = submit(
        shunter, "bar", pool(rf"seq 400; printf '\r1%%\r2%%'; {HOLD}; seq 5000; sleep 600")
    )
    page.open(f"jobs/{job}/logs?replica=workerpool0-0")
    expect(page.locator(".line > span:last-child").last).to_have_text("2%")
    status = page.locator(".log").get_by_role("status")
    expect(status).to_have_text("Waiting for new lines…")
    page.get_by_role("button", name="Start").click()
    expect(page.locator(".line > span:last-child").first).to_have_text("1")
    (out / "go").touch()
    expect(status).to_have_text(re.compile("Paused|There is more below"))


def test_a_finished_trials_log_says_so_while_its_search_runs(page, shunter):
    script = "echo hello; test $x = 1 || await never; report 1"
    job = tuning_jobs.submit(shunter, tuning_jobs.tuning_job(script, trials=2)).split("/")[-1]
    page.open(f"jobs/{job}/logs?trial=1")
    expect(page.locator(".log").get_by_role("status")).to_have_text("The trial has ended.")
    page.get_by_label("Trial").fill("2")
    expect(page.locator(".log").get_by_role("status")).to_have_text("Waiting for new lines…")


def test_a_search_box_keeps_every_letter_and_escape_clears_its_filter(page):
    page.open("experiments")
    box = page.get_by_label("Search experiments")
    # Each letter comes just after the address has taken the one before, and before the next render.
    box.evaluate("""(box) => new Promise((resolve) => {
        const letters = [..."abcdef"];
        const type = () => {
            if (letters.length === 0) return resolve();
            box.value += letters.shift();
            box.dispatchEvent(new Event("input"));
        };
        addEventListener("shunter:moved", () => queueMicrotask(() => queueMicrotask(type)));
        type();
    })""")
    expect(box).to_have_value("abcdef")
    expect(page).to_have_url(re.compile("search=abcdef$"))
    box.press("Escape")
    expect(page).to_have_url(re.compile("experiments$"))
    expect(box).to_have_value("")
