"""Curves in the console."""

import re

import tuning_jobs
from console_pages import HOLD, MARKUP, OUTPUT, submit
from event_files import append, scalars
from harness import pool, wait_for
from playwright.sync_api import expect


def test_curves_are_live_and_zoom(page, shunter):
    out = shunter.bucket("out")
    job = submit(
        shunter, "curved", pool(["sh", "-c", HOLD, "x", "--logdir=/gcs/out/own"]), **OUTPUT
    )
    page.open(f"jobs/{job}/curves")
    expect(page.locator("main")).to_contain_text("No curves yet")
    append(out / "job/logs/train", scalars("loss", [(step, 8 / step) for step in range(1, 4001)]))
    append(out / "own", scalars(MARKUP, [(1, 5), (2, float("nan"))]))
    loss = page.get_by_role("region", name="loss")
    expect(loss.get_by_role("listitem").last).to_have_text("train0.002")
    expect(page.get_by_role("region", name=MARKUP)).to_contain_text("not finite at step 2")
    append(out / "job/logs/train", scalars("loss", [(4001, 0.75)]))
    expect(loss.get_by_role("listitem").last).to_have_text("train0.75")

    box = loss.locator(".u-over").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 4, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 50, steps=3)
    page.mouse.up()
    expect(page).to_have_url(re.compile(r"from=(9|10)\d\d&to=(19|20)\d\d"))
    page.get_by_role("button", name="Show all steps").click()
    page.get_by_label("Log scale").check()
    page.get_by_label("Search tags").fill("los")
    expect(page.locator("canvas")).to_have_count(1)


def test_odd_curves_are_drawn_or_explained_and_a_spike_is_read_as_it_is(page, shunter):
    nan = float("nan")
    curves = {
        "constant": [0.5] * 9,
        "decay": [1e-3 * 0.9**step for step in range(1200)],
        "gaps": [nan, 1] * 9,
        "none": [nan] * 9,
        "spike": [1000 if step == 2500 else 1 for step in range(5001)],
    }
    content = b"".join(scalars(tag, enumerate(values)) for tag, values in curves.items())
    append(shunter.bucket("out") / "job/logs", content)
    job = submit(shunter, "odd", pool("true"), **OUTPUT)
    page.open(f"jobs/{job}/curves?log=1")

    def chart(tag):
        return page.get_by_role("region", name=tag)

    def is_drawn(tag):
        script = """(canvas) => {
            const { width, height } = canvas;
            const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
            return data.some((red, i) => i % 4 === 0 && data[i + 2] - red > 150);
        }"""
        return chart(tag).locator("canvas").evaluate(script)

    expect(chart("decay")).to_contain_text("no place for values at or below 0")
    expect(chart("none")).to_contain_text("No value here is finite")
    wait_for(lambda: [tag for tag in curves if not is_drawn(tag)] == ["none"])

    chart("spike").locator(".u-over").hover()
    expect(chart("spike").get_by_role("listitem")).to_contain_text(["Around step", "1 to 1000"])
    page.get_by_label("From step").fill("2499")
    page.get_by_label("To step").fill("2501")
    expect(chart("constant")).to_contain_text("No point lies within these steps")
    page.mouse.move(0, 0)
    chart("spike").locator(".u-over").hover()
    expect(chart("spike").get_by_role("listitem")).to_have_text(["Step 2,500", "1000"])


def test_a_zoom_between_two_points_gets_them_both(shunter):
    append(shunter.bucket("out") / "job/logs", scalars("loss", [(0, 1), (100, 2), (200, 3)]))
    job = submit(shunter, "sparse", pool("true"), **OUTPUT)
    page = shunter.http(
        "GET", f"/shunter/v1/console/curves?job={job}&from=120&to=130&offset=12"
    ).data
    assert page["charts"][0]["lines"][0]["steps"] == [100, 200]


def test_the_best_trials_curves_come_first_and_any_can_be_chosen(page, shunter):
    search = tuning_jobs.tuning_job("report $x", trials=26, parallel=13, spec=OUTPUT)
    for trial in range(1, 27):
        append(shunter.bucket("out") / f"job/{trial}/logs", scalars("loss", [(1, 1), (2, trial)]))
    job = tuning_jobs.run(shunter, search)["name"].split("/")[-1]
    page.open(f"jobs/{job}/curves")
    names = page.locator(".legend li > span")
    expect(names).to_have_text([str(trial) for trial in range(26, 2, -1)])

    def colours():
        return page.locator(".swatch path").evaluate_all(
            "all => all.map(one => one.getAttribute('stroke'))"
        )

    before = colours()
    assert len(set(before)) == 24
    page.get_by_text("Choose runs").click()
    page.get_by_label("25", exact=True).uncheck()
    expect(names).to_have_count(23)
    page.reload()
    expect(names).to_have_count(23)
    assert colours() == before[:1] + before[2:]

    page.open(f"jobs/{job}")
    page.get_by_label("Tick trial 1", exact=True).check()
    page.get_by_role("link", name="Curves of the ticked trials").click()
    expect(names).to_have_text(["1"])
