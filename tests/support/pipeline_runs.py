"""Pipelines of shell commands, which start far sooner than Python ones, and runs of them."""

import time
import urllib.parse

from google.protobuf import json_format
from harness import PARENT
from kfp import dsl

RUNS = f"/v1/{PARENT}/pipelineJobs"
SCHEDULES = f"/v1/{PARENT}/schedules"
ENDED = {f"PIPELINE_STATE_{state}" for state in ("SUCCEEDED", "FAILED", "CANCELLED")}


def _shell(script, *words):
    return dsl.ContainerSpec("host", ["sh", "-ec", script, "sh"], list(words))


@dsl.container_component
def shell(script: str, out: dsl.OutputPath(str), x: str = ""):
    """What the script prints is its output. It gets `x` as $1."""
    return _shell('mkdir -p "${3%/*}"; sh -ec "$1" sh "$2" > "$3"', script, x, out)


@dsl.container_component
def write(text: str, data: dsl.Output[dsl.Dataset]):
    return _shell('mkdir -p "$2"; printf %s "$1" > "$2/file"', text, data.path)


@dsl.container_component
def read(data: dsl.Input[dsl.Dataset], out: dsl.OutputPath(str)):
    return _shell('mkdir -p "${2%/*}"; cat "$1/file" > "$2"', data.path, out)


@dsl.container_component
def show(items: list, out: dsl.OutputPath(list)):
    return _shell('mkdir -p "${2%/*}"; printf %s "$1" > "$2"', items, out)


@dsl.pipeline(name="once")
def once(script: str = "true"):
    shell(script=script).set_caching_options(False)


def request_for(pipeline, root="gs://local-bucket/root", labels=None, policy=None, **values):
    config = {"gcsOutputDirectory": root, "parameterValues": values}
    return {
        "displayName": "run",
        "labels": labels or {},
        "pipelineSpec": json_format.MessageToDict(pipeline.pipeline_spec),
        "runtimeConfig": config | ({"failurePolicy": policy} if policy else {}),
    }


@dsl.pipeline(name="clock")
def clock():
    due = dsl.PIPELINE_JOB_SCHEDULE_TIME_UTC_PLACEHOLDER
    shell(script='printf "%s %s" "$1" "${HF_TOKEN:+token}"', x=due).set_caching_options(False)


def schedule_of(pipeline=once, cron="* * * * *", **fields):
    request = {"parent": PARENT, "pipelineJob": request_for(pipeline)}
    timing = {"displayName": "timed", "cron": cron, "maxConcurrentRunCount": 1}
    return timing | {"createPipelineJobRequest": request} | fields


def runs_of(client, name):
    query = urllib.parse.urlencode({"filter": f"schedule_name={name}"})
    return client.http("GET", f"{RUNS}?{query}").data.get("pipelineJobs", [])


class Run:
    """Follows a pipeline's new run, or the run of that name. `client` is a Shunter or a Member."""

    def __init__(self, client, pipeline=None, job_id="", name=None, **options):
        self.client = client
        path = f"{RUNS}?pipelineJobId={job_id}"
        self.name = name or self.call("POST", path, request_for(pipeline, **options))["name"]
        self.id = self.name.split("/")[-1]
        self.job, self.cursor, self.records = {}, "", {}

    def call(self, *request):
        response = self.client.http(*request)
        assert response.status == 200, response.content
        return response.data

    def watch(self):
        """Waits for a change, and returns the tasks that changed."""
        request = {"name": self.name, "cursor": self.cursor, "state": self.job.get("state", "")}
        news = self.call("POST", "/shunter/v1/pipelineJobs:watch", request)
        self.job, self.cursor = news["job"], news["cursor"]
        self.records |= {task["id"]: task for task in news["tasks"]}
        return news["tasks"]

    def wait(self, until=lambda: False):
        deadline = time.monotonic() + 120
        while not until() and self.job.get("state") not in ENDED:
            assert time.monotonic() < deadline, self.states
            self.watch()
        return self

    @property
    def state(self):
        return self.job["state"].removeprefix("PIPELINE_STATE_")

    @property
    def tasks(self):
        """The container tasks and importers, by their unique names, oldest first."""
        leaves = (t for t in self.records.values() if t["kind"] in ("CONTAINER", "IMPORTER"))
        return {task["uniqueName"]: task for task in sorted(leaves, key=lambda task: task["id"])}

    @property
    def states(self):
        return {name: task["state"] for name, task in self.tasks.items()}

    def output(self, task):
        return self.tasks[task]["outputs"]["parameters"]["out"]

    def artifact(self, task, key="data"):
        return self.tasks[task]["outputs"]["artifacts"][key]["artifacts"][0]

    def get(self):
        return self.call("GET", f"/v1/{self.name}")

    def cancel(self):
        self.call("POST", f"/v1/{self.name}:cancel", {})
        return self
