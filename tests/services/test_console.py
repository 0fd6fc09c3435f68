"""The web console, in Chromium."""

import json
import os
import pty
import re
import sys

import nas_jobs
import pyglove as pg
import pytest
import tuning_jobs
from browser import open_browser
from event_files import append, scalars
from harness import pool, python, wait_for, write_files
from playwright.sync_api import expect
from tracking import make_experiment

MARKUP = "<img src=x onerror=alert(1)>"
HOLD = "until test -e /gcs/out/go; do sleep 0.05; done"
OUTPUT = {"baseOutputDirectory": {"outputUriPrefix": "gs://out/job"}}


@pytest.fixture(scope="module")
def browser():
    with open_browser() as made:
        yield made


@pytest.fixture
def visitor(browser, shunter):
    """A page that has not signed in. A script's error, or a request elsewhere, fails the test."""
    context = browser.new_context(viewport={"width": 1400, "height": 900})
    page = context.new_page()
    base = shunter.variables["SHUNTER_URL"]
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda sent: sent.url.startswith(base) or faults.append(sent.url))
    page.open = lambda path: page.goto(f"{base}/console/{path}")
    yield page
    assert page.locator("main img[src=x]").count() == 0
    context.close()
    assert faults == []


@pytest.fixture
def page(visitor, shunter):
    visitor.goto(shunter.json("console")["url"])
    expect(visitor.get_by_role("heading", name="Jobs", exact=True)).to_be_visible()
    return visitor


def submit(shunter, name, *pools, labels=None, **spec):
    job = {
        "displayName": name,
        "labels": labels or {},
        "jobSpec": {"workerPoolSpecs": pools, **spec},
    }
    return shunter("submit", "-", input=json.dumps(job)).stdout.strip().split("/")[-1]


def column(page, table, number):
    return page.get_by_role("table", name=table).locator(f"tbody td:nth-child({number})")


def saved(page, button):
    with page.expect_download() as started:
        button.click()
    return started.value.suggested_filename, started.value.path().read_bytes()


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
    states, names = column(page, "Jobs", 1), page.locator("tbody .title")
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


def test_buckets_and_folders_are_made_and_files_go_up_and_down(page, shunter):
    page.open("buckets")
    page.get_by_role("button", name="New bucket").click()
    for name in ("Not Valid", "data"):
        page.get_by_label("Name", exact=True).fill(name)
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text(
            "Nothing here" if name == "data" else "not a bucket name"
        )
    page.get_by_role("button", name="New folder").click()
    page.get_by_label("Name", exact=True).fill("a #1 100%")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="a #1 100%").click()

    name, stored = "pagé; x=1.html", shunter.state / "buckets/data/a #1 100%"
    for content in (b"<script>alert(1)</script>", b"<script>alert(2)</script>"):
        file = {"name": name, "mimeType": "text/html", "buffer": content}
        page.locator("input[type=file]").set_input_files(file)
        expect(page.get_by_role("button", name=name)).to_be_visible()
    expect(page.get_by_role("dialog")).to_contain_text("already has")
    assert b"alert(1)" in (stored / name).read_bytes()
    page.get_by_role("button", name="Replace").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert saved(page, page.get_by_role("button", name=name)) == (name, content)

    write_files(stored, {f"part-{number:03}": "" for number in range(250)})
    page.reload()
    page.get_by_role("link", name="Next page").click()
    expect(page.locator("tbody tr").last).to_contain_text("part-249")


def test_a_web_access_link_leads_to_a_terminal_in_the_replica(page, shunter):
    (shunter.bucket("out") / "word").write_text("from-the-bucket\n")
    job = submit(shunter, "open", pool("sleep 600"), pool("sleep 600"), enableWebAccess=True)
    page.goto(wait_for(lambda: shunter.job(job).get("webAccessUris"))["workerpool1-0"])
    screen = page.locator(".xterm-rows")
    expect(screen).to_contain_text("workerpool1-0:")
    page.keyboard.type("echo rank $RANK é; cat /gcs/out/word\n")
    expect(screen).to_contain_text("rank 1 é")
    expect(screen).to_contain_text("from-the-bucket")
    page.keyboard.type("exit 4\n")
    expect(page.locator("main")).to_contain_text("exited with status 4")

    page.get_by_role("button", name="New shell").click()
    wait_for(lambda: any(shunter.state.rglob("request")))
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_role("region", name="Timeline")).to_be_visible()
    wait_for(lambda: not any(shunter.state.rglob("request")))
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Cancel the job").click()
    expect(page.locator(".heading .state")).to_have_text("Cancelled")
