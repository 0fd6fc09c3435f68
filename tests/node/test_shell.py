"""Shells in replicas, from a terminal and through the API. contract.py covers every executor."""

import random
import subprocess
import termios

import pytest
import tuning_jobs
from harness import pool, processes_with, wait_for
from terminals import Terminal

SHELLS = "/shunter/v1/shells"


def running(shunter, *pools, **spec):
    job = shunter.submit(*pools, **spec)
    wait_for(lambda: shunter.state_of(job) == "RUNNING")
    return job


@pytest.fixture
def job(shunter):
    return running(shunter, pool("sleep 600"))


def shell_in(shunter, job):
    terminal = Terminal(shunter, "jobs", "shell", job)
    terminal.until("workerpool0-0:")
    return terminal


def test_a_terminal_has_its_size_its_keys_and_its_exit_status(shunter, job):
    terminal = shell_in(shunter, job)
    terminal.type("stty size\r", "30 100")
    terminal.resize(40, 120)
    terminal.process.send_signal(28)
    terminal.type(
        "until test $(stty size | tr -d ' ') = 40120; do :; done; echo wi''der\r", "wider"
    )
    terminal.type("sleep 555\r")
    wait_for(lambda: processes_with("sleep 555"))
    terminal.type("\x03", "^C")
    terminal.type("echo $((6 * 7))\r", "42")
    terminal.type("exit 7\r")
    assert terminal.process.wait() == 7
    assert termios.tcgetattr(terminal.end)[3] & termios.ECHO
    assert shunter.state_of(job) == "RUNNING"


def test_a_shell_outlasts_the_service_and_ends_with_its_job(shunter, job):
    terminal = shell_in(shunter, job)
    terminal.type("kept=here; echo se''t\r", "set")
    shunter.kill_service()
    shunter("jobs", "list")
    terminal.type("echo still $kept\r", "still here")
    shunter("jobs", "cancel", job)
    assert terminal.process.wait() != 0
    assert "was killed" not in shunter.log(job)


def test_pipes_carry_any_bytes_both_ways(shunter, job):
    content = random.Random(0).randbytes(12_000_000)
    command = ["sh", "-c", "cat; echo said >&2; exit 5"]
    run = shunter("jobs", "shell", job, "--", *command, input=content, text=False, status=5)
    assert (run.stdout == content, run.stderr) == (True, b"said\n")
    assert "Cannot run" in shunter("jobs", "shell", job, "--", "nothing", status=127).stderr


def test_a_client_that_leaves_hangs_up(shunter, job):
    with shunter.start("jobs", "shell", job, "--", "sleep", "556", stdin=subprocess.PIPE) as client:
        wait_for(lambda: len(processes_with("sleep 556")) == 2)
        client.terminate()
    wait_for(lambda: not processes_with("sleep 556") and not any(shunter.state.rglob("request")))


def test_links_are_there_while_it_runs(shunter):
    job = running(shunter, pool("sleep 600"), pool("sleep 600", 2), enableWebAccess=True)
    base = f"{shunter.variables['SHUNTER_URL']}/console/jobs/{job.split('/')[-1]}/shell"
    replicas = ["workerpool0-0", "workerpool1-0", "workerpool1-1"]
    assert shunter.job(job)["webAccessUris"] == {name: f"{base}/{name}" for name in replicas}
    refusal = shunter("jobs", "shell", job, "workerpool1-2", status=2).stderr
    assert "from workerpool0-0 to workerpool1-1" in refusal
    shunter("jobs", "cancel", job)
    assert "webAccessUris" not in shunter.job(job)
    assert "only a running one" in shunter("jobs", "shell", job, status=1).stderr


def test_a_running_trial_has_links_too(shunter):
    spec = {"enableWebAccess": True}
    name = tuning_jobs.submit(
        shunter, tuning_jobs.tuning_job("await go; report 1", trials=1, spec=spec)
    )
    links = wait_for(lambda: shunter.job(name).get("trials", [{}])[0].get("webAccessUris"))
    assert "a trial's own job" in shunter("jobs", "shell", name, status=2).stderr
    trial_job = links["workerpool0-0"].split("/")[-3]
    shunter("jobs", "shell", trial_job, "--", "sh", "-c", 'touch "$HOME/go"', status=None)
    assert "webAccessUris" not in shunter.wait(name)["trials"][0]


def test_it_is_refused_without_the_token_or_from_another_origin(shunter, job):
    shell = f"{SHELLS}/{shunter.http('POST', SHELLS, {'job': job}).data['id']}"
    for path in (SHELLS, f"{shell}:read", f"{shell}:write"):
        assert shunter.http("POST", path, {"job": job}, {"Authorization": ""}).status == 401
        assert (
            shunter.http("POST", path, {"job": job}, {"Origin": "http://127.0.0.1:1"}).status == 403
        )
    assert shunter.http("DELETE", f"{SHELLS}/....").status == 400
    assert "webAccessUris" not in shunter.job(job)
