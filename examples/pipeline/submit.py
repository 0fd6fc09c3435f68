"""Prepares data, tunes, trains on three replicas, evaluates, registers and predicts a batch.

Run it as `shunter exec -- python3 submit.py`.
"""

import tempfile
import uuid
from pathlib import Path

import steps
from google.cloud import aiplatform, storage
from google.cloud.aiplatform.hyperparameter_tuning import DoubleParameterSpec
from google_cloud_pipeline_components.types.artifact_types import UnmanagedContainerModel
from google_cloud_pipeline_components.v1 import hyperparameter_tuning_job as tuning
from google_cloud_pipeline_components.v1.batch_predict_job import ModelBatchPredictOp
from google_cloud_pipeline_components.v1.custom_job import CustomTrainingJobOp
from google_cloud_pipeline_components.v1.model import ModelUploadOp
from kfp import compiler, dsl

BUCKET = "digits-pipeline"
RUN = f"digits-{uuid.uuid4().hex[:8]}"
OUTPUT = f"gs://{BUCKET}/{RUN}"
CODE = f"/gcs/{BUCKET}/{RUN}/code"


@dsl.pipeline(name="digits")
def digits(trials: int = 4, least_accuracy: float = 0.9) -> None:
    prepared = steps.prepare()
    data = prepared.outputs["data"]

    search = tuning.HyperparameterTuningJobRunOp(
        display_name="digits-search",
        base_output_directory=f"{OUTPUT}/trials",
        worker_pool_specs=steps.plan_pools(script=f"{CODE}/train.py", data=data).output,
        study_spec_metrics=tuning.serialize_metrics({"accuracy": "maximize"}),
        study_spec_parameters=tuning.serialize_parameters(
            {"rate": DoubleParameterSpec(0.5, 2, "log")}
        ),
        max_trial_count=trials,
        parallel_trial_count=2,
    )
    rate = steps.best_rate(gcp_resources=search.outputs["gcp_resources"]).output

    pools = steps.plan_pools(script=f"{CODE}/train.py", data=data, workers=2, rate=rate).output
    training = CustomTrainingJobOp(
        display_name="digits-training", worker_pool_specs=pools, base_output_directory=OUTPUT
    )
    server = {"imageUri": "host", "command": ["python3", f"{CODE}/serve.py"]}
    importer = dsl.importer(
        f"{OUTPUT}/model", UnmanagedContainerModel, metadata={"containerSpec": server}
    )
    model = importer.after(training).output

    accuracy = steps.evaluate(model=model, data=data).outputs["Output"]
    with dsl.If(accuracy >= least_accuracy):
        uploaded = ModelUploadOp(display_name="digits", unmanaged_container_model=model)
        batch = ModelBatchPredictOp(
            job_display_name="digits-batch",
            model=uploaded.outputs["model"],
            gcs_source_uris=prepared.outputs["Output"],
            gcs_destination_output_uri_prefix=f"{OUTPUT}/predictions",
            machine_type="n1-standard-4",
        )
        steps.count_right(predictions=batch.outputs["gcs_output_directory"], data=data)


def main() -> None:
    client = storage.Client()
    bucket = client.lookup_bucket(BUCKET) or client.create_bucket(BUCKET)
    for name in ("train.py", "serve.py"):
        bucket.blob(f"{RUN}/code/{name}").upload_from_filename(Path(__file__).with_name(name))

    with tempfile.TemporaryDirectory() as folder:
        compiler.Compiler().compile(digits, f"{folder}/digits.yaml")
        job = aiplatform.PipelineJob(
            "digits", f"{folder}/digits.yaml", job_id=RUN, pipeline_root=f"gs://{BUCKET}/root"
        )
    job.run()

    results = {
        task.task_name: task.execution.metadata["output:Output"]
        for task in job.task_details
        if "output:Output" in (task.execution.metadata or {})
    }
    print(f"accuracy {results['evaluate']:.3f} with the rate {results['best-rate']:.2f}")
    if "count-right" in results:
        print("the registered model got {:.0f} of {:.0f} right".format(*results["count-right"]))


if __name__ == "__main__":
    main()
