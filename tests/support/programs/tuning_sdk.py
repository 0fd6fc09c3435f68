"""A tuning job through the SDK, and a study through the generated client, over gRPC."""

import pytest
from google.api_core import exceptions
from google.cloud import aiplatform, aiplatform_v1
from google.cloud.aiplatform import hyperparameter_tuning as hpt

PARENT = "projects/local-project/locations/us-central1"
TRAINER = """
import argparse, hypertune
parser = argparse.ArgumentParser()
parser.add_argument("--rate", type=float)
parser.add_argument("--kind")
parser.add_argument("--layers", type=int, default=0)
flags = parser.parse_args()
hypertune.HyperTune().report_hyperparameter_tuning_metric("score", flags.rate + flags.layers, 7)
"""

aiplatform.init(project="local-project", location="us-central1", staging_bucket="gs://staging")
pool = {
    "machine_spec": {"machine_type": "n1-standard-4"},
    "replica_count": 1,
    "container_spec": {"image_uri": "host", "command": ["python3", "-c", TRAINER]},
}
layers = hpt.IntegerParameterSpec(min=1, max=4, scale="linear", parent_values=["deep"])
job = aiplatform.HyperparameterTuningJob(
    display_name="tuned",
    custom_job=aiplatform.CustomJob("trial", [pool]),
    metric_spec={"score": "maximize"},
    parameter_spec={
        "rate": hpt.DoubleParameterSpec(min=1e-4, max=0.1, scale="log"),
        "kind": hpt.CategoricalParameterSpec(["flat", "deep"], {"layers": layers}),
    },
    max_trial_count=4,
    parallel_trial_count=2,
)
job.run()
kinds = []
for trial in job.trials:
    given = {parameter.parameter_id: parameter.value for parameter in trial.parameters}
    kinds.append(given["kind"])
    assert ("layers" in given) == (given["kind"] == "deep")
    assert trial.final_measurement.metrics[0].value == given["rate"] + given.get("layers", 0)
assert len(kinds) == 4
[listed] = aiplatform.HyperparameterTuningJob.list(filter='display_name="tuned"')
assert listed.resource_name == job.resource_name
job.delete()
assert aiplatform.CustomJob.list() == []

vizier = aiplatform_v1.VizierServiceClient(
    client_options={"api_endpoint": "us-central1-aiplatform.googleapis.com"}
)
x = {"parameter_id": "x", "double_value_spec": {"max_value": 1, "default_value": 0.25}}
spec = {"metrics": [{"metric_id": "m"}], "parameters": [x], "median_automated_stopping_spec": {}}
study = vizier.create_study(parent=PARENT, study={"display_name": "s", "study_spec": spec})
with pytest.raises(exceptions.AlreadyExists):
    vizier.create_study(parent=PARENT, study=study)
assert vizier.lookup_study({"parent": PARENT, "display_name": "s"}) == study
for value, should_stop in [(2, False), (1, True)]:
    request = {"parent": study.name, "suggestion_count": 1, "client_id": "me"}
    [trial] = vizier.suggest_trials(request).result().trials
    result = {"step_count": 1, "metrics": [{"metric_id": "m", "value": value}]}
    vizier.add_trial_measurement({"trial_name": trial.name, "measurement": result})
    check = vizier.check_trial_early_stopping_state({"trial_name": trial.name})
    assert (check.result().should_stop, check.metadata.trial) == (should_stop, trial.name)
    vizier.complete_trial({"name": trial.name})
[best] = vizier.list_optimal_trials(parent=study.name).optimal_trials
assert best.parameters[0].value == 0.25
vizier.delete_study(name=study.name)
assert list(vizier.list_studies(parent=PARENT)) == []
print("passed")
