"""Starts a replica's command once for each of its GPUs, with the variables that torchrun sets.

    python3 shunter_ranks.py [--supervised] COMMAND...

SHUNTER_RANKS lists how many processes each replica of the job has. This file needs only the
standard library, and runs on Vertex as well as under a shunter service.
"""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time

PASSED_ON = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2}
# The seconds between SIGTERM and SIGKILL after a process has failed. torchrun allows as many.
GRACE = 30
# The seconds to wait for the output of a process that has left its group and cannot be killed.
LAST_OUTPUT_WAIT = 2
LONGEST_LINE = 1 << 20
CANNOT_RUN = 127

writing = threading.Lock()


def environments() -> list[dict[str, str]]:
    counts = [int(count) for count in os.environ.pop("SHUNTER_RANKS", "1").split(",")]
    replica = int(os.environ.get("RANK", 0))
    shared = {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": "29500",
        "TORCH_NCCL_ASYNC_ERROR_HANDLING": "1",
        **os.environ,
        "ROLE_NAME": "default",
        "TORCHELASTIC_RUN_ID": os.environ.get("CLOUD_ML_JOB_ID", "none"),
        "TORCHELASTIC_USE_AGENT_STORE": "False",
    }
    result = []
    for local_rank in range(counts[replica]):
        numbers = {
            "RANK ROLE_RANK OMPI_COMM_WORLD_RANK": sum(counts[:replica]) + local_rank,
            "WORLD_SIZE ROLE_WORLD_SIZE OMPI_COMM_WORLD_SIZE": sum(counts),
            "LOCAL_RANK OMPI_COMM_WORLD_LOCAL_RANK": local_rank,
            "LOCAL_WORLD_SIZE": counts[replica],
            "GROUP_RANK": replica,
            "GROUP_WORLD_SIZE": len(counts),
            "TORCHELASTIC_RESTART_COUNT TORCHELASTIC_MAX_RESTARTS": 0,
        }
        own = {name: str(number) for names, number in numbers.items() for name in names.split()}
        result.append({**shared, **own})
    return result


def write(target: int, data: bytes) -> None:
    with writing, contextlib.suppress(OSError):
        while data:
            data = data[os.write(target, data) :]


def copy_lines(source: int, target: int) -> None:
    """Writes only whole lines, so that no other process's text lands inside one."""
    pending = b""
    for block in iter(lambda: os.read(source, 1 << 16), b""):
        pending += block
        # A carriage return ends a line too, so that progress bars show as they move.
        end = max(pending.rfind(b"\n"), pending.rfind(b"\r")) + 1
        write(target, pending[:end])
        pending = pending[end:]
        if len(pending) > LONGEST_LINE:
            write(target, pending + b"\n")
            pending = b""
    if pending:
        write(target, pending + b"\n")


class Ranks:
    """The processes of this replica."""

    def __init__(self, command: list[str], variables: list[dict[str, str]]) -> None:
        # On a terminal they all share it, as under torchrun, so that a debugger works in any.
        self.on_terminal = os.isatty(0)
        output = None if self.on_terminal else subprocess.PIPE
        self.processes = [
            subprocess.Popen(
                command, env=own, stdout=output, stderr=output, start_new_session=bool(output)
            )
            for own in variables
        ]
        self.running = {one.pid: own["RANK"] for one, own in zip(self.processes, variables)}  # noqa: B905 (Python 3.7)
        # Only now, since a child would inherit this. The threads below do, as they must.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD, *PASSED_ON})
        self.copiers = [
            threading.Thread(target=copy_lines, args=(pipe.fileno(), target), daemon=True)
            for process in self.processes
            for pipe, target in ((process.stdout, 1), (process.stderr, 2))
            if pipe
        ]
        for copier in self.copiers:
            copier.start()
        self.status = 0
        self.failure = ""
        self.is_stopping = False
        self.kill_time: float | None = None

    def send(self, number: int, with_children: bool = True) -> None:
        kill = os.killpg if with_children and not self.on_terminal else os.kill
        for process in self.processes:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                kill(process.pid, number)

    def note_exit(self, pid: int) -> None:
        # The process is not reaped, so that its id cannot pass to a stranger who is then signalled.
        ended = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if ended is None:
            return
        rank = self.running.pop(pid)
        status = ended.si_status + (0 if ended.si_code == os.CLD_EXITED else 128)
        if status == 0 or self.status != 0:
            return
        self.status = status
        if not self.is_stopping:
            self.failure = f"shunter: rank {rank} was the first to fail, with status {status}.\n"
            self.kill_time = time.monotonic() + GRACE
            self.send(signal.SIGTERM)

    def pass_on(self, received: signal.struct_siginfo, is_supervised: bool) -> None:
        """A second copy of a signal could interrupt a process that is saving a checkpoint."""
        if self.on_terminal and received.si_signo == signal.SIGINT:
            return  # The terminal has sent it to all.
        self.is_stopping |= received.si_signo == signal.SIGTERM
        # A supervisor signals every process of its replica itself.
        if not (is_supervised and received.si_pid == os.getppid()):
            self.send(received.si_signo, with_children=received.si_signo == signal.SIGTERM)

    def seconds_left(self) -> float | None:
        return None if self.kill_time is None else max(self.kill_time - time.monotonic(), 0)

    def await_output(self) -> None:
        for copier in self.copiers:
            copier.join(self.seconds_left())

    def wait(self, is_supervised: bool) -> int:
        """Returns the status of the first process that fails, or 0."""
        awaited = {signal.SIGCHLD, *PASSED_ON}
        signal.pthread_kill(threading.get_ident(), signal.SIGCHLD)  # One may have ended already.
        while self.running and self.seconds_left() != 0:
            received = signal.sigtimedwait(awaited, self.seconds_left() or GRACE)
            if received and received.si_signo != signal.SIGCHLD:
                self.pass_on(received, is_supervised)
            elif received:
                # The signal names the process that ended first.
                first = [received.si_pid] if received.si_pid in self.running else []
                for pid in dict.fromkeys([*first, *self.running]):
                    self.note_exit(pid)
        # A wrapping shell dies at once, while the trainer below it is still saving a checkpoint.
        if self.is_stopping or self.status != 0:
            self.await_output()
        self.send(signal.SIGKILL)
        self.kill_time = time.monotonic() + LAST_OUTPUT_WAIT
        self.await_output()
        for process in self.processes:
            process.wait()
        write(2, self.failure.encode())
        return self.status


def run(command: list[str], is_supervised: bool) -> None:
    variables = environments()
    try:
        if len(variables) == 1:
            for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(ignored_by_python, signal.SIG_DFL)
            os.execvpe(command[0], command, variables[0])
        status = Ranks(command, variables).wait(is_supervised)
    except OSError as error:
        write(2, os.fsencode(f"shunter: cannot run {command[0]}: {error.strerror}\n"))
        status = CANNOT_RUN
    os._exit(status)


def take_over() -> None:
    """For a package on Vertex, where the command is fixed. Every Python calls this as it starts."""
    with open("/proc/self/cmdline", "rb") as file:
        arguments = os.fsdecode(file.read()).split("\0")[1:-1]
    if "-m" in arguments[:2] and os.environ["SHUNTER_RANKS_MODULE"] in arguments[1:3]:
        del os.environ["SHUNTER_RANKS_MODULE"]
        run([sys.executable, *arguments], is_supervised=False)


if __name__ == "__main__":
    supervised = sys.argv[1] == "--supervised"
    run(sys.argv[2 if supervised else 1 :], supervised)
