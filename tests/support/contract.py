"""What every executor must do. A module inherits Contract, and gives it two fixtures: `service`,
which has pool(), and `leftovers`, which lists what the engine still has of any job."""

import io
import json
import os
import pty
import re
import tarfile
from datetime import datetime

import pipeline_runs
import pytest
import served
import tuning_jobs
from harness import ROOT, processes_with, python, signal_all, wait_for
from kfp import dsl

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
# The bundles of Debian, RHEL, Alpine and SUSE, each as the only roots.
SYSTEM_ROOTS_ONLY = """
    import os, ssl, urllib.request
    token = {"Authorization": "Bearer " + os.environ["SHUNTER_TOKEN"]}
    request = urllib.request.Request("https://storage.googleapis.com/storage/v1/b", headers=token)
    for bundle in ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                   "/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem"):
        urllib.request.urlopen(request, context=ssl.create_default_context(cafile=bundle))
    print("trusted")
"""
# What Google's logging client does. With AI_NUMERICHOST no name server is asked, even by mistake.
LOG_ENTRY = """
    import json, os, socket, urllib.request
    lookup = socket.getaddrinfo("metadata.google.internal.", 80, flags=socket.AI_NUMERICHOST)
    host, port = lookup[0][4]
    assert host == "127.0.0.1"
    url = f"http://{host}:{port}/computeMetadata/v1/instance/attributes/cluster-name"
    entry = {"textPayload": urllib.request.urlopen(url).read().decode(), "severity": "WARNING"}
    body = json.dumps({"logName": "projects/local-project/logs/own", "entries": [entry]}).encode()
    token = json.load(open(os.environ["GOOGLE_APPLICATION_CREDENTIALS"]))["refresh_token"]
    url = "https://logging.googleapis.com/v2/entries:write"
    urllib.request.urlopen(urllib.request.Request(url, body, {"Authorization": "Bearer " + token}))
    open("/gcs/out/go", "w").close()
"""
# It changes all that it can of what other jobs use.
MEDDLE = """
    import contextlib, os, pathlib, sys, sysconfig
    import helper
    checkpoint = pathlib.Path(__file__).resolve().parent / "last.pt"
    installed = pathlib.Path(sysconfig.get_path("purelib"), "added.py")
    shared = [pathlib.Path(folder, "helper.py") for folder in sys.path[1:]]
    shared = [file for file in shared if file.exists()][0]
    print("task", sys.argv[1:], helper.VALUE, checkpoint.exists(), installed.exists())
    checkpoint.write_text("weights")
    installed.touch()
    pathlib.Path(helper.__file__).write_text("VALUE = 22")
    with contextlib.suppress(OSError):
        shared.write_text("VALUE = 333")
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


def kept(service, job):
    """The job's working files, as `jobs download` gives them."""
    folder = service.work / job.split("/")[-1] / "workdir"
    service("jobs", "download", job)
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def await_ends_without_service(service, count):
    def ended():
        return sum(
            '"phase":2' in file.read_text() for file in service.state.glob("attempts/*/status/*")
        )

    wait_for(lambda: ended() == count)


