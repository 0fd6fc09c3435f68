"""The contract of an executor whose machines share no folder with the service."""

import hashlib
import os
import random
import uuid
from datetime import datetime
from pathlib import Path

from contract import Contract, hold, kept, put, release
from harness import processes_with, python, require, signal_all, wait_for

# Its client ignores the error of close(), as many C programs do.
IGNORE_CLOSE = """
    import ctypes, os, time
    file = os.open("/gcs/gone/model", os.O_WRONLY | os.O_CREAT)
    os.write(file, b"weights")
    print("started")
    while not os.path.exists("/gcs/out/go"):
        time.sleep(0.1)
    print("close", ctypes.CDLL(None).close(file))
"""


def gcsfuse():
    program = Path(os.environ.get("SHUNTER_TEST_MINIO", ""), "gcsfuse")
    require(program.exists(), "needs gcsfuse")
    return program


def give_gcsfuse(service):
    """Call this before the service starts."""
    service.environment["PATH"] += f"{os.pathsep}{gcsfuse().parent}"
    return service


class Gate:
    """Holds a script without /gcs, which waits while the service is away."""

    def __init__(self):
        self.mark = f"600.{uuid.uuid4().int % 10**9}"
        self.script = f"echo started; sleep {self.mark} & wait"

    def open(self):
        def sleepers():
            pids = processes_with(self.mark)
            return [pid for pid in pids if Path(f"/proc/{pid}/comm").read_text() == "sleep\n"]

        signal_all(wait_for(sleepers))

    def await_ends(self):
        wait_for(lambda: not processes_with(self.mark))


class RemoteContract(Contract):
    def test_a_job_that_ends_while_the_service_is_away(self, service, leftovers):
        gate = Gate()
        job = hold(service, script=f"{gate.script}; echo weights > model; seq 300000; exit 7")
        service.kill_service()
        gate.open()
        gate.await_ends()
        assert "status of 7" in service.wait(job)["error"]["message"]
        assert service.output(job) == ["started", *map(str, range(1, 300001))]
        assert kept(service, job) == {"workerpool0-0/model": "weights\n"}
        wait_for(lambda: not leftovers())

    def test_timeouts_stops_and_end_times_hold_while_the_service_is_away(self, roomy):
        """A replica learns of its peers' ends only from the service, so those wait for it."""
        service, gate, unopened = roomy, Gate(), Gate()
        failing = hold(service, script=f"{gate.script}; exit 3")
        late = hold(service, script=unopened.script, scheduling={"timeout": "6s"})
        service.kill_service()
        gate.open()
        gate.await_ends()
        unopened.await_ends()
        returned = datetime.now().astimezone()
        jobs = [service.wait(job) for job in (failing, late)]
        assert [job["error"]["code"] for job in jobs] == [3, 4]
        assert all(datetime.fromisoformat(job["endTime"]) < returned for job in jobs)

    def test_a_checkpoint_that_is_written_in_an_outage_arrives_whole(self, service):
        gate = Gate()
        write = "head -c 40000000 /dev/urandom | tee /dev/fd/3 | sha256sum; exec 3>&-"
        job = hold(service, script=f"exec 3> /gcs/out/model; {gate.script}; {write}; echo closed")
        service.kill_service()
        gate.open()
        assert service.wait(job)["state"] == "JOB_STATE_SUCCEEDED", service.log(job)
        stored = hashlib.sha256((service.state / "buckets/out/model").read_bytes()).hexdigest()
        assert service.output(job) == ["started", f"{stored}  -", "closed"]

    def test_a_job_whose_file_did_not_arrive_fails_although_it_exits_with_0(self, service):
        service("storage", "cp", "-", "gs://gone/word", input="")
        job = hold(service, script=python(IGNORE_CLOSE))
        service("storage", "rm", "-r", "gs://gone")
        put(service, "go")
        error = service.wait(job)["error"]["message"]
        assert "did not reach the service" in error
        assert service.output(job)[-1] == "close -1"

    def test_a_folder_of_checkpoints_is_renamed_and_a_script_runs_from_a_bucket(self, service):
        put(service, "script", "#!/bin/sh\necho ran")
        save = "mkdir -p tmp/state && echo 1 > tmp/state/a && mv tmp step-1"
        assert service.run(service.pool(f"cd /gcs/out && {save} && ./script")).stdout.endswith(
            "ran\n"
        )
        assert (service.state / "buckets/out/step-1/state/a").read_text() == "1\n"
        assert not (service.state / "buckets/out/tmp").exists()

    def test_a_shell_carries_much_input_and_output_unchanged(self, service):
        job = hold(service)
        wait_for(lambda: service.state_of(job) == "RUNNING")
        text = random.Random(1).randbytes(3_000_000).hex()
        assert service("jobs", "shell", job, "--", "cat", input=text).stdout == text
        release(service, job)
