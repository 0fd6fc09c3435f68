"""Airflow, Prefect, XManager and Kedro, unchanged, each submitting and following its work."""

import contextlib
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ENDED, PARENT, wait_for, write_files
from tuning_jobs import finals
from workloads import programs_of, put_first_on_path

PROGRAMS = Path(__file__).parent / "front_ends"
pytestmark = pytest.mark.timeout(900)


def ended_jobs(shunter):
    """Their states by display name, oldest first, once all have ended."""
    wait_for(lambda: all(job["state"] in ENDED for job in shunter.json("jobs", "list", "--all")))
    jobs = reversed(shunter.json("jobs", "list", "--all"))
    return {job["displayName"]: job["state"].removeprefix("JOB_STATE_") for job in jobs}


@pytest.fixture
def airflow_test(shunter):
    airflow = programs_of("airflow") / "airflow"
    shunter.environment |= {
        "AIRFLOW_CONN_GOOGLE_CLOUD_DEFAULT": "google-cloud-platform://",
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        # The first import of the operators can take over the default of 30 seconds.
        "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "600",
    }
    dags = shunter.work.parent / "airflow/dags"
    dags.mkdir(parents=True)
    shutil.copy(PROGRAMS / "airflow_dags.py", dags)
    setup = (
        "import setuptools; setuptools.setup(name='trainer', version='1', py_modules=['trainer'])"
    )
    trainer = "import sys; print('trained', sys.argv[1])"
    write_files(shunter.work / "trainer", {"setup.py": setup, "trainer.py": trainer})
    build = [sys.executable, "setup.py", "--quiet", "sdist", "--dist-dir", shunter.bucket("runs")]
    subprocess.run(build, cwd=shunter.work / "trainer", check=True)
    shunter("exec", "--", airflow, "db", "migrate")
    return lambda dag, **options: shunter("exec", "--", airflow, "dags", "test", dag, **options)


@pytest.mark.parametrize("dag", ["waiting", "deferred"])
def test_airflow_follows_each_kind_of_job_to_its_end(shunter, airflow_test, dag):
    airflow_test(dag)
    # The DAG has checked the model and the trials, and deleted the container's job.
    names = ["package-custom-job", "script-custom-job", "plain", "search"]
    assert ended_jobs(shunter) == dict.fromkeys(names, "SUCCEEDED")
    assert shunter.output("package-custom-job")[-1] == "trained from a package"
    assert shunter.output("script-custom-job")[-1] == "trained from a script"
    assert sorted(finals(shunter.job("search"))) == [1, 2]
    assert shunter.output("plain") == ["from a plain job"]


def test_airflow_cancels_the_job_of_a_task_that_it_kills(shunter, airflow_test):
    airflow_test("killed", status=1)
    names = ["container-custom-job", "plain", "tuning"]
    assert ended_jobs(shunter) == dict.fromkeys(names, "CANCELLED")


@contextlib.contextmanager
def running(shunter, log, *command):
    with (
        open(log, "w") as file,
        shunter.start("exec", "--", *command, stdout=file, stderr=file) as p,
    ):
        try:
            yield
        finally:
            p.terminate()
            print(log.read_text())


def test_prefects_worker_runs_a_flow_and_cancels_another(shunter):
    put_first_on_path(shunter, programs_of("prefect"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    shunter.environment |= {
        "DO_NOT_TRACK": "1",
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
        "PREFECT_API_URL": f"http://127.0.0.1:{port}/api",
        # By default the worker is told to cancel the job after five minutes.
        "PREFECT_SERVER_SERVICES_CANCELLATION_CLEANUP_CANCELLING_TIMEOUT_SECONDS": "2",
    }

    def prefect(*words):
        return shunter("exec", "--", "prefect", *words).stdout

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    server = ["prefect", "server", "start", "--no-ui", "--port", port]
    worker = ["prefect", "worker", "start", "--pool=vertex", "--install-policy=never"]
    worker_log = shunter.work / "worker.log"
    with running(shunter, shunter.work / "server.log", *server):
        wait_for(is_up, 300)
        prefect("work-pool", "create", "vertex", "--type=vertex-ai")
        shunter("exec", "--", "python3", PROGRAMS / "prefect_flow.py")
        with running(shunter, worker_log, *worker):
            assert "Completed" in prefect("deployment", "run", "train/vertex", "--watch")
            [job] = shunter.json("jobs", "list", "--all")
            assert f"training in job {job['name'].split('/')[-1]}" in shunter.log(job["name"])

            # A flow that has begun stops itself. The worker cancels the job of one that has not.
            slow = "--job-variable=command=sleep 600"
            run = re.search(r"UUID: (\S+)", prefect("deployment", "run", "train/vertex", slow))[1]
            wait_for(lambda: worker_log.read_text().count("submitted to infrastructure") == 2, 120)
            prefect("flow-run", "cancel", run)
            assert list(ended_jobs(shunter).values()) == ["SUCCEEDED", "CANCELLED"]
            wait_for(lambda: "CANCELLED" in prefect("flow-run", "inspect", run))
            # The worker says this once it has seen the job end.
            wait_for(lambda: "Check the flow run logs" in worker_log.read_text())
    assert " failed: " not in worker_log.read_text()


def test_xmanager_launches_follows_and_stops_work_units(make_shunter):
    python = programs_of("xmanager") / "python"
    image = {"match": "gcr.io/local-project/*", "use": "host", "entrypoint": ["sh", "-c"]}
    shunter = make_shunter(config={"images": [image]})
    shunter.bucket("runs")
    shunter.environment["GOOGLE_CLOUD_BUCKET_NAME"] = "runs"
    run = shunter("exec", "--", python, PROGRAMS / "xmanager_launch.py")
    assert run.stdout.endswith("['COMPLETED', 'FAILED', 'CANCELLED']\n")
    jobs = ended_jobs(shunter)
    assert list(jobs.values()) == ["SUCCEEDED", "FAILED", "CANCELLED"]
    assert shunter.output(next(iter(jobs))) == ["rate 0.1"]
    account = "xmanager@local-project.iam.gserviceaccount.com"
    policy = shunter.http("POST", "/v1/projects/local-project:getIamPolicy").data
    assert {"role": "roles/aiplatform.user", "members": [f"serviceAccount:{account}"]} in policy[
        "bindings"
    ]


def test_kedro_runs_a_project_through_its_vertex_plugin(make_shunter, folder):
    project = shutil.copytree(PROGRAMS / "kedro_project", folder / "wine")
    shunter = make_shunter(
        config={"images": [{"match": "wine", "use": "host", "workdir": str(project)}]}
    )
    put_first_on_path(shunter, programs_of("kedro"))
    bucket = shunter.bucket("runs")
    shunter.work = project

    def kedro(*words):
        return shunter("exec", "--", "kedro", "vertexai", *words).stdout

    kedro("run-once", "--wait-for-completion")
    assert "wine-experiment-" in kedro("list-pipelines")
    jobs = shunter.http("GET", f"/v1/{PARENT}/customJobs").data["customJobs"]
    assert [job["state"] for job in jobs] == ["JOB_STATE_SUCCEEDED"] * 3
    assert float(re.search(r"accuracy (\S+)", shunter.log(jobs[0]["name"]))[1]) > 0.9
    # The plugin passes what the catalog does not name from node to node through the bucket.
    assert "model.bin" in [file.name for file in bucket.rglob("*.bin")]
