"""How one container task of a pipeline becomes a job, and what comes back from it."""

import json

import pytest
from harness import PARENT, wait_for
from members import Member
from one_task import (
    LAUNCHERS,
    OUTPUT,
    job_of,
    outputs_of,
    run_step,
    shell,
    spec_of,
    start,
    tasks_at_end,
)
from served import make_endpoint, model_with, ok

PAYLOAD = "{{$.inputs.parameters['payload']}}"


def launcher(kind, payload=PAYLOAD):
    return {
        "image": "gcr.io/ml-pipeline/google-cloud-pipeline-components:2.22.0",
        "command": ["python3", "-u", "-m", LAUNCHERS + "some.launcher"],
        "args": ["--type", kind, "--payload", payload, "--gcp_resources", OUTPUT % "gcp_resources"],
    }


def pool_of(*command, replicas=1):
    return {
        "replica_count": replicas,
        "machine_spec": {"machine_type": "n1-standard-4", "accelerator_type": ""},
        "container_spec": {"image_uri": "host", "command": command},
    }


def custom_jobs(shunter):
    return shunter.http("GET", f"/v1/{PARENT}/customJobs").data.get("customJobs", [])


def test_a_task_gets_vertexs_input_folder_and_labels(shunter, bucket):
    script = """
        printf %s "$0" > "$1"
        printf '%s|%s|%s' "$NOTE" "${EMPTY-unset}" "$VERTEX_AI_PIPELINES_RUN_LABELS" > "$2"
        echo weights > "$3"
    """
    env = [{"name": "NOTE", "value": "{{$.inputs.parameters['text']}}"}, {"name": "EMPTY"}]
    model = "{{$.outputs.artifacts['model'].path}}"
    container = shell(script, "{{$}}", OUTPUT % "input", OUTPUT % "env", model, env=env)
    inputs = {"text": "$(RANK) $$(RANK) 'é'", "count": 3}
    spec = spec_of(container, inputs, {"input": "STRING", "env": "STRING"}, ["model"])
    name = start(shunter, spec, labels={"team": "vision"})
    task = tasks_at_end(shunter, name)["step"]

    _, number, _, _, _, run = name.split("/")
    folder = f"root/{number}/{run}/step_{task['taskId']}"
    given = json.loads(outputs_of(task)["input"], parse_float=str)
    assert given["inputs"]["parameterValues"] == inputs
    assert given["outputs"]["outputFile"] == f"/gcs/b/{folder}/executor_output.json"
    assert task["outputs"]["model"]["artifacts"][0]["uri"] == f"gs://b/{folder}/model"
    assert (bucket / folder / "model").read_text() == "weights\n"

    note, empty, labels = outputs_of(task)["env"].split("|")
    assert (note, empty) == (inputs["text"], "")
    assert json.loads(labels).keys() == {"team", "vertex-ai-pipelines-run-billing-id"}
    job = shunter.job(job_of(task))
    assert job["labels"].items() >= {**json.loads(labels), "shunter_pipeline_job": run}.items()
    assert "shunter_any_machine" in job["labels"]


def test_only_a_named_memory_limit_binds(shunter, bucket):
    resources = {"resourceMemoryLimit": "{{$.inputs.parameters['memory']}}"}
    task = run_step(shunter, shell("true", resources=resources), inputs={"memory": "2G"})
    assert "shunter_any_machine" not in shunter.job(job_of(task))["labels"]
    task = run_step(shunter, shell("true", resources=resources), inputs={"memory": "plenty"})
    assert "The task's memory limit" in task["error"]["message"]


