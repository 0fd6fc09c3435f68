"""The service's way to Ray: a line of JSON on descriptor 3 for each request and each answer.

A gang is a placement group with an actor for each replica. Both are detached and named, so they
outlive this process, and the next one finds them.
"""

import json
import os
import select
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import ray
from ray.experimental import internal_kv
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

Json = dict[str, Any]
PROGRAMS = b"shunter-programs"
UNEXPECTED_TERMINATION = 2
# For a machine that did not come through `shunter join`, which says what else its software needs.
SOFTWARE = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LD_LIBRARY_PATH", "VIRTUAL_ENV")
# Ray kills a worker's children and its group of processes when the worker ends. This stands between
# the two, so that the agent gets SIGTERM instead. Its lock tells `shunter leave` of the replica.
BETWEEN = """
import ctypes, fcntl, os, signal, sys
prctl, worker, own = ctypes.CDLL(None).prctl, int(sys.argv[1]), os.getpid()
prctl(1, signal.SIGKILL)
if os.getppid() != worker:
    sys.exit("Ray's worker has ended.")
lock = open(sys.argv[2], "a")
fcntl.flock(lock, fcntl.LOCK_SH)
if (agent := os.fork()) == 0:
    os.setsid()
    prctl(1, signal.SIGTERM)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    if os.getppid() == own:
        os.execv(sys.argv[3], sys.argv[3:])
    os._exit(143)
code = os.waitstatus_to_exitcode(os.waitpid(agent, 0)[1])
sys.exit(code if code >= 0 else 128 - code)
"""


def fetch_program(folder: Path, digest: str) -> Path:
    program = folder / "programs" / digest / "shunter-supervisor"
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=program.parent, delete=False) as part:
            part.write(internal_kv._internal_kv_get(digest.encode(), namespace=PROGRAMS))
            os.fchmod(part.fileno(), 0o700)
            part.flush()
            os.fsync(part.fileno())
        os.replace(part.name, program)
    return program


def machine_software() -> dict[str, str]:
    """The worker's own variables lead to Ray and its secret."""
    if recorded := os.environ.get("SHUNTER_MACHINE_SOFTWARE"):
        return dict(json.loads(recorded))
    return {name: os.environ[name] for name in SOFTWARE if name in os.environ}


class Replica:
    """Runs in a worker of Ray's, on the replica's machine."""

    def __init__(self, digest: str, index: int, ticket: str) -> None:
        self.failure = ""
        try:
            self.start(digest, index, ticket)
        except OSError as error:
            self.failure = str(error)

    def start(self, digest: str, index: int, ticket: str) -> None:
        default = Path.home() / ".local/state/shunter-machine"
        folder = Path(os.environ.get("SHUNTER_MACHINE_FOLDER", default))
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        variables = machine_software() | {
            "SHUNTER_TICKET": ticket,
            "CUDA_DEVICE_ORDER": "PCI_BUS_ID",
            "CUDA_VISIBLE_DEVICES": ",".join(map(str, ray.get_gpu_ids())),
        }
        agent = [fetch_program(folder, digest), "remote", folder / "replicas", index, "@"]
        between = [sys.executable, "-I", "-S", "-c", BETWEEN, os.getpid(), folder / "busy.lock"]
        self.errors = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self.process = subprocess.Popen(
            [str(word) for word in (*between, *agent)],
            env=variables,
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=self.errors,
            stderr=self.errors,
        )

    def wait(self) -> Json:
        if self.failure:
            return {"code": 1, "errors": self.failure}
        code = self.process.wait()
        self.errors.seek(max(0, os.fstat(self.errors.fileno()).st_size - 2000))
        errors = self.errors.read().decode(errors="replace")
        return {"code": code if code >= 0 else 128 - code, "errors": errors}


@dataclass
class Gang:
    group: Any
    # The ids of its replicas' machines, once it is placed.
    nodes: list[str] = field(default_factory=list)
    # By a replica's index: its actor, the call that returns at its end, and how it ended.
    actors: dict[int, Any] = field(default_factory=dict)
    waits: dict[int, Any] = field(default_factory=dict)
    ends: dict[int, Json] = field(default_factory=dict)

    def actor_name(self, index: int) -> str:
        return f"{self.group.id.hex()}-{index}"

    def is_placed(self) -> bool:
        if not self.nodes:
            table = ray.util.placement_group_table(self.group)
            if table["state"] in ("CREATED", "RESCHEDULING"):
                self.nodes = [node for _, node in sorted(table["bundles_to_node_id"].items())]
        return bool(self.nodes)

    def follow(self, index: int) -> None:
        try:
            if index not in self.actors:
                self.actors[index] = ray.get_actor(self.actor_name(index))
            self.waits[index] = self.actors[index].wait.remote()
        except ValueError:
            self.ends[index] = {"died": True}

    def collect_ends(self) -> None:
        for index in range(len(self.nodes)):
            if index not in self.waits and index not in self.ends:
                self.follow(index)
        indexes = {wait: index for index, wait in self.waits.items()}
        done = ray.wait(list(indexes), num_returns=len(indexes), timeout=0)[0] if indexes else []
        for wait in done:
            del self.waits[indexes[wait]]
            try:
                self.ends[indexes[wait]] = ray.get(wait)
            except ray.exceptions.ActorDiedError:
                self.ends[indexes[wait]] = {"died": True}
            except ray.exceptions.RayError:
                # It is out of reach, which says nothing of its replica. It is asked again.
                continue


