"""A cluster of network namespaces from network.sh, and the processes started on it."""

import json
import os
import secrets
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from measuring import Words

HERE = Path(__file__).resolve().parent
PORT = 29600
Process = subprocess.Popen[str]


@dataclass(frozen=True)
class Network:
    workers: int
    reducers: int
    # Of each link, each way; 0 leaves them unshaped.
    megabits: int
    congestion: str = "cubic"
    queue_ms: int = 50
    # Those of the first reducers, where they differ.
    reducer_megabits: tuple[int, ...] = ()


@dataclass
class Bed:
    network: Network
    name: str = f"shunter{os.getpid()}"
    secret: str = secrets.token_hex()
    processes: list[Process] = field(default_factory=list)

    def __enter__(self) -> "Bed":
        network = self.network
        shape = {
            "TESTBED_CONGESTION": network.congestion,
            "TESTBED_QUEUE_MS": f"{network.queue_ms}",
        }
        rate = f"{network.megabits}mbit" if network.megabits else "none"
        command = self._command("up", str(network.workers + network.reducers), rate)
        subprocess.run(command, env=os.environ | shape, check=True)
        for host, megabits in enumerate(network.reducer_megabits, network.workers):
            self._reshape(host, megabits)
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes:
            process.kill()
            process.wait()
        subprocess.run(self._command("down"), check=True)

    def _command(self, verb: str, *arguments: str | Path) -> Words:
        return [HERE / "network.sh", verb, self.name, *arguments]

    def _reshape(self, host: int, megabits: int) -> None:
        limit = f"root tbf rate {megabits}mbit burst 32768 latency {self.network.queue_ms}ms"
        for space, device in ((host, "eth0"), ("switch", f"port{host}")):
            command = f"tc -n bed-{self.name}-{space} qdisc replace dev {device} {limit}"
            subprocess.run(command.split(), check=True)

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
        """Runs it on every worker, and returns the JSON on the last line of each."""
        workers, reducers = self.network.workers, self.network.reducers
        hosts = range(workers, workers + reducers)
        shared = {
            "MASTER_ADDR": self.address(0),
            "MASTER_PORT": "29500",
            "WORLD_SIZE": str(workers),
            "SHUNTER_REDUCERS": ",".join(f"{self.address(host)}:{PORT}" for host in hosts),
            "OMP_NUM_THREADS": "1",
            "TORCH_CPP_LOG_LEVEL": "ERROR",
            **(variables or {}),
        }
        return results([self.start(r, command, shared | {"RANK": str(r)}) for r in range(workers)])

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
