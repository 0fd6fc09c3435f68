"""How near each optimiser gets to the optimum, as a share of how near random search gets."""

import functools
import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import further_problems
import numpy as np
from measuring import Service
from optimisers import Handle, Optimiser, Optuna, Random, Vizier, as_loss, seed_of
from problems import MAIN
from spaces import Problem, Spec, Values

VARIANTS = 10
RANDOM_REPEATS = 200
# A hundredth of random's regret counts as solved, so that no one problem carries the mean.
SOLVED = 0.01
Maker = Callable[[list[Spec], str, int], Optimiser]


@dataclass(frozen=True)
class Schedule:
    trials: int = 50
    parallel: int = 1
    # All the trials of a round end before the next are asked for. Otherwise the oldest ends.
    in_rounds: bool = False


def run(problem: Problem, make: Maker, repeat: int, schedule: Schedule) -> tuple[float, float]:
    """The true regret of the trial that looked best, and the optimiser's seconds for a trial."""
    f = problem.make(np.random.RandomState(seed_of(problem.name, "variant", repeat % VARIANTS)))
    rng = np.random.RandomState(seed_of(problem.name, "run", repeat))
    specs = [problem.parameters[i] for i in rng.permutation(len(problem.parameters))]
    optimiser = make(specs, problem.goal, seed_of(problem.name, "optimiser", repeat))
    leader, regret, seconds, left = math.inf, math.inf, 0.0, schedule.trials
    running: list[tuple[Handle, Values]] = []
    while left or running:
        seconds -= time.perf_counter()
        if count := min(left, schedule.parallel - len(running)):
            running += optimiser.ask(count)
            left -= count
        seconds += time.perf_counter()
        for _ in range(len(running) if schedule.in_rounds else 1):
            handle, values = running.pop(0)
            told = value = f(values)
            if value is not None and problem.noise:
                told = value + problem.noise * rng.normal()
            seconds -= time.perf_counter()
            optimiser.tell(handle, told)
            seconds += time.perf_counter()
            if as_loss(told, problem.goal) < leader:
                leader = as_loss(told, problem.goal)
                regret = max(as_loss(value, problem.goal) - as_loss(problem.best, problem.goal), 0)
    optimiser.close()
    return regret, seconds / schedule.trials


def median_regret(problem: Problem, make: Maker, repeats: int, schedule: Schedule) -> float:
    return statistics.median(run(problem, make, i, schedule)[0] for i in range(repeats))


def makers(service: Service) -> dict[str, Maker]:
    return {
        "shunter": functools.partial(Vizier, service),
        "Optuna GP": functools.partial(Optuna, sampler="gp"),
        "Optuna TPE": functools.partial(Optuna, sampler="tpe"),
    }


def print_ratios(
    problems: list[Problem], columns: dict[str, tuple[Maker, Schedule]], repeats: int
) -> dict[str, list[float]]:
    """Returns the rows by problem, and the geometric means under "All"."""
    print(f"\n| Problem | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    rows: dict[str, list[float]] = {}

    def add(name: str, ratios: list[float]) -> None:
        rows[name] = ratios
        print(f"| {name} | {' | '.join(f'{ratio:.3f}' for ratio in ratios)} |", flush=True)

    for problem in problems:
        chance = median_regret(
            problem, lambda specs, _, seed: Random(specs, seed), RANDOM_REPEATS, Schedule()
        )
        regrets = [median_regret(problem, make, repeats, how) for make, how in columns.values()]
        add(problem.name, [max(regret / chance, SOLVED) for regret in regrets])
    add("All", [statistics.geometric_mean(column) for column in zip(*rows.values(), strict=True)])
    return rows


def beside_optuna(
    service: Service, problems: list[Problem], repeats: int
) -> dict[str, list[float]]:
    columns = {name: (make, Schedule()) for name, make in makers(service).items()}
    return print_ratios(problems, columns, repeats)


def main_problems(service: Service, repeats: int) -> bool:
    rows = beside_optuna(service, MAIN, repeats)
    return rows["All"][0] <= 0.12 and all(
        rows[name][0] <= rows[name][2] for name in ("conditional-8", "mlp-7")
    )


def further(service: Service, repeats: int, held_out: bool = True) -> bool:
    problems = further_problems.HELD_OUT if held_out else further_problems.PRACTICE
    ours, *peers = beside_optuna(service, problems, repeats)["All"]
    return ours <= min(peers)


def in_parallel(service: Service, repeats: int) -> bool:
    make = makers(service)["shunter"]
    columns = {
        "50, one at a time": (make, Schedule()),
        "100, 8 at a time": (make, Schedule(100, 8)),
        "100, in rounds of 8": (make, Schedule(100, 8, in_rounds=True)),
    }
    alone, *together = print_ratios(MAIN, columns, repeats)["All"]
    return max(together) <= alone
