"""DAGs of Airflow's Vertex operators. The test puts the trainer's files in gs://runs."""

import datetime
import os

from airflow.providers.google.cloud.operators.vertex_ai import custom_job, hyperparameter_tuning_job
from airflow.sdk import DAG, task
from google.cloud.aiplatform.hyperparameter_tuning import DiscreteParameterSpec

PLACE = {"project_id": "local-project", "region": "us-central1"}
TRAINING = {**PLACE, "container_uri": "host", "staging_bucket": "gs://runs"}
REPORT = "import hypertune, sys; hypertune.HyperTune().report_hyperparameter_tuning_metric('loss', float(sys.argv[1][4:]))"  # noqa: E501


def pools(*command):
    container = {"image_uri": "host", "command": list(command)}
    machine = {"machine_type": "n1-standard-4"}
    return [{"replica_count": 1, "machine_spec": machine, "container_spec": container}]


def container(name, command, **options):
    return custom_job.CreateCustomContainerTrainingJobOperator(
        task_id=name, display_name=name, command=command, **TRAINING, **options
    )


def plain(name, command, **options):
    job = {"display_name": name, "job_spec": {"worker_pool_specs": pools(*command)}}
    return custom_job.CreateCustomJobOperator(task_id=name, custom_job=job, **PLACE, **options)


def tuning(name, command, **options):
    return hyperparameter_tuning_job.CreateHyperparameterTuningJobOperator(
        task_id=name,
        display_name=name,
        worker_pool_specs=pools(*command),
        metric_spec={"loss": "minimize"},
        parameter_spec={"x": DiscreteParameterSpec([1, 2], "linear")},
        max_trial_count=2,
        parallel_trial_count=2,
        staging_bucket="gs://runs",
        **PLACE,
        **options,
    )


@task
def check(model, search):
    # The keys are in camel case, but in snake case after a deferral.
    assert "digits" in model.values()
    assert len(search["trials"]) == 2


for dag_id, deferrable in (("waiting", False), ("deferred", True)):
    with DAG(dag_id) as globals()[dag_id]:
        model = container(
            "container",
            [
                "sh",
                "-c",
                "mkdir -p /gcs/${AIP_MODEL_DIR#gs://} && touch /gcs/${AIP_MODEL_DIR#gs://}w",
            ],
            model_display_name="digits",
            model_serving_container_image_uri="example.org/server:1",
            deferrable=deferrable,
        )
        package = custom_job.CreateCustomPythonPackageTrainingJobOperator(
            task_id="package",
            display_name="package",
            python_package_gcs_uri="gs://runs/trainer-1.tar.gz",
            python_module_name="trainer",
            args=["from a package"],
            deferrable=deferrable,
            **TRAINING,
        )
        script = custom_job.CreateCustomTrainingJobOperator(
            task_id="script",
            display_name="script",
            script_path=os.path.expanduser("~/work/trainer/trainer.py"),
            args=["from a script"],
            deferrable=deferrable,
            **TRAINING,
        )
        plain("plain", ["echo", "from a plain job"], deferrable=deferrable)
        search = tuning("search", ["python3", "-c", REPORT], deferrable=deferrable)
        check(model.output, search.output) >> custom_job.DeleteCustomTrainingJobOperator(
            task_id="delete",
            training_pipeline_id=model.output["training_id"],
            custom_job_id=model.output["custom_job_id"],
            **PLACE,
        )
        custom_job.ListCustomTrainingJobOperator(task_id="list", **PLACE)

# Airflow kills a task that runs past its time, and the operator then cancels its job.
with DAG("killed", default_args={"execution_timeout": datetime.timedelta(seconds=15)}):
    for operator in (container, plain, tuning):
        operator(operator.__name__, ["sh", "-c", "sleep 600"])
