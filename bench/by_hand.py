"""A gang as somebody who knows the engine would start it: the baselines of engines.py."""

import json
import shlex
import subprocess
import time
import urllib.request
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from measuring import Service

IMAGE = "localhost/shunter-base:latest"
# Leaves the time in the folder $0, under a name of the replica's own.
MARK = 'date +%s.%N > "$0/$RANK.$(uname -n)"'


def run(*words: str, given: str = "") -> str:
    return subprocess.run(words, input=given, text=True, capture_output=True, check=True).stdout


class Engine(ABC):
    @abstractmethod
    def start(self, replicas: int, marks: Path) -> None: ...

    @abstractmethod
    def remove(self) -> None: ...

    @abstractmethod
    def listing(self) -> str:
        """Empty when the engine has nothing of anybody's."""

    def await_idle(self) -> None:
        while self.listing().strip():
            time.sleep(0.2)

    def clear(self) -> None:
        self.remove()
        self.await_idle()


class Containers(Engine):
    def __init__(self, program: str) -> None:
        self.program = program
        self.has_network = False

    def start(self, replicas: int, marks: Path) -> None:
        self.has_network = replicas > 1
        if self.has_network:
            run(self.program, "network", "create", "--label=gang", "gang")
        network = "gang" if self.has_network else "host"
        words = ["run", "-d", "--network", network, "--shm-size=8g", "-v", f"{marks}:/marks", IMAGE]
        with ThreadPoolExecutor(replicas) as threads:
            for _ in range(replicas):
                threads.submit(run, self.program, *words, "sh", "-c", MARK, "/marks")

    def remove(self) -> None:
        run(self.program, "rm", "-f", *run(self.program, "ps", "-aq").split())
        if self.has_network:
            run(self.program, "network", "rm", "gang")

    def listing(self) -> str:
        networks = run(self.program, "network", "ls", "-q", "--filter=label=shunter.attempt")
        return run(self.program, "ps", "-aq") + networks


class Slurm(Engine):
    def start(self, replicas: int, marks: Path) -> None:
        shape = [f"--nodes={replicas}", "--ntasks-per-node=1", "--cpus-per-task=4", "--mem=15G"]
        step = shlex.join(["srun", "sh", "-c", MARK, str(marks)])
        run("sbatch", *shape, "--output=/dev/null", "--wrap", step)

    def remove(self) -> None:
        """It ends by itself."""

    def listing(self) -> str:
        return run("squeue", "--noheader")

    def take_every_gpu(self) -> None:
        run("sbatch", "-N2", "--gres=gpu:2", "--output=/dev/null", "--wrap=sleep 3600")

    def queued(self) -> int:
        return len(run("squeue", "--noheader", "--states=pending").splitlines())

    def calls(self, service: Service) -> int:
        """By the controller's own count: requests about jobs, which its nodes do not make."""
        lines = [line.split() for line in run("sdiag").splitlines()]
        kinds = ("REQUEST_JOB_", "REQUEST_SUBMIT_", "REQUEST_KILL_")
        return sum(
            int(word.removeprefix("count:"))
            for words in lines
            for word in words
            if word.startswith("count:") and words[0].startswith(kinds)
        )


class Kubernetes(Engine):
    def create(self, name: str, count: int, container: dict[str, Any], **pod: Any) -> None:  # noqa: ANN401
        container |= {"name": "replica", "image": IMAGE, "imagePullPolicy": "Never"}
        spec = {"restartPolicy": "Never", "subdomain": name, "containers": [container], **pod}
        counts = {"completions": count, "parallelism": count, "backoffLimit": 0}
        job = {"completionMode": "Indexed", **counts, "template": {"spec": spec}}
        objects = [("batch/v1", "Job", job)]
        if count > 1:
            objects.insert(
                0, ("v1", "Service", {"clusterIP": "None", "selector": {"job-name": name}})
            )
        items = [
            {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": body}
            for version, kind, body in objects
        ]
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        run("kubectl", "create", "--validate=false", "-f-", given=listed)

    def start(self, replicas: int, marks: Path) -> None:
        mounts = [
            {"name": "marks", "mountPath": "/marks"},
            {"name": "shm", "mountPath": "/dev/shm"},
        ]
        container = {
            "command": ["sh", "-c", MARK, "/marks"],
            "volumeMounts": mounts,
            "resources": {"limits": {"memory": "1Gi"}},
        }
        volumes = [
            {"name": "marks", "hostPath": {"path": str(marks)}},
            {"name": "shm", "emptyDir": {"medium": "Memory"}},
        ]
        self.create(
            "gang", replicas, container, volumes=volumes, automountServiceAccountToken=False
        )

    def remove(self) -> None:
        run("kubectl", "delete", "--ignore-not-found", "job/gang", "service/gang")

    def listing(self) -> str:
        return run("kubectl", "get", "jobs,pods", "-oname")

    def take_every_gpu(self) -> None:
        limits = {"limits": {"nvidia.com/gpu": 4}}
        self.create("holder", 1, {"command": ["sleep", "3600"], "resources": limits})
        while "Running" not in run("kubectl", "get", "pods"):
            time.sleep(0.2)

    def queued(self) -> int:
        return len(run("kubectl", "get", "pods", "-oname", "-l", "shunter/attempt").split())

    def calls(self, service: Service) -> int:
        """By shunter's count, since the API server's does not tell its clients apart."""
        request = urllib.request.Request(
            service.url + "/metrics", headers={"Authorization": f"Bearer {service.token}"}
        )
        lines = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
        return sum(int(x.split()[-1]) for x in lines if x.startswith(b"shunter_engine_calls_total"))
