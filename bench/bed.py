"""A cluster of network namespaces from network.sh, and the processes started on it."""

import json
import os
import secrets
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from measuring import Words

HERE = Path(__file__).resolve().parent
PORT = 29600
Process = subprocess.Popen[str]


@dataclass(frozen=True)
class Network:
    # Both count machines.
    workers: int
    reducers: int
    # Of each link, each way; 0 leaves them unshaped.
    megabits: int
    congestion: str = "cubic"
    queue_ms: int = 50
    # Those of the first reducers, where they differ.
    reducer_megabits: tuple[int, ...] = ()
    # Of each link, each way.
    delay_ms: int = 0
    ranks_per_worker: int = 1

    def without_reducers(self) -> "Network":
        return replace(self, reducers=0, reducer_megabits=())

    def limit(self) -> float:
        """The most of one link's goodput that any split between reducers and workers reaches."""
        n, unlike = self.workers, self.reducer_megabits
        links = sum(unlike) / self.megabits + self.reducers - len(unlike)
        return min(1, (n * n + links * n - 2 * links) / (2 * n * (n - 1)))


@dataclass
class Bed:
    network: Network
    name: str = f"shunter{os.getpid()}"
    secret: str = secrets.token_hex()
    processes: list[Process] = field(default_factory=list)

    def __enter__(self) -> "Bed":
        network = self.network
        rate = f"{network.megabits}mbit" if network.megabits else "none"
        self._change("up", str(network.workers + network.reducers), rate)
        for reducer, megabits in enumerate(network.reducer_megabits):
            self.reshape_reducer(reducer, megabits)
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes:
            process.kill()
            process.wait()
        self._change("down")

    def _command(self, verb: str, *arguments: str | Path) -> Words:
        return [HERE / "network.sh", verb, self.name, *arguments]

    def _change(self, verb: str, *arguments: str) -> None:
        shape = {
            "TESTBED_CONGESTION": self.network.congestion,
            "TESTBED_QUEUE_MS": f"{self.network.queue_ms}",
            "TESTBED_DELAY_MS": f"{self.network.delay_ms}",
        }
        subprocess.run(self._command(verb, *arguments), env=os.environ | shape, check=True)

    def reshape_reducer(self, reducer: int, megabits: int) -> None:
        self._change("rate", str(self.network.workers + reducer), f"{megabits}mbit")

    @staticmethod
    def address(host: int) -> str:
        return f"10.77.0.{host + 1}"

    def start(self, host: int, command: Words, variables: dict[str, str] | None = None) -> Process:
        environment = os.environ | {"SHUNTER_REDUCE_SECRET": self.secret} | (variables or {})
        process = subprocess.Popen(
            self._command("exec", str(host), *command),
            env=environment,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.processes.append(process)
        return process

    def start_reducers(self, command: Words) -> list[Process]:
        first = self.network.workers
        return [
            self.start(host, [*command, "--listen", f"{self.address(host)}:{PORT}"])
            for host in range(first, first + self.network.reducers)
        ]

    def run_workers(self, command: Words, variables: dict[str, str] | None = None) -> list[Any]:
        """Runs it as every rank, and returns the JSON on the last line of each."""
        return results(self.start_workers(command, variables))

    def start_workers(
        self, command: Words, variables: dict[str, str] | None = None
    ) -> list[Process]:
        each = self.network.ranks_per_worker
        workers, reducers = self.network.workers, self.network.reducers
        hosts = range(workers, workers + reducers)
        shared = {
            "MASTER_ADDR": self.address(0),
            "MASTER_PORT": "29500",
            "WORLD_SIZE": str(workers * each),
            "SHUNTER_REDUCERS": ",".join(f"{self.address(host)}:{PORT}" for host in hosts),
            "OMP_NUM_THREADS": "1",
            "TORCH_CPP_LOG_LEVEL": "ERROR",
            **(variables or {}),
        }
        return [
            self.start(r // each, command, shared | {"RANK": str(r)}) for r in range(workers * each)
        ]

    def goodput(self) -> float:
        """The payload bytes a second that one TCP stream carries between two workers."""
        script: Words = [sys.executable, HERE / "stream.py"]
        rates = []
        for sender, receiver in ((0, 1), (1, 0)):
            address = self.address(receiver)
            sink = self.start(receiver, [*script, "sink", address])
            source = self.start(sender, [*script, "source", address])
            rates.append(statistics.median(results([sink, source])[0]))
        return float(max(rates))


def bytes_received(process: Process) -> int:
    """By the host that it runs on, headers included."""
    return int(Path(f"/proc/{process.pid}/net/dev").read_text().split("eth0:")[1].split()[0])


def await_traffic(process: Process, size: float, ranks: list[Process]) -> None:
    enough = bytes_received(process) + size
    while bytes_received(process) < enough:
        if any(rank.poll() is not None for rank in ranks):
            raise RuntimeError(f"{ranks[0].args!r} ended before it had sent {size:g} bytes")
        time.sleep(0.05)


def variables_of(backend: str, wire: str = "float32") -> dict[str, str]:
    """Gloo must be told its interface. Our backend must find its own."""
    return {"GLOO_SOCKET_IFNAME": "eth0"} if backend == "gloo" else {"SHUNTER_REDUCE_WIRE": wire}


def results(processes: list[Process], seconds: float = 1800) -> list[Any]:
    deadline = time.monotonic() + seconds
    while None in (statuses := [process.poll() for process in processes]) and not any(statuses):
        if time.monotonic() > deadline:
            break
        time.sleep(0.2)
    if statuses != [0] * len(processes):
        raise RuntimeError(f"{processes[0].args!r} ended with {statuses}")
    return [
        json.loads((process.communicate()[0] or "null").splitlines()[-1]) for process in processes
    ]
