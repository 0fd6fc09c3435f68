"""The parts of Vertex's SDK that need packages of their own: its profiler and autolog()."""

import pytest
from boards import tensorboard
from browser import open_browser
from harness import ROOT, pool, require, wait_for

PROGRAMS = ROOT / "tests/support/programs"
OUTPUT = {"outputUriPrefix": "gs://out/job"}


@pytest.fixture
def extras():
    require((ROOT / "build/sdk-extras/installed").exists(), "./dev examples installs sdk-extras")
    return str(ROOT / "build/sdk-extras/bin/python")


def start_trainer(shunter, extras, replicas):
    pools = [pool([extras, str(PROGRAMS / "profiled_trainer.py")])] * replicas
    spec = {"tensorboard": "7", "serviceAccount": "a@b.c", "baseOutputDirectory": OUTPUT}
    job = shunter.submit(*pools, **spec)
    shunter.await_log(job, "listening", replicas, seconds=240)
    return job


def traces(shunter):
    files = (shunter.state / "buckets/out/job").glob("plugins/profile/*/*.xplane.pb")
    return [b"my_training_step" in file.read_bytes() for file in files]


def test_tensorboards_button_captures_a_profile_and_shows_it(shunter, extras):
    job = start_trainer(shunter, extras, 1)
    with tensorboard(shunter, job) as get, open_browser() as browser:
        wait_for(lambda: get("profile/runs") is not None, 240)
        page = browser.new_page()
        page.goto(get.url + "/#profile", wait_until="commit")
        tab = page.frame_locator("iframe")
        tab.get_by_role("button", name="Capture Profile").first.click(timeout=180_000)
        tab.get_by_label("Profile Service URL").fill("workerpool0-0:6009")
        tab.get_by_role("button", name="CAPTURE", exact=True).click()
        (run,) = wait_for(lambda: get("profile/runs"), 120)
        host = wait_for(lambda: get("profile/hosts", run=run, tag="trace_viewer"))[0]["hostname"]
        trace = get("profile/data", run=run, tag="trace_viewer", host=host)
        assert any("my_training_step" in event.get("name", "") for event in trace["traceEvents"])
    assert (shunter.state_of(job), traces(shunter)) == ("RUNNING", [True])


def test_all_replicas_of_a_private_network_are_captured_at_once(shunter, extras):
    job = start_trainer(shunter, extras, 2)
    with tensorboard(shunter, job) as get:
        wait_for(lambda: get("profile/runs") is not None, 240)
        both = "workerpool0-0:6009,workerpool1-0:6009"
        assert "result" in get("profile/capture_profile", "POST", service_addr=both, duration=2000)
    assert traces(shunter) == [True, True]


@pytest.mark.parametrize("transport", ["grpc", "rest"])
def test_autolog_and_log_model(shunter, extras, transport):
    run = shunter("exec", "--", extras, PROGRAMS / "autolog_sdk.py", transport)
    assert run.stdout.endswith("passed\n")
