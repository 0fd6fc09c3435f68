"""Members see all and change only their own. test_private_buckets.py has storage."""

import sqlite3
import urllib.parse
from contextlib import closing

import grpc
import pytest
import served
import tuning_jobs
from harness import PARENT, pool, wait_for
from members import Member
from nas_jobs import nas_job
from pipeline_runs import RUNS, SCHEDULES, Run, once, schedule_of
from xml_api import ACCOUNT

V1 = f"/v1/{PARENT}"
STORE = f"{V1}/metadataStores/default"
PROJECT = "projects/local-project"
STUDY = {
    "displayName": "study",
    "studySpec": {
        "metrics": [{"metricId": "score", "goal": "MAXIMIZE"}],
        "parameters": [{"parameterId": "x", "doubleValueSpec": {"minValue": 0, "maxValue": 1}}],
    },
}
SERIES = {"displayName": "loss", "valueType": "SCALAR"}
RESULT = {"finalMeasurement": {"metrics": [{"metricId": "score", "value": 1}]}}
# The routes that are open to all members and are not GETs. None changes what is another's.
HARMLESS_POSTS = {
    "POST /token",
    "POST /shunter/v1/queue",
    "POST /shunter/v1/machines:join, with a join token",
    "POST /shunter/v1/jobs:watch",
    "POST /shunter/v1/jobs:versions",
    "POST /shunter/v1/pipelineJobs:watch",
    "POST /v2/entries:tail",
}


@pytest.fixture
def ada(shunter):
    return Member(shunter, "ada")


@pytest.fixture
def bob(shunter):
    return Member(shunter, "bob")


def custom_job(script="sleep 600", **spec):
    return {"displayName": "train", "jobSpec": {"workerPoolSpecs": [pool(script)], **spec}}


def pipeline(**more):
    save = "cd /gcs/local-bucket; mkdir -p p/model; touch p/model/weights"
    inputs = {
        "workerPoolSpecs": [pool(save)],
        "baseOutputDirectory": {"outputUriPrefix": "gs://local-bucket/p"},
    }
    return {
        "displayName": "pipeline",
        "trainingTaskDefinition": "gs://google-cloud-aiplatform/schema/trainingjob/definition/"
        "custom_task_1.0.0.yaml",
        "trainingTaskInputs": inputs,
        "modelToUpload": {"displayName": "model"},
        **more,
    }


def model_of(member, name):
    return wait_for(lambda: member.ok("GET", f"/v1/{name}")["modelToUpload"].get("name"))


def suggest(member, study):
    [trial] = member.ok("POST", f"/v1/{study}/trials:suggest", {})["response"]["trials"]
    return trial["name"]


def changes_to_jobs(owner):
    changes = {}
    for kind, collection, job in [
        ("CustomJob", "customJobs", custom_job()),
        (
            "HyperparameterTuningJob",
            "hyperparameterTuningJobs",
            tuning_jobs.tuning_job("sleep 600"),
        ),
        ("NasJob", "nasJobs", nas_job("sleep 600")),
        ("TrainingPipeline", "trainingPipelines", pipeline()),
    ]:
        name = owner.make(f"{V1}/{collection}", job)
        changes[f"Cancel{kind}"] = ("POST", f"/v1/{name}:cancel", {})
        changes[f"Delete{kind}"] = ("DELETE", f"/v1/{name}")
        if "Tuning" in kind:
            changes["ExtendSearch"] = ("POST", f"/shunter/v1/{name}:extend", {"trialCount": 1})
    changes["DeleteModel"] = ("DELETE", f"/v1/{model_of(owner, name)}")
    legacy = {"jobId": "old", "trainingInput": {"region": "us-central1"}}
    converted = {"job": legacy, "customJob": custom_job()}
    owner.ok("POST", f"/shunter/v1/{PROJECT}/legacyJobs", converted)
    return changes | {"CancelJob": ("POST", f"/v1/{PROJECT}/jobs/old:cancel", {})}


def changes_to_a_pipeline_job(owner):
    name = Run(owner, once, script="sleep 600").name
    batch = {"names": [Run(owner, once).wait().name]}
    return {
        "DeletePipelineJob": ("DELETE", f"/v1/{name}"),
        "CancelPipelineJob": ("POST", f"/v1/{name}:cancel", {}),
        "BatchCancelPipelineJobs": ("POST", f"{RUNS}:batchCancel", batch),
        "BatchDeletePipelineJobs": ("POST", f"{RUNS}:batchDelete", batch),
    }


