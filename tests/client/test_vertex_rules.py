"""What a job needs in order to get Google's machines and images."""

import json
import tarfile
from importlib import metadata

import pytest
from harness import pool, write_files

PREBUILT = "us-docker.pkg.dev/vertex-ai/training/"
L4 = {"machineType": "g2-standard-8", "acceleratorType": "NVIDIA_L4", "acceleratorCount": 1}
T4 = {"machineType": "n1-standard-8", "acceleratorType": "NVIDIA_TESLA_T4", "acceleratorCount": 1}
GB200 = {"machineType": "a4x-highgpu-4g", "acceleratorType": "NVIDIA_GB200", "acceleratorCount": 4}
RESERVED = {"reservationAffinity": {"reservationAffinityType": "ANY_RESERVATION"}}
FLEX = {"strategy": "FLEX_START"}
SPOT = {"strategy": "SPOT"}


def on(machine, **container):
    return {**pool("true", **container), "machineSpec": machine}


def tpu(machine, topology):
    return on({"machineType": machine, "tpuTopology": topology})


def tpu_v3(cores):
    return on({"machineType": "cloud-tpu", "acceleratorType": "TPU_V3", "acceleratorCount": cores})


def planned(vertex, *words):
    run = vertex("submit", "--dry-run", *words)
    return json.loads(run.stdout)["jobSpec"], run.stderr


def image_of(spec, index=0):
    task = spec["workerPoolSpecs"][index]
    if "containerSpec" in task:
        return task["containerSpec"]["imageUri"]
    return task["pythonPackageSpec"]["executorImageUri"]


@pytest.mark.parametrize(
    ("pools", "scheduling", "field"),
    [
        ([on(T4)], FLEX, "scheduling.strategy"),
        ([pool("true")], FLEX, "scheduling.strategy"),
        ([on(L4)], {**FLEX, "timeout": "604801s"}, "scheduling.timeout"),
        ([on(L4), pool("true")], FLEX, "workerPoolSpecs[1].machineSpec"),
        ([tpu("ct5lp-hightpu-4t", "2x4")], SPOT, "workerPoolSpecs[0].machineSpec"),
        ([tpu_v3(32)], SPOT, "workerPoolSpecs[0].machineSpec"),
        ([on(GB200)], {}, "workerPoolSpecs[0].machineSpec.reservationAffinity"),
        (
            [pool("true", imageUri=PREBUILT + "ray-cpu.2-47.py311:20260101")],
            {},
            "workerPoolSpecs[0].containerSpec.imageUri",
        ),
    ],
)
def test_a_rule_of_renting_binds_only_at_vertex(shunter, vertex, pools, scheduling, field):
    file = shunter.job_file(*pools, scheduling=scheduling)
    assert f"error: {field} " in shunter("check", file, status=2).stderr
    assert f"error: {field} " in vertex("submit", file, "--dry-run", status=2).stderr
    assert f"warning: {field} " in shunter("submit", file, "--dry-run").stderr


@pytest.mark.parametrize(
    ("pools", "scheduling"),
    [
        ([on(L4), on(L4), {}], {**FLEX, "timeout": "604800s"}),
        ([tpu("ct5lp-hightpu-8t", "2x4")], SPOT),
        ([tpu("tpu7x-standard-4t", "2x2x1")], SPOT),
        ([tpu("tpu7x-standard-4t", "8x8x16")], {}),
        ([tpu_v3(8)], SPOT),
        ([on({**GB200, **RESERVED})], {}),
        ([pool("true", args=["é" * 50_000] * 2)], {}),
    ],
)
def test_what_meets_the_rules_passes_in_silence(shunter, pools, scheduling):
    said = shunter("check", shunter.job_file(*pools, scheduling=scheduling)).stderr
    assert "warning" not in said


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        (pool("true", args=["a" * 50_000, "b" * 50_001]), "100001 characters in all"),
        (tpu("tpu7x-standard-4t", "2x2"), "tpuTopology must be 2x2x1, 2x2x2"),
    ],
)
def test_limits_of_the_api_hold_everywhere(shunter, wrong, said):
    file = shunter.job_file(wrong)
    assert said in shunter("check", file, status=2).stderr
    assert said in shunter("submit", file, status=2).stderr


def test_a_withdrawn_image_is_mentioned_only_where_it_matters(shunter, vertex):
    file = shunter.job_file(pool("true", imageUri=PREBUILT + "pytorch-gpu.2-4.py310:latest"))
    assert "availability" not in shunter("submit", file, "--dry-run").stderr
    assert "notice: workerPoolSpecs[0].containerSpec.imageUri" in shunter("check", file).stderr
    assert "warning: workerPoolSpecs[0].containerSpec.imageUri" in planned(vertex, file)[1]


