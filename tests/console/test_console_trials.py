"""Trials in the console."""

import re

import nas_jobs
import pyglove as pg
import tuning_jobs
from console_pages import MARKUP, column, exported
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
    scores = column(page, "Trials", 4)
    expect(scores).to_have_text([str(10 * x) for x in range(6, 0, -1) for _ in range(3)])
    expect(page.get_by_role("region", name="Best so far").locator(".leading")).to_have_count(6)
    expect(page.get_by_role("region", name="Pareto front").locator(".leading")).to_have_count(5)
    bars = page.get_by_role("region", name="Parameter importance").get_by_role("listitem")
    expect(bars.first).to_have_text(re.compile(r"x(9\d|100)%"))
    page.get_by_role("button", name="cost").click()
    expect(column(page, "Trials", 5).last).to_have_text("9")

    parallel = page.get_by_role("region", name="Parallel coordinates")
    expect(parallel.locator("polyline")).to_have_count(18)
    parallel.evaluate("card => card.scrollIntoView({ block: 'center' })")
    box = parallel.locator(".handle").first.bounding_box()
    page.mouse.move(box["x"] + 10, box["y"] + 2)
    page.mouse.down()
    page.mouse.move(box["x"] + 10, box["y"] + 30)
    page.mouse.up()
    expect(scores).to_have_text(["60"] * 3)
    page.reload()
    expect(scores).to_have_text(["60"] * 3)
    page.get_by_role("link", name="18", exact=True).click()
    panel = page.get_by_role("complementary", name="Trial 18")
    expect(panel).to_contain_text(MARKUP)
    expect(panel.get_by_role("log")).to_contain_text("I have 6")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Logs").click()
    page.get_by_label("Trial", exact=True).fill("4")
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
    expect(page.get_by_role("region", name="Pareto front").locator(".leading")).to_have_count(1)
    expect(page.locator(".ring.leading")).to_have_count(0)
    expect(column(page, "Trials", 2)).to_contain_text(
        ["train-3", "best", "2", "1", "over the limit"]
    )
    page.get_by_role("link", name="2", exact=True).click()
    expect(page.locator(".decisions dt")).to_have_text(["width", "block", "kernel"])
    expect(page.locator(".decisions dd").last).to_have_text("5")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="train-3").click()
    expect(page.get_by_role("log")).to_contain_text("again")


def test_trials_are_told_apart_and_filtered_in_any_state(page, shunter):
    seeds = {
        "parameterId": "score",
        "integerValueSpec": {"minValue": 20240101, "maxValue": 20240105},
    }
    script = """n=$CLOUD_ML_TRIAL_ID
        test $n = 3 && { report 5; exit 1; }
        test $n = 5 && await never
        report 0.9999$n"""
    search = tuning_jobs.tuning_job(script, trials=5, parallel=5, study={"parameters": [seeds]})
    job = tuning_jobs.submit(shunter, search | {"maxFailedTrialCount": 5}).split("/")[-1]
    page.open(f"jobs/{job}")
    ids = page.locator("tbody .title")
    expect(column(page, "Trials", 4)).to_have_text(["0.99994", "0.99992", "0.99991", "last 5", "–"])
    expect(column(page, "Trials", 6)).to_have_text([f"2024010{n}" for n in (4, 2, 1, 3, 5)])
    expect(page.get_by_role("columnheader")).to_contain_text(
        ["score (metric)", "score (parameter)"]
    )
    expect(page.get_by_role("region", name="Best so far")).to_contain_text("0.99994")

    page.get_by_label("Add a range").select_option("score (parameter)")
    page.get_by_label("Least score (parameter)").fill("20240103")
    expect(ids).to_have_text(["4", "3", "5"])
    expect(column(page, "Trials", 3)).to_have_text(["Succeeded", "Infeasible", "Active"])
    rows = exported(page, "Trials")
    assert [(row["State"], row["score (metric)"], row["score (parameter)"]) for row in rows] == [
        ("SUCCEEDED", "0.99994", "20240104"),
        ("INFEASIBLE", "5", "20240103"),
        ("ACTIVE", "", "20240105"),
    ]
    page.get_by_label("State").select_option("Infeasible")
    expect(ids).to_have_text(["3"])
    page.get_by_role("button", name="Show all trials").click()
    page.get_by_label("Search parameters").fill("score=20240102")
    expect(ids).to_have_text(["2"])

    page.evaluate("window.sameDocument = true")
    page.get_by_role("region", name="Best so far").locator("circle").last.click()
    expect(page.get_by_role("complementary", name="Trial 4")).to_be_visible()
    assert page.evaluate("window.sameDocument")


def test_importance_claims_nothing_that_the_trials_do_not_show(page, shunter):
    names = [f"p{number}" for number in range(12)]
    span = {"doubleValueSpec": {"minValue": 0, "maxValue": 1}}
    study = {
        "parameters": [{"parameterId": name, **span} for name in names],
        "algorithm": "RANDOM_SEARCH",
    }
    search = tuning_jobs.tuning_job("report 1", trials=8, parallel=8, study=study)
    page.open(f"jobs/{tuning_jobs.run(shunter, search)['name'].split('/')[-1]}")
    expect(page.get_by_role("region", name="Parameter importance")).to_contain_text(
        "no better than chance"
    )
    expect(page.locator(".bars li")).to_have_count(0)
    expect(page.get_by_role("region", name="Parallel coordinates")).to_contain_text(
        "The first 8 of 12"
    )
    assert set(names) < set(exported(page, "Trials")[0])
    page.get_by_label("Show all 12 parameters").check()
    expect(page.get_by_role("columnheader", name="p11")).to_have_count(1)
