"""A stand-in for nvidia-smi, and machines that have GPUs."""

import shlex

T4 = "Tesla T4"


def with_gpus(count):
    kind = {"acceleratorType": "NVIDIA_TESLA_T4", "acceleratorCount": count}
    return {"machineType": "n1-standard-8", **kind}


def install_nvidia_smi(shunter, script):
    program = shunter.work.parent / "driver/nvidia-smi"
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    shunter.environment["PATH"] = f"{program.parent}:{shunter.environment['PATH']}"


def install_cards(shunter, models, slices=None):
    """Card N is GPU-N, and its slices, which `slices` counts by N, are MIG-N-0 and so on."""
    table, listing = [], []
    for index, model in enumerate(models):
        table.append(f"{index}, GPU-{index}, {model}")
        listing.append(f"GPU {index}: {model} (UUID: GPU-{index})")
        for part in range((slices or {}).get(index, 0)):
            listing.append(f"  MIG 1g.5gb      Device  {part}: (UUID: MIG-{index}-{part})")
    table, listing = (shlex.quote("\n".join(lines)) for lines in (table, listing))
    install_nvidia_smi(shunter, f"case $1 in -L) echo {listing};; *name) echo {table};; esac")
