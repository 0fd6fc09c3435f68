"""shunter on three machines with Ray: a job's start, and a read through /gcs, each beside its peer.

Usage, as root: on_ray.py PROGRAM [--rounds N] [--megabits N]
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from measuring import Figure, Words, print_table

ROOT = Path(__file__).resolve().parent.parent
BED = ROOT / "tests/beds/machines.sh"
RAY = ROOT / "build/ray/bin"
MARK = "echo mark $(date +%s.%N)"
# A gang as a user of Ray would start it: a driver, a placement group, and a task in each bundle.
BY_HAND = f"""
import ray, subprocess, sys
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy as Within
count = int(sys.argv[2])
ray.init(sys.argv[1], logging_level="error", _node_ip_address="10.77.0.1")
others = [{{"shunter/machine": "!box0"}}] * count
group = ray.util.placement_group([{{"CPU": 0.1}}] * count, "SPREAD", bundle_label_selector=others)
mark = ray.remote(num_cpus=0.1)(lambda: subprocess.check_output({MARK!r}, shell=True, text=True))
tasks = [mark.options(scheduling_strategy=Within(group, i)).remote() for i in range(count)]
print(*ray.get(tasks))
"""
# These two read to the end, and print the bytes and the seconds.
READ = """
import socket, sys, time
began = time.perf_counter()
if sys.argv[1].startswith("/"):
    file = open(sys.argv[1], "rb", buffering=0)
else:
    file = socket.create_connection(("10.77.0.1", int(sys.argv[1]))).makefile("rb", buffering=0)
block, size = bytearray(1 << 20), 0
while count := file.readinto(block):
    size += count
print("read", size, time.perf_counter() - began)
"""
SEND = """
import socket, sys
server = socket.create_server(("10.77.0.1", 0))
print(server.getsockname()[1], flush=True)
server.accept()[0].sendfile(open(sys.argv[1], "rb"))
"""


@dataclass
class Cluster:
    program: Path
    folder: Path

    def on(self, box: int, *words: str | Path) -> Words:
        keys = self.folder / "state/ray"
        variables = {
            "PATH": f"{self.program.parent}:{RAY}:{os.environ['SHUNTER_TEST_MINIO']}:/usr/bin:/bin",
            "HOME": self.folder,
            "SHUNTER_STATE": self.folder / "state",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN_PATH": keys / "token",
            "RAY_USE_TLS": "1",
            "RAY_TLS_CA_CERT": keys / "authority.pem",
            "RAY_TLS_SERVER_CERT": keys / "certificate.pem",
            "RAY_TLS_SERVER_KEY": keys / "certificate.key",
            "RAY_USAGE_STATS_ENABLED": "0",
        }
        settings = [f"{name}={value}" for name, value in variables.items()]
        return [BED, "exec", self.folder, str(box), "env", "-i", *settings, *words]

    def run(self, box: int, *words: str | Path) -> str:
        done = subprocess.run(self.on(box, *words), capture_output=True, text=True, cwd=self.folder)
        if done.returncode != 0:
            raise RuntimeError(done.stdout + done.stderr)
        return done.stdout

    def start(self) -> None:
        config = self.folder / ".config/shunter/config.yaml"
        config.parent.mkdir(parents=True)
        config.write_text(json.dumps({"executor": "ray", "listen": ":8443"}))
        line = self.run(0, self.program, "machines", "add")
        for box in (1, 2):
            self.run(box, "sh", "-c", line)
        self.run(0, self.program, "machines", "drain", "box0")

    def seconds_to_last_mark(self, count: int, *words: str | Path) -> float:
        time.sleep(2)
        began = time.time()
        marks = re.findall(r"mark (\d+\.\d+)", self.run(0, *words))
        if len(marks) != count:
            raise RuntimeError(f"{len(marks)} of {count} replicas ran")
        return max(map(float, marks)) - began


def starts(cluster: Cluster, rounds: int) -> list[Figure]:
    head = json.loads((cluster.folder / "state/ray/node.json").read_text())["head"]
    figures = []
    for count in (1, 4):
        hand = Figure(f"Ray, {count} by hand: to the last first instruction", [], "s")
        ours = Figure(f"Ray, {count} by `shunter run`: the same", [], "s", hand, at_most=1)
        commands: list[tuple[Figure, Words]] = [
            (hand, [RAY / "python", "-c", BY_HAND, head, str(count)]),
            (ours, [cluster.program, "run", f"--workers={count}", "--", "sh", "-c", MARK]),
        ]
        # The first round takes the programs to the machines.
        for counts in [False] + [True] * rounds:
            for figure, command in commands:
                seconds = cluster.seconds_to_last_mark(count, *command)
                figure.samples += [seconds] * counts
        figures += [hand, ours]
    return figures


def megabytes_a_second(said: str, size: int) -> float:
    ((read, seconds),) = re.findall(r"read (\d+) (\S+)", said)
    if int(read) != size:
        raise RuntimeError(f"read {read} bytes of {size}")
    return size / float(seconds) / 1e6


def reads(cluster: Cluster, megabits: int, rounds: int) -> list[Figure]:
    size = megabits * 1_000_000
    file = cluster.folder / "large"
    file.write_bytes(os.urandom(size))
    cluster.run(0, cluster.program, "storage", "cp", file, "gs://data/large")
    plain = Figure(f"One TCP stream on a link of {megabits} Mbit/s", [], "MB/s")
    ours = Figure(f"Reading {size // 10**6} MB from /gcs", [], "MB/s", plain, at_least=0.8)
    for _ in range(rounds):
        send = cluster.on(0, "python3", "-c", SEND, file)
        with subprocess.Popen(send, stdout=subprocess.PIPE, text=True) as sender:
            assert sender.stdout
            said = cluster.run(1, "python3", "-c", READ, sender.stdout.readline().strip())
        plain.samples.append(megabytes_a_second(said, size))
        job = ["run", "--", "python3", "-c", READ, "/gcs/data/large"]
        ours.samples.append(megabytes_a_second(cluster.run(0, cluster.program, *job), size))
    return [plain, ours]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=lambda text: Path(text).resolve())
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--megabits", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="shunter-bench-") as folder:
        cluster = Cluster(options.program, Path(folder))
        try:
            subprocess.run([BED, "up", folder, "3", f"{options.megabits}mbit"], check=True)
            cluster.start()
            figures = starts(cluster, options.rounds)
            figures += reads(cluster, options.megabits, min(options.rounds, 3))
        finally:
            subprocess.run([BED, "down", folder], check=True)
    return 0 if print_table(figures) else 1


if __name__ == "__main__":
    sys.exit(main())
