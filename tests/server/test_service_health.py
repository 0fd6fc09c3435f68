"""A service that is stalled or stopping, and records in its store that are damaged."""

import contextlib
import json
import os
import sqlite3

import pytest
import tuning_jobs
from harness import PARENT, UNTIL_GO, pool, python, wait_for
from other_jobs import SAVE, pipeline
from tracking import make_experiment


def database_of(shunter):
    file = shunter.state / "shunter.db"
    return contextlib.closing(sqlite3.connect(file, isolation_level=None, timeout=30))


def take_service_log(shunter):
    shunter("stop")
    log = shunter.state / "service.log"
    lines = [line for line in log.read_text().splitlines() if " Serving " not in line]
    log.unlink()
    return lines


def service_finding(shunter):
    findings = json.loads(shunter("doctor", "--json", status=None).stdout)
    return next(finding for finding in findings if finding["subject"] == "service")


def test_a_stalled_writer_is_noticed(shunter):
    assert shunter.http("GET", "/healthz").status == 200
    with database_of(shunter) as database:
        database.execute("BEGIN IMMEDIATE")
        assert shunter.http("GET", "/healthz").status == 503
        finding = service_finding(shunter)
        assert (finding["level"], "writer" in finding["detail"]) == ("problem", True)
    wait_for(lambda: shunter.http("GET", "/healthz").status == 200)
    assert service_finding(shunter)["level"] == "ok"


def test_a_stalled_reconciler_is_noticed_and_status_still_answers(make_shunter):
    shunter = make_shunter(config={"maxReplicas": 1})
    first = shunter.submit(pool(UNTIL_GO))
    second = shunter("submit", "--", "true", env={"HF_TOKEN": "made-up"}).stdout.strip()
    # Reading a pipe stands for a disk that hangs.
    [file] = shunter.state.glob("secrets/*.json")
    content = file.read_text()
    file.unlink()
    os.mkfifo(file)
    (shunter.work.parent / "go").touch()
    wait_for(lambda: shunter.http("GET", "/healthz").status == 503)
    assert "follows jobs has been stalled" in service_finding(shunter)["detail"]
    assert shunter.json("status")["liveJobs"] == 1
    file.write_text(content)
    shunter("jobs", "wait", first, second)
    assert shunter.http("GET", "/healthz").status == 200


def test_stop_returns_once_ended_jobs_are_cleared_away(shunter):
    shunter.run(pool('mkdir -p "$PYTHONUSERBASE"; cd "$PYTHONUSERBASE"; seq 5000 | xargs touch'))
    shunter("stop")
    assert list(shunter.state.glob("attempts/*")) == []


def test_stop_lets_a_grpc_call_finish(shunter):
    program = f"""
        from google.cloud import aiplatform_v1 as api
        vizier = api.VizierServiceClient()
        vizier.list_studies(parent="{PARENT}")
        print("calling", flush=True)
        print(vizier.create_study(parent="{PARENT}", study={{
            "display_name": "made",
            "study_spec": {{
                "metrics": [{{"metric_id": "y", "goal": "MAXIMIZE"}}],
                "parameters": [{{"parameter_id": "x", "double_value_spec": {{"max_value": 1}}}}],
            }},
        }}).display_name)
    """
    threads = f"/proc/{shunter.http('GET', '/shunter/v1/status').data['pid']}/task"

    def waits_for_the_store():
        with contextlib.suppress(OSError):
            return any(
                "nanosleep" in open(f"{threads}/{t}/wchan").read() for t in os.listdir(threads)
            )

    with database_of(shunter) as database:
        database.execute("BEGIN IMMEDIATE")
        client = shunter.start("exec", "--", *python(program))
        assert client.stdout.readline() == "calling\n"
        wait_for(waits_for_the_store)
        stop = shunter.start("stop")
        wait_for(lambda: not (shunter.state / "service.sock").exists())
    assert client.communicate()[0] == "made\n"
    stop.communicate()


@pytest.fixture
def two_of_each(make_shunter):
    """A stopped service with live tracked jobs, searches and pipelines, and queued jobs."""
    shunter = make_shunter(config={"maxReplicas": 6})
    experiment = f"{PARENT}/metadataStores/default/contexts/study"
    make_experiment(shunter, "study", {})
    inputs = {
        "workerPoolSpecs": [pool(f"{UNTIL_GO}; {SAVE}")],
        "baseOutputDirectory": {"outputUriPrefix": "gs://out"},
    }
    made = []
    for _ in range(2):
        tracked = shunter.submit(pool(UNTIL_GO), experiment=experiment)
        search = tuning_jobs.submit(shunter, tuning_jobs.tuning_job("await go; report 1", trials=2))
        piped = shunter.http("POST", f"/v1/{PARENT}/trainingPipelines", pipeline("custom", inputs))
        made.append({"tracked": tracked, "search": search, "pipeline": piped.data["name"]})
    wait_for(lambda: len(list(shunter.state.glob("attempts/*/status/*"))) == 6)
    for jobs in made:
        jobs["queued"] = shunter.submit(pool("true"))
    shunter("stop")
    return shunter, *made


