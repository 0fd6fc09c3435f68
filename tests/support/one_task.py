"""Pipelines of a few tasks, written as the compiler would and sent over REST."""

import textwrap
import uuid

from harness import PARENT, wait_for

OUTPUT = "{{$.outputs.parameters['%s'].output_file}}"
LAUNCHERS = "google_cloud_pipeline_components.container.v1."


def shell(script, *args, image="host", **more):
    command = ["sh", "-ec", textwrap.dedent(script)]
    return {"image": image, "command": command, "args": list(args), **more}


def spec_of(container, inputs=None, outputs=None, artifacts=(), **task):
    """One task, named `step`. `inputs` are its constants, and `outputs` its parameters' types."""
    kinds = {str: "STRING", int: "NUMBER_INTEGER", list: "LIST", dict: "STRUCT"}
    inputs = inputs or {}
    component = {
        "executorLabel": "step",
        "inputDefinitions": {
            "parameters": {name: {"parameterType": kinds[type(v)]} for name, v in inputs.items()}
        },
        "outputDefinitions": {
            "parameters": {name: {"parameterType": kind} for name, kind in (outputs or {}).items()},
            "artifacts": {
                name: {"artifactType": {"schemaTitle": "system.Model"}} for name in artifacts
            },
        },
    }
    constants = {name: {"runtimeValue": {"constant": value}} for name, value in inputs.items()}
    step = {"componentRef": {"name": "step"}, "inputs": {"parameters": constants}, **task}
    return {
        "schemaVersion": "2.1.0",
        "pipelineInfo": {"name": "one-task"},
        "components": {"step": component},
        "deploymentSpec": {"executors": {"step": {"container": container}}},
        "root": {"dag": {"tasks": {"step": {"taskInfo": {"name": "step"}, **step}}}},
    }


def start(caller, spec, root="gs://b/root", **fields):
    """Returns the run's name. `caller` is a Shunter or a Member."""
    job = {"pipelineSpec": spec, "runtimeConfig": {"gcsOutputDirectory": root}, **fields}
    path = f"/v1/{PARENT}/pipelineJobs?pipelineJobId=run-{uuid.uuid4().hex[:8]}"
    response = caller.http("POST", path, {"displayName": "run", **job})
    assert response.status == 200, response.content
    return response.data["name"]


def tasks_at_end(caller, name, seconds=120):
    """By their names."""

    def ended():
        run = caller.http("GET", f"/v1/{name}").data
        return run if "endTime" in run else None

    return {task["taskName"]: task for task in wait_for(ended, seconds)["jobDetail"]["taskDetails"]}


def run_step(caller, container, **options):
    return tasks_at_end(caller, start(caller, spec_of(container, **options)))["step"]


def outputs_of(task):
    assert task["state"] == "SUCCEEDED", task["error"]["message"]
    values = task["execution"].get("metadata", {}).items()
    return {key.removeprefix("output:"): v for key, v in values if key.startswith("output:")}


def job_of(task):
    return task["executorDetail"]["containerDetail"]["mainJob"]
