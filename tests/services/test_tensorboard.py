"""Real writers, Google's uploader and the real TensorBoard, on one job's files."""

import pytest
from boards import tensorboard
from browser import open_browser
from harness import ROOT, Shunter, pool, python, wait_for, write_files
from playwright.sync_api import expect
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


PORTS = """
import os, socket
server = socket.create_server(("", int(os.environ["AIP_TF_PROFILER_PORT"])))
print("listening", os.environ["AIP_TF_PROFILER_PORT"], os.environ["AIP_HTTP_HANDLER_PORT"])
while True:
    with server.accept()[0] as client:
        client.sendall(os.environ["RANK"].encode() + client.makefile("rb").read())
"""
# It calls replicas as gRPC does, through the proxy that it is given.
STAND_IN = """#!/usr/bin/env python3
import http.client, os
for replica, port in [("0-0", 6009), ("1-0", 6009), ("1-0", 9), ("2-0", 6009)]:
    tunnel = http.client.HTTPConnection(os.environ["grpc_proxy"].removeprefix("http://"))
    tunnel.set_tunnel(f"workerpool{replica}", port)
    try:
        tunnel.connect()
    except OSError:
        continue
    sent = os.urandom(2 << 20)
    tunnel.sock.sendall(sent)
    tunnel.sock.shutdown(1)
    echo = tunnel.sock.makefile("rb").read()
    print(replica, echo[:1].decode(), echo[1:] == sent)
"""


@pytest.mark.parametrize(("network", "ports"), [("auto", 2), ("host", 4)])
def test_tensorboard_reaches_each_replicas_profiler_by_name(shunter, network, ports):
    output = {"outputUriPrefix": "gs://out"}
    spec = {"tensorboard": "7", "serviceAccount": "a@b.c", "baseOutputDirectory": output}
    file = shunter.job_file(pool(python(PORTS)), pool(python(PORTS)), **spec)
    job = shunter("submit", file, f"--network={network}").stdout.strip()
    shunter.await_log(job, "listening", 2)
    assert len({port for line in shunter.output(job) for port in line.split()[1:]}) == ports

    write_files(shunter.work, {"tensorboard": STAND_IN})
    (shunter.work / "tensorboard").chmod(0o755)
    path = {"PATH": f"{shunter.work}:{shunter.environment['PATH']}"}
    shown = shunter("tensorboard", job, env=path)
    assert shown.stdout == "0-0 0 True\n1-0 1 True\n"
    assert "workerpool0-0:6009" in shown.stderr
    assert 'no replica "workerpool2-0"' in shown.stderr
