"""examples/bert_garden, with the real Model Garden and a real pretrained BERT."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from engines import BASE, running_bed, services_in
from harness import write_files
from workloads import EXAMPLES, GARDEN, pretrained, run_script, use_garden

IMAGE = "localhost/bert-garden:1"
# On the bed's own address, which its containers reach.
WHEELS = "10.99.0.1:8000"


@pytest.mark.timeout(900)
def test_two_workers_learn_beside_reducers(shunter):
    use_garden(shunter)
    train_and_check(shunter)


@pytest.mark.timeout(2400)
def test_the_dockerfile_builds_and_its_image_learns(folder):
    """The bed reaches no registry, so the image of FROM is made from TensorFlow's wheel."""
    example = EXAMPLES / "bert_garden"
    base = (example / "Dockerfile").read_text().split()[1]
    dockerfile = f"""
        FROM {BASE}
        COPY libstdc++.so.6 /usr/lib/
        ENV PIP_NO_INDEX=1 PIP_FIND_LINKS=http://{WHEELS}/ PIP_TRUSTED_HOST={WHEELS} PIP_COMPILE=0
        RUN pip install --no-cache-dir tensorflow=={base.split(":")[1].removesuffix("-gpu")}
    """
    write_files(folder, {"base/Dockerfile": dockerfile})
    shutil.copy(next(Path("/usr/lib").glob("*-gnu/libstdc++.so.6")), folder / "base")
    config = {"executor": "container", "container": {"engine": "docker"}}
    with running_bed("containers") as bed, services_in(folder, bed, IMAGE, config) as make:
        service = make()
        use_garden(service)
        host, port = WHEELS.split(":")
        bed.daemon("python3", "-m", "http.server", "-b", host, "-d", GARDEN / "wheels", port)
        bed.await_port(WHEELS)
        bed("docker", "build", "--tag", base, folder / "base")
        service("build", example, "--tag", IMAGE, "--engine=docker")
        service.environment["TRAINER_IMAGE"] = IMAGE
        job = train_and_check(service)
        assert job["jobSpec"]["workerPoolSpecs"][0]["containerSpec"]["imageUri"] == IMAGE
        # The Garden's warnings name its files.
        assert "/usr/local/lib/python3.11/dist-packages/official/" in service.log(job["name"])


def train_and_check(shunter):
    run_script(shunter, "bert_garden", pretrained("bert_uncased_L-2_H-128_A-2"))
    [job] = shunter.json("jobs", "list")
    assert [pool["replicaCount"] for pool in job["jobSpec"]["workerPoolSpecs"]] == ["1", "1", "2"]

    [model] = shunter.state.glob("buckets/bert-garden/*/model")
    metrics = json.loads((model / "metrics.json").read_text())
    assert metrics["replicas"] == 2
    # Half of the pairs have each label.
    assert metrics["cls_accuracy"] > 0.65

    for folder in (model, model / "worker-0"):
        params = yaml.load((folder / "params.yaml").read_text(), yaml.BaseLoader)
        assert params["runtime"]["distribution_strategy"] == "multi_worker_mirrored"
        data = params["task"]["train_data"]
        # One is the recipe's override, and the other is the file's.
        assert (data["global_batch_size"], data["seq_length"]) == ("48", "64")

    import tensorflow as tf

    checkpoint = tf.train.load_checkpoint(str(model / "ckpt-200"))
    assert checkpoint.get_tensor("global_step/.ATTRIBUTES/VARIABLE_VALUE") == 200
    return job
