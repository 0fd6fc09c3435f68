"""The queue of a running service. Its policy has tests of its own, in src/services/scheduler."""

import pytest
from harness import PARENT, UNTIL_GO, pool, wait_for

GPUS = {"gpus": ["0", "1", "2", "3"]}
SPOT = "--set=scheduling.strategy=SPOT"


def hold(shunter, gpus, *flags, script="sleep 600"):
    accelerator = [f"--accelerator={gpus}"] if gpus else []
    return shunter("submit", *accelerator, *flags, "--", "sh", "-c", script).stdout.strip()


def await_state(shunter, job, state):
    wait_for(lambda: shunter.state_of(job) == state)


def waiting(shunter):
    return [(job["displayName"], job["reason"]) for job in shunter.json("queue")["waiting"]]


def test_jobs_pass_only_when_that_delays_nobody_and_every_view_says_why(make_shunter):
    shunter = make_shunter(config=GPUS)
    first = hold(shunter, 1, "--name=first", "--timeout=1h")
    large = hold(shunter, 4, "--name=large")
    hold(shunter, 1, "--name=long", "--timeout=2h")
    short = hold(shunter, 1, "--timeout=10m", script="true")
    shunter("jobs", "wait", short, hold(shunter, 0, script="true"))
    assert waiting(shunter) == [("large", "GPUS"), ("long", "TURN")]

    wait_for(lambda: "1 of 4 GPUs in use; idle: 1,2,3." in shunter("queue").stdout)
    assert shunter.json("queue")["running"][0]["gpus"] == ["0"]
    assert len(shunter.json("queue", "--limit=1")["waiting"]) == 1
    listed = shunter("jobs", "list").stdout
    for job, note in ((first, "holds GPU 0"), (large, "place 1 of 2: waits for 4 GPUs, for up to")):
        assert note in listed
        assert note in shunter("jobs", "describe", job).stdout
    for body in ({"limit": -1}, {"jobs": [1]}, {"jobs": "1"}):
        assert shunter.http("POST", "/shunter/v1/queue", body).status == 400


def test_priorities_and_the_cap_hold_across_a_crash(make_shunter):
    shunter = make_shunter(config={**GPUS, "maxGpusPerMember": 2})
    first = hold(shunter, 2)
    hold(shunter, 2, "--name=low", "--priority", "-1")
    hold(shunter, 2, "--name=plain")
    high = hold(shunter, 2, "--name=high", "--priority=5")
    shunter.kill_service()
    assert waiting(shunter) == [("high", "CAP"), ("plain", "CAP"), ("low", "CAP")]
    shunter("jobs", "cancel", first)
    await_state(shunter, high, "RUNNING")
    assert "at most 2" in shunter("submit", "--accelerator=3", "--", "true", status=2).stderr


@pytest.mark.parametrize(
    ("flag", "complaint"),
    [
        ("--priority=high", "whole number"),
        ("--priority=1001", "-1000 to 1000"),
        ("--set=labels.shunter_priority=x", "whole number"),
        ("--set=scheduling.maxWaitDuration=-5s", "negative"),
    ],
)
def test_a_wrong_priority_or_wait_is_refused(shunter, flag, complaint):
    assert complaint in shunter("submit", flag, "--", "true", status=2).stderr


def test_a_spot_job_gives_way_and_comes_back_to_its_files(make_shunter):
    shunter = make_shunter(config=GPUS)
    script = """
        trap 'echo kept > checkpoint; exit 0' TERM
        cat checkpoint 2>/dev/null && exit
        echo began; sleep 600 & wait
    """
    machine = {"machineType": "n1-standard-4", "acceleratorType": "NVIDIA_TESLA_T4"}
    spot = shunter.submit(
        pool(script, machine={**machine, "acceleratorCount": 4}),
        scheduling={"strategy": "SPOT", "disableRetries": True},
    )
    shunter.await_log(spot, "began")
    other = hold(shunter, 1, script=UNTIL_GO)
    await_state(shunter, other, "RUNNING")
    shunter.kill_service()
    assert shunter.state_of(spot) == "QUEUED"
    (shunter.work.parent / "go").touch()
    shunter("jobs", "wait", other, spot)
    assert shunter.output(spot) == ["began", "kept"]


def test_a_spot_job_that_is_back_in_the_queue_can_be_cancelled(make_shunter):
    shunter = make_shunter(config=GPUS)
    spot = hold(shunter, 4, SPOT)
    await_state(shunter, spot, "RUNNING")
    await_state(shunter, hold(shunter, 1), "RUNNING")
    shunter("jobs", "cancel", spot)
    assert shunter.state_of(spot) == "CANCELLED"
    assert (len(shunter.json("queue")["running"]), waiting(shunter)) == (1, [])


def test_a_job_gives_up_after_its_longest_wait_even_across_a_crash(make_shunter):
    shunter = make_shunter(config=GPUS)
    hold(shunter, 4)
    patient = hold(shunter, 1, "--set=scheduling.maxWaitDuration=0s")
    for crash in (False, True):
        job = hold(shunter, 1, "--set=scheduling.maxWaitDuration=1s")
        if crash:
            shunter.kill_service()
        ended = shunter.wait(job)
        assert (ended["state"], ended["error"]["code"]) == ("JOB_STATE_FAILED", 4)
        assert "maxWaitDuration of 1" in ended["error"]["message"]
    assert shunter.state_of(patient) == "QUEUED"


def test_only_jobs_that_name_a_large_machine_are_promised_memory(make_shunter):
    shunter = make_shunter(config={"memoryGb": 0.1})
    large = {"machineType": "n1-highmem-8"}
    first = shunter.submit(pool(UNTIL_GO, machine=large))
    second = shunter.submit(pool("true", machine=large))
    shunter.run(pool("true"), pool("true", 2))
    assert [reason for _, reason in waiting(shunter)] == ["MEMORY"]
    (shunter.work.parent / "go").touch()
    shunter("jobs", "wait", first, second)


def test_past_use_decides_between_members_after_a_crash(make_shunter):
    shunter = make_shunter(config={"maxReplicas": 1, "members": {"trust": True}})
    tokens = {name: shunter("tokens", "create", name).stdout.strip() for name in ("ada", "bob")}

    def submit(member, name):
        job = {"displayName": name, "jobSpec": {"workerPoolSpecs": [pool("sleep 600")]}}
        headers = {"Authorization": f"Bearer {tokens[member]}"}
        return shunter.http("POST", f"/v1/{PARENT}/customJobs", job, headers).data["name"]

    earlier = submit("ada", "earlier")
    await_state(shunter, earlier, "RUNNING")
    shunter("jobs", "cancel", earlier)
    await_state(shunter, hold(shunter, 0), "RUNNING")
    for member, name in (("ada", "a1"), ("ada", "a2"), ("bob", "b1"), ("bob", "b2")):
        submit(member, name)
    shunter.kill_service()
    assert [name for name, _ in waiting(shunter)] == ["b1", "a1", "b2", "a2"]
