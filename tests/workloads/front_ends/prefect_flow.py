"""A flow, which Prefect's Vertex worker runs as a custom job. Run this file to deploy it."""

import os
from pathlib import Path

from prefect import flow


@flow(log_prints=True)
def train():
    print("training in job", os.environ["CLOUD_ML_JOB_ID"])


if __name__ == "__main__":
    source = flow.from_source(str(Path(__file__).parent), "prefect_flow.py:train")
    variables = {
        "region": "us-central1",
        "image": "host",
        "service_account_name": "trainer@local-project.iam.gserviceaccount.com",
    }
    source.deploy("vertex", work_pool_name="vertex", job_variables=variables)
