"""Runs programs/device_ranks.py, on GPUs or as a rehearsal on the processor."""

import os

from harness import ROOT

PROGRAM = ROOT / "tests/support/programs/device_ranks.py"
SCENES = ["all_reduce", "other_stream", "scatter_and_gather", "ddp", "fsdp"]


def play(cluster, backend, kind, scenes, **variables):
    """As two ranks with two reducers. Returns what they printed, and the bytes that were summed."""
    for name in ("CUDA_VISIBLE_DEVICES", "LD_LIBRARY_PATH"):
        if name in os.environ:
            variables[name] = ":".join(filter(None, [os.environ[name], variables.get(name)]))
    for _ in range(2):
        cluster.add_reducer()
    printed = cluster.run(2, PROGRAM, backend, kind, *scenes, "own_context_only", **variables)
    return "".join(printed), sum(cluster.bytes_served())
