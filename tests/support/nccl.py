"""What the tests of the NCCL plugin share."""

import subprocess

from harness import ROOT

DRIVER = ROOT / "tests/support/programs/nccl_driver.py"
ACTIVE_INFINIBAND = "4 1"


def export_plugin(shunter, folder):
    """Returns the variables by which NCCL finds it."""
    shunter("reduce", "--export", folder)
    return {
        "LD_LIBRARY_PATH": str(folder),
        "NCCL_NET_PLUGIN": "shunter",
        "NCCL_COLLNET_ENABLE": "1",
    }


def build_stand_in_verbs(folder):
    """With `folder` on its library path, a process finds the port that STAND_IN_PORT describes."""
    source = ROOT / "tests/support/programs/libibverbs.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", folder / "libibverbs.so.1", source], check=True)
