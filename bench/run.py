"""Measures shunter beside its baselines, in one run. docs/performance.md gives the method.

It exits 1 if a target is missed.
"""

import argparse
import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import growth
import history
import latency
import launching
import load
import pipelines
import queueing
import transfer
from measuring import Figure, Service, print_table


class Load(NamedTuple):
    measure: Callable[[Service, Path, int], list[Figure]]
    size: int
    max_replicas: int = 1
    # False for one that compares two sizes itself.
    scales: bool = True


LOADS = {
    "creations": Load(load.creations, 10_000),
    # 10,000 would take nearly all of the 32,768 process ids that Linux has by default.
    "replicas": Load(load.replicas, 100, max_replicas=100_000),
    "history": Load(history.measure, 100_000),
    "output": Load(load.output, 1),
    "growth": Load(growth.measure, 1, max_replicas=16, scales=False),
}


def configure(folder: Path, settings: str = "") -> None:
    (folder / "config.yaml").write_text(f"executor: process\n{settings}")
    os.environ["SHUNTER_CONFIG"] = str(folder / "config.yaml")


def measure_jobs(program: Path, folder: Path, options: argparse.Namespace) -> list[Figure]:
    configure(folder)
    with Service(program, folder / "state") as service:
        figures = launching.measure(service, folder, options.launches)
        if options.launcher_only:
            return figures
        figures += latency.measure(service, folder, options.rounds)
        figures += transfer.measure(service, folder, options.transfers)
        service.use_grpc()
        return [
            *figures,
            Figure("Service, idle after all this", [service.memory("VmRSS")], "MB", at_most=60),
            Figure("Service, at its peak", [service.memory("VmHWM")], "MB"),
        ]


def measure_pipelines(program: Path, folder: Path, options: argparse.Namespace) -> list[Figure]:
    configure(folder, f"maxReplicas: {pipelines.WIDTH}")
    pipelines.find_kfp()
    with Service(program, folder / "pipelines") as service:
        return pipelines.measure(service, folder, options.chains, options.items)


def measure_load(program: Path, folder: Path, name: str, scale: int) -> list[Figure]:
    measure, size, replicas, _ = LOADS[name]
    print(f"{name}, at {scale} times its size", file=sys.stderr)
    configure(folder, f"maxReplicas: {replicas}")
    figures = measure(Service(program, folder / name), folder, size * scale)
    load.wait_until(lambda: not load.own_processes(folder / name))
    shutil.rmtree(folder / name)
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--rounds", type=int, default=51, help="of each latency")
    parser.add_argument("--transfers", type=int, default=7, help="of each 1 GiB transfer")
    parser.add_argument("--launches", type=int, default=15, help="of each packaging and run")
    parser.add_argument("--chains", type=int, default=5, help="of each chain of tasks")
    parser.add_argument("--items", type=int, default=1000, help="in a pipeline's loop")
    parser.add_argument("--pipelines-only", action="store_true")
    parser.add_argument("--launcher-only", action="store_true")
    parser.add_argument("--queue-only", action="store_true")
    parser.add_argument("--load", nargs="*", choices=LOADS, help="only the loads, or these")
    parser.add_argument("--scales", nargs="+", type=int, default=[1, 10], help="of each load")
    options = parser.parse_args()
    program = options.program.resolve()
    print(f"{os.cpu_count()} cores, Linux {platform.release()}", file=sys.stderr)

    met = True
    if options.load is None and not (options.launcher_only or options.pipelines_only):
        met = print_table(queueing.measure(program.with_name("shunter-queue-week")))
    if options.queue_only:
        return 0 if met else 1
    # Beside the program, since /tmp may be in memory.
    with tempfile.TemporaryDirectory(prefix="bench-", dir=program.parent) as temporary:
        folder = Path(temporary)
        if options.pipelines_only:
            return 0 if print_table(measure_pipelines(program, folder, options)) else 1
        if options.load is None:
            met &= print_table(measure_jobs(program, folder, options))
        if options.load is None and not options.launcher_only:
            met &= print_table(measure_pipelines(program, folder, options))
        for name in [] if options.launcher_only else options.load or LOADS:
            for scale in options.scales if LOADS[name].scales else [1]:
                met &= print_table(measure_load(program, folder, name, scale))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
