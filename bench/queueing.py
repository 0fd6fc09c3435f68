"""The queue's policy on simulated weeks, which queue_week.cc draws and replays."""

import json
import statistics
import subprocess
from pathlib import Path
from typing import Any

from measuring import Figure, rounded

# The policy's constants were chosen on the seeds below 16.
SEEDS = range(1000, 1030)
QUEUES = ("fair", "firstCome", "greedy")
# Machines, the GPUs of each, and the percentages of jobs that have a timeout and that are spot.
HEADLINE = (2, 8, 50, 0)
OTHER_TEAMS = (
    (2, 8, 0, 0),
    (2, 8, 100, 0),
    (2, 8, 50, 20),
    (2, 8, 100, 20),
    (1, 4, 50, 0),
    (1, 4, 100, 20),
    (8, 8, 50, 0),
    (8, 8, 100, 20),
)


def simulate(program: Path, *words: str | int) -> Any:  # noqa: ANN401
    return json.loads(subprocess.check_output([program, *map(str, words)]))


def row(team: tuple[int, ...], weeks: list[Any]) -> str:
    def medians(field: str, unit: int = 1) -> str:
        values = (statistics.median(week[queue][field] for week in weeks) for queue in QUEUES)
        return " / ".join(rounded(value / unit) for value in values)

    waits = (medians(field, 60) for field in ("medianWait", "medianWaitOfLarge", "longestWait"))
    return "| {} × {} | {}% | {}% | ".format(*team) + " | ".join([medians("inUse"), *waits]) + " |"


def measure(program: Path) -> list[Figure]:
    """Prints a table of all teams, and returns the figures that have targets."""
    print("Each cell has this queue / first come / whatever fits.\n")
    print("| GPUs | Timeouts | Spot | In use | Median wait, h | Of large jobs, h | Longest, h |")
    print("|---|---|---|---|---|---|---|")
    weeks = {}
    for team in (HEADLINE, *OTHER_TEAMS):
        weeks[team] = [simulate(program, "week", seed, *team) for seed in SEEDS]
        print(row(team, weeks[team]))
    print()
    fair, first_come = ([week[queue]["inUse"] for week in weeks[HEADLINE]] for queue in QUEUES[:2])
    passes = simulate(program, "pass", SEEDS[0], 8, 8, 10_000)
    return [
        Figure("Baseline: GPU time in use while jobs wait, first come", first_come, "of 1"),
        Figure("The same with this queue", fair, "of 1", at_least=0.9),
        Figure("A pass over 10,000 waiting jobs, on 64 GPUs", passes["decide"], "ms", at_most=10),
        Figure("The same with every job's place and reason", passes["explain"], "ms"),
    ]