def package_pool(service, task):
    """Runs `task` as the module of a package that builds with no network."""
    files = {
        "pyproject.toml": '[build-system]\nrequires=[]\nbuild-backend="b"\nbackend-path=["."]',
        "b.py": (ROOT / "src/client/launcher/embedded/shunter_backend.py").read_text(),
        "PKG-INFO": "Metadata-Version: 2.1\nName: trainer\nVersion: 0\n",
        "files/task.py": python(task)[2],
        "files/helper.py": "VALUE = 1",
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
    return pool


class Contract:
    @pytest.fixture
    def roomy(self, service):
        """A service that runs several jobs at once."""
        return service

    def test_a_model_predicts_in_a_batch_and_on_an_endpoint(self, service):
        put(service, "model/factor", "2")
        put(service, "rows", '1\n"refuse"\n3\n')
        api, server = served.InShell(service), service.pool(python(served.SERVER))["containerSpec"]
        model = served.upload(api, "gs://out/model", containerSpec=server)
        job = served.await_batch(api, served.submit_batch(api, model, "gs://out/rows"))
        assert job["completionStats"] == {"successfulCount": "2", "failedCount": "1"}, job
        results = job["outputInfo"]["gcsOutputDirectory"] + "/prediction.results-00000-of-00001"
        assert service("storage", "cat", results).stdout.count('"factor":2') == 2
        # Only now, since a deployed model may hold a whole node.
        endpoint = served.make_endpoint(api)
        served.deploy(api, endpoint, model)
        answer = served.ok(api, "POST", f"{endpoint}:predict", {"instances": [5]})
        assert answer["predictions"] == [{"of": 5, "factor": 2}]

    def test_a_pipelines_tasks_pass_on_an_artifact_and_a_value(self, service):
        @dsl.pipeline(name="relay")
        def relay() -> str:
            return pipeline_runs.read(data=pipeline_runs.write(text="passed on").output).output

        spec = pipeline_runs.request_for(relay)["pipelineSpec"]
        for executor in spec["deploymentSpec"]["executors"].values():
            executor["container"]["image"] = service.pool("")["containerSpec"]["imageUri"]
        (service.work / "relay.json").write_text(json.dumps(spec))
        assert "passed on" in service("run", "relay.json").stdout

    def test_replicas_meet_and_write_the_users_files_and_leave_nothing(self, service, leftovers):
        put(service, "word")
        service.run(service.pool(python(MEET)), service.pool(python(MEET), 2))
        heard = service.state / "buckets/out/heard"
        assert heard.read_text() == "1 2"
        assert heard.stat().st_uid == service.state.stat().st_uid
        wait_for(lambda: not leftovers() and not any(service.state.glob("attempts/*")))
        assert not any(service.state.glob("workdirs/*"))

    def test_an_attached_torchrun_job_gets_its_input_and_its_credentials(self, service):
        script = 'read word; echo "$RANK of $WORLD_SIZE, $LOCAL_RANK: $word $API_KEY"'
        words = ["run", service.job_file(service.pool(script)), "--torchrun", "--attach"]
        run = service(*words, "--env=API_KEY", env={"API_KEY": "key"}, input="typed\n")
        assert run.stdout == "0 of 1, 0: typed key\n"

    def test_a_shell_is_inside_its_replica_and_usage_is_measured(self, service):
        job = hold(service, workers=1)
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

    def test_a_program_that_reads_only_the_systems_roots_reaches_the_buckets(self, service):
        run = service.run(service.pool(python(SYSTEM_ROOTS_ONLY)))
        assert run.stdout.endswith("trusted\n")
        assert "preloaded" not in run.stdout + run.stderr

    def test_a_worker_finds_the_metadata_host_here_and_logs_under_its_own_name(self, service):
        put(service, "word")
        run = service.run(service.pool(HOLD), service.pool(python(LOG_ENTRY)))
        assert re.search(r"workerpool1-0\W+WARNING: shunter\n", run.stderr), run.stderr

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
        job = hold(service, 1, "trap 'sleep 1; echo saved | tee last.pt; exit 0' TERM; " + HOLD)
        service("jobs", "cancel", job)
        assert service.wait(job)["state"] == "JOB_STATE_CANCELLED"
        assert service.output(job).count("saved") == 2
        assert kept(service, job) == {f"workerpool{i}-0/last.pt": "saved\n" for i in (0, 1)}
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
        job = hold(service, 1, f"echo $RANK >> runs; {HOLD}")
        folder = next(service.state.glob("attempts/*"))
        signal_all(processes_with(f"/{folder.name}/scratch/workerpool1-0.plan"))
        service.await_log(job, "started", 4)
        assert "was lost; restarting the whole job (retry 1 of 3)" in release(service, job)
        assert kept(service, job)["workerpool1-0/runs"] == "1\n1\n"

    def test_a_job_runs_once_through_kill_9_and_reaches_the_next_service(self, service):
        job = hold(service, 1, f"{HOLD}; python3 -c '{python(READ_OBJECT)[2]}'")
        service.kill_service()
        log = release(service, job)
        assert (log.count("started"), "read hello" in log) == (2, True)

    def test_a_job_that_ends_while_the_service_is_away(self, service, leftovers):
        job = hold(service, script=HOLD + "; echo last words; exit 7")
        service.kill_service()
        (service.state / "buckets/out/go").touch()
        await_ends_without_service(service, 1)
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

    def test_a_job_that_leaves_its_reducers_idle_says_why(self, service):
        job = service.wait(service.submit(service.pool("true"), {}, reducers(1)))["name"]
        assert "reducers got no traffic. All ranks ran on one machine" in service.log(job)

    def test_a_python_package_is_run_and_changes_nothing_for_the_next_job(self, service):
        pool = package_pool(service, MEDDLE)
        for _ in range(2):
            job = service.wait(service.submit(pool))["name"]
            assert service.output(job)[-1] == "task ['--x'] 1 False False"
            assert kept(service, job) == {
                "workerpool0-0/last.pt": "weights",
                "workerpool0-0/helper.py": "VALUE = 22",
            }

    def test_working_files_outlast_a_crash_and_a_failure_and_can_be_resumed(self, service):
        script = """
            ulimit -c 0; mkdir -p steps; echo $PWD >> steps/runs
            case $(wc -l < steps/runs) in 1) touch old; kill -SEGV $$;; 2) rm old; exit 3;; esac
        """
        job = service.wait(service.submit(service.pool(script)))
        assert "status of 3" in job["error"]["message"]
        ((name, runs),) = kept(service, job["name"]).items()
        assert name == "workerpool0-0/steps/runs"
        first, second = runs.splitlines()
        assert first == second
        assert "working files" in service("jobs", "retry", job["name"], "--resume", "-f").stderr

    def test_a_busy_worker_finishes_and_an_idle_one_is_stopped_and_named(self, service):
        put(service, "word")
        write = "for i in $(seq 16); do printf x >> /gcs/out/shard; sleep 0.5; done"
        script = f"case $RANK in 1) {write};; 2) sleep 600;; esac"
        said = service.run(service.pool(script), service.pool(script, 2)).stderr
        assert (service.state / "buckets/out/shard").read_text() == "x" * 16
        assert re.findall(r"Stopped (\S+), which was idle", said) == ["workerpool1-1"]

    def test_a_killed_worker_is_named_and_the_job_retried_when_its_peer_fails(self, service):
        put(service, "word")
        script = """
            echo >> runs
            case $RANK-$(($(wc -l < runs))) in
            0-1) until test -e /gcs/out/restarted; do sleep 0.1; done; exit 1;;
            1-1) kill -KILL $$;;
            1-2) touch /gcs/out/restarted; sleep 600;;
            esac
        """
        said = service.run(service.pool(script), service.pool(script)).stderr
        assert "workerpool1-0 was killed by SIGKILL; restarting the whole job (retry 1" in said

    def test_timeouts_stops_and_end_times_hold_while_the_service_is_away(self, roomy):
        service = roomy
        failing = hold(service, 1, f"{HOLD}; test $RANK = 1 && exit 3; sleep 600")
        succeeding = hold(service, 1, f"{HOLD}; test $RANK = 0 || sleep 600")
        late = hold(service, script="echo started; sleep 600", scheduling={"timeout": "6s"})
        service.kill_service()
        (service.state / "buckets/out/go").touch()
        await_ends_without_service(service, 5)
        returned = datetime.now().astimezone()
        jobs = [service.wait(job) for job in (failing, succeeding, late)]
        assert [job.get("error", {}).get("code") for job in jobs] == [3, None, 4]
        assert all(datetime.fromisoformat(job["endTime"]) < returned for job in jobs)

    def test_a_damaged_attempt_fails_alone_and_does_not_run_again(self, roomy, leftovers):
        service = roomy
        damaged = hold(service, script=f"echo weights > model; {HOLD}")
        (folder,) = service.state.glob("attempts/*")
        healthy = hold(service)
        service.kill_service()
        for file in folder.glob("*.json"):
            file.write_text("")
        error = service.wait(damaged)["error"]["message"]
        assert re.search(re.escape(str(folder)) + r"/\w+\.json is damaged", error)
        release(service, healthy)
        assert service.output(damaged).count("started") == 1
        assert kept(service, damaged) == {"workerpool0-0/model": "weights\n"}
        wait_for(lambda: not leftovers() and not any(service.state.glob("attempts/*")))

    def test_a_shells_password_is_masked_in_the_log(self, service):
        index = {"PIP_INDEX_URL": "https://me:made-up-password@example.org/simple"}
        run = service("run", service.job_file(service.pool("echo $PIP_INDEX_URL")), env=index)
        assert run.stdout.endswith("https://me:****@example.org/simple\n")
