"""A model's whole life in Google's components. It prints the outputs of its own."""

import json

from google.cloud import aiplatform
from google_cloud_pipeline_components.types.artifact_types import UnmanagedContainerModel
from google_cloud_pipeline_components.v1 import endpoint as endpoints
from google_cloud_pipeline_components.v1 import model as models
from google_cloud_pipeline_components.v1.batch_predict_job import ModelBatchPredictOp
from google_cloud_pipeline_components.v1.custom_job import create_custom_training_job_from_component
from google_cloud_pipeline_components.v1.vertex_notification_email import VertexNotificationEmailOp
from kfp import compiler, dsl

SERVER = """
import http.server, json, os
factor = int(open(os.environ["AIP_STORAGE_URI"].replace("gs://", "/gcs/") + "/factor").read())
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.do_GET()
        predictions = [factor * x for x in body["instances"]]
        self.wfile.write(json.dumps({"predictions": predictions}).encode())
http.server.HTTPServer(("", int(os.environ["AIP_HTTP_PORT"])), Handler).serve_forever()
"""


@dsl.component(base_image="python:3.11")
def train(note: str, factor: int, model: dsl.Output[dsl.Model]) -> str:
    import os
    import pathlib

    if os.environ["RANK"] == "0":
        pathlib.Path(model.path).mkdir()
        pathlib.Path(model.path, "factor").write_text(str(factor))
        pathlib.Path("/gcs/b/instances.jsonl").write_text("5\n")
    return f"{os.environ['WORLD_SIZE']} replicas were told {note}"


@dsl.component(base_image="python:3.11")
def uri_of(model: dsl.Input[dsl.Model]) -> str:
    return model.uri


@dsl.component(base_image="python:3.11")
def id_of(model: dsl.Input[dsl.Artifact]) -> str:
    return model.metadata["resourceName"].split("/")[-1]


@dsl.component(base_image="python:3.11", packages_to_install=["google-cloud-aiplatform"])
def ask(endpoint: dsl.Input[dsl.Artifact]) -> list:
    from google.cloud import aiplatform

    answer = aiplatform.Endpoint(endpoint.metadata["resourceName"]).predict([2])
    return [answer.predictions[0], answer.model_version_id]


@dsl.pipeline(name="life-cycle")
def life_cycle():
    with dsl.ExitHandler(VertexNotificationEmailOp(recipients=["ada@example.org"])):
        distributed = create_custom_training_job_from_component(train, replica_count=2)
        trained = distributed(note='"it\'s $(RANK)"\n', factor=3)
        server = {"imageUri": "host", "command": ["python3", "-c", SERVER]}
        files = dsl.importer(
            uri_of(model=trained.outputs["model"]).output,
            UnmanagedContainerModel,
            metadata={"containerSpec": server},
        ).output
        ModelBatchPredictOp(
            job_display_name="unregistered",
            unmanaged_container_model=files,
            gcs_source_uris=["gs://b/instances.jsonl"],
            gcs_destination_output_uri_prefix="gs://b/predictions",
            machine_type="n1-standard-4",
        )

        first = models.ModelUploadOp(display_name="triple", unmanaged_container_model=files)
        second = models.ModelUploadOp(
            display_name="triple",
            description="Two\nlines",
            unmanaged_container_model=files,
            parent_model=first.outputs["model"],
        )
        model = models.ModelGetOp(model_name=id_of(model=second.outputs["model"]).output).output
        exported = models.ModelExportOp(
            model=model, export_format_id="custom-trained", artifact_destination="gs://b/exported"
        )

        endpoint = endpoints.EndpointCreateOp(display_name="triple").outputs["endpoint"]
        deployed = endpoints.ModelDeployOp(
            model=model,
            endpoint=endpoint,
            dedicated_resources_machine_type="n1-standard-4",
            dedicated_resources_min_replica_count=1,
        )
        asked = ask(endpoint=endpoint).after(deployed)
        undeployed = endpoints.ModelUndeployOp(model=model, endpoint=endpoint).after(asked)
        endpoints.EndpointDeleteOp(endpoint=endpoint).after(undeployed)
        models.ModelDeleteOp(model=model).after(undeployed, exported)


compiler.Compiler().compile(life_cycle, "life_cycle.yaml")
job = aiplatform.PipelineJob("life-cycle", "life_cycle.yaml", pipeline_root="gs://b/root")
job.run()
executions = {task.task_name: task.execution for task in job.task_details}
outputs = {name: executions[name].metadata["output:Output"] for name in ("train", "ask")}
print(json.dumps(outputs, default=list))
