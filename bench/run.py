"""Measures shunter beside its baselines, in one run. docs/performance.md gives the method.

It exits 1 if a target is missed.
"""

import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path

import latency
import launching
import transfer
from measuring import Figure, Service, print_table


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--rounds", type=int, default=51, help="of each latency")
    parser.add_argument("--transfers", type=int, default=7, help="of each 1 GiB transfer")
    parser.add_argument("--launches", type=int, default=15, help="of each packaging and run")
    parser.add_argument("--launcher-only", action="store_true")
    options = parser.parse_args()
    program = options.program.resolve()
    print(f"{os.cpu_count()} cores, Linux {platform.release()}", file=sys.stderr)

    # Beside the program, since /tmp may be in memory.
    with tempfile.TemporaryDirectory(prefix="bench-", dir=program.parent) as name:
        folder = Path(name)
        (folder / "config.yaml").write_text("executor: process")
        os.environ["SHUNTER_CONFIG"] = str(folder / "config.yaml")
        with Service(program, folder / "state") as service:
            figures = launching.measure(service, folder, options.launches)
            if options.launcher_only:
                return 0 if print_table(figures) else 1
            figures += latency.measure(service, folder, options.rounds)
            figures += transfer.measure(service, folder, options.transfers)
            service.use_grpc()
            figures += [
                Figure("Service, idle after all this", [service.memory("VmRSS")], "MB", at_most=60),
                Figure("Service, at its peak", [service.memory("VmHWM")], "MB"),
            ]

    return 0 if print_table(figures) else 1


if __name__ == "__main__":
    sys.exit(main())
