"""Vertex's PipelineJob methods, and whole runs. Unit tests have the rules of the graph."""

import json
import sqlite3
import urllib.parse
from contextlib import closing

import pytest
from harness import PARENT, UNTIL_GO, processes_with, wait_for
from kfp import compiler, dsl
from pipeline_runs import RUNS, Run, once, read, request_for, shell, show, write


@dsl.pipeline(name="guarded")
def guarded(script: str):
    with dsl.ExitHandler(shell(script="printf cleared")):
        first = shell(script=script).set_retry(1)
        shell(script="printf second").after(first)


def listed(shunter, **query):
    response = shunter.http("GET", f"{RUNS}?{urllib.parse.urlencode(query)}")
    assert response.status == 200, response.content
    return response.data.get("pipelineJobs", [])


def test_nested_loops_and_branches_pass_their_values_on(shunter):
    @dsl.pipeline(name="grid")
    def grid(rows: list):
        with dsl.ParallelFor(rows, parallelism=1) as row, dsl.ParallelFor(row.cells) as cell:
            made = shell(script='printf %s "$1"', x=cell)
        show(items=dsl.Collected(made.output))
        coin = shell(script="printf heads")
        with dsl.If(coin.output == "tails"):
            lost = shell(script="printf lost")
        with dsl.Else():
            won = shell(script="printf won")
        shell(script='printf %s "$1"', x=dsl.OneOf(lost.output, won.output))

    rows = [{"cells": cells} for cells in (["a", "b"], [], ["c"])]
    run = Run(shunter, grid, rows=rows).wait()
    assert run.state == "SUCCEEDED", run.job
    assert run.output("show") == [["a", "b"], [], ["c"]]
    assert run.output("shell-5") == "won"
    details = run.get()["jobDetail"]["taskDetails"]
    assert [task["taskId"] for task in details] == sorted(run.records)
    assert [task["state"] for task in details].count("NOT_TRIGGERED") == 1
    assert run.watch() == []


def test_a_failure_is_retried_named_and_followed_by_the_exit_handler(shunter):
    run = Run(shunter, guarded, script="echo no such column >&2; exit 3").wait()
    assert run.state == "FAILED"
    assert run.states == {
        "shell": "SUCCEEDED",
        "exit-handler-1.shell-2": "FAILED",
        "exit-handler-1.shell-3": "NOT_TRIGGERED",
    }
    assert "The failed tasks are: [shell-2]" in run.job["error"]["message"]
    [failed] = [t for t in run.get()["jobDetail"]["taskDetails"] if t["taskName"] == "shell-2"]
    tries = failed["executorDetail"]["containerDetail"]
    [first] = tries["failedMainJobs"]
    assert first != tries["mainJob"]
    assert shunter.output(first) == shunter.output(tries["mainJob"]) == ["no such column"]


@pytest.mark.parametrize(("policy", "last"), [("FAST", "NOT_TRIGGERED"), ("SLOW", "SUCCEEDED")])
def test_the_failure_policy_decides_whether_more_begins(shunter, policy, last):
    @dsl.pipeline(name="two-ways")
    def two_ways():
        shell(script="exit 1")
        shell(script="true").after(shell(script=UNTIL_GO))

    run = Run(shunter, two_ways, policy=f"PIPELINE_FAILURE_POLICY_FAIL_{policy}")
    run.wait(lambda: run.states.get("shell") == "FAILED")
    (shunter.work.parent / "go").touch()
    assert run.wait().state == "FAILED"
    assert run.states == {"shell": "FAILED", "shell-2": last, "shell-3": "SUCCEEDED"}


def test_cancelling_and_deleting_reach_the_tasks_jobs(shunter):
    run = Run(shunter, guarded, script="sleep 6007")
    run.wait(lambda: "RUNNING" in run.states.values())
    job = run.tasks["exit-handler-1.shell-2"]["job"]
    refusal = shunter.http("DELETE", f"/v1/{run.name}").data["error"]
    assert refusal["status"] == "FAILED_PRECONDITION"
    assert "shunter_pipeline_jobs 1" in shunter.http("GET", "/metrics").content.decode()
    assert run.cancel().wait().state == "CANCELLED"
    assert list(run.states.values()) == ["NOT_TRIGGERED", "CANCELLED", "NOT_TRIGGERED"]
    assert shunter.state_of(job) == "CANCELLED"
    wait_for(lambda: not processes_with("sleep 6007"))
    assert run.cancel().get()["state"] == "PIPELINE_STATE_CANCELLED"

    assert shunter.http("DELETE", f"/v1/{run.name}").data["done"]
    assert [shunter.http("GET", f"/v1/{name}").status for name in (run.name, job)] == [404, 404]
    assert not any(shunter.state.glob("logs/*/[0-9]*"))
    assert Run(shunter, once, job_id=run.id).wait().state == "SUCCEEDED"


