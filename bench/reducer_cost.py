"""What a reducer costs in processor and memory, beside a bare TCP echo, on unshaped links."""

import os
import sys
from pathlib import Path

from bed import HERE, Bed, Network, Process, bytes_received, results
from measuring import Figure, Words
from stream import PORT

TENSOR = 25 << 20
TENSORS = 120
# The echo was slower with 64 KiB and with 1 MiB.
ECHO_BUFFER = 256 << 10


def pinned(core: int, *command: str | Path) -> Words:
    cores = sorted(os.sched_getaffinity(0))
    return ["taskset", "-c", str(cores[core % len(cores)]), *command]


def efficiency_of(process: Process) -> float:
    """Gigabytes received for each second of processor."""
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return bytes_received(process) / sum(int(t.read_text().split()[0]) for t in threads)


def echo(program: Path, workers: int) -> float:
    rounds = TENSORS // workers
    with Bed(Network(workers, 1, 0)) as bed:
        address = bed.address(workers)
        command = pinned(
            0, program.with_name("shunter-echo"), f"{address}:{PORT}", str(ECHO_BUFFER)
        )
        server = bed.start(workers, command)
        load = pinned(1, sys.executable, HERE / "stream.py", "echo", address, str(rounds * TENSOR))
        results([bed.start(host, load) for host in range(workers)])
        return efficiency_of(server)


def reduce(program: Path, workers: int) -> tuple[float, float]:
    """Its efficiency, and the peak of resident megabytes."""
    rounds = TENSORS // workers
    with Bed(Network(workers, 1, 0)) as bed:
        [reducer] = bed.start_reducers(pinned(0, program.with_name("shunter-reducer")))
        bed.run_workers(
            pinned(1, sys.executable, HERE / "rank.py", "load", f"all_reduce:{TENSOR}:{rounds}")
        )
        status = Path(f"/proc/{reducer.pid}/status").read_text()
        return efficiency_of(reducer), int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def measure(program: Path, runs: int = 7) -> list[Figure]:
    unit, figures = "GB per CPU-second", []
    for workers in (4, 8):
        baseline = Figure(f"Echo, {workers} clients", [], unit)
        reducer = Figure(f"Reducer, {workers} workers", [], unit, baseline, at_least=0.9)
        memory = Figure("Its peak resident memory", [], "MB")
        for _ in range(runs):
            baseline.samples.append(echo(program, workers))
            rate, peak = reduce(program, workers)
            reducer.samples.append(rate)
            memory.samples.append(peak)
        figures += [baseline, reducer, memory]
    return figures
