"""The REST API, as curl would call it."""

import urllib.parse

import pytest
from harness import PARENT, pool, wait_for

JOBS = f"/v1/{PARENT}/customJobs"


def create(shunter, name="job", script="true", **fields):
    body = {"displayName": name, "job_spec": {"worker_pool_specs": [pool(script)]}, **fields}
    return shunter.http("POST", JOBS, body).data


def entries(shunter, condition, **fields):
    body = {"resourceNames": ["projects/local-project"], "filter": condition, **fields}
    found = []
    while True:
        page = shunter.http("POST", "/v2/entries:list", body).data
        found += page.get("entries", [])
        if "nextPageToken" not in page:
            return found
        body["pageToken"] = page["nextPageToken"]


def test_lists_are_filtered_paged_and_masked(shunter):
    for number in range(5):
        create(shunter, f"job-{number}", labels={"parity": "odd" if number % 2 else "even"})
    query = {"filter": "labels.parity=even", "pageSize": 2, "readMask": "displayName,labels"}
    first = shunter.http("GET", f"{JOBS}?{urllib.parse.urlencode(query)}").data
    assert first["customJobs"] == [
        {"displayName": name, "labels": {"parity": "even"}} for name in ("job-4", "job-2")
    ]
    query["pageToken"] = first["nextPageToken"]
    assert shunter.http("GET", f"{JOBS}?{urllib.parse.urlencode(query)}").data == {
        "customJobs": [{"displayName": "job-0", "labels": {"parity": "even"}}]
    }
    assert shunter.http("GET", JOBS.replace("us-central1", "europe-west4")).data == {}


def test_a_job_answers_to_the_projects_id_and_number_and_to_v1beta1(shunter):
    name = create(shunter, state="JOB_STATE_SUCCEEDED", error={"code": 1})["name"]
    number = shunter.http("GET", "/v1/projects/local-project").data["projectNumber"]
    assert name.startswith(f"projects/{number}/")
    assert shunter.http("GET", f"/v3/projects/{number}").data["projectId"] == "local-project"
    job = shunter.http("GET", f"/v1beta1/{name.replace(number, 'local-project')}?alt=json").data
    assert job["name"] == name
    assert "error" not in job


def test_delete_returns_an_operation_that_can_be_read_again(shunter):
    name = create(shunter)["name"]
    shunter("jobs", "wait", name)
    assert shunter.http("POST", f"/v1/{name}:cancel").data == {}
    operation = shunter.http("DELETE", f"/v1/{name}").data
    assert operation["response"] == {"@type": "type.googleapis.com/google.protobuf.Empty"}
    shunter.kill_service()
    shunter("jobs", "list")
    assert shunter.http("GET", f"/v1/{operation['name']}").data == operation
    assert shunter.http("GET", f"/v1/{PARENT}/operations").data == {"operations": [operation]}
    assert shunter.http("DELETE", f"/v1/{operation['name']}").status == 200
    assert shunter.http("GET", f"/v1/{operation['name']}").status == 404
    assert shunter.http("GET", f"/v1/{name}").data["error"]["status"] == "NOT_FOUND"


def test_a_refusal_lists_every_field_as_vertex_does(shunter):
    pools = [pool("true", 2, env=[{"name": "A", "value": ""}])]
    error = shunter.http(
        "POST", JOBS, {"displayName": "x", "jobSpec": {"workerPoolSpecs": pools}}
    ).data["error"]
    assert error["message"].startswith(
        "List of found errors:\t1.Field: job_spec.worker_pool_specs[0]"
    )
    assert [violation["field"] for violation in error["details"][0]["fieldViolations"]] == [
        "job_spec.worker_pool_specs[0].replica_count",
        "job_spec.worker_pool_specs[0].container_spec.env[0].value",
    ]
    assert shunter.http("GET", JOBS).data == {}


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "message"),
    [
        ("POST", JOBS, "{", 400, "Invalid JSON"),
        ("POST", JOBS, '{"colour": 1}', 400, "colour"),
        pytest.param("POST", JOBS, " " * 5_000_000, 400, "over the limit", id="huge"),
        ("GET", JOBS + "?filter=stat%3Dx", None, 400, 'Did you mean "state"?'),
        ("GET", JOBS + "?readMask=nmae", None, 400, 'Did you mean "name"?'),
        ("GET", JOBS + "?pageSize=many", None, 400, "must be a whole number"),
        ("GET", JOBS + "?pageToken=x", None, 400, "page token"),
        ("GET", f"/v1/{PARENT}/dataLabelingJobs", None, 501, "ListDataLabelingJobs"),
        ("GET", f"/v1/{PARENT}/datasets", None, 501, "/datasets"),
    ],
)
def test_a_bad_request_gets_an_error_that_says_why(shunter, method, path, body, status, message):
    response = shunter.http(method, path, body)
    assert (response.status, response.data["error"]["code"]) == (status, status)
    assert message in response.data["error"]["message"]


