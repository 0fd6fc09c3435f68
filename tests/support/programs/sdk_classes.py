"""The public methods of the SDK's classes, with their default arguments.

Usage: sdk_classes.py grpc|rest
"""

import logging
import math
import sys

import pytest
from google.api_core import exceptions
from google.cloud import aiplatform, storage
from google.cloud.aiplatform import hyperparameter_tuning as hpt
from google.cloud.aiplatform import jobs, training_jobs
from google.cloud.aiplatform.metadata.schema.system import (
    artifact_schema,
    context_schema,
    execution_schema,
)
from google.cloud.aiplatform.vizier import Study
from google.cloud.aiplatform.vizier import pyvizier as vz

TRANSPORT = sys.argv[1]
ACCOUNT = "a@b.iam.gserviceaccount.com"
jobs._JOB_WAIT_TIME = training_jobs._JOB_WAIT_TIME = 0.05


def names(resources):
    return sorted(resource.name for resource in resources)


def nothing_yet():
    for kind in ("Experiment", "Artifact", "Execution", "Context", "Tensorboard", "CustomJob"):
        assert getattr(aiplatform, kind).list() == []
    assert aiplatform.Experiment.get("none") is None


def studies():
    problem = vz.StudyConfig()
    problem.algorithm = vz.Algorithm.RANDOM_SEARCH
    goal = vz.ObjectiveMetricGoal.MINIMIZE
    problem.metric_information.append(vz.MetricInformation("cost", goal=goal))
    problem.search_space.root.add_float_param("size", 0.01, 1.0)
    problem.search_space.root.add_int_param("layers", 1, 4)
    problem.search_space.root.add_discrete_param("batch", [8, 16])
    problem.search_space.root.add_categorical_param("kind", ["a", "b"])
    problem.search_space.root.add_bool_param("bias")
    study = Study.create_or_load("study", problem)
    # Over REST the SDK takes every 409 for a plain Conflict, as it does Google's.
    if TRANSPORT == "grpc":
        assert Study.create_or_load("study", problem).name == study.name
    assert names(Study.list()) == [Study.from_uid(study.name).name]

    [trial] = study.suggest()
    assert names(study.suggest()) == [trial.name]
    assert set(trial.parameters) == {"size", "layers", "batch", "kind", "bias"}
    trial.add_measurement(vz.Measurement({"cost": 2.0}))
    assert not trial.should_stop()
    assert trial.complete().metrics["cost"].value == 2
    assert study.get_trial(trial.uid).status == vz.TrialStatus.COMPLETED

    diverged, broken, unwanted, *_ = study.suggest(count=120)
    diverged.complete(vz.Measurement({"cost": math.inf}))
    broken.complete(infeasible_reason="out of memory")
    assert all(ended.materialize().infeasible for ended in (diverged, broken))
    unwanted.delete()
    assert len(study.trials()) == 120
    assert names(study.optimal_trials()) == [trial.name]
    study.delete()


def tensorboards():
    board = aiplatform.Tensorboard.create()
    board.update(description="mine")
    board.update()
    stored = aiplatform.Tensorboard(board.name)
    assert (stored.display_name, stored.gca_resource.description) == (board.display_name, "mine")
    experiment = aiplatform.TensorboardExperiment.create("one", board.name)
    run = aiplatform.TensorboardRun.create("first", "one", board.name)
    # More than one batch of reads.
    values = {f"tag {n}": float(n) for n in range(25)}
    series = [run.create_tensorboard_time_series(tag) for tag in values]
    run.write_tensorboard_scalar_data(values, step=0)
    read = run.read_time_series_data()
    assert {tag: data.values[0].scalar.value for tag, data in read.items()} == values
    assert names(aiplatform.TensorboardExperiment.list(board.name)) == ["one"]
    assert names(aiplatform.TensorboardRun.list(experiment.resource_name)) == ["first"]
    assert names(aiplatform.TensorboardTimeSeries.list(run.resource_name)) == names(series)
    for resource in (series[0], run, experiment, board):
        resource.delete()
    assert aiplatform.Tensorboard.list() == []


