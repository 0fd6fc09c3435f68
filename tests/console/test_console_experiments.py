"""Experiments in the console."""

import sys

from console_pages import MARKUP, column, exported, submit
from harness import pool, wait_for
from playwright.sync_api import expect
from tracking import STORE, make_experiment


def test_an_experiment_shows_what_differs_and_overlays_curves(page, shunter):
    runs = {
        "slow": ({"rate": 0.25, "depth": 3}, {"accuracy": 0.75}, [(1, 2), (2, 1)]),
        "fast": (
            {"rate": 0.5, "depth": 3, "constructor": MARKUP},
            {"accuracy": 0.875},
            [(1, 1), (3, 0.5)],
        ),
    }
    make_experiment(shunter, "rates", runs, MARKUP)
    page.get_by_role("link", name="Experiments").click()
    page.get_by_role("link", name="rates").click()
    heads = page.get_by_role("columnheader")
    expect(heads).to_have_text(
        ["Run", "State", "accuracy", "loss (last)", "constructor", "rate", "Created", "Jobs"]
    )
    expect(column(page, "Runs", 6)).to_have_text([MARKUP, "–"])
    page.get_by_label("Show 1 parameter that all share").check()
    expect(heads.filter(has_text="depth")).to_have_count(1)

    legend = page.get_by_role("region", name="loss").get_by_role("listitem")
    expect(legend).to_have_text(["Last", "slow1", "fast0.5"])
    picture = "canvas => canvas.toDataURL()"
    before = page.locator("canvas").evaluate(picture)
    page.get_by_role("slider").fill("0")
    wait_for(lambda: page.locator("canvas").evaluate(picture) != before)
    page.get_by_label("slow", exact=True).uncheck()
    page.reload()
    expect(legend).to_have_text(["Last", "fast0.5"])


def test_runs_rank_by_their_series_keep_their_names_in_view_and_export_as_text(page, shunter):
    paths = [f"gs://a-bucket/with/a/long/path/fold-{fold}/and/more/after/it" for fold in "ab"]
    wide = {f"p{number}": number for number in range(20)}
    runs = {
        "a": ({"same": 1, "data": paths[0], "note": "=1+1", **wide}, {}, [(9, 0.25), (1, 7)]),
        "b": ({"same": 1, "data": paths[1]}, {}, [(1, 0.125)]),
        "bare": ({}, {}, [(1, 0.5)]),
    }
    make_experiment(shunter, "ranked", runs)
    page.open("experiments")
    page.get_by_role("link", name="ranked").click()
    page.get_by_role("button", name="loss (last)").click()
    expect(column(page, "Runs", 4)).to_have_text(["0.125", "0.25", "0.5"])
    expect(column(page, "Runs", 5)).to_contain_text(["fold-b", "fold-a", "–"])
    expect(page.get_by_label("Show 1 parameter that all share")).to_be_visible()
    row = exported(page, "Runs")[1]
    assert (row["Run"], row["same"], row["data"], row["note"]) == ("a", "1", paths[0], "'=1+1")

    page.set_viewport_size({"width": 390, "height": 800})
    page.locator(".runs .table").evaluate("table => { table.scrollLeft = table.scrollWidth }")
    expect(column(page, "Runs", 4).first).not_to_be_in_viewport()
    expect(column(page, "Runs", 2).first).to_be_in_viewport()


def test_a_run_names_all_its_jobs_which_can_be_compared(page, shunter):
    def job(name, run, *words, commit):
        contexts = {
            "experiment": f"{STORE}/contexts/e",
            "experimentRun": f"{STORE}/contexts/e-{run}",
        }
        command = [sys.executable, "-c", "pass", *words]
        made = submit(shunter, name, pool(command), labels={"git_commit": commit}, **contexts)
        shunter.wait(made)
        return made

    first = job("first", "a", commit="abc")
    job("again", "a", "--lr", "0.1", "--depth=3", commit="abc")
    job(MARKUP, "b", "--depth", "3", f"--lr={MARKUP}", commit="def")
    page.open("experiments")
    page.get_by_role("link", name="e", exact=True).click()
    expect(page.locator("td.run-jobs a")).to_have_text([MARKUP, "first", "again"])
    page.get_by_role("link", name="Compare their 2 jobs").click()
    page.reload()

    def cells(section):
        return page.get_by_role("region", name=section).locator("td")

    expect(cells("Arguments")).to_have_text(["--lr", MARKUP, "0.1"])
    expect(cells("Code")).to_have_text(["git_commit", "def", "abc"])
    expect(page.get_by_role("region", name="Packages")).to_contain_text("No difference")
    page.get_by_label("Show what is the same too").check()
    expect(cells("Packages").first).to_be_visible()
    for added in (first, "404"):
        page.get_by_label("Add a job by its id").fill(added)
        page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("404")
    assert exported(page, "Code")[0] == {
        "Name": "git_commit",
        MARKUP: "def",
        "again": "abc",
        "first": "abc",
    }