def changes_to_a_schedule(owner):
    path = f"/v1/{owner.make(SCHEDULES, schedule_of(cron='@yearly'))}"
    return {
        "UpdateSchedule": ("PATCH", f"{path}?updateMask=displayName", {"displayName": "new"}),
        "PauseSchedule": ("POST", f"{path}:pause", {}),
        "ResumeSchedule": ("POST", f"{path}:resume", {}),
        "DeleteSchedule": ("DELETE", path),
    }


def changes_to_a_model(owner):
    upload = {"model": {"displayName": "m", "containerSpec": served.container()}}
    model = served.finish(owner, owner.ok("POST", f"{V1}/models:upload", upload))["model"]
    evaluation = {"modelEvaluation": {"displayName": "e"}}
    slices = f"/v1/{owner.make(f'/v1/{model}/evaluations:import', evaluation)}/slices"
    endpoint = "/v1/" + owner.make(f"{V1}/endpoints", {"displayName": "e"})
    deployed = {"deployedModel": {"model": model, "id": "1"}}
    batch = owner.make(f"{V1}/batchPredictionJobs", served.batch_job(model, "gs://b/none"))
    aliases = {"versionAliases": ["best"]}
    return {
        "UpdateModel": ("PATCH", f"/v1/{model}@1?updateMask=description", {}),
        "MergeVersionAliases": ("POST", f"/v1/{model}@default:mergeVersionAliases", aliases),
        "DeleteModelVersion": ("DELETE", f"/v1/{model}@1:deleteVersion"),
        "ImportModelEvaluation": ("POST", f"/v1/{model}@1/evaluations:import", evaluation),
        "BatchImportModelEvaluationSlices": ("POST", f"{slices}:batchImport", {}),
        "UpdateEndpoint": ("PATCH", endpoint, {"description": "x"}),
        "DeployModel": ("POST", f"{endpoint}:deployModel", deployed),
        "UndeployModel": ("POST", f"{endpoint}:undeployModel", {"deployedModelId": "1"}),
        "DeleteEndpoint": ("DELETE", endpoint),
        "CancelBatchPredictionJob": ("POST", f"/v1/{batch}:cancel", {}),
        "DeleteBatchPredictionJob": ("DELETE", f"/v1/{batch}"),
    }


def changes_to_a_study(owner):
    study = owner.make(f"{V1}/studies", STUDY)
    trial = f"/v1/{suggest(owner, study)}"
    operation = owner.ok("POST", f"/v1/{study}/trials:suggest", {})["name"]
    return {
        "AddTrialMeasurement": ("POST", f"{trial}:addTrialMeasurement", {"measurement": {}}),
        "CheckTrialEarlyStoppingState": ("POST", f"{trial}:checkTrialEarlyStoppingState", {}),
        "StopTrial": ("POST", f"{trial}:stop", {}),
        "CompleteTrial": ("POST", f"{trial}:complete", RESULT),
        "CancelOperation": ("POST", f"/v1/{operation}:cancel", {}),
        "DeleteOperation": ("DELETE", f"/v1/{operation}"),
        "DeleteTrial": ("DELETE", trial),
        "DeleteStudy": ("DELETE", f"/v1/{study}"),
    }


def changes_to_a_tensorboard(owner):
    board = owner.make(f"{V1}/tensorboards", {"displayName": "board"})
    experiment = owner.make(f"/v1/{board}/experiments?tensorboardExperimentId=e", {})
    run = owner.make(f"/v1/{experiment}/runs?tensorboardRunId=r", {"displayName": "r"})
    series = owner.make(f"/v1/{run}/timeSeries", SERIES)
    more = {"requests": [{"parent": run, "tensorboardTimeSeries": SERIES}]}
    data = {"tensorboardRun": run}
    changes = {
        "CreateTensorboardTimeSeries": ("POST", f"/v1/{run}/timeSeries", SERIES),
        "BatchCreateTensorboardTimeSeries": ("POST", f"/v1/{experiment}:batchCreate", more),
        "WriteTensorboardRunData": ("POST", f"/v1/{run}:write", data),
        "WriteTensorboardExperimentData": (
            "POST",
            f"/v1/{experiment}:write",
            {"writeRunDataRequests": [data]},
        ),
    }
    for kind, name in {
        "TimeSeries": series,
        "Run": run,
        "Experiment": experiment,
        "": board,
    }.items():
        changes[f"UpdateTensorboard{kind}"] = ("PATCH", f"/v1/{name}", {"description": "x"})
        changes[f"DeleteTensorboard{kind}"] = ("DELETE", f"/v1/{name}")
    return changes


