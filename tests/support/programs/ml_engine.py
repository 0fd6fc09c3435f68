"""ML Engine's jobs through googleapiclient, as the launchers of its time used it."""

import time

import pytest
from googleapiclient import discovery, errors

PROJECT = "projects/local-project"
jobs = discovery.build("ml", "v1").projects().jobs()


def create(job_id, *command):
    master = {"imageUri": "host", "containerCommand": command}
    given = {"region": "us-central1", "scaleTier": "BASIC", "masterConfig": master}
    made = jobs.create(parent=PROJECT, body={"jobId": job_id, "trainingInput": given}).execute()
    assert made["trainingInput"] == {
        **given,
        "masterConfig": {**master, "containerCommand": list(command)},
    }


def await_state(job_id, state):
    for _ in range(600):
        job = jobs.get(name=f"{PROJECT}/jobs/{job_id}").execute()
        if job["state"] == state:
            return job
        time.sleep(0.1)
    raise AssertionError(job)


def listed(**query):
    request, ids = jobs.list(parent=PROJECT, **query), []
    while request is not None:
        page = request.execute()
        ids += [job["jobId"] for job in page.get("jobs", [])]
        request = jobs.list_next(request, page)
    return ids


create("census_1", "true")
create("census_2", "false")
create("rnn", "sleep", "300")
assert "status of 1" in await_state("census_2", "FAILED")["errorMessage"]
assert "backingJob" not in await_state("rnn", "RUNNING")
jobs.cancel(name=f"{PROJECT}/jobs/rnn").execute()
await_state("rnn", "CANCELLED")

with pytest.raises(errors.HttpError, match="409"):
    create("rnn", "true")
assert listed(pageSize=1) == ["rnn", "census_2", "census_1"]
assert listed(filter="jobId:census* AND state:FAILED") == ["census_2"]
print("passed")
