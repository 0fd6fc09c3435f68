"""How jobs wait, fail, restart and stop."""

import contextlib
import os
import signal
import subprocess
import uuid
from pathlib import Path

import pytest
from harness import UNTIL_GO, pool, processes_with, python, require, wait_for


@pytest.fixture
def nap():
    """A command that sleeps for long, and that no other test runs."""
    return f"sleep 600.{uuid.uuid4().int % 10**9}"


def gpus(count):
    return {
        "machineType": "n1-standard-8",
        "acceleratorType": "NVIDIA_TESLA_T4",
        "acceleratorCount": count,
    }


def until(name):
    return f'until test -e "$HOME/{name}"; do sleep 0.02; done'


def touch(shunter, name):
    (shunter.work.parent / name).touch()


def test_the_replica_that_failed_first_is_named_with_its_command_and_last_lines(shunter, nap):
    bystander = f'trap "echo lost a peer; exit 1" TERM; touch "$HOME/up$RANK"; {nap} & wait'
    culprit = (
        f"test $RANK = 2 || {{ {bystander}; }}; {until('up0')}; {until('up1')}; seq 100; exit 7"
    )
    error = shunter.run(pool(bystander), pool(culprit, 2), status=1).stderr.split("error: ")[1]
    assert "workerpool1-1 exited with a non-zero status of 7" in error
    assert "Command: sh -c 'test $RANK = 2" in error
    assert error.endswith("  99\n  100\n")
    assert "workerpool0-0" not in error
    assert "workerpool1-0" not in error
    assert processes_with(nap) == []


def test_a_command_that_does_not_exist_is_a_start_error(shunter):
    error = shunter.run(pool(["pyhton3", "train.py"]), status=1).stderr
    assert "status of 128. Termination reason: StartError" in error
    assert 'Cannot run "pyhton3"' in error


def test_a_workers_success_does_not_end_the_job_and_the_primarys_does(shunter, nap):
    primary = pool(f"{until('done')}; sleep 0.2; echo last")
    run = shunter.run(primary, pool('touch "$HOME/done"'), pool(nap))
    assert "[workerpool0-0] last" in run.stdout
    assert processes_with(nap) == []


def test_a_crash_retries_the_whole_job_three_times_and_names_the_signal(shunter):
    run = shunter.run(pool("echo try; kill -SEGV $$"), status=1)
    assert run.stdout.count("try") == 4
    assert "killed by SIGSEGV. This was attempt 4." in run.stderr
    once = shunter.run(pool("echo try; exit 139"), scheduling={"disableRetries": True}, status=1)
    assert once.stdout.count("try") == 1


@pytest.mark.parametrize(("whole_job", "primary_starts"), [(False, 1), (True, 2)])
def test_a_worker_that_is_killed_from_outside_restarts(shunter, whole_job, primary_starts):
    primary = f'echo primary $MASTER_ADDR; touch "$HOME/up"; {until("second")}'
    worker = f"""
        {until("up")}
        if mkdir "$HOME/first" 2>/dev/null; then kill -TERM $$; fi
        touch "$HOME/second"
    """
    run = shunter.run(
        pool(primary), pool(worker), scheduling={"restartJobOnWorkerRestart": whole_job}
    )
    assert len(run.stdout.splitlines()) == primary_starts
    assert len(set(run.stdout.splitlines())) == 1
    assert "workerpool1-0 was killed by SIGTERM; restarting" in run.stderr


@contextlib.contextmanager
def memory_hog():
    """A command that the kernel kills for memory."""
    legacy = Path("/sys/fs/cgroup/memory")
    root, limit = (
        (legacy, "memory.limit_in_bytes") if legacy.is_dir() else (legacy.parent, "memory.max")
    )
    require(os.access(root, os.W_OK), "needs root, to limit memory")
    group = root / f"shunter-test-{uuid.uuid4().hex}"
    group.mkdir()
    try:
        require((group / limit).exists(), "needs the memory controller of cgroups")
        (group / limit).write_text("64M")
        program = f"open('{group}/cgroup.procs', 'w').write('0'); print('try'); b'x' * 2**32"
        yield python(program)
    finally:
        group.rmdir()


def test_running_out_of_memory_is_named_and_not_retried(shunter):
    with memory_hog() as command:
        run = shunter.run(pool(command), status=1)
    assert "workerpool0-0 ran out of memory" in run.stderr
    assert run.stdout.count("try") == 1


def test_another_programs_lack_of_memory_is_not_blamed_on_a_killed_replica(shunter):
    job = shunter.submit(
        pool(f"echo started; {UNTIL_GO}; test -e again || {{ touch again; kill -9 $$; }}")
    )
    shunter.await_log(job, "started")
    with memory_hog() as command:
        assert subprocess.run(command).returncode == -9
    (shunter.work.parent / "go").touch()
    shunter("jobs", "wait", job)
    assert "was killed by SIGKILL; restarting it" in shunter.log(job)


def test_a_timeout_is_named_as_the_cause(shunter, nap):
    job = shunter.submit(pool(nap), scheduling={"timeout": "0.3s"})
    assert "timeout of 0.3s" in shunter("jobs", "wait", job, status=1).stderr
    assert shunter.state_of(job) == "CANCELLED"
    assert "timeout" in shunter("jobs", "logs", job).stdout