def test_a_batch_is_deleted_whole_or_not_at_all(shunter):
    ended, live = Run(shunter, once).wait(), Run(shunter, once, script="sleep 600")
    batch = {"names": [ended.name, live.name]}
    assert shunter.http("POST", f"{RUNS}:batchDelete", batch).status == 400
    assert shunter.http("POST", f"{RUNS}:batchCancel", {"names": [live.name] * 33}).status == 400
    assert len(listed(shunter)) == 2
    cancelled = shunter.http("POST", f"{RUNS}:batchCancel", batch).data["response"]
    assert [job["name"] for job in cancelled["pipelineJobs"]] == batch["names"]
    assert (ended.get()["state"], live.wait().state) == ("PIPELINE_STATE_SUCCEEDED", "CANCELLED")
    deleted = shunter.http("POST", f"{RUNS}:batchDelete", batch).data["response"]
    assert [job["name"] for job in deleted["pipelineJobs"]] == batch["names"]
    assert listed(shunter) == []


def test_lists_are_filtered_ordered_and_masked(shunter):
    Run(shunter, once, job_id="a", labels={"team": "vision"}).wait()
    Run(shunter, guarded, job_id="b", script="false").wait()
    for query, ids in [
        ({}, "ba"),
        ({"orderBy": "create_time"}, "ab"),
        ({"filter": 'pipeline_name="guarded"'}, "b"),
        ({"filter": 'pipeline_job_user_id="a" AND labels.team=vision'}, "a"),
        ({"filter": 'state="PIPELINE_STATE_FAILED"'}, "b"),
        ({"filter": f"schedule_name={PARENT}/schedules/1"}, ""),
    ]:
        assert "".join(job["name"][-1] for job in listed(shunter, **query)) == ids, query
    whole = listed(shunter)[0]
    assert "jobDetail" not in whole
    assert whole["pipelineSpec"] == request_for(guarded)["pipelineSpec"]
    mask = "state,pipelineSpec.pipelineInfo,pipelineSpec.schemaVersion,jobDetail.pipelineContext"
    masked = listed(shunter, readMask=mask)[0]
    assert masked.pop("jobDetail").keys() == {"pipelineContext"}
    assert masked == {
        "state": "PIPELINE_STATE_FAILED",
        "pipelineSpec": {"pipelineInfo": {"name": "guarded"}, "schemaVersion": "2.1.0"},
    }


def test_a_bad_request_says_what_to_mend_and_leaves_nothing(shunter):
    taken = Run(shunter, once, job_id="taken").wait()
    for job_id, request, words in [
        ("taken", request_for(once), "already exists"),
        ("1st", request_for(once), "Use a letter"),
        ("", request_for(once, root="/tmp"), "gs://BUCKET/PATH"),
        ("", request_for(once, scrpit="x"), "scrpit"),
        ("", request_for(guarded), "script"),
        ("", request_for(once, labels={"Team": "x"}), "lower-case"),
        ("", request_for(once, labels={"shunter_resumes": "gone"}), "does not exist"),
        ("", {"templateUri": "https://example.org/p.yaml"}, "fetches no templateUri"),
    ]:
        error = shunter.http("POST", f"{RUNS}?pipelineJobId={job_id}", request).data["error"]
        assert words in error["message"]
    assert [job["name"] for job in listed(shunter)] == [taken.name]
    contexts = shunter.http("GET", f"/v1/{PARENT}/metadataStores/default/contexts").data
    assert len(contexts["contexts"]) == 2


def test_a_run_keeps_its_submitters_credentials_across_a_crash_and_only_while_it_lives(shunter):
    @dsl.pipeline(name="secretive")
    def secretive():
        shell(script='printf %s "$HF_TOKEN" | wc -c').after(shell(script=UNTIL_GO))

    (shunter.work / "request.json").write_text(json.dumps(request_for(secretive)))
    post = f'curl -sf -H "Authorization: Bearer $SHUNTER_TOKEN" -d @request.json $SHUNTER_URL{RUNS}'
    made = shunter("exec", "--", "sh", "-c", post, env={"HF_TOKEN": "hf_0123456789"})
    run = Run(shunter, name=json.loads(made.stdout)["name"])
    run.wait(lambda: "RUNNING" in run.states.values())
    shunter.kill_service()
    (shunter.work.parent / "go").touch()
    shunter("jobs", "list")
    assert run.wait().output("shell") == "13\n"
    wait_for(lambda: not any(shunter.state.glob("secrets/*.json")))
    assert not any(b"hf_0123" in file.read_bytes() for file in shunter.state.glob("shunter.db*"))


def test_a_backup_holds_a_live_run_until_it_is_resumed(shunter, make_shunter):
    @dsl.pipeline(name="patient")
    def patient():
        shell(script='test -e "$HOME/go"').set_retry(1, backoff_duration="1h")

    run = Run(shunter, patient)
    run.wait(lambda: "retryTime" in run.tasks.get("shell", {}))
    wait_for(lambda: shunter.json("status")["liveJobs"] == 1)
    copy = make_shunter()
    shunter("backup", copy.state)
    assert copy.json("env")
    assert copy.json("status")["liveJobs"] == 0
    copy("resume")
    wait_for(lambda: copy.json("status")["liveJobs"] == 1)
    for service in (shunter, copy):
        assert Run(service, name=run.name).cancel().wait().state == "CANCELLED"