def test_a_retry_does_not_pass_on_an_earlier_trys_value(shunter, bucket):
    script = """
        test -e "$1" && exit
        echo checkpoint > "$1"; echo 1 > "$0"
        echo '{"parameterValues": {"n": 1}}' > "$2"; exit 1
    """
    paths = [OUTPUT % "n", "{{$.outputs.artifacts['model'].path}}", "{{$.outputs.output_file}}"]
    task = run_step(
        shunter,
        shell(script, *paths),
        outputs={"n": "NUMBER_INTEGER"},
        artifacts=["model"],
        retryPolicy={"maxRetryCount": 1},
    )
    assert 'ended without a value for its output "n"' in task["error"]["message"]


@pytest.mark.parametrize("make", ['ln -s "$HOME/config.yaml"', "mkfifo"])
def test_an_output_that_is_no_file_of_the_bucket_is_not_read(shunter, bucket, make):
    task = run_step(shunter, shell(f'{make} "$0"', OUTPUT % "text"), outputs={"text": "STRING"})
    assert 'ended without a value for its output "text"' in task["error"]["message"]


def test_a_members_task_on_a_stock_image_is_the_members_job(shunter, bucket):
    ada = Member(shunter, "ada")
    program = "import sys; open(sys.argv[1], 'w').write(str(sys.prefix != sys.base_prefix))"
    container = {"image": "python:3-slim", "command": ["python", "-c", program, OUTPUT % "own"]}
    task = run_step(ada, container, outputs={"own": "BOOLEAN"})
    assert outputs_of(task) == {"own": True}
    assert shunter.job(job_of(task))["labels"]["shunter_submitter"] == "ada"


def test_a_shell_image_has_a_stand_in_unless_its_packages_are_wanted(shunter, bucket):
    task = run_step(shunter, {"image": "alpine:3.20", "args": ["echo", "hello"]})
    assert shunter.output(job_of(task)) == ["hello"]
    assert "alpine:3.20 is run as this machine's own software" in shunter.log(job_of(task))
    for container in (shell("exit; apk add jq", image="alpine"), shell("true", image="my/own")):
        assert "cannot run the image" in run_step(shunter, container)["error"]["message"]


def test_a_custom_job_component_runs_its_pools_which_write_its_outputs(shunter, bucket):
    script = 'test $RANK != 0 || printf "%s %s" $(WORLD_SIZE) "$1" > "$0"'
    words = ["sh", "-ec", script, OUTPUT % "said", "{{$.json_escape[1]}}"]
    pools = "{{$.inputs.parameters['worker_pool_specs']}}"
    scheduling = '{"timeout": "604800s", "strategy": "STANDARD", "max_wait_duration": "1s"}'
    payload = (
        f'{{"display_name": "inner", "labels": {{}}, "job_spec": {{"network": "", '
        f'"scheduling": {scheduling}, "worker_pool_specs": {pools}}}}}'
    )
    task = run_step(
        shunter,
        launcher("CustomJob", payload),
        inputs={
            "worker_pool_specs": [pool_of(*words), pool_of(*words, replicas=2)],
            "text": 'a "b" $(RANK)',
        },
        outputs={"said": "STRING", "gcp_resources": "STRING"},
    )
    replicas, given = outputs_of(task)["said"].split(" ", 1)
    assert replicas == "3"
    assert json.loads(given)["inputs"]["parameterValues"]["text"] == 'a "b" $(RANK)'
    [job] = custom_jobs(shunter)
    assert job["jobSpec"]["scheduling"] == {"strategy": "STANDARD"}
    url = f"https://us-central1-aiplatform.googleapis.com/v1/{job['name']}"
    assert json.loads(outputs_of(task)["gcp_resources"]) == {
        "resources": [{"resourceType": "CustomJob", "resourceUri": url}]
    }


