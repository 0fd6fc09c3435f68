"""A pool with the reduction server's image, in a job."""

import json
import os
import re
import signal
from pathlib import Path

import pytest
from harness import pool, processes_with, python, wait_for

IMAGE = "us-docker.pkg.dev/vertex-ai-restricted/training/reductionserver:latest"
SUM = """
    import json, os
    import numpy as np
    from shunter.collective import Group
    with Group() as group:
        total = group.allreduce(np.ones(1_000_000))
        if group.rank == 0:
            print(json.dumps({"total": total.mean(), "plan": group.describe(), **os.environ}))
"""


def reducers(count, machine="n1-highcpu-16"):
    return {
        "replicaCount": count,
        "machineSpec": {"machineType": machine},
        "containerSpec": {"imageUri": IMAGE},
    }


def report(run):
    return json.loads(re.search(r"^\[workerpool0-0\] (\{.*)", run.stdout, re.M)[1])


@pytest.mark.parametrize("network", ["auto", "host"])
def test_reducers_start_serve_and_end_with_the_job(make_shunter, network):
    shunter = make_shunter(config={"network": network})
    run = shunter.run(pool(python(SUM)), pool(python(SUM), 2), reducers(2))
    seen = report(run)
    assert (seen["total"], seen["WORLD_SIZE"]) == (3, "3")
    assert list(json.loads(seen["TF_CONFIG"])["cluster"]) == ["chief", "worker"]
    addresses = seen["SHUNTER_REDUCERS"].split(",")
    assert re.findall(r"reducer (\S+): ", seen["plan"]) == addresses
    assert len(set(addresses)) == 2
    wait_for(lambda: not processes_with(f"{shunter.state}/programs/"))


def test_each_job_has_its_own_secret_and_none_needs_reducers(shunter):
    first, second = (report(shunter("run", "--workers", 2, "--", *python(SUM))) for _ in range(2))
    assert first["total"] == 2
    assert first["SHUNTER_REDUCE_SECRET"] != second["SHUNTER_REDUCE_SECRET"]
    assert not {"SHUNTER_REDUCERS", "NCCL_NET_PLUGIN"} & set(first)


def test_a_shells_empty_secret_is_replaced(shunter):
    words = ["run", "--workers", 2, "--reducers", 1, "--", *python(SUM)]
    assert report(shunter(*words, env={"SHUNTER_REDUCE_SECRET": ""}))["SHUNTER_REDUCE_SECRET"]


def test_what_the_user_sets_stands(shunter):
    flags = ["--env", "SHUNTER_REDUCE_SECRET=mine", "--env", "NCCL_NET_PLUGIN=none"]
    seen = report(shunter("run", "--workers", 2, "--reducers", 1, *flags, "--", *python(SUM)))
    assert (seen["SHUNTER_REDUCE_SECRET"], seen["NCCL_NET_PLUGIN"]) == ("mine", "none")
    assert "reducer " in seen["plan"]


@pytest.mark.parametrize("victim", ["reducer", "its supervisor"])
def test_a_job_goes_on_without_a_reducer_that_dies(shunter, victim):
    restarts = victim == "reducer"
    program = f"""
        import numpy as np
        from shunter.collective import Group
        with Group() as group:
            print("joined")
            for lost in (True, False)[: {1 + restarts}]:
                while not group.allreduce(np.int8([(": lost" in group.describe()) == lost]))[0]:
                    assert (group.allreduce(np.ones(100_000)) == 2).all()
    """
    name = shunter.submit(pool(python(program)), pool(python(program)), reducers(1))
    wait_for(lambda: shunter.output(name).count("joined") == 2)
    [reducer] = set(processes_with("/shunter-reducer --listen")) & set(
        processes_with(f"{shunter.state}/")
    )
    if restarts:
        os.kill(reducer, signal.SIGSEGV)
    else:
        os.kill(int(Path(f"/proc/{reducer}/stat").read_text().split()[3]), signal.SIGKILL)
    assert shunter.wait(name)["state"] == "JOB_STATE_SUCCEEDED"
    log = shunter.log(name)
    assert "shunter: Lost reducer " in log
    assert ("shunter: The group uses reducer " in log) == restarts
    assert log.count("joined") == 2


@pytest.mark.parametrize(
    ("machine", "count", "warning"),
    [
        ("n1-highcpu-16", 4, "128 Gbit/s in all, less than the 800 of the 8 workers. All-reduce"),
        ("n1-highcpu-16", 24, "needs 25 reducers of n1-highcpu-16"),
        ("e2-standard-8", 25, "needs 50 reducers of e2-standard-8"),
        ("n1-highcpu-16", 25, None),
        ("our-own", 2, None),
    ],
)
def test_check_says_how_many_reducers_the_workers_need(make_shunter, machine, count, warning):
    shunter = make_shunter(config={"machines": [{"name": "our-own", "gbps": 400}]})
    gpus = {
        "machineType": "n1-highmem-96",
        "acceleratorType": "NVIDIA_TESLA_V100",
        "acceleratorCount": 8,
    }
    file = shunter.job_file(pool("true", 1, gpus), pool("true", 7, gpus), reducers(count, machine))
    run = shunter("check", file)
    said = run.stdout + run.stderr
    assert warning in said if warning else "warning" not in said
