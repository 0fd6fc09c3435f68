"""Handing out real GPUs. CUDA's own library says which cards a job has."""

import ctypes.util
import json
import subprocess

import pytest
from gpus import with_gpus
from harness import pool, python, require, wait_for

# Prints the UUIDs of the GPUs that CUDA finds, and holds them until the test lets go.
SEE = python("""
    import ctypes, json, os, time, uuid
    cuda = ctypes.CDLL("libcuda.so.1")
    count, device, name = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(16)
    no_device = 100
    assert cuda.cuInit(0) in (0, no_device)
    cuda.cuDeviceGetCount(ctypes.byref(count))
    seen = []
    for ordinal in range(count.value):
        assert cuda.cuDeviceGet(ctypes.byref(device), ordinal) == 0
        assert cuda.cuDeviceGetUuid_v2(name, device) == 0
        seen.append(str(uuid.UUID(bytes=name.raw)))
    print(json.dumps(seen))
    while not os.path.exists(os.environ["HOME"] + "/go"):
        time.sleep(0.05)
""")
LOAD = python("""
    import os, time, torch
    while not os.path.exists(os.environ["HOME"] + "/go"):
        time.sleep(0.05)
    held = torch.ones(1 << 30, dtype=torch.uint8, device="cuda")
    square = torch.ones(4096, 4096, device="cuda")
    while True:
        (square @ square).sum().item()
""")


@pytest.fixture
def cards(shunter):
    """The UUIDs of what the service hands out, in its order, as CUDA writes them."""
    shunter("jobs", "list")
    offered = shunter.json("status")["gpus"]
    require(offered and ctypes.util.find_library("cuda"), "needs a GPU of NVIDIA's")

    def uuid_of(name):
        query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader", f"--id={name}"]
        whole = name if name.startswith("MIG-") else subprocess.check_output(query, text=True)
        return whole.strip()[len("GPU-") :]

    return [uuid_of(name) for name in offered]


def seen_by(shunter, job):
    return json.loads(wait_for(lambda: shunter.output(job))[0])


def test_jobs_get_different_cards_and_one_more_waits(shunter, cards):
    *jobs, last = (shunter.submit(pool(SEE, machine=with_gpus(1))) for _ in range(len(cards) + 1))
    assert [seen_by(shunter, job) for job in jobs] == [[card] for card in cards]
    assert shunter.state_of(last) == "QUEUED"
    shunter("jobs", "cancel", jobs[-1])
    assert seen_by(shunter, last) == [cards[-1]]


def test_a_job_sees_its_own_cards_and_no_others(shunter, cards):
    whole = sum(not name.startswith("MIG-") for name in shunter.json("status")["gpus"])
    count = 2 if whole >= 2 else 1
    assert seen_by(shunter, shunter.submit(pool(SEE))) == []
    assert seen_by(shunter, shunter.submit(pool(SEE, machine=with_gpus(count)))) == cards[:count]


@pytest.mark.parametrize("lack", ["card", "devices"])
def test_a_job_that_cannot_see_its_gpu_fails_before_its_code(make_shunter, cards, lack):
    shunter = make_shunter(config={"gpus": ["99" if lack == "card" else "0"]})
    if lack == "devices":
        shunter.command[:0] = ["bwrap", "--dev-bind", "/", "/", "--dev", "/dev"]
    run = shunter.run(pool("echo ran", machine=with_gpus(1)), status=1)
    cause = "does not list the GPU 99" if lack == "card" else "/dev/nvidiactl is missing"
    assert (cause in run.stderr, run.stdout) == (True, "")


def test_the_consoles_figures_move_under_load(shunter, cards):
    require(not shunter.json("status")["gpus"][0].startswith("MIG-"), "a slice has no figures")
    job = shunter.submit(pool(LOAD, machine=with_gpus(1))).split("/")[-1]

    def measured():
        (replica,) = shunter.http("GET", f"/shunter/v1/console/job?job={job}").data["replicas"]
        return [sample for sample in replica["usage"] if sample["gpuSize"] > 0]

    idle = wait_for(measured)[-1]
    (shunter.work.parent / "go").touch()
    busy = wait_for(lambda: [sample for sample in measured() if sample["gpuPercent"] >= 50], 120)
    assert idle["gpuPercent"] < 50
    assert idle["gpuMemory"] + (1 << 30) <= busy[-1]["gpuMemory"] <= busy[-1]["gpuSize"]