def test_a_tuning_component_outlives_the_service_and_is_cancelled_with_its_run(shunter, bucket):
    search = {
        "display_name": "search",
        "study_spec": {
            "metrics": [{"metric_id": "loss", "goal": 2}],
            "parameters": [{"parameter_id": "x", "double_value_spec": {"max_value": 1}}],
        },
        "max_trial_count": 2,
        "parallel_trial_count": 1,
        "trial_job_spec": {"worker_pool_specs": [pool_of("sh", "-c", "sleep 600")]},
    }
    container = launcher("HyperparameterTuningJob")
    name = start(shunter, spec_of(container, {"payload": search}, {"gcp_resources": "STRING"}))

    def searches():
        found = shunter.http("GET", f"/v1/{PARENT}/hyperparameterTuningJobs").data
        return [job["state"] for job in found.get("hyperparameterTuningJobs", [])]

    wait_for(lambda: searches() == ["JOB_STATE_RUNNING"])
    shunter.kill_service()
    shunter("jobs", "list")
    assert shunter.http("POST", f"/v1/{name}:cancel", {}).status == 200
    assert tasks_at_end(shunter, name)["step"]["state"] == "CANCELLED"
    assert searches() == ["JOB_STATE_CANCELLED"]


def component_spec(kind, payload):
    return spec_of(launcher(kind), {"payload": payload}, {"gcp_resources": "STRING"})


def test_no_crash_repeats_an_export(shunter, bucket):
    output = {"artifact_destination": {"output_uri_prefix": "gs://b/exports"}}
    spec = component_spec("ExportModel", {"name": model_with(shunter, 2), "output_config": output})
    tasks = spec["root"]["dag"]["tasks"]
    tasks |= {f"copy-{n}": tasks["step"] | {"taskInfo": {"name": f"copy-{n}"}} for n in range(199)}
    name = start(shunter, spec)
    for _ in range(8):
        shunter.kill_service()
        shunter("jobs", "list")
    states = [task["state"] for task in tasks_at_end(shunter, name).values()]
    assert states == ["SUCCEEDED"] * 201
    assert len(list(bucket.glob("exports/*/factor"))) == 200


def test_a_model_is_deployed_by_a_task_and_undeployed_by_its_owners_alone(shunter, bucket):
    model, endpoint = model_with(shunter, 2), make_endpoint(shunter)
    name = endpoint.removeprefix("/v1/")

    def run(caller, kind, **payload):
        spec = component_spec(kind, {"endpoint": name, **payload})
        return tasks_at_end(caller, start(caller, spec))["step"]

    assert run(shunter, "DeployModel", deployed_model={"model": model})["state"] == "SUCCEEDED"
    refused = run(Member(shunter, "ada"), "UndeployModel", model=model)
    assert "ada may not change" in refused["error"]["message"]
    assert len(ok(shunter, "GET", endpoint)["deployedModels"]) == 1
    assert run(shunter, "UndeployModel", model=model)["state"] == "SUCCEEDED"
    assert "deployedModels" not in ok(shunter, "GET", endpoint)


@pytest.mark.parametrize(
    ("kind", "payload", "message"),
    [
        ("BigqueryQueryJob", "{}", "Google's component v1.some.launcher, which needs a service"),
        ("CustomJob", '{"display_name": "a"b"}', "look for a quote or a backslash"),
        ("CustomJob", '{"job_spek": {"a": 1}}', "job_spek"),
    ],
)
def test_a_component_that_cannot_be_carried_out_says_why(shunter, bucket, kind, payload, message):
    task = run_step(shunter, launcher(kind, payload), outputs={"gcp_resources": "STRING"})
    assert message in task["error"]["message"]
    assert custom_jobs(shunter) == []


def test_mail_is_not_sent(shunter, bucket):
    options = {
        "inputs": {"recipients": ["ada@example.org"]},
        "outputs": {"gcp_resources": "STRING"},
    }
    name = start(shunter, spec_of(launcher("VertexNotificationEmail", ""), **options))
    assert tasks_at_end(shunter, name)["step"]["state"] == "SUCCEEDED"
    tasks = shunter.http("POST", "/shunter/v1/pipelineJobs:watch", {"name": name}).data["tasks"]
    assert "would have written to ada@example.org" in tasks[-1]["notices"][0]
