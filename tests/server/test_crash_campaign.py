"""`kill -9` at seeded moments, under load. `./dev crashes` runs it at length."""

import os
import random
import signal
import sqlite3
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from campaign import Plumber, Saboteur, Scientist, Timekeeper, Trainer, Tuner, Uploader
from harness import processes_with, wait_for

KILLS = int(os.environ.get("SHUNTER_TEST_KILLS", "20"))
SEED = int(os.environ.get("SHUNTER_TEST_SEED", "1"))


def serve_and_kill(shunter, chance, errors):
    """One kill in five comes during start-up, and the others some time after it."""
    with shunter.start("serve", stdout=subprocess.DEVNULL) as service:
        if chance.random() < 0.2:
            time.sleep(chance.uniform(0, 0.03))
        else:
            errors.append(service.stderr.readline())
            time.sleep(chance.expovariate(1 / 0.25))
        service.kill()
        errors += service.stderr.readlines()
    assert service.returncode == -signal.SIGKILL, errors[-3:]


def keep_working(client, over):
    client.step()
    while not over.is_set():
        client.step()


def assert_each_ran_once(shunter, jobs):
    runs = [tuple(line.split()) for line in (shunter.work.parent / "runs").read_text().splitlines()]
    assert len(runs) == len(set(runs)), "an attempt ran twice"
    names = {job["name"].split("/")[-1]: job["displayName"] for job in jobs}
    starts = Counter((job, rank) for job, rank, _ in runs if names.get(job) != "victim")
    assert set(starts.values()) == {1}, "a job that lost nothing ran again"
    assert set(names) <= {job for job, *_ in runs}, "a job ended without running"


def test_nothing_acknowledged_is_lost_nothing_runs_twice_and_nothing_is_left(shunter):
    shunter.bucket("campaign")
    shunter("stop")
    kinds = [Trainer, Trainer, Saboteur, Tuner, Scientist, Uploader, Plumber, Timekeeper]
    clients = [kind(shunter, SEED * 100 + number) for number, kind in enumerate(kinds)]
    chance, over, errors = random.Random(SEED), threading.Event(), []
    with ThreadPoolExecutor(len(clients)) as threads:
        working = [threads.submit(keep_working, client, over) for client in clients]
        try:
            for _ in range(KILLS):
                serve_and_kill(shunter, chance, errors)
                if any(one.done() for one in working):
                    break
        finally:
            over.set()
            shunter("jobs", "list")
    for one in working:
        one.result()
    assert [line for line in errors if "Serving " not in line] == []

    (shunter.work.parent / "over").touch()
    wait_for(lambda: all("endTime" in job for job in shunter.json("jobs", "list")))
    for client in clients:
        client.audit()
    jobs = shunter.json("jobs", "list", "--trials")
    # The Plumber has counted the runs of its tasks.
    own = [job for job in jobs if "shunter_pipeline_job" not in job.get("labels", {})]
    assert_each_ran_once(shunter, [job for job in own if "jobSpec" in job])
    wait_for(lambda: not any(shunter.state.glob("attempts/*")))
    assert not any(shunter.state.glob("workdirs/*"))
    assert processes_with(f"{shunter.state}/") == processes_with('"$HOME/runs"') == []
    shunter("stop")
    with closing(sqlite3.connect(shunter.state / "shunter.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    print(f"{KILLS} kills:", dict(sum((client.counts for client in clients), Counter())))
