"""Measures tuning beside its peers, in one run. docs/performance.md gives the method.

It exits 1 if a target is missed.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import architectures
import overhead
import quality
import speed
import stopping
from measuring import Service

PARTS: dict[str, Callable[[Service, int], bool]] = {
    "quality": quality.main_problems,
    "held-out": quality.further,
    "practice": lambda service, repeats: quality.further(service, repeats, held_out=False),
    "parallel": quality.in_parallel,
    "speed": lambda service, _: speed.suggestions(service),
    "overhead": lambda service, _: overhead.trials(service),
    "stopping": stopping.savings,
    "nas": architectures.quality,
    "nas-speed": lambda service, _: architectures.speed(service),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, help="default: all but practice")
    parser.add_argument("--repeats", type=int, default=20, help="searches of each problem")
    options = parser.parse_args()
    program = options.program.resolve()
    missed = []
    for part in options.only or [part for part in PARTS if part != "practice"]:
        # Beside the program, since /tmp may be in memory.
        with (
            tempfile.TemporaryDirectory(prefix="bench-", dir=program.parent) as folder,
            Service(program, Path(folder)) as service,
        ):
            if not PARTS[part](service, options.repeats):
                missed.append(part)
    if missed:
        print(f"MISSED: {', '.join(missed)}", file=sys.stderr)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