def test_every_route_wants_the_token_and_this_host(shunter):
    for path in (JOBS, "/storage/v1/b", "/shunter/v1/status", "/v1/projects/p"):
        assert shunter.http("GET", path).status == 200
        assert shunter.http("GET", path, headers={"Authorization": ""}).status == 401
        assert shunter.http("GET", path, headers={"Authorization": "Bearer guess"}).status == 401
        assert shunter.http("GET", path, headers={"Host": "rebound.example"}).status == 403
        assert shunter.http("GET", path, headers={"Origin": "http://page.example"}).status == 403
    assert shunter.http("POST", "/token", "refresh_token=guess").data["error"] == "invalid_grant"
    assert (shunter.state / "token").stat().st_mode & 0o777 == 0o600


def test_a_jobs_token_ends_with_the_job(shunter):
    job = shunter.submit(pool("echo $SHUNTER_TOKEN; sleep 600"))
    [token] = wait_for(lambda: shunter.output(job))
    headers = {"Authorization": f"Bearer {token}"}
    assert shunter.http("GET", JOBS, headers=headers).status == 200
    shunter("jobs", "cancel", job)
    assert shunter.http("GET", JOBS, headers=headers).status == 401


def test_log_entries_have_vertexs_severities_and_payloads(shunter):
    script = """
        echo plain
        echo '{"severity": "WARNING", "message": "flat", "step": 3}'
        echo oops >&2
    """
    name = create(shunter, script=script)["name"]
    shunter("jobs", "wait", name)
    mine = f'resource.type="ml_job" AND resource.labels.job_id="{name.split("/")[-1]}"'
    plain, structured, oops = entries(shunter, mine + ' resource.labels.task_name="workerpool0-0"')
    assert (plain["severity"], plain["textPayload"]) == ("INFO", "plain")
    assert plain["logName"] == "projects/local-project/logs/workerpool0-0"
    assert (structured["severity"], structured["jsonPayload"]) == (
        "WARNING",
        {"message": "flat", "step": 3},
    )
    assert entries(shunter, "severity>=ERROR") == [oops]
    assert entries(shunter, "jsonPayload.step>2") == [structured]
    assert [
        entry["textPayload"] for entry in entries(shunter, "resource.labels.task_name=service")
    ] == [
        "Job is preparing.",
        "Job is running.",
        "Job completed successfully.",
    ]


def test_log_entries_of_all_replicas_rise_as_strings_in_either_order(shunter):
    primary = 'seq 700; until test -e "$HOME/1" -a -e "$HOME/2"; do sleep 0.02; done'
    shunter.run(pool(primary), pool('seq 700; touch "$HOME/$RANK"', 2))
    replicas = "resource.labels.task_name:workerpool"
    rising = entries(shunter, replicas, pageSize=333)
    keys = [(entry["timestamp"], entry["insertId"]) for entry in rising]
    assert len(set(keys)) == 2100
    assert keys == sorted(keys)
    assert len({(len(time), len(insert_id)) for time, insert_id in keys}) == 1
    assert entries(shunter, replicas, pageSize=333, orderBy="timestamp desc") == rising[::-1]
    time, insert_id = keys[999]
    after = f'((timestamp="{time}" AND insertId>"{insert_id}") OR timestamp>"{time}")'
    assert entries(shunter, f"{replicas} AND {after}", pageSize=1000) == rising[1000:]
