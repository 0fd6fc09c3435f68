"""Pipeline runs, schedules and models in the console."""

import re

from console_pages import HOLD, MARKUP, column
from harness import pool
from kfp import dsl
from members import Member
from pipeline_runs import SCHEDULES, Run, once, read, schedule_of, shell, write
from playwright.sync_api import expect

PLACE = "local-project/us-central1"


@dsl.pipeline(name="flow")
def flow(script: str):
    data = write(text=MARKUP).outputs["data"]
    text = read(data=data).outputs["out"]
    last = shell(script=script, x=text).set_display_name("train")
    with dsl.ParallelFor(["a", "b"], name="each") as item:
        shell(script="echo $1", x=item).after(last)


def node(page, name):
    return page.locator(".node").filter(has=page.get_by_title(name, exact=True))


def test_a_run_is_a_live_graph_with_logs_values_loops_and_cache_hits(page, shunter):
    out = shunter.bucket("out")
    script = f'echo "got $1" >&2; {HOLD}'
    page.get_by_role("link", name="Pipelines").click()
    Run(shunter, flow, "first", script=script)
    page.get_by_role("link", name="first").click()
    expect(node(page, "train")).to_contain_text("Running")
    node(page, "train").get_by_role("link").click()
    panel = page.get_by_role("complementary")
    expect(panel.get_by_role("log")).to_contain_text(f"got {MARKUP}")
    expect(panel.get_by_role("region", name="Inputs")).to_contain_text(f"x{MARKUP}")
    (out / "go").touch()
    expect(page.locator(".heading .state")).to_have_text("Succeeded")
    expect(page.locator(".node")).to_have_count(4)
    expect(page.locator(".node").last).to_contain_text("2 of 2")
    page.get_by_title("Unfold").click()
    page.reload()
    expect(node(page, "Item 1")).to_contain_text("Succeeded b")
    page.get_by_title("Fold Item 1").click()
    expect(page.locator(".node")).to_have_count(7)

    Run(shunter, flow, "second", script=script)
    page.open(f"pipelines/{PLACE}/second")
    expect(page.locator(".tally")).to_have_text("5 cached")
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(panel.get_by_role("region", name="Outputs")).to_contain_text("gs://local-bucket/root/")
    panel.get_by_role("link", name="first", exact=True).click()
    expect(page.locator(".tally")).to_have_text("5 succeeded")
    panel.get_by_role("link", name=re.compile(r"^\d+$")).click()
    page.locator(".crumb", has_text="Pipeline").click()
    expect(panel.get_by_role("heading", name="write")).to_be_visible()


def test_runs_are_filtered_cancelled_resumed_and_deleted(page, shunter):
    failed = Run(Member(shunter, "ada"), once, "adas", script="exit 3").wait()
    Run(shunter, once, "long", script="sleep 600")
    titles = page.locator("tbody .title")
    page.open("jobs?kind=task")
    expect(titles).to_have_text(["long-shell", "adas-shell"])
    shunter.submit(pool("true"))
    page.open("jobs")
    expect(titles).to_have_text(["job"])
    for query, found in [("mine=1", "long"), ("state=FAILED", "adas"), ("search=LON", "long")]:
        page.open(f"pipelines?{query}")
        expect(titles).to_have_text([found])
    titles.click()
    for name in ("Cancel", "Cancel the run", "Resume", "Submit"):
        page.get_by_role("button", name=name, exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(re.compile("^once-"))

    page.open(f"pipelines/{PLACE}/adas")
    expect(page.locator(".heading button")).to_have_text(["Delete"])
    page.get_by_role("link", name="Show the failed tasks").click()
    page.get_by_role("table").get_by_role("link", name="shell").click()
    expect(page.get_by_role("complementary")).to_contain_text("status of 3")
    for name in ("Delete", "Delete the run"):
        page.get_by_role("button", name=name, exact=True).click()
    expect(titles).to_have_count(2)
    assert shunter.http("GET", f"/v1/{failed.name}").status == 404


def test_only_its_owner_is_offered_to_pause_and_delete_a_schedule(visitor, shunter):
    page, ada, bob = visitor, Member(shunter, "ada"), Member(shunter, "bob")
    rarely = "TZ=UTC 0 0 29 2 *"
    name = ada.make(SCHEDULES, schedule_of(cron=rarely, displayName=MARKUP))
    bob.make(SCHEDULES, schedule_of(cron=rarely, displayName="bobs"))
    page.open("schedules")
    page.get_by_label("Token").fill(ada.token)
    page.keyboard.press("Enter")
    expect(column(page, "Schedules", 3)).to_have_text(["bob", "ada"])
    expect(column(page, "Schedules", 7)).to_have_text(["", "PauseDelete"])
    page.get_by_role("button", name="Pause").click()
    expect(column(page, "Schedules", 1)).to_have_text(["Active", "Paused"])
    page.get_by_role("link", name=MARKUP).click()
    Run(ada, once).wait()
    page.reload()
    expect(page.locator("main")).to_contain_text("No runs yet")
    for label in ("Resume", "Delete", "Delete the schedule"):
        page.get_by_role("button", name=label, exact=True).click()
    expect(page.locator("tbody .title")).to_have_text(["bobs"])
    assert ada.http("GET", f"/v1/{name}").status == 404
