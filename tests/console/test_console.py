"""The web console, in Chromium."""

import json
import os
import pty
import re
import sys

from console_pages import MARKUP, OUTPUT, column, saved, submit
from harness import PARENT, pool, python, wait_for, write_files
from playwright.sync_api import expect


def test_signing_in_takes_a_ticket_once_or_the_token(visitor, shunter):
    link = shunter("console", "--no-browser").stdout.strip()
    assert shunter.variables["SHUNTER_TOKEN"] not in link
    ticket = {"ticket": link.split("=")[-1]}
    assert shunter.http("POST", "/console/sign-in", ticket, {"Authorization": ""}).status == 200
    visitor.goto(link)
    expect(visitor.get_by_role("alert")).to_contain_text("used before")
    for token, answer in [
        ("wrong", "not one of this"),
        (shunter.variables["SHUNTER_TOKEN"], "No jobs yet"),
    ]:
        visitor.get_by_label("Token").fill(token)
        visitor.keyboard.press("Enter")
        expect(visitor.locator("main")).to_contain_text(answer)
    assert "ticket" not in visitor.url
    visitor.get_by_title("Sign out").click()
    visitor.reload()
    expect(visitor.get_by_label("Token")).to_be_visible()


def test_data_needs_the_token_and_a_ticket_is_good_for_one_thing(shunter):
    anyone = {"Authorization": ""}
    for name in ("jobs", "job", "curves", "trials", "experiments", "logs:download"):
        assert shunter.http("GET", f"/shunter/v1/console/{name}", None, anyone).status == 401
    policy = shunter.http("GET", "/console/jobs/1", None, anyone).getheader(
        "Content-Security-Policy"
    )
    assert "frame-ancestors 'none'" in policy
    tickets = "/shunter/v1/console/tickets"
    for_download = shunter.http("POST", tickets, {"download": "/storage/v1/b"}).data
    assert shunter.http("POST", "/console/sign-in", for_download, anyone).status == 401
    to_sign_in = shunter.http("POST", tickets, {}).data
    foreign = {"Origin": "http://127.0.0.1:1", **anyone}
    assert shunter.http("POST", "/console/sign-in", to_sign_in, foreign).status == 403


def test_run_prints_a_link_that_signs_in_only_on_a_terminal(visitor, shunter):
    assert re.search(r"Console: http://\S+/console/jobs/\d+\n", shunter("run", "--", "true").stderr)
    ours, theirs = pty.openpty()
    shunter("run", "--name=linked", "--", "true", stderr=theirs)
    visitor.goto(re.search(r"Console: (\S+)", os.read(ours, 65536).decode())[1])
    expect(visitor.get_by_role("heading", name="linked")).to_be_visible()


def test_the_list_is_live_and_searches_filters_cancels_and_deletes(page, shunter):
    submit(shunter, MARKUP, pool("exit 3"), labels={"team": "vision"})
    long = submit(shunter, "long", pool("sleep 600"))
    states, names = column(page, "Jobs", 2), page.locator("tbody .title")
    expect(states).to_have_text(["Running", "Failed"])
    expect(names).to_have_text(["long", MARKUP])

    page.keyboard.press("/")
    page.keyboard.type("TEAM=vis")
    expect(names).to_have_text([MARKUP])
    page.reload()
    expect(names).to_have_text([MARKUP])
    page.get_by_role("link", name="Active").click()
    page.get_by_role("link", name="Show all jobs").click()

    page.get_by_title("Cancel long").click()
    page.get_by_role("button", name="Cancel the job").click()
    expect(states).to_have_text(["Cancelled", "Failed"])
    assert shunter.state_of(long) == "CANCELLED"
    page.get_by_title("Delete long").click()
    page.get_by_role("button", name="Delete the job").click()
    expect(names).to_have_text([MARKUP])
    page.open(f"jobs/{long}")
    expect(page.locator("main")).to_contain_text("may have been deleted")


def test_keys_alone_get_around_and_the_theme_is_kept(page, shunter):
    job = submit(shunter, "only", pool("true"))
    expect(page.locator("tbody tr")).to_have_count(1)
    for keys, place, sign in [
        (["j", "Enter"], f"jobs/{job}", "Timeline"),
        (["]"], f"jobs/{job}/logs", "The job has ended."),
        (["g", "e"], "experiments", "No experiments yet"),
        (["g", "b"], "buckets", "New bucket"),
    ]:
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("main")).to_contain_text(sign)
        assert page.url.endswith(place)
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Light or dark")
    page.keyboard.press("Escape")
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")
    page.keyboard.press("t")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 23)")


def test_a_key_works_while_a_closed_dialog_still_has_the_focus(page):
    page.get_by_role("button", name="Keyboard shortcuts").click()
    page.get_by_role("dialog").evaluate("""(dialog) => {
        dialog.close();
        const key = new KeyboardEvent("keydown", {key: "t", bubbles: true});
        dialog.querySelector("button").dispatchEvent(key);
    }""")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_it_says_when_the_service_is_away_and_goes_on_when_it_is_back(page, shunter):
    shunter("stop")
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    submit(shunter, "later", pool("true"))
    expect(page.locator("tbody .title")).to_have_text(["later"])
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_failed_job_shows_its_failure_first_and_its_json_and_files(page, shunter):
    script = f"echo done > /gcs/out/job/result.txt; echo '{MARKUP}' >&2; exit 3"
    (shunter.bucket("out") / "job").mkdir()
    job = submit(shunter, "broken", pool("sleep 600"), pool(script), **OUTPUT)
    page.open(f"jobs/{job}")
    failure = page.get_by_role("region", name="Failure")
    expect(failure).to_contain_text("workerpool1-0 exited with a non-zero status of 3")
    expect(failure).to_contain_text(MARKUP)
    expect(column(page, "Replicas", 1)).to_have_text(["workerpool1-0", "workerpool0-0"])
    expect(page.get_by_role("region", name="Timeline")).to_contain_text("Job failed.")
    failure.get_by_role("link").click()
    expect(page.locator(".line")).to_have_text([re.compile(re.escape(MARKUP))])

    page.get_by_role("link", name="Files").click()
    assert saved(page, page.get_by_role("button", name="result.txt")) == ("result.txt", b"done\n")
    page.get_by_role("link", name="JSON").click()
    assert json.loads(page.locator("pre.json").inner_text()) == shunter.job(job)
    page.get_by_role("link", name="Shell").click()
    expect(page.locator("main")).to_contain_text("Only a running replica has a shell")


