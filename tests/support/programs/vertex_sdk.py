import os
import pathlib
import time

import grpc
import pytest
from google.api_core import exceptions
from google.cloud import aiplatform, aiplatform_v1, aiplatform_v1beta1, logging, storage

PARENT = "projects/local-project/locations/us-central1"
ENDPOINT = {"api_endpoint": "us-central1-aiplatform.googleapis.com"}


def new_job(name, script, replicas=1):
    pool = {
        "replica_count": replicas,
        "machine_spec": {"machine_type": "n1-standard-4"},
        "container_spec": {"image_uri": "host", "command": ["sh", "-c", script]},
    }
    return aiplatform.CustomJob(name, [pool], labels={"kind": name})


def reach(job, state):
    while True:
        # Each of these asks the service anew, so the end is read first.
        ended = job.end_time
        if job.state.name == f"JOB_STATE_{state}":
            return
        assert not ended, job.error
        time.sleep(0.05)


staging = storage.Client().create_bucket("staging")
# Given a project the SDK speaks gRPC; the examples leave it out, and so cover REST.
aiplatform.init(project="local-project", staging_bucket="gs://staging")

failing = new_job("failing", "echo the cause; exit 37")
with pytest.raises(RuntimeError, match=r"(?s)status of 37.*the cause"):
    failing.run()

endless = new_job("endless", "sleep 600")
endless.submit()
reach(endless, "RUNNING")
endless.cancel()
reach(endless, "CANCELLED")
assert endless.create_time <= endless.start_time <= endless.end_time
assert [job.name for job in aiplatform.CustomJob.list(filter="labels.kind=endless")] == [
    endless.name
]

entries = logging.Client().list_entries(filter_=f'resource.labels.job_id="{failing.name}"')
assert "the cause" in [entry.payload for entry in entries]

name = failing.resource_name
assert name.startswith(f"projects/{staging.project_number}/")
failing.delete()
with pytest.raises(exceptions.NotFound):
    aiplatform.CustomJob.get(name)
with pytest.raises(exceptions.InvalidArgument) as refusal:
    new_job("two-primaries", "true", replicas=2).submit()
assert refusal.value.details[0].field_violations[0].field.endswith("replica_count")

# The SDK has such a job upgrade pip and install with --user, which must not touch this Python.
pathlib.Path("train.py").write_text("import sys; assert sys.argv[1:] == ['--epochs=2']")
offline = {"PIP_NO_BUILD_ISOLATION": "0"}
script = aiplatform.CustomJob.from_local_script(
    "script", "train.py", "host", args=["--epochs=2"], environment_variables=offline
)
script.submit()
reach(script, "SUCCEEDED")
assert not (pathlib.Path.home() / ".local/lib").exists()

for client in (
    aiplatform_v1beta1.JobServiceClient(client_options=ENDPOINT),
    aiplatform_v1.JobServiceClient(client_options=ENDPOINT, transport="rest"),
):
    request = {"parent": PARENT, "page_size": 1, "read_mask": {"paths": ["display_name"]}}
    listed = [(job.display_name, job.name) for job in client.list_custom_jobs(request)]
    assert listed == [("script", ""), ("endless", "")]
    with pytest.raises(exceptions.MethodNotImplemented, match="ListDataLabelingJobs"):
        client.list_data_labeling_jobs(parent=PARENT)

# Plain gRPC is served on the same port, and wants the token too.
channel = grpc.insecure_channel(os.environ["SHUNTER_URL"].removeprefix("http://"))
transport = aiplatform_v1.JobServiceClient.get_transport_class("grpc")(channel=channel)
plain = aiplatform_v1.JobServiceClient(transport=transport)
with pytest.raises(exceptions.Unauthenticated):
    plain.get_custom_job(name=endless.resource_name)
token = [("authorization", "Bearer " + os.environ["SHUNTER_TOKEN"])]
operation = plain.delete_custom_job(name=endless.resource_name, metadata=token).operation
assert plain.get_operation({"name": operation.name}, metadata=token).done
print("passed")
