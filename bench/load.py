"""The service under load: creations from many clients, many replicas, and much output."""

import http.client
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from latency import JOBS
from measuring import Figure, Service, seconds_of

CLIENTS = 16
# Of 100 bytes, with its end.
LINE = "x" * 99


def job_of(script: str, replicas: int = 1) -> dict[str, Any]:
    container = {"imageUri": "host", "command": ["sh", "-c", script]}
    pool = {"machineSpec": {"machineType": "n1-standard-4"}, "containerSpec": container}
    pools = [{**pool, "replicaCount": count} for count in (1, replicas - 1) if count]
    return {"displayName": "load", "jobSpec": {"workerPoolSpecs": pools}}


def wait_until(done: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 1800
    while not done():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.1)


def create_jobs(url: str, token: str, count: int) -> list[str]:
    connection = http.client.HTTPConnection(url.removeprefix("http://"))
    body = json.dumps(job_of("true")).encode()
    names = []
    for _ in range(count):
        connection.request("POST", JOBS, body, {"Authorization": f"Bearer {token}"})
        names.append(json.load(connection.getresponse())["name"])
    return names


def syncs_a_second(file: Path) -> float:
    start = time.perf_counter()
    with file.open("wb", buffering=0) as output:
        for _ in range(1000):
            output.write(bytes(4096))
            os.fdatasync(output.fileno())
    return 1000 / (time.perf_counter() - start)


def stored_names(service: Service) -> set[str]:
    names, token = set(), ""
    while True:
        page = service.call("GET", f"{JOBS}?pageSize=1000&readMask=name&pageToken={token}", {})
        names |= {job["name"] for job in page["customJobs"]}
        if not (token := page.get("nextPageToken", "")):
            return names


def creations(service: Service, folder: Path, count: int) -> list[Figure]:
    """The jobs wait behind one that takes the only place, and are counted after a `kill -9`."""
    syncs = Figure("Baseline: 4 KiB appended and synced", [syncs_a_second(folder / "sync")], "/s")
    with service:
        gate = service.post(JOBS, job_of("sleep 3600"))["name"]
        with ProcessPoolExecutor(CLIENTS) as clients:
            start = time.perf_counter()
            arguments = (service.url, service.token, count // CLIENTS)
            shares = [clients.submit(create_jobs, *arguments) for _ in range(CLIENTS)]
            names = {name for share in shares for name in share.result()}
            rate = len(names) / (time.perf_counter() - start)
        peak = service.memory("VmHWM")
        os.kill(service.json("status")["pid"], signal.SIGKILL)
        restart = seconds_of([*service.command, "jobs", "list", "--limit=1"])
    with service:
        lost = names - stored_names(service)
        seconds_of([*service.command, "jobs", "cancel", gate])
    if lost:
        raise RuntimeError(f"{len(lost)} acknowledged jobs were lost")
    return [
        syncs,
        Figure(f"{count:,} jobs created by {CLIENTS} clients", [rate], "/s", at_least=3000),
        Figure("The service's peak", [peak], "MB"),
        Figure("Start-up after `kill -9`, with all of them queued", [restart], "s", at_most=1),
    ]


def own_processes(state: Path) -> set[int]:
    """The service and every agent, supervisor and bubblewrap, and those that they started."""
    own, children = set(), dict[int, list[int]]()
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            parent = int((folder / "stat").read_text().rpartition(")")[2].split()[1])
            children.setdefault(parent, []).append(int(folder.name))
            if bytes(state) in (folder / "cmdline").read_bytes():
                own.add(int(folder.name))
        except OSError:
            continue
    return own | {child for parent in own for child in children.get(parent, [])}


def own_memory(state: Path) -> float:
    """In MB, without the replicas' commands."""
    folders = [Path(f"/proc/{pid}") for pid in own_processes(state)]
    own = [folder for folder in folders if (folder / "comm").read_text() != "sleep\n"]
    rollups = ((folder / "smaps_rollup").read_text() for folder in own)
    return sum(int(text.split("Pss:")[1].split()[0]) for text in rollups) * 1024 / 1e6


def replicas(service: Service, folder: Path, count: int) -> list[Figure]:
    """In jobs of 1,000, the largest that there can be."""
    started = folder / "started"
    started.write_text("")
    size = min(count, 1000)
    with service:
        idle = own_memory(service.state)
        start = time.perf_counter()
        job = job_of(f"echo >> '{started}'; exec sleep 3600", size)
        names = [service.post(JOBS, job)["name"] for _ in range(count // size)]
        try:
            wait_until(lambda: started.stat().st_size == count)
            took = time.perf_counter() - start
            each = (own_memory(service.state) - idle) / count
        finally:
            stopping = seconds_of([*service.command, "jobs", "cancel", *names])
    return [
        Figure(f"{count:,} replicas, until all run", [took], "s", at_most=8),
        Figure("shunter's own memory for each", [each], "MB", at_most=1),
        Figure("Cancelling them", [stopping], "s"),
    ]


def output(service: Service, folder: Path, gigabytes: int) -> list[Figure]:
    """Numbered lines, which are read back and compared."""
    lines = gigabytes * 10**9 // (len(LINE) + 1)
    writer = f"seq {lines} | sed 's/.*/&{LINE}/' | cut -c 1-{len(LINE)}"
    by_hand = seconds_of(["sh", "-c", f"{writer} > '{folder}/lines'"])
    with service:
        seconds_of([*service.command, "run", "--", "echo"])
        before = service.memory("VmRSS")
        start = time.perf_counter()
        name = service.post(JOBS, job_of(writer))["name"]
        seconds_of([*service.command, "jobs", "wait", name])
        took = time.perf_counter() - start
        grown = service.memory("VmHWM") - before
        logs = [*service.command, "jobs", "logs", name, "--replica=workerpool0-0"]
        compare = f"""set -o pipefail; "$@" | cut -d ' ' -f 2- | cmp - '{folder}/lines'"""
        subprocess.run(["bash", "-c", compare, "bash", *logs], check=True)
        rate = 1000 * gigabytes / seconds_of(logs)
        grown_by_reading = service.memory("VmHWM") - before
    (folder / "lines").unlink()
    baseline = Figure(f"Baseline: {gigabytes} GB of lines, into a file", [by_hand], "s")
    return [
        baseline,
        Figure("The same from a replica", [took], "s", baseline),
        Figure("The service's growth meanwhile", [grown], "MB"),
        Figure("`jobs logs` reads them", [rate], "MB/s", at_least=200),
        Figure("The service's growth after that", [grown_by_reading], "MB"),
    ]
