"""What every executor must do. A module inherits Contract, and gives it two fixtures: `service`,
which has pool(), and `leftovers`, which lists what the engine still has of any job."""

import io
import json
import os
import pty
import re
import tarfile

import tuning_jobs
from harness import ROOT, processes_with, python, signal_all, wait_for

REDUCERS = "us-docker.pkg.dev/vertex-ai-restricted/training/reductionserver:latest"
SUM = """
    import ctypes, os
    library = ctypes.CDLL(os.environ["SHUNTER_REDUCE_LIBRARY"])
    library.shunter_group_describe.restype = ctypes.c_char_p
    rank, count = int(os.environ["RANK"]), 100_000
    values = (ctypes.c_int64 * count)(*range(rank, rank + count))
    group, request = ctypes.c_void_p(), ctypes.c_void_p()
    assert library.shunter_group_join(None, ctypes.byref(group)) == 0
    size, int64, total = ctypes.c_uint64(count), 5, 0
    assert not library.shunter_allreduce(
        group, values, values, size, int64, total, ctypes.byref(request))
    assert library.shunter_request_wait(request, ctypes.c_double(-1)) == 0
    print("sum", list(values) == list(range(1, 2 * count, 2)))
    print(library.shunter_group_describe(group).decode())
"""
MEET = """
    import json, os, socket, time
    spec = json.loads(os.environ["CLUSTER_SPEC"])
    if spec["task"]["type"] == "workerpool0":
        server = socket.create_server(("", int(os.environ["MASTER_PORT"])))
        heard = sorted(server.accept()[0].makefile().read() for _ in range(2))
        open("/gcs/out/heard", "w").write(" ".join(heard))
    else:
        host, port = spec["cluster"]["workerpool0"][0].split(":")
        while (peer := socket.socket()).connect_ex((host, int(port))):
            time.sleep(0.05)
        peer.sendall(os.environ["RANK"].encode())
"""
READ_OBJECT = """
    import os, urllib.request
    url = "https://storage.googleapis.com/download/storage/v1/b/out/o/word?alt=media"
    token = {"Authorization": "Bearer " + os.environ["SHUNTER_TOKEN"]}
    answer = urllib.request.urlopen(urllib.request.Request(url, headers=token))
    print("read", answer.read().decode())
"""
# Waits until the test makes gs://out/go.
HOLD = "echo started; until test -e /gcs/out/go; do sleep 0.1; done"


def reducers(count):
    machine = {"machineType": "n1-highcpu-16"}
    return {"replicaCount": count, "machineSpec": machine, "containerSpec": {"imageUri": REDUCERS}}


def put(service, name, text=""):
    service("storage", "cp", "-", f"gs://out/{name}", input=text)


def hold(service, workers=0, script=HOLD, **spec):
    """A job whose replicas have all started."""
    put(service, "word", "hello")
    pools = [service.pool(script), *[service.pool(script, workers)] * bool(workers)]
    job = service.submit(*pools, **spec)
    service.await_log(job, "started", 1 + workers)
    return job


def release(service, job):
    put(service, "go")
    assert service.wait(job)["state"] == "JOB_STATE_SUCCEEDED", service.log(job)
    return service.log(job)


def failure(service, *pools, **spec):
    # A job that cannot run at all has failed by the time that it is submitted.
    name = service("submit", service.job_file(*pools, **spec), status=None).stdout.strip()
    job = service.wait(name)
    assert job["state"] == "JOB_STATE_FAILED"
    return job["error"]["message"]


