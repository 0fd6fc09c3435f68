"""Collectives beside Gloo: on shaped links against the wire, and on unshaped ones for cost."""

import functools
import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bed import HERE, Bed, Network, variables_of
from measuring import Figure, Words

SMALL, MEDIUM, BUCKET, LARGE = 4 << 10, 1 << 20, 8 << 20, 25 << 20
NAMES = {SMALL: "4 KiB", MEDIUM: "1 MiB", BUCKET: "8 MiB", LARGE: "25 MiB"}
ROUNDS = {SMALL: 51, MEDIUM: 11, BUCKET: 5, LARGE: 5}
FOUR, EIGHT = Network(4, 4, 200), Network(8, 8, 100)


@dataclass(frozen=True)
class Case:
    name: str
    network: Network
    sizes: tuple[int, ...] = (LARGE,)
    wire: str = "float32"
    collective: str = "all_reduce"
    # From 8 MiB on.
    least_speedup: float | None = None
    least_of_limit: float | None = None

    def limit(self) -> float:
        """The most bytes of tensor for each byte of one link's goodput."""
        if self.collective != "all_reduce":
            return self.network.workers / (self.network.workers - 1)
        return self.network.limit() * (2 if self.wire == "bfloat16" else 1)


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
    *(
        Case(
            f"2 of {ranks} ranks + 2",
            Network(2, 2, 200, ranks_per_worker=ranks),
            (BUCKET, LARGE),
            least_of_limit=0.95,
        )
        for ranks in (4, 8)
    ),
    Case("4 + 4, 50 Mbit/s, 10 ms of delay", Network(4, 4, 50, delay_ms=10), least_of_limit=0.9),
    *(
        Case(
            f"{name}, {collective}",
            network,
            collective=collective,
            least_speedup=1,
            least_of_limit=0.95,
        )
        for name, network in (
            ("4 + 0", Network(4, 0, 200)),
            ("2 of 4 ranks + 0", Network(2, 0, 200, ranks_per_worker=4)),
        )
        for collective in ("reduce_scatter", "all_gather")
    ),
]


def run_rounds(
    bed: Bed, backend: str, plan: list[str], wire: str = "float32"
) -> list[tuple[float, float]]:
    """For each step of the plan, the medians of a round's time and of all ranks' processor time."""
    command: Words = [sys.executable, HERE / "rank.py", backend, *plan]
    medians = []
    for spans in zip(*bed.run_workers(command, variables_of(backend, wire)), strict=True):
        turns = [list(zip(*turn, strict=True)) for turn in zip(*spans, strict=True)]
        # The hosts share a clock. A round lasts from the last rank's call to the last return.
        seconds = statistics.median(max(ends) - max(starts) for starts, ends, _ in turns)
        medians.append((seconds, statistics.median(sum(used) for _, _, used in turns)))
    return medians


def plan_of(collective: str, sizes: tuple[int, ...]) -> list[str]:
    return [f"{collective}:{size}:{ROUNDS[size]}" for size in sizes]


@functools.cache
def gloo_rounds(
    network: Network, collective: str, sizes: tuple[int, ...]
) -> list[tuple[float, float]]:
    with Bed(network) as bed:
        return run_rounds(bed, "gloo", plan_of(collective, sizes))


def judged(value: float, text: str, least: float | None) -> str:
    return text if least is None else f"{text} ({'≥' if value >= least else 'MISSED'} {least:g})"


def rows_of(case: Case, program: Path) -> Iterator[str]:
    gloo = gloo_rounds(case.network.without_reducers(), case.collective, case.sizes)
    with Bed(case.network) as bed:
        goodput = bed.goodput()
        bed.start_reducers([program, "reduce"])
        ours = run_rounds(bed, "shunter", plan_of(case.collective, case.sizes), case.wire)
    for size, (own, _), (peer, _) in zip(case.sizes, ours, gloo, strict=True):
        speedup, of_limit = peer / own, size / goodput / own / case.limit()
        least_speedup = {SMALL: 2, MEDIUM: None}.get(size, case.least_speedup)
        least_of_limit = 0.88 if size == MEDIUM else case.least_of_limit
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


def measure_unshaped(runs: int = 3) -> list[Figure]:
    collectives = ("all_reduce", "reduce_scatter", "all_gather")
    plan = [f"{collective}:{LARGE}:21" for collective in collectives]
    figures = []
    for name, network, most_time, most_processor in (
        ("4 ranks on one machine", Network(1, 0, 0, ranks_per_worker=4), 0.5, None),
        ("4 machines", Network(4, 0, 0), 1, 0.85),
    ):
        with Bed(network) as bed:
            pairs = [
                [run_rounds(bed, backend, plan) for backend in ("gloo", "shunter")]
                for _ in range(runs)
            ]
        rows = [
            (0, 0, "all_reduce", most_time),
            (0, 1, "all_reduce's processor time", most_processor),
        ]
        rows += [(step, 0, collectives[step], 1) for step in (1, 2)]
        for step, kind, what, most in rows:
            gloo, ours = ([1e3 * pair[side][step][kind] for pair in pairs] for side in (0, 1))
            baseline = Figure(f"{name}, {what}, Gloo", gloo, "ms")
            figures += [baseline, Figure("shunter", ours, "ms", baseline, at_most=most)]
    return figures
