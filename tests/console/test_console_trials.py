"""Trials in the console."""

import re

import nas_jobs
import pyglove as pg
import tuning_jobs
from console_pages import MARKUP, column
from playwright.sync_api import expect


def test_a_tuning_job_shows_its_trials_and_what_matters(page, shunter):
    study = {
        "metrics": [
            {"metricId": "score", "goal": "MAXIMIZE"},
            {"metricId": "cost", "goal": "MINIMIZE"},
        ],
        "parameters": [
            {"parameterId": "x", "integerValueSpec": {"minValue": 1, "maxValue": 6}},
            {"parameterId": "idle", "categoricalValueSpec": {"values": ["a", "b", MARKUP]}},
        ],
    }
    script = "echo I have $x; report $((x * 10)); report $((x == 2 ? 9 : x)) 0 cost"
    job = tuning_jobs.run(
        shunter, tuning_jobs.tuning_job(script, trials=18, parallel=6, study=study)
    )
    page.open(f"jobs/{job['name'].split('/')[-1]}")
    scores = column(page, "Trials", 3)
    expect(scores).to_have_text([str(10 * x) for x in range(6, 0, -1) for _ in range(3)])
    expect(page.get_by_role("region", name="Best so far").locator(".leading")).to_have_count(6)
    expect(page.get_by_role("region", name="Pareto front").locator(".leading")).to_have_count(5)
    bars = page.get_by_role("region", name="Parameter importance").get_by_role("listitem")
    expect(bars.first).to_have_text(re.compile(r"x(9\d|100)%"))
    page.get_by_role("button", name="cost").click()
    expect(column(page, "Trials", 4).last).to_have_text("9")

    parallel = page.get_by_role("region", name="Parallel coordinates")
    expect(parallel.locator("polyline")).to_have_count(18)
    parallel.evaluate("card => card.scrollIntoView({ block: 'center' })")
    box = parallel.locator(".handle").first.bounding_box()
    page.mouse.move(box["x"] + 10, box["y"] + 2)
    page.mouse.down()
    page.mouse.move(box["x"] + 10, box["y"] + 30)
    page.mouse.up()
    expect(scores).to_have_text(["60"] * 3)
    page.get_by_role("link", name="18", exact=True).click()
    panel = page.get_by_role("complementary", name="Trial 18")
    expect(panel).to_contain_text(MARKUP)
    expect(panel.get_by_role("log")).to_contain_text("I have 6")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Logs").click()
    page.get_by_label("Trial").fill("4")
    expect(page.locator(".line", has_text="I have")).to_have_text([re.compile("trial 4.*I have 2")])


def test_a_nas_job_shows_reward_against_cost_and_each_architecture(page, shunter):
    inner = pg.Dict(kernel=pg.oneof([3, 5]))
    space = nas_jobs.dna_spec(pg.Dict(width=pg.oneof([16, 32]), block=pg.oneof([inner, "skip"])))
    script = "report $((width + CLOUD_ML_TRIAL_ID)); report $width 0 flops"
    second = nas_jobs.second_stage("echo again; report 99", top=1, every=6)
    job = nas_jobs.nas_job(script, 6, 3, space, limits="flops=20", trainTrialSpec=second)
    page.open(f"jobs/{tuning_jobs.run(shunter, job)['name'].split('/')[-1]}")
    expect(page.locator(".tiles")).to_contain_text("Highest score19")
    expect(page.get_by_text("over the limit", exact=True)).to_have_count(3)
    expect(page.get_by_role("region", name="Pareto front").locator(".leading")).to_have_count(2)
    page.get_by_role("link", name="2", exact=True).click()
    expect(page.locator(".decisions dt")).to_have_text(["width", "block", "kernel"])
    expect(page.locator(".decisions dd").last).to_have_text("5")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="train-3").click()
    expect(page.get_by_role("log")).to_contain_text("again")