class Driver:
    def __init__(self) -> None:
        self.gangs: dict[str, Gang] = {}
        self.replica_class = ray.remote(Replica)

    def find(self, name: str) -> Gang | None:
        if name not in self.gangs:
            try:
                self.gangs[name] = Gang(ray.util.get_placement_group(name))
            except ValueError:
                return None
        return self.gangs[name]

    def machines(self, request: Json) -> Json:
        return {"machines": [machine_of(node) for node in ray.nodes()]}

    def submit(self, request: Json) -> Json:
        """A gang that is still waiting is asked for anew, and one that is placed is completed."""
        name, bundles = request["attempt"], request["bundles"]
        gang = self.find(name)
        if gang is None or not gang.is_placed():
            self.release(request)
            if not bundles:
                return {"nodes": []}
            group = ray.util.placement_group(
                [bundle["resources"] for bundle in bundles],
                strategy=request["strategy"],
                name=name,
                lifetime="detached",
                bundle_label_selector=[
                    {"ray.io/node-id": f"in({','.join(bundle['nodes'])})"} for bundle in bundles
                ],
            )
            gang = self.gangs[name] = Gang(group)
        key = request["digest"].encode()
        if not internal_kv._internal_kv_exists(key, namespace=PROGRAMS):
            content = Path(request["program"]).read_bytes()
            internal_kv._internal_kv_put(key, content, namespace=PROGRAMS)
        for index, bundle in enumerate(bundles):
            gang.actors[index] = self.replica_class.options(
                name=gang.actor_name(index),
                get_if_exists=True,
                lifetime="detached",
                num_cpus=bundle["resources"]["CPU"],
                num_gpus=bundle["resources"].get("GPU", 0),
                scheduling_strategy=PlacementGroupSchedulingStrategy(gang.group, index),
            ).remote(request["digest"], index, request["ticket"])
        # Where there is room, Ray takes a few milliseconds.
        for _ in range(10):
            if gang.is_placed():
                break
            time.sleep(0.01)
        return {"nodes": gang.nodes}

    def survey(self, request: Json) -> Json:
        gangs = {}
        for name in request["attempts"]:
            if gang := self.find(name):
                if gang.is_placed():
                    gang.collect_ends()
                gangs[name] = {"nodes": gang.nodes, "ends": gang.ends}
        # After the gangs, so that the loss of a machine is known with that of its replicas.
        return {"gangs": gangs, **self.machines(request)}

    def release(self, request: Json) -> Json:
        if gang := self.find(request["attempt"]):
            ray.util.remove_placement_group(gang.group)
            del self.gangs[request["attempt"]]
        return {}


def machine_of(node: Json) -> Json:
    labels, resources = node["Labels"], node["Resources"]
    return {
        "node": node["NodeID"],
        "name": labels.get(
            "shunter/machine", f"{node['NodeManagerHostname']}-{node['NodeID'][:6]}"
        ),
        "group": labels.get("shunter/group", "default"),
        "address": node["NodeManagerAddress"],
        "cpus": int(resources.get("CPU", 0)),
        "memory_mib": int(resources.get("memory", 0)) >> 20,
        "gpus": int(resources.get("GPU", 0)),
        "gpu_model": labels.get("shunter/gpu", labels.get("ray.io/accelerator-type", "")),
        "alive": node["Alive"],
        "left": not node["Alive"] and node["DeathReason"] != UNEXPECTED_TERMINATION,
    }


def exit_with_service() -> None:
    """A call to Ray may wait for minutes, and the service may be killed meanwhile."""
    poll = select.poll()
    poll.register(3, select.POLLRDHUP)
    poll.poll()
    os._exit(0)


def main() -> None:
    address, namespace, own_address = sys.argv[1:]
    threading.Thread(target=exit_with_service, daemon=True).start()
    own = {"_node_ip_address": own_address} if own_address else {}
    ray.init(address, namespace=namespace, log_to_driver=False, logging_level="error", **own)
    driver = Driver()
    with open(3, "rb", closefd=False) as requests, open(3, "wb", closefd=False) as answers:
        for line in requests:
            request = json.loads(line)
            answer = getattr(driver, request["call"])(request)
            answers.write(json.dumps(answer).encode() + b"\n")
            answers.flush()


if __name__ == "__main__":
    main()
