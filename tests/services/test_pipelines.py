"""Training pipelines as files and over REST. support/programs/pipeline_sdk.py has the SDK's."""

import json

from harness import PARENT, pool, wait_for, write_files
from other_jobs import SAVE, pipeline
from tuning_jobs import tuning_job


def test_a_tuning_task_registers_the_best_trials_model(shunter):
    inputs = tuning_job(f"{SAVE}; report $x")
    del inputs["displayName"]
    write_files(shunter.work, {"p.json": json.dumps(pipeline("hyperparameter_tuning", inputs))})
    ended = shunter.json("run", "p.json", "--output=gs://out/search")
    job = shunter.job(ended["trainingTaskMetadata"]["backingHyperparameterTuningJob"])
    best = max(job["trials"], key=lambda trial: trial["finalMeasurement"]["metrics"][0]["value"])
    model = shunter.http("GET", "/v1/" + ended["modelToUpload"]["name"]).data
    assert model["artifactUri"] == f"gs://out/search/{best['id']}/model"


def test_the_model_is_registered_unasked_after_a_crash_and_outlasts_the_job(shunter):
    script = f'while [ ! -e "{shunter.work}/go" ]; do sleep 0.05; done; {SAVE}'
    inputs = {
        "workerPoolSpecs": [pool(script)],
        "base_output_directory": {"outputUriPrefix": "gs://out"},
    }
    made = shunter.http("POST", f"/v1/{PARENT}/trainingPipelines", pipeline("custom", inputs)).data
    job = made["trainingTaskMetadata"]["backingCustomJob"]
    assert shunter.job(made["displayName"])["displayName"] == made["displayName"] + "-custom-job"
    shunter.kill_service()
    (shunter.work / "go").touch()
    shunter("jobs", "wait", job)
    (model,) = wait_for(lambda: shunter.http("GET", f"/v1/{PARENT}/models").data.get("models"))
    shunter("jobs", "delete", job)
    ended = shunter.http("GET", "/v1/" + made["name"]).data
    assert (ended["state"], ended["modelToUpload"]["name"]) == (
        "PIPELINE_STATE_SUCCEEDED",
        model["name"],
    )


def test_a_bad_pipeline_names_its_own_fields_and_leaves_nothing(shunter):
    inputs = {"workerPoolSpecs": [pool("true", replicas=2)]}
    for given, words in [
        (pipeline("custom", inputs), "trainingTaskInputs.workerPoolSpecs[0].replicaCount is 2"),
        (pipeline("automl_tables", inputs), "no AutoML task"),
        (pipeline("custom", "text"), "workerPoolSpecs is missing"),
    ]:
        assert (
            words
            in shunter.http("POST", f"/v1/{PARENT}/trainingPipelines", given).data["error"][
                "message"
            ]
        )
        write_files(shunter.work, {"p.json": json.dumps(given, indent=1)})
        shunter("check", "p.json", status=2)
    assert shunter.json("jobs", "list") == []
