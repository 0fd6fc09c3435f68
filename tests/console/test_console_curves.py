"""Curves in the console."""

import re

from console_pages import HOLD, MARKUP, OUTPUT, submit
from event_files import append, scalars
from harness import pool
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
