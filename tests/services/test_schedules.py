"""Schedules. Unit tests have the rules of cron lines and of late runs."""

import json
import time
from datetime import datetime

import pytest
from harness import PARENT, wait_for
from kfp import compiler
from members import Member
from pipeline_runs import SCHEDULES, Run, clock, once, runs_of, schedule_of

YEARLY = "TZ=Asia/Tokyo 0 9 1 JAN *"


def get(shunter, name):
    return shunter.http("GET", f"/v1/{name}").data


def create(shunter, pipeline, *flags, **options):
    compiler.Compiler().compile(pipeline, str(shunter.work / "pipeline.yaml"))
    return shunter("schedules", "create", "pipeline.yaml", *flags, **options)


def test_what_becomes_of_a_run_that_comes_due(make_shunter):
    """One test, since it waits for the clock to reach a whole minute."""
    shunter = make_shunter(config={"idleExit": "1s"})
    ann, gone = Member(shunter, "ann"), Member(shunter, "gone")
    # These two are not due before they are ready, and keep the service from leaving meanwhile.
    paused = create(shunter, clock, "--cron", YEARLY, "--runs", 1).stdout.strip()
    revoked = gone.make(SCHEDULES, schedule_of(cron=YEARLY))
    shunter("tokens", "revoke", "gone")
    shunter("schedules", "pause", paused)
    anns = ann.make(SCHEDULES, schedule_of(maxRunCount=1))
    secret = {"HF_TOKEN": "kept-apart"}
    own = create(shunter, clock, "--cron", "* * * * *", "--runs", 1, env=secret).stdout.strip()
    for name in (revoked, paused):
        shunter.http("PATCH", f"/v1/{name}?updateMask=cron", {"cron": "* * * * *"})
    due = datetime.fromisoformat(get(shunter, paused)["nextRunTime"]).timestamp()

    shunter.kill_service()
    shunter("schedules", "list")
    pid = shunter.json("status")["pid"]
    time.sleep(max(due - time.time(), 3))
    assert shunter.json("status")["pid"] == pid

    for name in (own, anns):
        wait_for(lambda name=name: get(shunter, name)["state"] == "COMPLETED")
    [run] = runs_of(shunter, own)
    when, token = Run(shunter, name=run["name"]).wait().output("shell").split()
    response = get(shunter, own)["lastScheduledRunResponse"]
    assert datetime.fromisoformat(when) == datetime.fromisoformat(response["scheduledRunTime"])
    assert (token, response["runResponse"]) == ("token", "OK")
    [run] = runs_of(shunter, anns)
    assert run["labels"]["shunter_submitter"] == "ann"
    wait_for(lambda: "has been revoked" in json.dumps(get(shunter, revoked)))
    assert runs_of(shunter, revoked) == runs_of(shunter, paused) == []

    shunter("schedules", "resume", paused, "--catch-up")
    [run] = wait_for(lambda: runs_of(shunter, paused))
    when, *_ = Run(shunter, name=run["name"]).wait().output("shell").split()
    assert datetime.fromisoformat(when).timestamp() == due
    assert "has completed" in shunter("schedules", "pause", paused, status=1).stderr
    assert run["name"].split("/")[-1] in shunter("schedules", "describe", paused).stdout
    shunter("--yes", "schedules", "delete", revoked)
    wait_for(lambda: not any(shunter.state.glob("secrets/*.json")))
    assert not any(b"kept-apart" in file.read_bytes() for file in shunter.state.glob("shunter.db*"))


def test_the_sdk_makes_changes_and_deletes_one(shunter):
    compiler.Compiler().compile(once, str(shunter.work / "once.yaml"))
    client = shunter.python(f"""
        from google.cloud import aiplatform
        for transport in ("grpc", "rest"):
            aiplatform.init(staging_bucket="gs://b", api_transport=transport)
            job = aiplatform.PipelineJob("once", "once.yaml")
            made = job.create_schedule(display_name="first", cron="{YEARLY}")
            made.pause()
            made.update(display_name="second", cron="0 0 29 2 *", max_run_count=3)
            [listed] = aiplatform.PipelineJobSchedule.list(filter='state="PAUSED"')
            assert (listed.display_name, listed.max_run_count) == ("second", 3)
            made.resume()
            assert made.state.name == "ACTIVE"
            assert made.gca_resource.next_run_time.strftime("%m-%d %H:%M") == "02-29 00:00"
            assert made.list_jobs() == []
            made.delete()
            assert aiplatform.PipelineJobSchedule.list() == []
    """)
    # The SDK only logs a failure to make the bucket ready.
    assert "Traceback" not in client.stderr


def test_the_commands_find_one_by_its_name(shunter):
    made = create(shunter, once, "--cron", YEARLY, "--name", "new year", "--at-once", 2, "--queue")
    assert "-01-01 00:00 UTC (in " in made.stderr
    assert "2 runs; more wait" in shunter("schedules", "describe", "new year").stdout
    shunter("schedules", "pause", "new year")
    assert "PAUSED" in shunter("schedules", "list").stdout
    assert shunter.json("schedules", "list", "--filter", "state=ACTIVE") == []
    create(shunter, once, "--cron", YEARLY, "--name", "new year")
    assert "Give the id" in shunter("schedules", "delete", "new year", status=2).stderr
    shunter("schedules", "delete", made.stdout.strip().split("/")[-1])
    assert "is not paused" in shunter("schedules", "resume", "new year", status=1).stderr
    assert "The hour cannot be" in create(shunter, once, "--cron", "0 24 * * *", status=2).stderr


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"cron": "TZ=Nowhere * * * * *"}, "no time zone"),
        ({"maxConcurrentRunCount": 0}, "maxConcurrentRunCount must be 1 or more"),
        ({"endTime": "2020-01-01T00:00:00Z"}, "endTime must be after startTime"),
        ({"createPipelineJobRequest": None}, "createPipelineJobRequest is missing"),
        ({"createPipelineJobRequest": {"parent": PARENT, "pipelineJob": {}}}, "pipelineSpec"),
    ],
)
def test_a_wrong_one_is_refused_when_it_is_made(shunter, fields, message):
    response = shunter.http("POST", SCHEDULES, schedule_of(**fields))
    assert response.status == 400
    assert message in response.data["error"]["message"]
    assert shunter.json("schedules", "list") == []


def test_a_refused_update_changes_nothing(shunter):
    made = shunter.http("POST", SCHEDULES, schedule_of(cron=YEARLY)).data
    for mask, body in [("cron", {"cron": "never"}), ("kron", {}), ("displayName", {})]:
        assert shunter.http("PATCH", f"/v1/{made['name']}?updateMask={mask}", body).status == 400
    assert get(shunter, made["name"]) == made
