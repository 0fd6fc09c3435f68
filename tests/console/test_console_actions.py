"""Running jobs again, editing copies, and ending several at once."""

import re

import tuning_jobs
from console_pages import HOLD, column, submit
from harness import pool
from playwright.sync_api import expect


def press(page, *names):
    for name in names:
        page.get_by_role("button", name=name, exact=True).last.click()


def new_job(page, shunter, old):
    """The job that the page goes on to, once it has ended."""
    expect(page).to_have_url(re.compile(rf"/jobs/(?!{old})\d+$"))
    return shunter.wait(page.url.split("/")[-1])


def output_of(job):
    return job["jobSpec"]["baseOutputDirectory"]["outputUriPrefix"]


def test_retry_starts_afresh_and_resume_carries_on(page, shunter):
    script = 'cd "/gcs/${AIP_MODEL_DIR#gs://}"; echo x >> count; wc -l < count'
    script = 'mkdir -p "/gcs/${AIP_MODEL_DIR#gs://}"; ' + script
    first = shunter.json("run", "--", "sh", "-c", script)
    old = first["name"].split("/")[-1]
    for action, count, is_same_folder in [("Retry", "1", False), ("Resume", "2", True)]:
        page.open(f"jobs/{old}")
        press(page, action)
        expect(page.get_by_role("dialog")).to_contain_text(f"code that is in {shunter.work} now")
        press(page, "Submit")
        copy = new_job(page, shunter, old)
        assert shunter.output(copy["name"]) == [count]
        assert (output_of(copy) == output_of(first)) == is_same_folder


def test_a_copy_asks_for_its_credentials_and_stores_none(page, shunter):
    words = ["submit", "--env=HF_TOKEN", "--", "sh", "-c", 'printf %s "$HF_TOKEN" | wc -c']
    old = shunter(*words, env={"HF_TOKEN": "first-secret"}).stdout.strip().split("/")[-1]
    page.open(f"jobs/{old}")
    press(page, "Retry")
    page.get_by_label("HF_TOKEN").fill("a-longer-sécret")
    press(page, "Submit")
    copy = new_job(page, shunter, old)
    assert shunter.output(copy["name"]) == ["16"]
    assert "a-longer" not in str(copy)


def test_a_search_is_extended_and_its_best_trial_runs_again(page, shunter):
    study = {
        "parameters": [{"parameterId": "x", "integerValueSpec": {"minValue": 1, "maxValue": 9}}]
    }
    search = tuning_jobs.tuning_job("echo I have $x; report $x", trials=2, study=study)
    old = tuning_jobs.run(shunter, search)["name"].split("/")[-1]
    page.open(f"jobs/{old}")
    press(page, "Extend")
    page.get_by_label("More trials", exact=True).fill("1")
    press(page, "Extend the search")
    expect(page.locator(".toasts")).to_contain_text("Added 1 trial.")
    assert tuning_jobs.finals(shunter.wait(old)) == [1, 2, 3]
    press(page, "Rerun the best")
    expect(page.get_by_role("dialog")).to_contain_text("values of trial 3")
    press(page, "Submit")
    assert shunter.output(new_job(page, shunter, old)["name"]) == ["I have 3"]


def test_a_search_that_is_extended_is_active_again_in_the_list(page, shunter):
    study = {
        "parameters": [{"parameterId": "x", "integerValueSpec": {"minValue": 1, "maxValue": 9}}]
    }
    search = tuning_jobs.tuning_job("test $x = 1 || sleep 600; report 1", trials=1, study=study)
    name = tuning_jobs.run(shunter, search)["name"]
    expect(page.get_by_role("link", name="Succeeded 1")).to_be_visible()
    shunter("jobs", "extend", name, "--trials=1")
    expect(page.get_by_role("link", name="Active 1")).to_be_visible()


def test_an_edited_copy_shows_mistakes_beside_their_lines_and_outlasts_a_reload(page, shunter):
    old = submit(shunter, "first", pool("echo one"))
    page.open(f"jobs/{old}")
    press(page, "Edit a copy")
    editor = page.get_by_label("Job file")
    text = editor.input_value()
    editor.fill(text.replace("replicaCount", "replicaCont"))
    line = text[: text.index("replicaCount")].count("\n") + 1
    message = page.get_by_role("button", name=re.compile(f'Line {line}: .*"replicaCount"'))
    expect(message).to_be_visible()
    assert abs(message.bounding_box()["y"] - editor.bounding_box()["y"] - 20 * (line - 1)) < 2
    expect(page.get_by_role("button", name="Submit")).to_be_disabled()

    editor.fill(text.replace("echo one", "echo two"))
    page.reload()
    press(page, "Submit")
    assert shunter.output(new_job(page, shunter, old)["name"]) == ["two"]


def test_several_jobs_are_compared_cancelled_and_deleted_at_once(page, shunter):
    ids = [submit(shunter, name, pool("sleep 600")) for name in ("a", "b", "kept")]
    for name in "ab":
        page.get_by_role("checkbox", name=name, exact=True).check()
    page.reload()
    compare = page.get_by_role("link", name="Compare")
    expect(compare).to_have_attribute("href", f"/console/compare?jobs={ids[0]}%2C{ids[1]}")
    press(page, "Cancel 2", "Cancel the jobs")
    expect(column(page, "Jobs", 2)).to_have_text(["Running", "Cancelled", "Cancelled"])
    expect(compare).to_have_count(0)
    page.get_by_label("All on this page").check()
    press(page, "Delete 2", "Delete the jobs")
    expect(page.locator("tbody .title")).to_have_text(["kept"])


def test_cancelling_a_job_that_has_just_succeeded_says_so(page, shunter):
    out = shunter.bucket("out")
    job = submit(shunter, "quick", pool(HOLD))
    page.get_by_title("Cancel quick").click()
    (out / "go").touch()
    shunter.wait(job)
    press(page, "Cancel the job")
    expect(page.locator(".toasts")).to_have_text("Already succeeded: quick.")
