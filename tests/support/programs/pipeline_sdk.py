"""The SDK's three kinds of training job, and the models that they return."""

import pathlib

import pytest
from google.api_core import exceptions
from google.cloud import aiplatform, storage
from google.cloud.aiplatform import training_jobs
from google.cloud.aiplatform_v1 import Scheduling

training_jobs._JOB_WAIT_TIME = 0.1
storage.Client().create_bucket("staging")
aiplatform.init(staging_bucket="gs://staging")
SERVING = {"container_uri": "host", "model_serving_container_image_uri": "example.org/serve"}
SAVE = """
import os, sys
folder = os.environ["AIP_MODEL_DIR"].replace("gs://", "/gcs/")
os.makedirs(folder)
open(folder + "args", "w").write(" ".join(sys.argv[1:]))
"""


def saved(model):
    return storage.Blob.from_uri(model.uri + "/args", storage.Client()).download_as_text()


pathlib.Path("task.py").write_text(SAVE)
script = aiplatform.CustomTrainingJob("script", script_path="task.py", **SERVING)
first = script.run(args=["--steps", 3, 0.5], model_id="net", model_display_name="Net")
assert (first.name, first.version_id, saved(first)) == ("net", "1", "--steps 3 0.5")
assert first.gca_resource.training_pipeline == script.resource_name

sent = script.gca_resource.training_task_inputs["worker_pool_specs"][0]["python_package_spec"]
package = aiplatform.CustomPythonPackageTrainingJob(
    "package", sent["package_uris"][0], sent["python_module"], **SERVING
)
second = package.run(
    args=["again"], parent_model=first.resource_name, model_version_aliases=["new"]
)
assert (second.name, second.version_id, saved(second)) == ("net", "2", "again")
assert aiplatform.Model("net").version_id == aiplatform.Model("net@new").version_id == "2"
assert saved(aiplatform.Model("net", version="1")) == "--steps 3 0.5"
assert [version.version_id for version in first.versioning_registry.list_versions()] == ["1", "2"]
assert [model.display_name for model in aiplatform.Model.list()] == ["Net"]


def container(*command):
    return aiplatform.CustomContainerTrainingJob("container", command=command, **SERVING)


with pytest.raises(exceptions.BadRequest, match="parentModel"):
    container("true").run(model_id="net")
with pytest.raises(RuntimeError, match="holds no file"):
    container("true").run(timeout=60, scheduling_strategy=Scheduling.Strategy.SPOT)
with pytest.raises(RuntimeError, match="status of 1"):
    container("false").run()

sleeper = container("sleep", "300")
sleeper.submit()
with pytest.raises(exceptions.BadRequest, match="Cancel it"):
    sleeper.delete()
sleeper.cancel()
with pytest.raises(RuntimeError):
    sleeper._block_until_complete()
assert sleeper.state.name == "PIPELINE_STATE_CANCELLED"

script.delete()
first.delete()
assert aiplatform.Model.list() == []
assert len(aiplatform.CustomContainerTrainingJob.list()) == 4
print("passed")
