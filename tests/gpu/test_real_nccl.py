"""The plugin under the NCCL that PyTorch brings. Each rank passes for a machine."""

from pathlib import Path

import pytest
from devices import PROGRAM, SCENES, play
from harness import require
from nccl import export_plugin

# The log of a failure shows NCCL's choices. NCCL_NET keeps the plugin on a machine with RDMA.
VERBOSE = {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_SUBSYS": "INIT,NET,TUNING", "NCCL_NET": "shunter"}


@pytest.fixture
def variables(shunter, folder):
    return export_plugin(shunter, folder / "kit") | VERBOSE | {"NCCL_SOCKET_IFNAME": "lo"}


@pytest.mark.parametrize("scene", ["all_reduce", "other_stream", "ddp"])
def test_all_reduce_goes_through_the_reducers(cluster, variables, scene):
    log, served = play(cluster, "nccl", "cuda", [scene], **variables)
    assert "via COLLNET/shunter" in log, log
    assert served > 0, log


@pytest.mark.parametrize("threads", ["0", "2"])
def test_everything_crosses_the_plugins_network_without_collnet(cluster, variables, threads):
    variables |= {"NCCL_COLLNET_ENABLE": "0", "NCCL_SOCKET_NTHREADS": threads}
    log, served = play(cluster, "nccl", "cuda", SCENES, **variables)
    assert "via NET/shunter" in log, log
    assert served == 0


def test_gathering_and_scattering_on_two_machines_stay_on_the_ring(cluster, variables):
    log, served = play(cluster, "nccl", "cuda", ["scatter_and_gather", "fsdp"], **variables)
    assert "via COLLNET/shunter" in log, log
    assert served == 0, log


def test_gathering_and_scattering_through_the_reducers(cluster, variables):
    nvswitches = Path("/proc/driver/nvidia-nvswitch/devices").glob("*")
    require(any(nvswitches), "NCCL offers these to a plugin only on a machine with an NVSwitch")
    variables["NCCL_ALGO"] = "ring;allgather:collnetdirect;reducescatter:collnetdirect"
    log, served = play(cluster, "nccl", "cuda", ["scatter_and_gather"], **variables)
    assert served > 0, log


@pytest.mark.parametrize(
    ("plugin", "warning"), [("shunter", None), ("none", "NCCL, which never opened")]
)
def test_a_job_uses_its_reducers_or_says_why_not(shunter, plugin, warning):
    require(len(shunter.json("status")["gpus"]) >= 2, "each of two workers is given a GPU")
    flags = ["--workers", 2, "--reducers", 2, "--accelerator", 1, "--env", "NCCL_IB_DISABLE=1"]
    command = ["python3", PROGRAM, "nccl", "cuda", *SCENES]
    said = shunter("run", *flags, "--env", f"NCCL_NET_PLUGIN={plugin}", "--", *command).stderr
    assert warning in said if warning else "The job's reducers" not in said, said
