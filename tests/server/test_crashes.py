"""Jobs outlive the service."""

import os
import random
import signal
import time

from harness import PARENT, UNTIL_GO, pool, processes_with, signal_all, wait_for

COUNT_RUNS = 'echo ran >> "$HOME/runs-$CLOUD_ML_JOB_ID-$RANK"'


def runs(shunter):
    return [file.read_text().count("ran") for file in shunter.work.parent.glob("runs-*")]


def test_after_kill_9_a_job_finishes_has_run_once_and_has_all_its_lines(shunter):
    primary = f'{COUNT_RUNS}; seq 1 5000; {UNTIL_GO}; seq 5001 10000; touch "$HOME/done"'
    job = shunter.submit(pool(primary), pool(f"{COUNT_RUNS}; sleep 600"))
    wait_for(lambda: shunter.state_of(job) == "RUNNING")
    url = shunter.json("status")["url"]
    shunter.kill_service()
    (shunter.work.parent / "go").touch()
    wait_for((shunter.work.parent / "done").exists)

    shunter("jobs", "wait", job)
    assert shunter.output(job) == [str(number) for number in range(1, 10001)]
    assert runs(shunter) == [1, 1]
    assert shunter.json("status")["url"] == url
    service_lines = shunter("jobs", "logs", job, "--replica", "service").stdout
    assert service_lines.count("Job is running.") == service_lines.count("successfully.") == 1


def test_kills_at_random_moments_lose_no_job_and_run_none_twice(shunter):
    chance = random.Random(1)
    body = {"displayName": "j", "jobSpec": {"workerPoolSpecs": [pool(f"{COUNT_RUNS}; echo hi")]}}
    jobs = []
    for _ in range(25):
        shunter("jobs", "list")
        pid = shunter.json("status")["pid"]
        jobs += [
            shunter.http("POST", f"/v1/{PARENT}/customJobs", body).data["name"] for _ in range(2)
        ]
        time.sleep(chance.random() * 0.015)
        os.kill(pid, signal.SIGKILL)
    shunter("jobs", "wait", *jobs)
    assert runs(shunter) == [1] * len(jobs)
    assert all(shunter.output(job) == ["hi"] for job in jobs)
    wait_for(lambda: not any(shunter.state.glob("attempts/*")))


def test_run_follows_through_a_crash_without_missing_or_repeating_a_line(shunter):
    with shunter.start("run", "--", "sh", "-c", f"echo one; {UNTIL_GO}; echo two") as run:
        assert run.stdout.readline() == "[workerpool0-0] one\n"
        shunter.kill_service()
        (shunter.work.parent / "go").touch()
        assert run.stdout.read() == "[workerpool0-0] two\n"
    assert run.returncode == 0


def test_a_replicas_request_waits_out_a_restart(shunter):
    shunter("storage", "cp", "-", "gs://data/x", input="content")
    fetch = (
        'curl -sS -H "Authorization: Bearer $SHUNTER_TOKEN" https://storage.googleapis.com/data/x'
    )
    job = shunter.submit(pool(f'{UNTIL_GO}; touch "$HOME/asking"; {fetch}'))
    wait_for(lambda: shunter.state_of(job) == "RUNNING")
    assert "running jobs go on" in shunter("stop").stderr
    (shunter.work.parent / "go").touch()
    wait_for((shunter.work.parent / "asking").exists)
    time.sleep(0.3)
    shunter("jobs", "wait", job)
    assert shunter.output(job) == ["content"]


def test_a_job_whose_processes_all_vanish_is_retried(shunter):
    job = shunter.submit(pool(f'{COUNT_RUNS}; mkdir "$HOME/first" || exit 0; sleep 600'))
    wait_for((shunter.work.parent / "first").exists)
    shunter.kill_service()
    signal_all(reversed(processes_with(f"{shunter.state}/attempts/")))
    shunter("jobs", "wait", job)
    assert runs(shunter) == [2]
    assert "was lost; restarting the whole job" in shunter("jobs", "logs", job).stdout


def test_replicas_do_not_outlive_their_agent(shunter):
    job = shunter.submit(pool("echo up; sleep 600.4242"), scheduling={"disableRetries": True})
    wait_for(lambda: shunter.output(job))
    [agent] = processes_with(f"agent {shunter.state}/attempts/")
    os.kill(agent, signal.SIGKILL)
    assert "was lost" in shunter("jobs", "wait", job, status=1).stderr
    assert processes_with("sleep 600.4242") == []


def test_a_command_keeps_its_grace_when_a_shutdown_ends_its_sandbox_first(shunter):
    script = "trap 'sleep 1; echo saved; exit' TERM; echo up; sleep 600 & wait"
    job = shunter.submit(pool(script), scheduling={"disableRetries": True})
    wait_for(lambda: shunter.output(job))
    signal_all(processes_with(f"{shunter.state}/attempts/"), signal.SIGTERM)
    assert "was lost" in shunter("jobs", "wait", job, status=1).stderr
    assert "saved" in shunter.log(job)