def changes_to_metadata(owner):
    def make(kind, name):
        path = f"{STORE}/{kind.lower()}s?{kind.lower()}Id={name}"
        return owner.make(path, {"displayName": name, "schemaTitle": f"system.{kind}"})

    context, child, execution = make("Context", "c"), make("Context", "d"), make("Execution", "e")
    children = {"childContexts": [child]}
    changes = {
        "AddContextChildren": ("POST", f"/v1/{context}:addContextChildren", children),
        "RemoveContextChildren": ("POST", f"/v1/{context}:removeContextChildren", children),
        "AddContextArtifactsAndExecutions": (
            "POST",
            f"/v1/{context}:addContextArtifactsAndExecutions",
            {"executions": [execution]},
        ),
        "AddExecutionEvents": ("POST", f"/v1/{execution}:addExecutionEvents", {}),
    }
    for kind in ("Artifact", "Execution", "Context"):
        name = make(kind, "one")
        make(kind, "purged")
        purge = {"filter": 'display_name="purged"', "force": True}
        changes[f"Update{kind}"] = ("PATCH", f"/v1/{name}", {"description": "x"})
        changes[f"Delete{kind}"] = ("DELETE", f"/v1/{name}")
        changes[f"Purge{kind}s"] = ("POST", f"{STORE}/{kind.lower()}s:purge", purge)
    return changes | {"DeleteMetadataStore": ("DELETE", STORE)}


def changes_to_the_project(owner):
    account = owner.make(f"/v1/{PROJECT}/serviceAccounts", {"accountId": "account"})
    secret = owner.make(f"/v1/{PROJECT}/secrets?secretId=key", {"replication": {"automatic": {}}})
    payload = {"payload": {"data": "YQ=="}}
    version = owner.make(f"/v1/{secret}:addVersion", payload)
    return {
        "DeleteServiceAccount": ("DELETE", f"/v1/{account}"),
        "AddSecretVersion": ("POST", f"/v1/{secret}:addVersion", payload),
        "AccessSecretVersion": ("GET", f"/v1/{version}:access"),
        "DisableSecretVersion": ("POST", f"/v1/{version}:disable", {}),
        "EnableSecretVersion": ("POST", f"/v1/{version}:enable", {}),
        "DestroySecretVersion": ("POST", f"/v1/{version}:destroy", {}),
        "DeleteSecret": ("DELETE", f"/v1/{secret}"),
    }


def methods_for(shunter, who):
    rules = shunter.http("GET", "/shunter/v1/rules").data["methods"]
    return [method for method, allowed in rules.items() if allowed == who]


def test_every_method_has_a_rule_and_the_owners_are_refused_to_others(shunter, ada, bob):
    assert methods_for(shunter, "undeclared") == [], "give it a row in method_rules.cc"
    changes = {}
    for make in (
        changes_to_jobs,
        changes_to_a_pipeline_job,
        changes_to_a_schedule,
        changes_to_a_model,
        changes_to_a_study,
        changes_to_a_tensorboard,
        changes_to_metadata,
        changes_to_the_project,
    ):
        changes |= make(ada)
    assert set(changes) == {method.split("/")[1] for method in methods_for(shunter, "owner")}
    for method, request in changes.items():
        refusal = bob.refused(*request)
        assert refusal.startswith("bob may not"), method
        assert "belongs to ada" in refusal, method
    # Some are turned down for another reason, such as deleting a job that has not ended.
    for method, request in changes.items():
        assert ada.http(*request).status in (200, 400), method


