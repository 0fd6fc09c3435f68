"""Real writers, Google's uploader and the real TensorBoard, on one job's files."""

import contextlib
import gzip
import json
import urllib.error
import urllib.request
from urllib.parse import urlencode

import pytest
from browser import open_browser
from harness import ROOT, Shunter, pool, wait_for
from playwright.sync_api import expect
from ranks import free_port
from tracking import make_board

CLIENTS = ROOT / "tests/support/programs"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    made = Shunter(tmp_path_factory.mktemp("tensorboard"))
    made.board = make_board(made)
    # The SDK's own folders have colons in their names.
    output = {"outputUriPrefix": "gs://out/job-07:53"}
    spec = {"tensorboard": made.board, "serviceAccount": "a@b.c", "baseOutputDirectory": output}
    name = made.submit(pool(["python3", str(CLIENTS / "write_events.py")]), **spec)
    assert made.wait(name)["state"] == "JOB_STATE_SUCCEEDED", made.log(name)
    made.job_id = name.split("/")[-1]
    logs = made.state / "buckets/out/job-07:53/logs"
    made.upload = made(
        "exec",
        "--",
        "python3",
        CLIENTS / "tensorboard_sdk.py",
        made.board,
        made.job_id,
        logs,
        status=None,
    )
    yield made
    made.close()


@contextlib.contextmanager
def tensorboard(service, reference):
    port = free_port()

    def get(path, **query):
        try:
            body = urllib.request.urlopen(f"{get.url}/data/plugin/{path}?{urlencode(query)}").read()
        except urllib.error.URLError:
            assert process.poll() is None, process.stderr.read()
            return None
        return json.loads(gzip.decompress(body) if body.startswith(b"\x1f\x8b") else body)

    get.url = f"http://127.0.0.1:{port}"
    with service.start(
        "tensorboard", reference, "--", "--host=127.0.0.1", f"--port={port}"
    ) as process:
        try:
            yield get
        finally:
            process.terminate()
    assert process.returncode == 0


def test_upload_tb_log_and_the_service_read_the_same_values(service):
    assert service.upload.stdout.endswith("passed\n"), service.upload.stderr


def test_tensorboard_shows_a_jobs_curves_and_its_trace(service):
    with tensorboard(service, service.job_id) as get, open_browser() as browser:
        wait_for(lambda: sorted(get("scalars/tags") or []) == ["logs/tensorflow", "logs/torch"])
        (run,) = wait_for(lambda: get("profile/runs"))
        host = get("profile/hosts", run=run, tag="trace_viewer")[0]["hostname"]
        trace = get("profile/data", run=run, tag="trace_viewer", host=host)
        assert any("my_training_step" in event.get("name", "") for event in trace["traceEvents"])
        page = browser.new_page()
        page.goto(get.url + "/#profile")
        expect(page.frame_locator("iframe").get_by_text(run).first).to_be_visible(timeout=60_000)


def test_tensorboard_shows_an_experiment_that_has_no_files(service):
    with tensorboard(service, "sent") as get:
        points = wait_for(lambda: get("scalars/scalars", run="torch", tag="loss"))
        assert [(step, value) for _, step, value in points] == [
            (step, pytest.approx(1 / (step + 7))) for step in range(5)
        ]
        for plugin in ("images/images", "histograms/histograms"):
            tag = "picture" if "image" in plugin else "weights"
            assert len(wait_for(lambda: get(plugin, run="tensorflow", tag=tag))) == 5  # noqa: B023
        assert "<em>note</em>" in get("text/text", run="tensorflow", tag="notes")[0]["text"]


def test_tensorboard_says_what_is_missing(service):
    assert "no job or experiment" in service("tensorboard", "nothing", status=1).stderr
    bare = service.submit(pool("true"))
    assert "AIP_TENSORBOARD_LOG_DIR" in service("tensorboard", bare, status=1).stderr
    lacking = service("tensorboard", service.job_id, env={"PATH": "/nowhere"}, status=1)
    assert "pip install tensorboard xprof" in lacking.stderr