def state_of(shunter, name):
    return shunter.http("GET", f"/v1/{name}").data["state"].split("STATE_")[1]


def assert_all_succeed(shunter, jobs):
    (shunter.work.parent / "go").touch()
    shunter("env")
    for kind in ("tracked", "search", "queued"):
        wait_for(lambda kind=kind: state_of(shunter, jobs[kind]) == "SUCCEEDED")
    # Nobody asks for the pipeline or the experiment's run, so only their loops can end them.
    wait_for(lambda: shunter.http("GET", f"/v1/{PARENT}/models").data.get("models"))
    with database_of(shunter) as database:
        record = ["trackedJobs/" + jobs["tracked"].split("/")[-1]]
        wait_for(
            lambda: (
                not database.execute("SELECT 1 FROM resources WHERE name = ?", record).fetchall()
            )
        )


def records_of(jobs):
    tracked, queued = (jobs[kind].split("/")[-1] for kind in ("tracked", "queued"))
    runs = [f"jobRuns/{tracked}", f"trackedJobs/{tracked}", f"jobRuns/{queued}"]
    return [*runs, jobs["search"], jobs["pipeline"]]


def test_damaged_records_hold_up_no_other_job(two_of_each):
    shunter, first, second = two_of_each
    with database_of(shunter) as database:
        for name in records_of(first):
            database.execute("UPDATE resources SET body = x'ffff' WHERE name = ?", [name])
    assert_all_succeed(shunter, second)
    wait_for(lambda: state_of(shunter, first["queued"]) == "FAILED")
    assert "is damaged" in shunter.http("GET", f"/v1/{first['queued']}").data["error"]["message"]
    wait_for(lambda: not any(shunter.state.glob("attempts/*")))
    assert len(take_service_log(shunter)) == 3


def test_a_live_job_or_trial_that_cannot_be_read_fails_alone_and_can_be_deleted(shunter):
    job = shunter.submit(pool("echo up; sleep 600"))
    script = "echo up; test $x = 2 || sleep 600; report 1"
    search = tuning_jobs.submit(
        shunter, tuning_jobs.tuning_job(script, trials=2, maxFailedTrialCount=2)
    )
    wait_for(lambda: shunter.output(job) and shunter.output(search))
    shunter("stop")
    with database_of(shunter) as database:
        database.execute("UPDATE resources SET body = x'ffff' WHERE collection GLOB '*/customJobs'")
    wait_for(lambda: shunter("jobs", "list", "--trials", status=None).returncode == 0)
    assert "is damaged" in shunter.wait(job)["error"]["message"]
    assert shunter.output(job) == ["up"]
    shunter("jobs", "describe", job)
    shunter("jobs", "delete", job)
    assert tuning_jobs.states(shunter.wait(search)) == ["INFEASIBLE", "SUCCEEDED"]
    assert len(take_service_log(shunter)) <= 1


def test_jobs_whose_writes_keep_failing_hold_up_no_other_and_recover(two_of_each):
    shunter, first, second = two_of_each
    names = ", ".join(f"'{name}'" for name in records_of(first))
    with database_of(shunter) as database:
        for event in ("UPDATE", "DELETE"):
            database.execute(
                f"CREATE TRIGGER no_{event} BEFORE {event} ON resources WHEN old.name IN ({names}) "
                "BEGIN SELECT raise(ABORT, 'refused by the test'); END"
            )
        assert_all_succeed(shunter, second)
        assert state_of(shunter, first["queued"]) == "QUEUED"
        database.executescript("DROP TRIGGER no_UPDATE; DROP TRIGGER no_DELETE")
    assert_all_succeed(shunter, first)
    assert all("refused by the test" in line for line in take_service_log(shunter))


def test_a_failed_scan_at_start_up_is_repeated(two_of_each):
    shunter, _, second = two_of_each
    log, controllers = shunter.state / "service.log", 9
    with database_of(shunter) as database:
        query = "SELECT sql FROM sqlite_schema WHERE name = 'resources_by_kind'"
        [(index,)] = database.execute(query).fetchall()
        database.execute("DROP INDEX resources_by_kind")
        meanwhile = shunter.submit(pool("echo once"))
        wait_for(lambda: log.read_text().count("no such index") == controllers)
        database.execute(index)
    assert_all_succeed(shunter, second)
    shunter("jobs", "wait", meanwhile)
    assert shunter.log(meanwhile).count("Job is preparing.") == 1
    assert len(take_service_log(shunter)) == controllers