def test_the_rest_is_for_administrators(shunter, ada):
    root = Member(shunter, "root", "--admin")
    assert [token["admin"] for token in shunter.json("tokens", "list")] == [False, True]
    address = urllib.parse.urlsplit(shunter.variables["SHUNTER_URL"]).netloc
    methods = methods_for(shunter, "administrators")
    assert {"SetIamPolicy", "DeleteLog"} <= {method.split("/")[1] for method in methods}
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:

        def code_of(member, method):
            with pytest.raises(grpc.RpcError) as raised:
                channel.unary_unary(f"/{method}")(b"", metadata=member.headers.items())
            return raised.value.code()

        for method in methods:
            assert code_of(ada, method) == grpc.StatusCode.PERMISSION_DENIED, method
            assert code_of(root, method) != grpc.StatusCode.PERMISSION_DENIED, method

    routes = shunter.http("GET", "/shunter/v1/rules").data["routes"]
    assert routes["POST /shunter/v1/gc"] == "administrators"
    for route, allowed in routes.items():
        if allowed == "administrators":
            assert "only an administrator" in ada.refused(*route.split(), {}), route
        elif allowed == "members" and route.split()[0] in ("POST", "PUT", "PATCH", "DELETE"):
            assert route in HARMLESS_POSTS
    root.ok("POST", "/shunter/v1/gc", {"olderThanDays": 30})


def test_a_job_records_who_cancelled_it(shunter, ada):
    root = Member(shunter, "root", "--admin")
    forged = custom_job() | {"labels": {"shunter_cancelled_by": "bob"}}
    jobs = [ada.make(f"{V1}/customJobs", forged) for _ in range(2)]
    search = ada.make(f"{V1}/hyperparameterTuningJobs", tuning_jobs.tuning_job("sleep 600"))
    assert "shunter_cancelled_by" not in shunter.job(jobs[0])["labels"]
    for job in (jobs[0], search):
        root.ok("POST", f"/v1/{job}:cancel", {})
        ada.ok("POST", f"/v1/{job}:cancel", {})
        assert "was cancelled by root" in shunter("jobs", "wait", job, status=1).stderr
    shunter("jobs", "cancel", jobs[1])
    rows = [line.split() for line in shunter("jobs", "describe", jobs[1]).stdout.splitlines()]
    assert ["owner", "ada"] in rows
    assert ["cancelled", "by", "(service)"] in rows


def test_a_job_acts_as_its_member_and_never_as_an_administrator(shunter, ada):
    theirs = ada.make(f"{V1}/customJobs", custom_job())
    cancel = (
        f'curl -s -H "Authorization: Bearer $SHUNTER_TOKEN" -d {{}} $SHUNTER_URL/v1/{theirs}:cancel'
    )
    for member, state in ((Member(shunter, "root", "--admin"), "RUNNING"), (ada, "CANCELLED")):
        wait_for(lambda: shunter.state_of(theirs) == "RUNNING")
        job = shunter.wait(member.make(f"{V1}/customJobs", custom_job(cancel)))["name"]
        assert ("root may not cancel" in shunter.log(job)) == (state == "RUNNING")
        wait_for(lambda state=state: shunter.state_of(theirs) == state)


def test_only_its_owner_enters_a_job_or_writes_to_its_log(shunter, ada, bob):
    job = ada.make(f"{V1}/customJobs", custom_job(enableWebAccess=True))
    assert "may not enter" in bob.refused("POST", "/shunter/v1/shells", {"job": job})
    where = {"type": "ml_job", "labels": {"job_id": job.split("/")[-1]}}
    entries = {"logName": f"{PROJECT}/logs/notes", "entries": [{"textPayload": "x"}]}
    assert "the log of" in bob.refused("POST", "/v2/entries:write", entries | {"resource": where})
    ada.ok("POST", "/v2/entries:write", entries | {"resource": where})
    bob.ok("POST", "/v2/entries:write", entries | {"resource": {"type": "global"}})
    for member in (ada, bob):
        [listed] = member.ok("GET", "/shunter/v1/console/jobs")["jobs"]
        page = member.ok("GET", f"/shunter/v1/console/job?job={job}")
        assert listed["mayChange"] == page["mayChange"] == (member is ada)


def test_a_key_is_its_makers(ada, bob):
    account = ada.make(f"/v1/{PROJECT}/serviceAccounts", {"accountId": ACCOUNT.split("@")[0]})
    key = bob.make(f"/v1/{account}/keys", {})
    for name in (key, account):
        assert "belongs to bob" in ada.refused("DELETE", f"/v1/{name}")
    bob.ok("DELETE", f"/v1/{key}")
    ada.ok("DELETE", f"/v1/{account}")


