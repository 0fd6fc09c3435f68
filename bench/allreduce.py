"""All-reduce on shaped links, beside Gloo and the wire. docs/performance.md gives the method.

It needs root, and exits 1 if a target is missed.
"""

import argparse
import functools
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import reducer_cost
from bed import HERE, Bed, Network
from measuring import Figure, Words, print_table

SMALL, MEDIUM, LARGE = 4 << 10, 1 << 20, 25 << 20
NAMES = {SMALL: "4 KiB", MEDIUM: "1 MiB", LARGE: "25 MiB"}
ROUNDS = {SMALL: 51, MEDIUM: 11, LARGE: 5}
FOUR, EIGHT = Network(4, 4, 200), Network(8, 8, 100)


@dataclass(frozen=True)
class Case:
    name: str
    network: Network
    sizes: tuple[int, ...] = (LARGE,)
    wire: str = "float32"
    # At 25 MiB.
    least_speedup: float | None = None
    least_of_limit: float | None = None


def like_links(name: str, network: Network, speedup: float) -> list[Case]:
    case = Case(name, network, (LARGE,), least_speedup=speedup, least_of_limit=0.96)
    return [
        replace(case, sizes=(SMALL, MEDIUM, LARGE)),
        replace(case, name=f"{name}, BBR", network=replace(network, congestion="bbr")),
        replace(case, name=f"{name}, 2 ms queues", network=replace(network, queue_ms=2)),
    ]


CASES = [
    *like_links("4 + 4, 200 Mbit/s", FOUR, 1.43),
    *like_links("8 + 8, 100 Mbit/s", EIGHT, 1.68),
    Case("4 + 2", replace(FOUR, reducers=2), least_of_limit=0.9),
    Case("4 + 1", replace(FOUR, reducers=1), least_of_limit=0.9),
    Case("4 + 0", replace(FOUR, reducers=0), least_speedup=0.95),
    Case(
        "4 + 3 of 50, 100 and 400 Mbit/s",
        replace(FOUR, reducers=3, reducer_megabits=(50, 100, 400)),
        least_of_limit=0.9,
    ),
    Case("4 + 4, bfloat16 on the wire", FOUR, wire="bfloat16", least_speedup=2.7),
]


def limit_of(case: Case) -> float:
    """The most of one link's goodput that any split between reducers and workers reaches."""
    network, n = case.network, case.network.workers
    links = sum(network.reducer_megabits) / network.megabits or network.reducers
    fraction = min(1, (n * n + links * n - 2 * links) / (2 * n * (n - 1)))
    return fraction * (2 if case.wire == "bfloat16" else 1)


def variables(backend: str, wire: str) -> dict[str, str]:
    """Gloo must be told its interface. Our backend must find its own."""
    return {"GLOO_SOCKET_IFNAME": "eth0"} if backend == "gloo" else {"SHUNTER_REDUCE_WIRE": wire}


def median_times(bed: Bed, backend: str, sizes: tuple[int, ...], wire: str) -> list[float]:
    plan = [f"{size}:{ROUNDS[size]}" for size in sizes]
    command: Words = [sys.executable, HERE / "rank.py", backend, *plan]
    ranks = bed.run_workers(command, variables(backend, wire))
    # The hosts share a clock. A round lasts from the last rank's call to the last return.
    return [
        statistics.median(
            max(end for _, end in turn) - max(start for start, _ in turn)
            for turn in zip(*spans, strict=True)
        )
        for spans in zip(*ranks, strict=True)
    ]


@functools.cache
def gloo_times(network: Network, sizes: tuple[int, ...]) -> list[float]:
    with Bed(network) as bed:
        return median_times(bed, "gloo", sizes, "float32")


def judged(value: float, text: str, least: float | None) -> str:
    return text if least is None else f"{text} ({'≥' if value >= least else 'MISSED'} {least:g})"


def rows_of(case: Case, program: Path) -> Iterator[str]:
    gloo = gloo_times(replace(case.network, reducers=0, reducer_megabits=()), case.sizes)
    with Bed(case.network) as bed:
        goodput = bed.goodput()
        bed.start_reducers([program, "reduce"])
        ours = median_times(bed, "shunter", case.sizes, case.wire)
    for size, own, peer in zip(case.sizes, ours, gloo, strict=True):
        speedup, of_limit = peer / own, size / goodput / own / limit_of(case)
        least_speedup = {SMALL: 2, LARGE: case.least_speedup}.get(size)
        least_of_limit = {MEDIUM: 0.88, LARGE: case.least_of_limit}.get(size)
        cells = [case.name, NAMES[size], f"{peer * 1e3:.1f}", f"{own * 1e3:.1f}"]
        cells.append(judged(speedup, f"{speedup:.2f}×", least_speedup))
        cells.append("" if size == SMALL else judged(of_limit, f"{of_limit:.3f}", least_of_limit))
        yield f"| {' | '.join(cells)} |"


def measure_wire(program: Path) -> bool:
    print("| Workers + reducers | Tensor | Gloo, ms | shunter, ms | Speed-up | Of the limit |")
    print("|---|---|---|---|---|---|")
    met = True
    for case in CASES:
        for row in rows_of(case, program):
            print(row, flush=True)
            met = met and "MISSED" not in row
    return met


def measure_training(program: Path) -> bool:
    example = HERE.parent / "examples/bert_pairs"
    with tempfile.NamedTemporaryFile() as data, Bed(FOUR) as bed:
        subprocess.run([sys.executable, example / "lee_pairs.py", data.name], check=True)
        bed.start_reducers([program, "reduce"])
        model = program.parent / "models/all-MiniLM-L6-v2"
        trainer: Words = [sys.executable, example / "train.py", data.name, "--model", model]
        trainer += ["--steps", "7"]
        gloo, ours, narrow = (
            bed.run_workers([*trainer, "--backend", backend], variables(backend, wire))[0]
            for backend, wire in (("gloo", ""), ("shunter", ""), ("shunter", "bfloat16"))
        )
    baseline = Figure("Training step, Gloo", [gloo["step_seconds"]], "s")
    figures = [baseline]
    for name, run in (("shunter", ours), ("shunter with bfloat16", narrow)):
        apart = max(abs(a - b) for a, b in zip(run["losses"], gloo["losses"], strict=True))
        figures.append(Figure(f"Training step, {name}", [run["step_seconds"]], "s", baseline))
        figures.append(Figure("Its loss, at most this far from Gloo's", [apart], ""))
    return print_table(figures)


PARTS = {
    "wire": measure_wire,
    "cost": lambda program: print_table(reducer_cost.measure(program)),
    "training": measure_training,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--only", choices=PARTS)
    options = parser.parse_args()
    parts = [PARTS[options.only]] if options.only else PARTS.values()
    return 0 if all([part(options.program.resolve()) for part in parts]) else 1  # noqa: C419


if __name__ == "__main__":
    sys.exit(main())
