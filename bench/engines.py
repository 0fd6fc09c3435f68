"""What shunter adds to podman, docker, Slurm and Kubernetes, and what a long queue costs them.

Usage, as root: engines.py PROGRAM [--only ENGINE] [--rounds N]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from by_hand import IMAGE, MARK, Containers, Engine, Kubernetes, Slurm
from measuring import Figure, Service, print_table, seconds_of

BEDS = {
    "podman": "containers",
    "docker": "containers",
    "slurm": "slurm",
    "kubernetes": "kubernetes",
}
PARENT = "/v1/projects/local-project/locations/us-central1"
COUNTED_SECONDS = 30


def job(engine: str, replicas: int, gpus: int = 0) -> dict[str, Any]:
    machine: dict[str, Any] = {"machineType": "n1-standard-4"}
    if gpus:
        machine |= {"acceleratorType": "NVIDIA_TESLA_T4", "acceleratorCount": gpus}
    image = "host" if engine == "slurm" else IMAGE
    task = {"imageUri": image, "command": ["sh", "-c", MARK, "/gcs/marks"]}
    counts = [1, replicas - 1] if replicas > 1 else [1]
    pools = [{"replicaCount": n, "machineSpec": machine, "containerSpec": task} for n in counts]
    return {"displayName": "bench", "jobSpec": {"workerPoolSpecs": pools}}


def last_mark(marks: Path, count: int) -> float:
    """Waits for that many replicas' first instructions, and returns the time of the last."""
    deadline = time.monotonic() + 120
    while len(times := [t for file in marks.iterdir() if (t := file.read_text())]) < count:
        if time.monotonic() > deadline:
            raise TimeoutError(f"{len(times)} of {count} replicas ran")
        time.sleep(0.02)
    for file in marks.iterdir():
        file.unlink()
    return max(map(float, times))


def overhead(
    name: str, engine: Engine, service: Service, folder: Path, rounds: int
) -> list[Figure]:
    marks = folder / "state/buckets/marks"
    marks.mkdir()
    figures = []
    for replicas in (1, 4):
        (folder / "job.json").write_text(json.dumps(job(name, replicas)))
        hand = Figure(f"{name}, {replicas} by hand: to the last first instruction", [], "s")
        start = Figure(f"{name}, {replicas} by `shunter run`: the same", [], "s", hand)
        whole = Figure(f"{name}, {replicas} by `shunter run`: to its own exit", [], "s", hand)
        for _ in range(rounds):
            # Engines act on ticks of their own, with which the rounds must not fall into step.
            time.sleep(1 + random.random())
            began = time.time()
            engine.start(replicas, marks)
            hand.samples.append(last_mark(marks, replicas) - began)
            engine.clear()
            time.sleep(1 + random.random())
            began = time.time()
            whole.samples.append(seconds_of([*service.command, "run", folder / "job.json"]))
            start.samples.append(last_mark(marks, replicas) - began)
            engine.await_idle()
        start.at_most = whole.at_most = round(max(1.25, 1 + 0.3 / hand.median()), 2)
        figures += [hand, start, whole]
    return figures


def queue_cost(name: str, engine: Slurm | Kubernetes, service: Service) -> list[Figure]:
    def rate(jobs: int) -> Figure:
        while engine.queued() < jobs:
            time.sleep(2)
        time.sleep(5)
        before = engine.calls(service)
        time.sleep(COUNTED_SECONDS)
        calls = engine.calls(service) - before
        return Figure(f"{name}, {jobs} queued", [calls / COUNTED_SECONDS], "calls/s")

    engine.take_every_gpu()
    figures = []
    for queued, more in ((0, 1), (1, 199)):
        for _ in range(more):
            service.post(PARENT + "/customJobs", job(name, 1, gpus=1))
        figures.append(rate(queued + more))
    # One poll more, or each of three watches renewed, may fall within the time counted.
    figures[1].at_most = round(figures[0].median() + 3.1 / COUNTED_SECONDS, 2)
    return figures


def measure(name: str, program: Path, folder: Path, rounds: int) -> bool:
    is_cluster = BEDS[name] != "containers"
    config: dict[str, Any] = {"executor": name}
    if not is_cluster:
        config = {"executor": "container", "container": {"engine": name}}
    elif name == "kubernetes":
        config["resources"] = [{"cpus": 0, "memoryGb": 1}]
    (folder / "config.yaml").write_text(json.dumps(config))
    os.environ["SHUNTER_CONFIG"] = str(folder / "config.yaml")
    engine = {"slurm": Slurm(), "kubernetes": Kubernetes()}.get(name) or Containers(name)
    with Service(program, folder / "state") as service:
        figures = overhead(name, engine, service, folder, rounds)
        if isinstance(engine, Slurm | Kubernetes):
            figures += queue_cost(name, engine, service)
    return print_table(figures)


def in_bed(name: str, program: Path, rounds: int) -> bool:
    script = Path(__file__).resolve().parent.parent / f"tests/beds/{BEDS[name]}.sh"
    with tempfile.TemporaryDirectory(prefix="shunter-bench-") as folder:
        bed = folder + "/bed"
        try:
            subprocess.run([script, "up", bed], check=True, stdout=sys.stderr)
            own = [
                __file__,
                str(program),
                f"--only={name}",
                f"--rounds={rounds}",
                "--inside",
                folder,
            ]
            return subprocess.run([script, "exec", bed, sys.executable, *own]).returncode == 0
        finally:
            subprocess.run([script, "down", bed], check=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=lambda text: Path(text).resolve())
    parser.add_argument("--only", choices=BEDS)
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        return 0 if measure(options.only, options.program, options.inside, options.rounds) else 1
    names = [options.only] if options.only else BEDS
    met = [in_bed(name, options.program, options.rounds) for name in names]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