class Contract:
    def test_replicas_meet_and_write_the_users_files_and_leave_nothing(self, service, leftovers):
        put(service, "word")
        service.run(service.pool(python(MEET)), service.pool(python(MEET), 2))
        heard = service.state / "buckets/out/heard"
        assert heard.read_text() == "1 2"
        assert heard.stat().st_uid == service.state.stat().st_uid
        wait_for(lambda: not leftovers() and not any(service.state.glob("attempts/*")))
        assert not any(service.state.glob("rescued/*"))

    def test_a_shell_is_inside_its_replica_and_usage_is_measured(self, service):
        job = hold(service, workers=1, enableWebAccess=True)
        wait_for(lambda: service.state_of(job) == "RUNNING")
        script = "echo $RANK $(cat /gcs/out/word); exit 3"
        assert (
            service("jobs", "shell", job, "workerpool1-0", input=script, status=3).stdout
            == "1 hello\n"
        )

        ours, theirs = pty.openpty()
        words = ["jobs", "shell", job, "--", "stty", "size"]
        assert service.start(*words, stdin=theirs, stdout=theirs, stderr=theirs).wait() == 0
        assert os.read(ours, 100).startswith(b"24 80")

        def samples():
            files = service.state.glob("logs/*/*/*.workerpool1-0.usage")
            return [
                line for file in files if job.endswith(file.parent.name) for line in file.open()
            ]

        assert int(wait_for(samples)[0].split()[2]) > 0
        release(service, job)

    def test_arguments_and_variables_arrive_as_they_are(self, service):
        words = ["a b", "$HOME", "$$", "`id`", "", "x,y", "'\"", "$(RANK)", "$$(RANK)", "é\nz"]
        program = "import json, os, sys; print(json.dumps([*sys.argv[1:], os.environ['TEXT']]))"
        env = [{"name": "TEXT", "value": '{"a": "b,c"} $x'}]
        job = service.submit(service.pool(python(program), args=words, env=env))
        service.wait(job)
        expected = [*words[:7], "0", "$(RANK)", words[9], env[0]["value"]]
        assert json.loads(service.output(job)[0]) == expected

    def test_a_workers_failure_fails_the_job_with_its_last_lines(self, service, leftovers):
        message = failure(service, service.pool("sleep 600"), service.pool("echo bad data; exit 3"))
        assert "workerpool1-0 exited with a non-zero status of 3" in message
        assert "bad data" in message
        wait_for(lambda: not leftovers())

    def test_cancel_leaves_time_to_save(self, service, leftovers):
        job = hold(service, 1, "trap 'sleep 1; echo saved; exit 0' TERM; " + HOLD)
        service("jobs", "cancel", job)
        assert service.wait(job)["state"] == "JOB_STATE_CANCELLED"
        assert service.output(job).count("saved") == 2
        wait_for(lambda: not leftovers())

    def test_a_job_cancelled_at_once_leaves_nothing(self, service, leftovers):
        job = service.submit(service.pool("sleep 600"), service.pool("sleep 600"))
        service("jobs", "cancel", job)
        assert service.wait(job)["state"] == "JOB_STATE_CANCELLED"
        wait_for(lambda: not any(service.state.glob("attempts/*")) and not leftovers())

    def test_timeout(self, service):
        job = service.wait(service.submit(service.pool("sleep 600"), scheduling={"timeout": "1s"}))
        assert job["state"] == "JOB_STATE_CANCELLED"
        assert "timeout of 1" in job["error"]["message"]

    def test_a_signal_restarts_a_replica_and_a_crash_the_job(self, service):
        put(service, "word")
        script = """
            echo run >> /gcs/out/runs
            case $(wc -l < /gcs/out/runs) in 1) kill -KILL $$;; 2) kill -SEGV $$;; esac
        """
        said = service.run(service.pool(script)).stderr
        assert "restarting it (1 of 5)" in said
        assert "restarting the whole job (retry 1 of 3)" in said
        assert (service.state / "buckets/out/runs").read_text() == "run\n" * 3

    def test_a_killed_replica_restarts_the_job(self, service):
        job = hold(service, 1)
        folder = next(service.state.glob("attempts/*"))
        signal_all(processes_with(f"replica {folder}/scratch/workerpool1-0.json"))
        service.await_log(job, "started", 4)
        assert "was lost; restarting the whole job (retry 1 of 3)" in release(service, job)

    def test_a_job_runs_once_through_kill_9_and_reaches_the_next_service(self, service):
        job = hold(service, 1, f"{HOLD}; python3 -c '{python(READ_OBJECT)[2]}'")
        service.kill_service()
        log = release(service, job)
        assert (log.count("started"), "read hello" in log) == (2, True)

    def test_a_job_that_ends_while_the_service_is_away(self, service, leftovers):
        job = hold(service, script=HOLD + "; echo last words; exit 7")
        service.kill_service()
        (service.state / "buckets/out/go").touch()
        status = next(service.state.glob("attempts/*/status/*"))
        wait_for(lambda: '"phase":2' in status.read_text())
        assert "status of 7" in service.wait(job)["error"]["message"]
        assert service.output(job) == ["started", "last words"]
        wait_for(lambda: not leftovers())

    def test_trials_report_their_metrics(self, service):
        trial = service.pool(["sh", "-c", tuning_jobs.PRELUDE + "report $((x * x))", "trial"])
        job = tuning_jobs.run(service, tuning_jobs.tuning_job(trial, trials=3, parallel=2))
        assert sorted(tuning_jobs.finals(job)) == [1, 4, 9]

    def test_two_workers_sum_through_two_reducers(self, service, leftovers):
        out = service.run(service.pool(python(SUM)), service.pool(python(SUM)), reducers(2)).stdout
        assert out.count("sum True") == 2
        assert len(set(re.findall(r"reducer (\S+): ", out))) == 2
        wait_for(lambda: not leftovers())

    def test_a_python_package_is_installed_and_run(self, service):
        files = {
            "pyproject.toml": '[build-system]\nrequires=[]\nbuild-backend="b"\nbackend-path=["."]',
            "b.py": (ROOT / "src/launcher/carried/shunter_backend.py").read_text(),
            "PKG-INFO": "Metadata-Version: 2.1\nName: trainer\nVersion: 0\n",
            "files/task.py": "import sys; print('task', sys.argv[1:])",
        }
        with tarfile.open(service.work / "trainer-0.tar.gz", "w:gz") as archive:
            for name, text in files.items():
                member = tarfile.TarInfo("trainer-0/" + name)
                member.size = len(text.encode())
                archive.addfile(member, io.BytesIO(text.encode()))
        service("storage", "cp", "trainer-0.tar.gz", "gs://out/")
        pool = service.pool("")
        pool["pythonPackageSpec"] = {
            "executorImageUri": pool.pop("containerSpec")["imageUri"],
            "packageUris": ["gs://out/trainer-0.tar.gz"],
            "pythonModule": "task",
            "args": ["--x"],
        }
        assert "task ['--x']" in service.run(pool).stdout