def runs():
    # Each call of init() chooses the transport anew.
    aiplatform.init(experiment="rates", api_transport=TRANSPORT)
    with aiplatform.start_run("steady"):
        aiplatform.log_params({"rate": 0.5, "depth": 3, "kind": "wide"})
        aiplatform.log_time_series_metrics({"loss": 1.0, "accuracy": 0.5})
        aiplatform.log_classification_metrics(fpr=[0, 1], tpr=[0, 1], threshold=[1, 0])
    with aiplatform.start_run("steady", resume=True) as run:
        aiplatform.log_time_series_metrics({"loss": 0.25})
        aiplatform.log_metrics({"loss": 0.25})
    assert run.get_time_series_data_frame()["step"].tolist() == [1, 2]
    assert run.get_classification_metrics()[0]["threshold"] == [1, 0]
    assert run.get_logged_pipeline_jobs() == run.get_experiment_models() == []
    with pytest.raises(exceptions.Conflict):
        aiplatform.start_run("steady")

    # Over REST the SDK cannot send NaN in a metric.
    loss = math.nan if TRANSPORT == "grpc" else "NaN"
    aiplatform.start_run("diverged")
    aiplatform.log_metrics({"loss": loss})
    aiplatform.log_time_series_metrics({"loss": math.inf})
    aiplatform.end_run(aiplatform.gapic.Execution.State.FAILED)
    table = aiplatform.get_experiment_df().set_index("run_name")
    assert table["state"].to_dict() == {"steady": "COMPLETE", "diverged": "FAILED"}
    assert table["metric.loss"].astype(float).idxmin() == "steady"
    assert table["time_series_metric.loss"].to_dict() == {"steady": 0.25, "diverged": math.inf}
    assert table["time_series_metric.accuracy"]["steady"] == 0.5
    assert names(aiplatform.ExperimentRun.list(experiment="rates")) == ["diverged", "steady"]
    aiplatform.ExperimentRun.get("diverged").delete()
    assert names(aiplatform.Experiment.list()) == ["rates"]


def lineage():
    data = artifact_schema.Dataset(display_name="data_1").create()
    model = aiplatform.Artifact.create("system.Model", display_name="model_1")
    model.update(metadata={"layers": 3})
    with execution_schema.ContainerExecution(metadata={"cpus": 2}).start_execution() as step:
        step.assign_input_artifacts([data])
        step.assign_output_artifacts([model])
    group = context_schema.Pipeline().create()
    group.add_artifacts_and_executions([model.resource_name], [step.resource_name])
    assert names(group.query_lineage_subgraph().artifacts) == [model.resource_name]
    assert names(artifact_schema.Dataset.list()) == [data.name]
    recent = 'display_name="model_*" AND create_time>"2022-06-11"'
    assert [one.metadata for one in aiplatform.Artifact.list(recent)] == [{"layers": 3}]
    users = aiplatform.Execution.list(f'with_artifact("{data.resource_name}")')
    assert names(users) == [step.name]
    for resource in (data, model, step, group):
        resource.delete()


def training():
    report = 'echo "{\\"score\\": \\"${1#*=}\\", \\"timestamp\\": 1}" > $CLOUD_ML_HP_METRIC_FILE'
    command = ["sh", "-c", f'test -z "$1" || {report}', "sh"]
    pool = {
        "replica_count": 1,
        "machine_spec": {"machine_type": "n1-standard-4"},
        "container_spec": {"image_uri": "host", "command": command},
    }
    job = aiplatform.CustomJob(None, [pool])
    job.run(experiment="rates", experiment_run="steady", service_account=ACCOUNT)
    logged = aiplatform.ExperimentRun("steady", "rates").get_logged_custom_jobs()
    assert names(logged) == [aiplatform.CustomJob.get(job.name).name]
    assert (job.done(), job.network, job.web_access_uris, job.error.code) == (True, "", {}, 0)

    board = aiplatform.Tensorboard.list()[0].resource_name
    space = {"x": hpt.DiscreteParameterSpec([1, 2], "linear")}
    search = aiplatform.HyperparameterTuningJob(
        None, aiplatform.CustomJob(None, [pool]), {"score": "maximize"}, space, 2, 2
    )
    search.run(tensorboard=board, service_account=ACCOUNT)
    trials = aiplatform.HyperparameterTuningJob.get(search.name).trials
    assert sorted(trial.final_measurement.metrics[0].value for trial in trials) == [1, 2]

    pipeline = aiplatform.CustomContainerTrainingJob("piped", "host", command=["true"])
    pipeline.run(tensorboard=board, service_account=ACCOUNT, sync=False)
    pipeline.wait()
    assert not aiplatform.CustomContainerTrainingJob.get(pipeline.name).has_failed
    [backing] = aiplatform.CustomJob.list(filter="display_name=piped-custom-job")
    for resource in (job, search, pipeline, backing, aiplatform.Experiment("rates")):
        resource.delete()


logging.disable(logging.INFO)
storage.Client().create_bucket("staging")
aiplatform.init(project="local-project", staging_bucket="gs://staging", api_transport=TRANSPORT)
for part in (nothing_yet, studies, tensorboards, runs, lineage, training):
    part()
print("passed")
