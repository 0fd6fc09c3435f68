"""Experiments in the console."""

from console_pages import MARKUP, column
from harness import wait_for
from playwright.sync_api import expect
from tracking import make_experiment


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
        ["Run", "State", "accuracy", "constructor", "rate", "Created", "Job"]
    )
    expect(column(page, "Runs", 4)).to_have_text([MARKUP, "–"])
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
