"""Measures tuning beside its peers, in one run. docs/performance.md gives the method.

It exits 1 if a target is missed.
"""

import argparse
import functools
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import architecture_tables
import architectures
import overhead
import quality
import real
import real_tasks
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


# These need --data.
REAL_PARTS: dict[str, Callable[[real.Setup, Service, int], bool]] = {
    "real": lambda setup, *rest: real.full_trials(setup, real_tasks.PRACTICE, *rest),
    "real-held-out": lambda setup, *rest: real.full_trials(setup, real_tasks.HELD_OUT, *rest),
    "real-stopping": lambda setup, *rest: real.stopping(setup, real_tasks.PRACTICE, *rest),
    "real-stopping-held-out": lambda setup, *rest: real.stopping(setup, real_tasks.HELD_OUT, *rest),
    "real-nas": lambda setup, *rest: architecture_tables.quality(setup.data, *rest),
}


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("program", type=Path)
    add("--only", nargs="+", choices=PARTS | REAL_PARTS, help="default: all but practice")
    add("--repeats", type=int, default=20, help="searches of each problem")
    add("--data", type=Path, help="the folder of real trainings; without it, no part is real")
    add("--peer-repeats", type=int, help="Optuna's searches of a real task (default: --repeats)")
    add("--cache", type=Path, help="a file that keeps the peers' real searches for later runs")
    add("--google", type=Path, metavar="PYTHON", help="a Python that has google-vizier")
    add("--google-tasks", type=int, default=1, help="how many tasks of each group it searches")
    options = parser.parse_args()
    if not options.data and set(options.only or ()) & set(REAL_PARTS):
        parser.error("the real parts need --data FOLDER; docs/performance.md says what it holds")
    return options


def main() -> int:
    options = read_options()
    parts = dict(PARTS)
    if options.data:
        peer_repeats = options.peer_repeats or options.repeats
        setup = real.Setup(
            options.data, options.cache, peer_repeats, options.google, options.google_tasks
        )
        parts |= {name: functools.partial(part, setup) for name, part in REAL_PARTS.items()}
    program = options.program.resolve()
    missed = []
    for part in options.only or [part for part in parts if part != "practice"]:
        # Beside the program, since /tmp may be in memory.
        with (
            tempfile.TemporaryDirectory(prefix="bench-", dir=program.parent) as folder,
            Service(program, Path(folder)) as service,
        ):
            if not parts[part](service, options.repeats):
                missed.append(part)
    if missed:
        print(f"MISSED: {', '.join(missed)}", file=sys.stderr)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
