"""How long a job takes to start and to end, against bubblewrap used by hand."""

import subprocess
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from measuring import Figure, Service, Words, seconds_of

# Its output is the moment at which it ran: both its first instruction and, near enough, its exit.
STAMP = ["date", "+%s%N"]
JOBS = "/v1/projects/local-project/locations/us-central1/customJobs"


def sandbox(buckets: Path) -> Words:
    """A fresh root that mirrors the machine's, and /gcs."""
    words: Words = ["bwrap"]
    for entry in sorted(Path("/").iterdir()):
        if entry.is_symlink():
            words += ["--symlink", entry.readlink(), entry]
        elif entry.name not in ("gcs", "lost+found"):
            words += ["--dev-bind", entry, entry]
    return [*words, "--bind", buckets, "/gcs"]


def run_job(service: Service, workers: int) -> tuple[float, float]:
    """Returns ms from the request to the last replica's start, and from that to SUCCEEDED."""
    container = {"imageUri": "host", "command": STAMP}
    pool = {"machineSpec": {"machineType": "n1-standard-4"}, "containerSpec": container}
    pools = [{**pool, "replicaCount": count} for count in (1, workers) if count]

    requested = time.time_ns()
    job: dict[str, Any] = service.post(
        JOBS, {"displayName": "b", "jobSpec": {"workerPoolSpecs": pools}}
    )
    while "endTime" not in job:
        job = service.post("/shunter/v1/jobs:watch", {"name": job["name"], "state": job["state"]})[
            "job"
        ]
    told = time.time_ns()

    lines = service.post("/shunter/v1/jobs:watch", {"name": job["name"], "lines": True})["lines"]
    stamps = [int(line["text"]) for line in lines if line["stream"] == "stdout"]
    if job["state"] != "JOB_STATE_SUCCEEDED" or len(stamps) != 1 + workers:
        raise RuntimeError(job)
    return (max(stamps) - requested) / 1e6, (told - max(stamps)) / 1e6


def measure(service: Service, folder: Path, rounds: int) -> list[Figure]:
    by_hand = [*sandbox(folder), *STAMP]
    true = ["run", "--", "true"]
    samples: dict[str, list[float]] = defaultdict(list)

    def record(name: str, milliseconds: float) -> None:
        samples[name].append(milliseconds)
        time.sleep(0.05)  # The kernel frees namespaces afterwards, which would slow the next one.

    # In turns, so that whatever else the machine does falls on all alike.
    for number in range(rounds):
        spawned = time.time_ns()
        record("baseline", (int(subprocess.check_output(by_hand)) - spawned) / 1e6)
        start, end = run_job(service, workers=0)
        record("start", start)
        record("end", end)
        record("distributed", run_job(service, workers=2)[0])
        record("warm", 1e3 * seconds_of([*service.command, *true]))
        fresh = Service(service.program, folder / f"fresh-{number}")
        for name in ("first", "cold"):
            record(name, 1e3 * seconds_of([*fresh.command, *true]))
            fresh.stop()

    baseline = Figure(
        "Baseline: bubblewrap by hand, to the first instruction", samples["baseline"], "ms"
    )
    rows = [
        ("Request to the replica's first instruction", "start", 2.5),
        ("The same for the last of three, on a private network", "distributed", None),
        ("Last exit to the client seeing SUCCEEDED", "end", 1.5),
        ("`shunter run -- true`, service running", "warm", 15),
        ("`shunter run -- true`, no service", "cold", 50),
        ("`shunter run -- true`, no service and no state folder", "first", 50),
    ]
    return [
        baseline,
        *(Figure(name, samples[key], "ms", baseline, bound) for name, key, bound in rows),
    ]