def test_a_trainer_under_a_shell_gets_sigterm_and_time_to_save(shunter):
    (shunter.work / "train.py").write_text(
        "import signal, sys, time\n"
        "signal.signal(signal.SIGTERM, lambda *_: (time.sleep(0.3), print('saved'), sys.exit()))\n"
        "print('ready')\n"
        "time.sleep(600)\n"
    )
    job = shunter("submit", "--", "sh", "-c", "python3 train.py; echo never").stdout.strip()
    wait_for(lambda: shunter.output(job))
    shunter("jobs", "cancel", job)
    assert shunter.output(job) == ["ready", "saved"]
    assert shunter.job(job)["error"]["code"] == 1


@pytest.mark.parametrize("network", ["auto", "host"])
def test_what_ignores_sigterm_or_leaves_its_session_is_killed(make_shunter, nap, network):
    shunter = make_shunter(config={"stopGrace": "0.3s", "network": network})
    script = f"trap '' TERM; (setsid {nap} &); echo ready; {nap}"
    job = shunter.submit(pool(script), pool(script))
    wait_for(lambda: len(shunter.output(job)) == 2)
    shunter("jobs", "cancel", job)
    assert processes_with(nap) == []
    assert "did not end in the time allowed" in shunter("jobs", "logs", job).stdout


def test_a_daemon_does_not_outlive_a_replica_that_succeeds(shunter, nap):
    shunter.run(pool(f"(setsid {nap} &)"))
    assert processes_with(nap) == []


def test_ctrl_c_cancels_and_a_second_one_leaves_at_once(shunter, nap):
    script = f"trap 'echo stopping' TERM; echo ready; {nap} & wait; {until('release')}"
    with shunter.start("run", "--name", "stubborn", "--", "sh", "-c", script) as run:
        assert "ready" in run.stdout.readline()
        run.send_signal(signal.SIGINT)
        assert "stopping" in run.stdout.readline()
        run.send_signal(signal.SIGINT)
        assert run.wait() == 130
    assert shunter.state_of("stubborn") == "CANCELLING"
    touch(shunter, "release")
    wait_for(lambda: shunter.state_of("stubborn") == "CANCELLED")

    with shunter.start("run", "--", "sh", "-c", f"echo ready; {nap}") as run:
        run.stdout.readline()
        run.send_signal(signal.SIGINT)
        assert run.wait() == 1
        assert "was cancelled" in run.stderr.read()


def test_jobs_queue_in_order_and_start_whole(make_shunter):
    shunter = make_shunter(config={"maxReplicas": 3})
    first = shunter.submit(pool(until("go")), pool("true"))
    large = shunter.submit(pool("echo"), pool("true", 2))
    small = shunter.submit(pool("true"))
    withdrawn = shunter.submit(pool("echo never"))
    wait_for(lambda: shunter.state_of(first) == "RUNNING")
    assert [shunter.state_of(job) for job in (large, small)] == ["QUEUED", "QUEUED"]
    shunter("jobs", "cancel", withdrawn)
    touch(shunter, "go")
    shunter("jobs", "wait", first, large, small)
    assert shunter.job(large)["endTime"] <= shunter.job(small)["startTime"]
    assert (shunter.state_of(withdrawn), shunter.output(withdrawn)) == ("CANCELLED", [])
    assert "at most 3 at once" in shunter.run(pool("true"), pool("true", 3), status=2).stderr


def test_gpus_are_handed_out_exclusively(make_shunter):
    shunter = make_shunter(config={"gpus": ["4", "5", "6"]})
    script = f'echo "$RANK:$CUDA_VISIBLE_DEVICES"; {until("go")}'
    pair = shunter.submit(pool(script, machine=gpus(1)), pool(script, machine=gpus(1)))
    none = shunter.submit(pool(script))
    second_gpu = [{"name": "CUDA_VISIBLE_DEVICES", "value": "1"}]
    waiting = shunter.submit(pool(script, machine=gpus(2), env=second_gpu))
    wait_for(
        lambda: sorted(shunter.output(pair)) == ["0:4", "1:5"] and shunter.output(none) == ["0:"]
    )
    shunter.kill_service()
    assert shunter.state_of(waiting) == "QUEUED"
    touch(shunter, "go")
    shunter("jobs", "wait", waiting)
    assert shunter.output(waiting) == ["0:5"]


def test_missing_accelerators_get_one_notice_or_with_strict_a_refusal(make_shunter):
    pools = [pool("true", machine=gpus(2)), pool("true", 2, machine=gpus(2))]
    lenient = make_shunter(config={"gpus": ["0"]})
    assert lenient.run(*pools).stderr.count("asks for 6 GPUs, and this machine has 1") == 1
    strict = make_shunter(config={"gpus": ["0"], "strict": True})
    output = {"baseOutputDirectory": {"outputUriPrefix": "gs://never"}}
    assert "--strict" in strict.run(*pools, **output, status=2).stderr
    assert (strict.json("jobs", "list"), strict.json("storage", "ls")) == ([], [])
