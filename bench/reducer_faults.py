"""What it costs when a reducer is killed, or its link slows, in a run of all-reduces."""

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bed import HERE, Bed, Network, Process, results, variables_of
from collectives import FOUR, LARGE
from measuring import Figure

SECONDS_BEFORE, SECONDS_AFTER = 3.5, 20
SLOWED = replace(FOUR, reducer_megabits=(FOUR.megabits // 4,))


def rounds_after(
    network: Network, backend: str, program: Path, fault: Callable[[Bed, Process], None] | None
) -> list[tuple[float, float]]:
    """Each round's start and end, in seconds from the fault. A rank fails if any bit changes."""
    with Bed(network) as bed:
        reducers = bed.start_reducers([program, "reduce"])
        step = f"steady:{LARGE}:{int(SECONDS_BEFORE + SECONDS_AFTER)}"
        ranks = bed.start_workers(
            [sys.executable, HERE / "rank.py", backend, step], variables_of(backend)
        )
        for rank in ranks:
            assert rank.stdout
            rank.stdout.readline()
        time.sleep(SECONDS_BEFORE)
        struck = time.monotonic()
        if fault:
            fault(bed, reducers[0])
        spans = results(ranks)[0][0]
    return [(start - struck, end - struck) for start, end in spans if end > struck]


def lengths(rounds: list[tuple[float, float]]) -> list[float]:
    return [end - start for start, end in rounds]


def measure(program: Path) -> list[Figure]:
    with Bed(FOUR) as bed:
        wire_seconds = LARGE / bed.goodput()
    gloo = rounds_after(FOUR.without_reducers(), "gloo", program, None)
    killed = lengths(rounds_after(FOUR, "shunter", program, lambda _, reducer: reducer.kill()))
    slowed = rounds_after(
        FOUR, "shunter", program, lambda bed, _: bed.reshape_reducer(0, *SLOWED.reducer_megabits)
    )

    peer = Figure("A round of Gloo, which has no reducers", lengths(gloo), "s")
    best = wire_seconds / SLOWED.limit()
    too_slow = [end for start, end in slowed if best / (end - start) < 0.9]
    later = [(start, end) for start, end in slowed if start >= 10]
    return [
        peer,
        Figure("A round after one of 4 reducers is killed", killed[1:], "s", peer),
        Figure(
            "The round with the kill, less the wire's time",
            [killed[0] - wire_seconds],
            "s",
            at_most=5,
        ),
        Figure(
            "A round from 10 s after a reducer's link slows to a quarter", lengths(later), "s", peer
        ),
        Figure(
            "Its speed, as a share of the new best split's",
            [best / length for length in lengths(later)],
            "",
            at_least=0.9,
        ),
        Figure(
            "The last round below 0.9 of that ends after",
            [max(too_slow, default=0)],
            "s",
            at_most=10,
        ),
    ]
