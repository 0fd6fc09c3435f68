"""Real reducers, and ranks that are processes, all on loopback."""

import contextlib
import itertools
import os
import re
import socket
import subprocess
import sys
import textwrap

from harness import PROGRAM

SECRET = "the secret of the tests"
# Below the ports that the system hands out, which another test could be given while rank 0 starts.
WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
PORTS = itertools.count(10_000 + 300 * WORKER)


def free_port():
    while True:
        with (
            contextlib.suppress(OSError),
            socket.create_server(("127.0.0.1", next(PORTS))) as taken,
        ):
            return taken.getsockname()[1]


class Cluster:
    def __init__(self):
        self.processes = []
        self.reducers = {}

    def spawn(self, command, **variables):
        environment = {"PATH": os.environ["PATH"], "SHUNTER_REDUCE_SECRET": SECRET, **variables}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.processes.append(subprocess.Popen(command, env=environment, text=True, **pipes))
        return self.processes[-1]

    def add_reducer(self, host="127.0.0.1", program=(PROGRAM, "reduce"), **variables):
        """Returns its address."""
        process = self.spawn([*program, "--listen", f"{host}:0"], **variables)
        address = re.match(r"Reducing on (\S+) ", process.stdout.readline())[1]
        self.reducers[address] = process
        return address

    def start(self, size, program, *arguments, hosts="abcdefgh", **variables):
        """Starts a Python file, or Python code, as each rank. A letter names each one's machine."""
        source = ["-c", textwrap.dedent(program)] if isinstance(program, str) else [program]
        shared = {
            "WORLD_SIZE": str(size),
            "MASTER_ADDR": "127.0.0.1",
            "MASTER_PORT": str(free_port()),
            "SHUNTER_REDUCERS": ",".join(self.reducers),
            "OMP_NUM_THREADS": "1",
            "PYTHONUNBUFFERED": "1",
            **variables,
        }
        command = [sys.executable, *source, *map(str, arguments)]
        return [
            self.spawn(command, RANK=str(rank), SHUNTER_REDUCE_HOSTID=hosts[rank], **shared)
            for rank in range(size)
        ]

    def run(self, size, program, *arguments, **variables):
        """Returns what each rank printed. All must succeed."""
        ranks = self.start(size, program, *arguments, **variables)
        outputs = [rank.communicate() for rank in ranks]
        assert [rank.returncode for rank in ranks] == [0] * size, "\n".join(e for _, e in outputs)
        return [out for out, _ in outputs]

    def bytes_served(self):
        """Ends the reducers, and returns how many bytes of tensors each has summed."""
        totals = []
        for reducer in self.reducers.values():
            reducer.terminate()
            totals.append(int(re.search(r"Served .*, (\d+) bytes", reducer.stdout.read())[1]))
            assert reducer.wait() == 0
        return totals

    def close(self):
        for process in self.processes:
            process.kill()
            with process:
                pass


def error_of(rank):
    """The last line that a rank wrote before it failed."""
    _, errors = rank.communicate()
    assert rank.returncode == 1, errors
    return errors.strip().splitlines()[-1]