def test_members_share_a_study_and_each_has_trials_of_their_own(ada, bob):
    study = ada.make(f"{V1}/studies", STUDY)
    hers, his = suggest(ada, study), suggest(bob, study)
    assert hers != his
    assert (suggest(ada, study), suggest(bob, study)) == (hers, his)
    bob.ok("POST", f"/v1/{his}:complete", RESULT)
    asked = ada.make(f"/v1/{study}/trials", {"parameters": [{"parameterId": "x", "value": 0.5}]})
    assert suggest(bob, study) == asked
    bob.ok("POST", f"/v1/{asked}:complete", RESULT)
    assert "which holds trials/" in ada.refused("DELETE", f"/v1/{study}")


LOG_A_RUN = """
    from google.cloud import aiplatform
    from google.oauth2.credentials import Credentials

    for name, token in {tokens}.items():
        aiplatform.init(experiment="shared", credentials=Credentials(token))
        with aiplatform.start_run(name):
            aiplatform.log_params({{"by": name}})
            aiplatform.log_time_series_metrics({{"loss": 0.5}})
        aiplatform.metadata.metadata._experiment_tracker.reset()
    runs = aiplatform.get_experiment_df("shared", include_time_series=False)
    print(sorted(runs["param.by"].dropna()))
"""


def test_the_sdk_logs_runs_into_a_colleagues_experiment(shunter, ada, bob):
    # An experiment that a job has made has no Tensorboard, and bob's init() gives it one.
    job = ada.make(f"{V1}/customJobs", custom_job("true", experiment="shared"))
    spec = shunter.wait(job)["jobSpec"]
    program = LOG_A_RUN.format(tokens={"bob": bob.token, "ada": ada.token})
    assert "'ada', 'bob'" in shunter.python(program).stdout
    [board] = ada.ok("GET", f"{V1}/tensorboards")["tensorboards"]
    assert "belongs to ada" in bob.refused("DELETE", f"/v1/{board['name']}")
    assert "belongs to bob" in ada.refused("DELETE", f"{STORE}/contexts/shared?force=true")
    assert "belongs to bob" in ada.refused("DELETE", STORE)
    rival = {"displayName": "rival", "isDefault": True}
    assert "default Tensorboard" in ada.refused("POST", f"{V1}/tensorboards", rival)
    intruder = custom_job(experiment=spec["experiment"], experimentRun=spec["experimentRun"])
    assert "log a job to" in bob.refused("POST", f"{V1}/customJobs", intruder)
    below_her_run = custom_job(experiment=spec["experimentRun"])
    assert "add a run to" in bob.refused("POST", f"{V1}/customJobs", below_her_run)


def test_a_name_that_is_used_again_has_a_new_owner(shunter, ada, bob):
    path, node = f"{STORE}/contexts?contextId=c", {"schemaTitle": "system.Context"}
    name = ada.make(path, node)
    ada.ok("DELETE", f"/v1/{name}")
    assert shunter.http("POST", path, node).status == 200
    assert "service's own user" in ada.refused("DELETE", f"/v1/{name}")
    assert shunter.http("DELETE", STORE).status == 200
    bob.ok("DELETE", f"/v1/{bob.make(path, node)}")


def test_what_was_stored_without_owners_belongs_to_its_jobs_submitter(shunter, ada, bob):
    made = ada.make(f"{V1}/trainingPipelines", pipeline())
    model, study = model_of(ada, made), ada.make(f"{V1}/studies", STUDY)
    shunter("stop")
    with closing(sqlite3.connect(shunter.state / "shunter.db")) as database, database:
        assert database.execute("DELETE FROM resources WHERE collection = 'owners'").rowcount > 0
    shunter("jobs", "list")
    assert "service's own user" in ada.refused("DELETE", f"/v1/{study}")
    version = pipeline(parentModel=model)
    assert "add a version" in bob.refused("POST", f"{V1}/trainingPipelines", version)
    for name in (model, made):
        assert "belongs to ada" in bob.refused("DELETE", f"/v1/{name}")
        ada.ok("DELETE", f"/v1/{name}")
