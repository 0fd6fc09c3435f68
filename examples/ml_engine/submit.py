"""Submits a tuning job to ML Engine with googleapiclient, in the form that Tensor2Tensor does.

Run it under `shunter exec`.
"""

import argparse
import io
import subprocess
import tarfile
import time
from pathlib import Path

from googleapiclient import discovery

HERE = Path(__file__).parent
USER_PACKAGE = "t2t_usr_dir_internal"


def files_of(folder: Path, prefix: str = "") -> dict[str, bytes]:
    return {f"{prefix}{p.relative_to(folder)}": p.read_bytes() for p in folder.rglob("*.py")}


def user_package(folder: Path) -> dict[str, bytes]:
    # The trainer comes as the first package, so pip must not fetch another.
    needs = [n for n in (folder / "requirements.txt").read_text().split() if n != "tensor2tensor"]
    setup = (
        "from setuptools import find_packages, setup\n"
        f"setup(name={USER_PACKAGE!r}, packages=find_packages(), install_requires={needs!r})\n"
    )
    return {"setup.py": setup.encode(), **files_of(folder, f"{USER_PACKAGE}/")}


def upload(files: dict[str, bytes], uri: str) -> str:
    """The archive has setup.py at its top, with no folder around it."""
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mtime = len(data), int(time.time())
            archive.addfile(member, io.BytesIO(data))
    subprocess.run(["gsutil", "-q", "cp", "-", uri], input=content.getvalue(), check=True)
    return uri


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data_dir", required=True)
parser.add_argument("--output_dir", required=True)
parser.add_argument("--trials", type=int, default=6)
flags = parser.parse_args()

project = subprocess.check_output(["gcloud", "config", "get-value", "project"], text=True).strip()
job_id = time.strftime("perceptron_digits_t2t_%Y%m%d_%H%M%S")
training_input = {
    "region": "us-central1",
    "scaleTier": "CUSTOM",
    "masterType": "standard",
    "runtimeVersion": "1.8",
    "pythonVersion": "3.5",
    "pythonModule": "tensor2tensor.bin.t2t_trainer",
    "packageUris": [
        upload(files_of(HERE / "stand_in"), f"{flags.output_dir}/tensor2tensor.tar.gz"),
        upload(user_package(HERE / "usr_dir"), f"{flags.output_dir}/usr_dir.tar.gz"),
    ],
    "jobDir": flags.output_dir,
    "args": [
        *("--model=perceptron", "--problem=digits", "--hparams_set=perceptron_base"),
        *(f"--data_dir={flags.data_dir}", f"--output_dir={flags.output_dir}", "--worker_gpu=0"),
        *("--t2t_usr_dir", USER_PACKAGE),
    ],
    "hyperparameters": {
        "goal": "MAXIMIZE",
        "hyperparameterMetricTag": "metrics-digits/accuracy",
        "maxTrials": flags.trials,
        "maxParallelTrials": 2,
        "params": [
            {
                "parameterName": "hp_learning_rate",
                "type": "DOUBLE",
                "minValue": 1e-4,
                "maxValue": 1e-1,
                "scaleType": "UNIT_LOG_SCALE",
            },
            {"parameterName": "hp_hidden_size", "type": "INTEGER", "minValue": 8, "maxValue": 128},
        ],
    },
}

jobs = discovery.build("ml", "v1").projects().jobs()
body = {"jobId": job_id, "trainingInput": training_input}
job = jobs.create(parent=f"projects/{project}", body=body).execute()
while "endTime" not in job:
    time.sleep(1)
    job = jobs.get(name=f"projects/{project}/jobs/{job_id}").execute()
if job["state"] != "SUCCEEDED":
    raise SystemExit(f"{job_id} is {job['state']}: {job.get('errorMessage')}")
for trial in job["trainingOutput"]["trials"]:
    accuracy = trial.get("finalMetric", {}).get("objectiveValue")
    print(f"trial {trial['trialId']}: accuracy {accuracy} with {trial['hyperparameters']}")
