"""A reboot, a full disk, and a state folder that is read-only, damaged or too new."""

import contextlib
import os
import sqlite3
import subprocess

import pytest
import tuning_jobs
from harness import PARENT, UNTIL_GO, pool, require, wait_for


def contents(shunter):
    """Of all that holds users' data."""
    files = [shunter.state / "shunter.db", *shunter.state.glob("logs/**/*")]
    return {file: file.read_bytes() for file in files if file.is_file()}


def with_one_job(shunter):
    """Leaves the service stopped, and all of the store in its one file."""
    job = shunter.submit(pool("echo kept"))
    shunter("jobs", "wait", job)
    shunter("stop")
    with contextlib.closing(sqlite3.connect(shunter.state / "shunter.db")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return job


@pytest.fixture
def mount(folder):
    require(os.geteuid() == 0, "mounting needs root")
    mounted = []

    def make(place, *words):
        place.mkdir(exist_ok=True)
        subprocess.run(["mount", *words, place], check=True)
        mounted.append(place)

    yield make
    for place in mounted:
        subprocess.run(["umount", "--lazy", place], check=False)


def test_after_a_reboot_each_job_follows_its_policy(make_shunter):
    shunter = make_shunter(config={"maxReplicas": 5})
    script = f"echo started; {UNTIL_GO}"
    retried = shunter.submit(pool(script), pool(script))
    fragile = shunter.submit(pool(script), scheduling={"disableRetries": True})
    trial = "test $x = 1 || { echo started; await go; }; report $x"
    search = tuning_jobs.submit(shunter, tuning_jobs.tuning_job(trial, trials=3, parallel=2))
    for job, count in ((retried, 2), (fragile, 1), (search, 2)):
        wait_for(lambda job=job, count=count: shunter.output(job) == ["started"] * count)
    queued = shunter.submit(pool("echo once"))
    assert shunter.state_of(queued) == "QUEUED"

    shunter.kill_everything()
    shunter.await_log(retried, "started\n", 4)
    (shunter.work.parent / "go").touch()
    shunter("jobs", "wait", retried, search, queued)
    assert "was lost" in shunter.wait(fragile)["error"]["message"]
    assert shunter.output(fragile) == ["started"]
    assert tuning_jobs.finals(shunter.job(search)) == [1, 2, 3]
    assert shunter.output(queued) == ["once"]


def fill(file):
    with contextlib.suppress(OSError), file.open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))


def test_a_full_disk_refuses_new_work_and_loses_none(mount, shunter):
    mount(shunter.state, "-t", "tmpfs", "-o", "size=64m,mode=700", "tmpfs")
    (shunter.bucket("data") / "x").write_text("first")
    old = shunter.submit(pool("echo kept"))
    shunter("jobs", "wait", old)
    running = shunter.submit(pool(f"echo before; {UNTIL_GO}; seq 20000"))
    doomed = shunter.submit(pool("echo up; sleep 600"))
    wait_for(lambda: shunter.output(running) and shunter.output(doomed))
    body = {"displayName": "late", "jobSpec": {"workerPoolSpecs": [pool("true")]}}
    fill(shunter.state / "filler")

    for _ in range(2):
        refusal = shunter.http("POST", f"/v1/{PARENT}/customJobs", body)
        assert refusal.status == 429
        assert "its disk is full" in refusal.data["error"]["message"]
        copy = shunter("storage", "cp", "-", "gs://data/x", input="x" * 100_000, status=1)
        assert "No space left" in copy.stderr
        assert shunter("storage", "cat", "gs://data/x").stdout == "first"
        assert shunter.output(old) == ["kept"]
        shunter.kill_service()
        shunter("jobs", "list")
        fill(shunter.state / "filler")
    shunter("jobs", "cancel", doomed, "--no-wait")

    (shunter.state / "filler").unlink()
    (shunter.work.parent / "go").touch()
    shunter("jobs", "wait", running)
    assert shunter.output(running) == ["before", *map(str, range(1, 20001))]
    assert shunter.wait(doomed)["state"] == "JOB_STATE_CANCELLED"
    assert len(shunter.json("jobs", "list")) == 3
    assert "every page of it is sound" in shunter("doctor", status=None).stdout
    shunter("stop")
    (shunter.state / "service.log").unlink()


def test_a_job_that_ends_on_a_full_disk_does_not_run_again(mount, shunter):
    mount(shunter.state, "-t", "tmpfs", "-o", "size=64m,mode=700", "tmpfs")
    script = f'echo ran >> "$HOME/runs"; echo up; {UNTIL_GO}; seq 20000; touch "$HOME/done"'
    job = shunter.submit(pool(script))
    wait_for(lambda: shunter.output(job))
    fill(shunter.state / "filler")
    (shunter.work.parent / "go").touch()
    wait_for((shunter.work.parent / "done").exists)
    (shunter.state / "filler").unlink()
    shunter("jobs", "wait", job)
    assert (shunter.work.parent / "runs").read_text() == "ran\n"
    shunter("stop")
    (shunter.state / "service.log").unlink()


def test_a_read_only_folder_is_named_and_left_alone(mount, shunter):
    job = with_one_job(shunter)
    before = contents(shunter)
    mount(shunter.state, "--bind", "-o", "ro", shunter.state)
    for command in (["jobs", "list"], ["serve"], ["run", "--", "true"]):
        error = shunter(*command, status=1).stderr
        assert str(shunter.state) in error
        assert "Read-only file system" in error
    subprocess.run(["umount", shunter.state], check=True)
    assert contents(shunter) == before
    assert shunter.output(job) == ["kept"]


def later_format(content):
    return content[:60] + (99).to_bytes(4, "big") + content[64:]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (later_format, "has format 99"),
        (lambda content: b"x" * 100 + content[100:], "is damaged"),
        (lambda content: content[:8192] + b"\xff" * (len(content) - 8192), "is damaged"),
        (lambda content: content[: len(content) // 2], "is damaged"),
        (lambda content: b"", "is empty, and was not before"),
    ],
    ids=["newer", "header", "pages", "cut", "emptied"],
)
def test_a_store_that_cannot_be_read_is_named_and_left_alone(shunter, spoil, message):
    job = with_one_job(shunter)
    database = shunter.state / "shunter.db"
    sound = database.read_bytes()
    database.write_bytes(spoil(sound))
    before = contents(shunter)
    error = shunter("jobs", "list", status=1).stderr
    assert str(database) in error
    assert message in error
    assert contents(shunter) == before

    database.write_bytes(sound)
    (shunter.state / "service.log").unlink()
    assert shunter.output(job) == ["kept"]
