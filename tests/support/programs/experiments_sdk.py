"""Experiments, lineage and a job that logs to a run, through Google's SDK."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from google.api_core import exceptions
from google.cloud import aiplatform
from google.cloud.aiplatform import jobs

jobs._JOB_WAIT_TIME = 0.2
TRAINER = """
from google.cloud import aiplatform
aiplatform.init()
aiplatform.log_params({"inside": "yes"})
aiplatform.log_metrics({"accuracy": 0.9})
aiplatform.log_time_series_metrics({"loss": 0.25}, step=7)
"""

# With a project it uses gRPC. Its replica has none, and so uses REST.
aiplatform.init(project="local-project", experiment="tracked", staging_bucket="gs://staging")
with aiplatform.start_run("local") as run:
    aiplatform.log_params({"rate": 0.5})
    aiplatform.log_time_series_metrics({"loss": 2.0, "é/ü": 1.0})
    aiplatform.log_time_series_metrics({"loss": 1.0})
    aiplatform.log_classification_metrics(labels=["a", "b"], matrix=[[3, 1], [0, 4]])
    data = aiplatform.Artifact.create(schema_title="system.Dataset", uri="gs://staging/data")
    model = aiplatform.Artifact.create(schema_title="system.Model", metadata={"layers": 3})
    with aiplatform.start_execution(schema_title="system.ContainerExecution") as step:
        step.assign_input_artifacts([data])
        step.assign_output_artifacts([model])

    # Each of these holds a copy that the others make stale.
    copies = [aiplatform.ExperimentRun("local", experiment="tracked") for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda i: copies[i].log_metrics({f"m{i}": i}), range(3)))

run = aiplatform.ExperimentRun("local", experiment="tracked")
assert run.get_metrics() == {"m0": 0, "m1": 1, "m2": 2}
assert run.get_time_series_data_frame().groupby("step")["loss"].first().to_dict() == {1: 2, 2: 1}
assert run.get_classification_metrics()[0]["matrix"] == [[3, 1], [0, 4]]
assert {data.name, model.name} <= {artifact.name for artifact in run.get_artifacts()}
(step,) = run.get_executions()
assert step.state.name == "COMPLETE"
assert [one.name for one in step.get_input_artifacts()] == [data.name]
assert [one.name for one in step.get_output_artifacts()] == [model.name]
assert aiplatform.Artifact.get_with_uri("gs://staging/data").name == data.name
deep = aiplatform.Artifact.list(filter="metadata.layers.number_value > 2")
assert [one.name for one in deep] == [model.name]


def run_job(command, **options):
    container = {"image_uri": "host", "command": command}
    spec = {"machine_spec": {"machine_type": "n1-standard-4"}, "container_spec": container}
    job = aiplatform.CustomJob("tracked", [{"replica_count": 1, **spec}])
    job.run(experiment="tracked", service_account="a@b.iam.gserviceaccount.com", **options)
    return job


aiplatform.ExperimentRun.create("remote", experiment="tracked")
job = run_job(["python3", "-c", TRAINER], experiment_run="remote")
(logged,) = aiplatform.ExperimentRun("remote", experiment="tracked").get_logged_custom_jobs()
assert logged.resource_name == job.resource_name
unnamed = run_job(["true"])

table = aiplatform.get_experiment_df("tracked").set_index("run_name")
assert sorted(table.index) == [f"job-{unnamed.name}", "local", "remote"]
assert set(table["state"]) == {"COMPLETE"}
columns = ["param.inside", "metric.accuracy", "time_series_metric.loss"]
assert list(table.loc["remote", columns]) == ["yes", 0.9, 0.25]
assert table.loc["local", "time_series_metric.é/ü"] == 1

aiplatform.Experiment("tracked").delete(delete_backing_tensorboard_runs=True)
with pytest.raises(exceptions.NotFound):
    aiplatform.Experiment("tracked")
assert aiplatform.Context.list() == []
print("passed")