def test_a_run_whose_record_is_damaged_fails_and_can_be_deleted(shunter):
    run = Run(shunter, once, script=UNTIL_GO)
    run.wait(lambda: "RUNNING" in run.states.values())
    shunter("stop")
    with closing(sqlite3.connect(shunter.state / "shunter.db")) as database, database:
        damage = "UPDATE resources SET body = x'ff' WHERE name = ?"
        database.execute(damage, [run.tasks["shell"]["name"]])
    (shunter.work.parent / "go").touch()
    shunter("jobs", "wait", run.tasks["shell"]["job"])
    assert "cannot go on" in wait_for(lambda: run.get().get("error"))["message"]
    assert shunter.http("DELETE", f"/v1/{run.name}").status == 200


def test_gc_deletes_the_runs_that_have_ended(shunter):
    Run(shunter, once).wait()
    live = Run(shunter, once, script="sleep 600")
    shunter("gc", "--jobs", "--older-than=0", "--yes")
    assert [job["name"] for job in listed(shunter)] == [live.name]
    live.cancel().wait()


SDK = """
    import logging
    import time
    from google.cloud import aiplatform
    from google.cloud.aiplatform_v1beta1 import PipelineServiceClient

    logging.disable(logging.WARNING)
    aiplatform.init(enforce_bucket_ownership=True)
    aiplatform.init(experiment="trying", experiment_tensorboard=False, api_transport="{transport}")
    seed = aiplatform.Artifact.create("system.Dataset", uri="gs://local-bucket/seed")
    seeds = {{"seed": seed.name}}
    job = aiplatform.PipelineJob(
        "first", "scored.yaml", job_id="first", pipeline_root="gs://local-bucket/root",
        parameter_values={{"rate": 2}}, input_artifacts=seeds,
    )
    job.submit(experiment="trying")
    again = job.clone(job_id="again", parameter_values={{"rate": 3}}, input_artifacts=seeds)
    again.submit()
    while not (job.done() and again.done()):
        time.sleep(0.05)
    table = aiplatform.get_experiment_df("trying", include_time_series=False)
    columns = ["run_name", "param.input:rate", "metric.loss"]
    print(sorted(aiplatform.get_pipeline_df("scored")[columns].values.tolist()))
    print(table[["run_name", "state", "param.rate", "metric.loss"]].values.tolist())
    print([j.pipeline_spec["pipelineInfo"]["name"] for j in job.list(enable_simple_view=True)])
    [task] = [task for task in job.task_details if task.task_name == "read"]
    print([a.uri for a in aiplatform.Execution(task.execution.name).get_input_artifacts()])
    context = job.gca_resource.job_detail.pipeline_run_context.name
    graph = seed.api_client.query_context_lineage_subgraph(context=context)
    print(sorted(e.display_name for e in graph.executions), len(graph.artifacts), len(graph.events))
    options = {{"api_endpoint": "us-central1-aiplatform.googleapis.com"}}
    beta = PipelineServiceClient(client_options=options, transport="{transport}")
    print(beta.get_pipeline_job(name=job.resource_name).state.name)
    print(len(job.batch_delete(job.project, job.location, ["first", "again"]).pipeline_jobs))
"""


@pytest.mark.parametrize("transport", ["grpc", "rest"])
def test_the_sdk_finds_a_runs_metrics_and_lineage(shunter, transport):
    @dsl.container_component
    def score(rate: int, metrics: dsl.Output[dsl.Metrics]):
        report = '{"artifacts": {"metrics": {"artifacts": [{"metadata": {"loss": %s}}]}}}'
        script = f"""mkdir -p "${{2%/*}}"; printf '{report}' "$1" > "$2" """
        return dsl.ContainerSpec(
            "host", ["sh", "-ec", script, "sh"], [rate, "{{$.outputs.output_file}}"]
        )

    @dsl.pipeline(name="scored")
    def scored(rate: int, seed: dsl.Input[dsl.Dataset]):
        read(data=seed)
        write(text="x")
        score(rate=rate)

    compiler.Compiler().compile(scored, str(shunter.work / "scored.yaml"))
    (shunter.bucket("local-bucket") / "seed").mkdir()
    (shunter.bucket("local-bucket") / "seed/file").write_text("seed")
    printed = shunter.python(SDK.format(transport=transport)).stdout.splitlines()
    assert printed == [
        "[['again', 3.0, 3.0], ['first', 2.0, 2.0]]",
        "[['first', 'COMPLETE', 2.0, 2.0]]",
        "['scored', 'scored']",
        "['gs://local-bucket/seed']",
        "['first', 'read', 'score', 'write'] 3 5",
        "PIPELINE_STATE_SUCCEEDED",
        "2",
    ]
