"""A job whose reducers got no traffic says so, and why."""

import re

import pytest
from harness import python
from nccl import ACTIVE_INFINIBAND, DRIVER, build_stand_in_verbs

NO_RDMA = ["--env", "NCCL_IB_DISABLE=1"]
NOTHING = "got no traffic. "
# The supervisor looks once a second.
UNTIL_SEEN = """
        import os, time
        while "-runs" not in open(os.environ["SHUNTER_REDUCE_FINDINGS"]).read():
            time.sleep(0.05)
"""


def warning_of(shunter, *command, flags=NO_RDMA, status=0):
    run = shunter("run", "--workers", 2, "--reducers", 1, *flags, "--", *command, status=status)
    return "\n".join(re.findall(r"^warning: The job's reducers (.*)", run.stderr, re.M))


def test_run_the_log_and_describe_all_say_it(shunter):
    warning = warning_of(shunter, "true")
    assert warning.startswith(f"{NOTHING}Nothing in the program called")
    [job] = shunter.json("jobs", "list")
    assert shunter.log(job["name"]).count(warning) == 1
    assert warning in shunter("jobs", "describe", job["name"]).stdout


def test_a_job_that_fails_as_it_starts_is_not_told(shunter):
    assert warning_of(shunter, "false", status=1) == ""


def test_ranks_in_one_network_namespace(shunter):
    assert "on one machine" in warning_of(shunter, "true", flags=["--network", "host"])


def test_a_library_that_does_not_load_gives_the_loaders_reason(shunter):
    (shunter.work / "libnccl-net-shunter.so").write_text("not a library " * 100)
    warning = warning_of(shunter, "true", flags=["--env", f"LD_LIBRARY_PATH={shunter.work}"])
    assert "cannot be loaded" in warning
    assert "invalid ELF header" in warning


def test_gloo(shunter):
    program = """
        import torch
        torch.distributed.init_process_group("gloo")"""
    assert "used Gloo" in warning_of(shunter, *python(program + UNTIL_SEEN))


@pytest.mark.parametrize(
    ("variable", "cause"),
    [
        ("LD_LIBRARY_PATH=/usr/local/cuda/lib64", "replaced its LD_LIBRARY_PATH"),
        ("NCCL_NET_PLUGIN=ofi", 'NCCL_NET_PLUGIN was "ofi"'),
    ],
)
def test_nccl_that_never_opens_the_plugin(shunter, variable, cause):
    program = """
        import threading
        thread = threading.Thread(target=threading.Event().wait, daemon=True)
        thread.start()
        with open(f"/proc/self/task/{thread.native_id}/comm", "w") as name:
            name.write("pt_nccl_watchdg")"""
    warning = warning_of(shunter, "env", variable, *python(program + UNTIL_SEEN))
    assert "NCCL, which never opened" in warning
    assert cause in warning


@pytest.mark.parametrize(
    ("scenes", "expected"),
    [
        ("", f"{NOTHING}NCCL opened the plugin, but did not set up CollNet"),
        ("one-node", f"{NOTHING}Each of NCCL's communicators lay within one machine"),
        ("join", f"{NOTHING}NCCL opened the plugin, and chose another algorithm"),
        ("join tuner", f"{NOTHING}NCCL made no all-reduce between machines"),
        ("join no-collnet", f"{NOTHING}NCCL opened the plugin, but all-reduced without it"),
        ("windows no-collnet", "got only some of NCCL's all-reduces. NCCL gives no CollNet to"),
        ("windows tuner", None),
    ],
)
def test_nccl_that_opens_the_plugin(shunter, scenes, expected):
    warning = warning_of(shunter, "python3", DRIVER, ".", *scenes.split())
    assert warning.startswith(expected) if expected else not warning


def test_nccl_with_rdma(shunter):
    build_stand_in_verbs(shunter.work)
    flags = [f"--env=LD_LIBRARY_PATH={shunter.work}", f"--env=STAND_IN_PORT={ACTIVE_INFINIBAND}"]
    assert "RDMA over mlx5_0" in warning_of(shunter, "python3", DRIVER, ".", flags=flags)