@pytest.mark.parametrize(
    ("flags", "image"),
    [
        ((), "europe-docker.pkg.dev/vertex-ai/training/ray-cpu.2-47.py311:latest"),
        (("--accelerator=l4", "--region=me-west1"), PREBUILT + "ray-gpu.2-47.py311:latest"),
        (("--accelerator=tpu-v3",), "us-docker.pkg.dev/cloud-tpu-images/jax-ai-image/tpu:latest"),
        (("--accelerator=l4", "--image=example.org/own:1"), "example.org/own:1"),
    ],
)
def test_the_default_image_fits_the_accelerator(shunter, vertex, flags, image):
    write_files(shunter.work, {"code/train.py": "import jax"})
    spec, said = planned(vertex, "code", *flags)
    assert image_of(spec) == image
    assert "warning" not in said


def test_each_pool_gets_the_image_for_its_own_machine(shunter, vertex):
    pools = [{"replicaCount": 1, "machineSpec": m} for m in (L4, {"machineType": "n1-standard-4"})]
    write_files(
        shunter.work, {"code/train.py": "", "job.yaml": json.dumps({"workerPoolSpecs": pools})}
    )
    spec, _ = planned(vertex, "code", "--config=job.yaml")
    assert ["ray-gpu" in image_of(spec, index) for index in (0, 1)] == [True, False]


@pytest.mark.parametrize(
    ("accelerator", "said"), [("tpu-v3", "billed and unused"), ("gb200:4", "Arm processor")]
)
def test_code_that_no_image_of_googles_fits_is_refused(shunter, vertex, accelerator, said):
    write_files(shunter.work, {"code/train.py": "import os, torch.nn as nn"})
    run = vertex("submit", "code", "--accelerator", accelerator, "--dry-run", status=2)
    assert said in run.stderr
    assert "--image" in run.stderr


def test_code_that_does_not_list_pytorch_still_gets_it(shunter, vertex, google):
    def requirements(code, *flags):
        write_files(shunter.work, {"code/train.py": f"exit()\n{code}"})
        run = vertex("submit", "code", "--yes", *flags)
        task = google.shunter.job(run.stdout.strip())["jobSpec"]["workerPoolSpecs"][0]
        folder = google.shunter.state / "buckets"
        packages = [folder / uri[5:] for uri in task["pythonPackageSpec"]["packageUris"]]
        return "".join(text_in(package) for package in packages if "requirements" in package.name)

    assert f"torch=={metadata.version('torch').split('+')[0]}\n" in requirements("import torch")
    assert "torch==" not in requirements("from torch import nn", "--requirements=torch>=2")
    assert "torch" not in requirements("import torchless  # import torch")


def text_in(package):
    with tarfile.open(package) as archive:
        return "".join(archive.extractfile(member).read().decode() for member in archive)


def test_few_h100s_get_flex_start_unless_the_user_chose(shunter, vertex):
    def strategy(*flags):
        spec, said = planned(vertex, "--image=example.org/own:1", *flags, "--", "true")
        return spec.get("scheduling", {}).get("strategy"), "on demand" in said

    assert strategy("--accelerator=h100:2") == ("FLEX_START", True)
    assert strategy("--accelerator=h100:2", "--set=scheduling.strategy=SPOT") == ("SPOT", False)
    assert strategy("--accelerator=h100:2", "--timeout=8d") == (None, True)
    assert strategy("--accelerator=h100:8") == (None, False)


@pytest.mark.parametrize(
    ("fields", "image"),
    [
        ({"runtimeVersion": "2.11"}, "tensorflow/tensorflow:2.11.0"),
        (
            {"runtimeVersion": "1.15", "scaleTier": "BASIC_GPU"},
            "tensorflow/tensorflow:1.15.5-gpu-py3",
        ),
        ({"runtimeVersion": "2.11", "scaleTier": "BASIC_TPU"}, None),
    ],
)
def test_a_legacy_runtime_becomes_an_image_that_can_be_pulled(shunter, vertex, fields, image):
    code = {"packageUris": ["gs://b/t.tar.gz"], "pythonModule": "t.task", "region": "us-east1"}
    write_files(shunter.work, {"old.json": json.dumps({"trainingInput": {**code, **fields}})})
    if image is None:
        assert "--image" in vertex("submit", "old.json", "--dry-run", status=2).stderr
        return
    spec, said = planned(vertex, "old.json")
    command = spec["workerPoolSpecs"][0]["containerSpec"]["command"]
    assert (image_of(spec), command[-3:]) == (image, ["/gcs/b/t.tar.gz", "-m", "t.task"])
    assert "cloudml-hypertune" in command
    assert image in said


def test_short_tracking_names_go_to_google_as_resource_names(shunter, vertex):
    place = "projects/paid/locations/europe-west4"
    names = {"tensorboard": "7", "experiment": "fits", "experimentRun": "first"}
    others = {"serviceAccount": "a@b.c", "baseOutputDirectory": {"outputUriPrefix": "gs://b/o"}}
    whole = {
        "tensorboard": f"{place}/tensorboards/7",
        "experiment": f"{place}/metadataStores/default/contexts/fits",
        "experimentRun": f"{place}/metadataStores/default/contexts/fits-first",
    }
    for given in (names, whole):
        spec, _ = planned(vertex, shunter.job_file(on(T4), **given, **others))
        assert {field: spec[field] for field in whole} == whole
