"""Submits the script named on the command line to three replicas, and prints its metrics."""

import sys

from google.cloud import aiplatform, storage


def pool(replicas):
    return {
        "replica_count": replicas,
        "machine_spec": {"machine_type": "n1-standard-4"},
        "container_spec": {"image_uri": "host", "command": ["python3", sys.argv[1]]},
    }


aiplatform.init(staging_bucket="gs://results")
aiplatform.CustomJob("train", [pool(1), pool(2)], base_output_dir="gs://results/run").run()
print(storage.Client().bucket("results").blob("run/model/metrics.json").download_as_text())
