"""Keeps Ray running on this machine: as the head, or as a machine that has joined it.

It takes a folder that has node.json. Descriptor 3 is the folder's lock. It closes descriptor 4
once Ray first runs, or writes there why it does not. SIGTERM makes the machine leave.
"""

import contextlib
import ctypes
import json
import os
import shutil
import signal
import sys
import time
import traceback
from pathlib import Path
from typing import Any

LOCK, READY = 3, 4
PR_SET_PDEATHSIG = 1
PAUSE = 2
# Replicas keep nothing in Ray's object store, and this is about the least that it takes.
OBJECT_STORE_BYTES = 80 << 20
SIGNALS = {signal.SIGTERM, signal.SIGCHLD, signal.SIGUSR1}


def head_settings(node: dict[str, Any]) -> dict[str, Any]:
    """The other machines get these from the head."""
    # A silent machine is lost after five checks, each with a pause and a wait.
    step = node["lost_after_seconds"] * 1000 // 10
    return {
        "health_check_period_ms": step,
        "health_check_timeout_ms": step,
        "health_check_failure_threshold": 5,
        # Ray would kill a worker, and so its replica, well before the kernel does.
        "memory_monitor_refresh_ms": 0,
        # Otherwise there is an idle Python for each CPU.
        "enable_worker_prestart": False,
        "prestart_worker_first_driver": False,
        "enable_metrics_collection": False,
    }


def arguments_of(node: dict[str, Any], temporary: str) -> list[str]:
    labels = {"shunter/machine": node["name"], "shunter/group": node["group"]}
    labels["shunter/gpu"] = node["gpu_model"]
    words = [
        "--block",
        f"--node-ip-address={node['address']}",
        f"--temp-dir={temporary}",
        f"--num-gpus={len(node['gpus'])}",
        f"--memory={os.sysconf('SC_PHYS_PAGES') * os.sysconf('SC_PAGESIZE')}",
        f"--object-store-memory={OBJECT_STORE_BYTES}",
        "--labels=" + ",".join(f"{key}={value}" for key, value in labels.items() if value),
        # Where it finds a TPU, Ray asks the cloud's metadata server about it.
        '--resources={"TPU": 0}',
        "--include-log-monitor=false",
        "--disable-usage-stats",
    ]
    if not node["is_head"]:
        return [*words, f"--address={node['head']}"]
    return [
        *words,
        "--head",
        f"--port={node['head'].rpartition(':')[2]}",
        "--include-dashboard=false",
        "--no-monitor",
        "--system-config=" + json.dumps(head_settings(node)),
    ]


def run_ray(arguments: list[str], keeper: int) -> None:
    """`ray start`, without the parts that none of its flags turns off."""
    import ray._private.node
    import ray._private.utils
    from ray.scripts.scripts import start

    # With the dashboard and usage reports both off, this still starts a process that asks the
    # clouds' metadata servers where it is, and tells Ray's makers that reports are off.
    if not hasattr(ray._private.node.Node, "start_api_server"):
        sys.exit(f"Ray {ray.__version__} is not known to keep from calling out. See docs/ray.md.")

    class QuietNode(ray._private.node.Node):  # type: ignore[misc]
        def __init__(self, *args: object, **options: object) -> None:
            super().__init__(*args, **options)
            os.kill(keeper, signal.SIGUSR1)

        def start_api_server(self, **options: object) -> None:
            pass

        def start_ray_client_server(self) -> None:
            pass

    ray._private.node.Node = QuietNode
    # With ray[default], each machine would also serve the dashboard's agent and its jobs API.
    ray._private.utils.get_dashboard_dependency_error = lambda: ImportError("it is not wanted")
    start.main(arguments, prog_name="ray start")


def start_ray(node: dict[str, Any], folder: Path) -> int:
    keeper = os.getpid()
    shutil.rmtree(folder / "session", ignore_errors=True)
    with contextlib.suppress(FileNotFoundError):
        (folder / "ray.log").replace(folder / "ray.log.old")
    if child := os.fork():
        return child
    try:
        os.setsid()
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        os.closerange(LOCK, READY + 1)
        log = os.open(folder / "ray.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        os.dup2(log, 1)
        os.dup2(log, 2)
        # Ray's sockets are in there, and the path of a socket has at most 107 bytes.
        run_ray(arguments_of(node, f"/proc/{keeper}/cwd/session"), keeper)
    except SystemExit as end:
        print(end.code if isinstance(end.code, str) else "", flush=True)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def has_exited(child: int) -> bool:
    """It is not reaped, so that its id still names its group of processes."""
    return os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def end_ray(child: int, politely: bool) -> None:
    """Asked politely, Ray tells the head that this machine leaves and is not lost."""
    if politely:
        os.kill(child, signal.SIGTERM)
        deadline = time.monotonic() + 10
        while not has_exited(child) and (left := deadline - time.monotonic()) > 0:
            signal.sigtimedwait({signal.SIGCHLD}, left)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child, signal.SIGKILL)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)


def keep(node: dict[str, Any], folder: Path) -> None:
    """A machine that was cut off, or whose head started again, must join as a new one."""
    has_run = False
    while True:
        child = start_ray(node, folder)
        is_up = False
        while not has_exited(child):
            received = signal.sigtimedwait(SIGNALS, PAUSE)
            number = received and received.si_signo
            # Nobody could stop a node whose folder was removed.
            if number == signal.SIGTERM or os.fstat(LOCK).st_nlink == 0:
                end_ray(child, politely=is_up and not node["is_head"])
                return
            if number == signal.SIGUSR1:
                if not has_run:
                    os.close(READY)
                has_run = is_up = True
            if is_up and not raylet_runs(child):
                break
        end_ray(child, politely=False)
        if not has_run:
            os.write(READY, (folder / "ray.log").read_bytes()[-2000:] or b"It said nothing.")
            return
        if signal.sigtimedwait({signal.SIGTERM}, PAUSE):
            return


def raylet_runs(child: int) -> bool:
    """`ray start --block` stays when its raylet has ended with the status 0 or by SIGTERM."""
    try:
        children = Path(f"/proc/{child}/task/{child}/children").read_text().split()
    except OSError:
        return True
    for pid in children:
        with contextlib.suppress(OSError):
            if os.readlink(f"/proc/{pid}/exe").endswith(("/raylet", "/raylet (deleted)")):
                return True
    return False


def main() -> None:
    folder = Path(sys.argv[1])
    node = json.loads((folder / "node.json").read_text())
    os.chdir(folder)
    # How long to bear with a silent head. Ray needs this before it has the head's settings.
    os.environ["RAY_gcs_rpc_server_reconnect_timeout_s"] = str(node["lost_after_seconds"])  # noqa: SIM112
    signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
    # It is to outlive whoever started it, and be no child of theirs.
    if keeper := os.fork():
        (folder / "node.pid").write_text(str(keeper))
        os._exit(0)
    keep(node, folder)


if __name__ == "__main__":
    main()