def test_replicas_show_what_they_use(page, shunter):
    report = "while echo 'GPU-a, 80, 1024, 16384'; echo 'GPU-b, 40, 1024, 16384'; do sleep 1; done"
    write_files(shunter.work, {"bin/nvidia-smi": f"#!/bin/sh\n{report}\n"})
    (shunter.work / "bin/nvidia-smi").chmod(0o755)
    env = [{"name": "PATH", "value": str(shunter.work / "bin") + ":/usr/bin:/bin"}]
    gpus = {
        "machineType": "n1-standard-4",
        "acceleratorType": "NVIDIA_TESLA_T4",
        "acceleratorCount": 2,
    }
    busy = [sys.executable, *python("held = b'x' * 300_000_000\nwhile True: pass")[1:]]
    job = submit(shunter, "busy", pool(busy, machine=gpus, env=env), pool("sleep 600"))
    page.open(f"jobs/{job}")
    expect(column(page, "Replicas", 4)).to_have_text([re.compile(r"^(0\.[1-9]|1\.)"), "0.00 cores"])
    expect(column(page, "Replicas", 5)).to_have_text(
        [re.compile(r"^(29|30)\d MiB"), re.compile(r"^\d\.\d MiB")]
    )
    expect(column(page, "Replicas", 6).first).to_have_text("60%")
    expect(column(page, "Replicas", 7).first).to_have_text("2.0 GiB")


def test_a_fresh_link_works_in_a_tab_that_is_already_open(visitor, shunter):
    visitor.goto(shunter.json("console")["url"].split("#")[0])
    expect(visitor.get_by_label("Token")).to_be_visible()
    visitor.evaluate("window.sameDocument = true")
    for _ in ("signed out", "signed in"):
        link = shunter.json("console")["url"]
        visitor.evaluate("link => { location.href = link }", link)
        expect(visitor.locator("main")).to_contain_text("No jobs yet")
        expect(visitor).not_to_have_url(re.compile("ticket"))
    assert visitor.evaluate("window.sameDocument")


def test_the_search_finds_whole_numbers_whole_labels_and_any_case(page, shunter):
    for name, labels in [
        ("run 7", {"seed": "1", "model": "bert"}),
        ("run 17", {"seed": "10", "model": "bert-large"}),
        ("Évaluation", {}),
    ]:
        job = submit(shunter, name, pool("true"), labels=labels)
    for search, found in [
        ("run 7", "run 7"),
        ("évaluation", "Évaluation"),
        ("seed=1", "run 7"),
        ("model=bert-l", "run 17"),
        ("model=bert", "run 7"),
        (job[:8], "Évaluation"),
    ]:
        page.get_by_label("Search names").fill(search)
        expect(page.locator("tbody .title")).to_have_text([found])


def test_created_ages_while_no_job_is_live(page, shunter):
    shunter.wait(submit(shunter, "done", pool("true")))
    page.clock.install()
    page.reload()
    expect(column(page, "Jobs", 2)).to_have_text(["Succeeded"])

    def ages():
        page.clock.fast_forward("01:00:00")
        return "h ago" in page.locator("tbody time").inner_text()

    wait_for(ages)


def test_at_390_px_the_bar_is_whole_and_j_and_k_keep_the_focus_in_sight(page, shunter):
    job = {"displayName": "job", "jobSpec": {"workerPoolSpecs": [pool("x", imageUri="no.org/x")]}}
    for _ in range(20):
        assert shunter.http("POST", f"/v1/{PARENT}/customJobs", job).status == 200
    page.set_viewport_size({"width": 390, "height": 500})
    expect(page.locator("tbody tr")).to_have_count(20)
    for control in page.locator(".top :is(a, button)").all():
        expect(control).to_be_in_viewport(ratio=0.99)
    is_uncovered = """() => {
        const box = document.activeElement.getBoundingClientRect();
        return document.elementFromPoint(box.x + 2, box.y + 2) === document.activeElement;
    }"""
    for key in "j" * 20 + "k" * 19:
        page.keyboard.press(key)
        assert page.evaluate(is_uncovered)
    expect(page.locator("tbody .title").first).to_be_focused()


def test_a_job_names_its_run_and_leads_to_it(page, shunter):
    contexts = f"{PARENT}/metadataStores/default/contexts"
    for run in ("fast", "slow"):
        names = {"experiment": f"{contexts}/rates", "experimentRun": f"{contexts}/rates-{run}"}
        job = submit(shunter, "train", pool("true"), **names)
    page.open(f"jobs/{job}")
    page.get_by_role("region", name="Details").get_by_role("link", name="slow").click()
    expect(page.get_by_role("table", name="Runs").locator("tbody tr")).to_contain_text(["slow"])
    expect(page.get_by_role("table", name="Runs")).not_to_contain_text("fast")
