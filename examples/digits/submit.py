"""Trains on three replicas with Google's SDK, then reads the accuracy back from the bucket.

Run it as `shunter exec -- python3 submit.py`. On Vertex only BUCKET and IMAGE would differ.
"""

import json
import uuid
from pathlib import Path
from typing import Any

from google.cloud import aiplatform, storage

BUCKET = "digits-demo"
IMAGE = "host"
RUN = f"run-{uuid.uuid4().hex[:8]}"

client = storage.Client()
bucket = client.lookup_bucket(BUCKET) or client.create_bucket(BUCKET)
bucket.blob(f"{RUN}/train.py").upload_from_filename(Path(__file__).with_name("train.py"))


def pool(replicas: int) -> dict[str, Any]:
    return {
        "replica_count": replicas,
        "machine_spec": {"machine_type": "n1-standard-4"},
        "container_spec": {
            "image_uri": IMAGE,
            "command": ["python3", f"/gcs/{BUCKET}/{RUN}/train.py"],
        },
    }


aiplatform.init(staging_bucket=f"gs://{BUCKET}")
job = aiplatform.CustomJob(
    display_name="digits",
    worker_pool_specs=[pool(1), pool(2)],
    base_output_dir=f"gs://{BUCKET}/{RUN}",
)
job.run()

metrics = json.loads(bucket.blob(f"{RUN}/model/metrics.json").download_as_text())
print(
    f"accuracy {metrics['accuracy']:.3f} on {metrics['test_images']} held-out digits, "
    f"trained across {metrics['replicas']} replicas"
)
