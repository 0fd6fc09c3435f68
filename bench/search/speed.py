"""The time of a suggestion, with its result reported, beside Optuna's."""

import multiprocessing
import statistics
import time
from multiprocessing.connection import Connection

import numpy as np
from measuring import Figure, Service, print_table
from optimisers import Optimiser, Optuna, Random, Vizier
from problems import MAIN
from quality import Schedule, makers, run
from spaces import Function

SAMPLES = 5
# For the samples of one size. Optuna's Gaussian process can need longer for a single one.
PATIENCE = 90
PROBLEM = next(problem for problem in MAIN if problem.name == "mixed-8")


def milliseconds_of_one(optimiser: Optimiser, f: Function) -> float:
    start = time.perf_counter()
    [(handle, values)] = optimiser.ask(1)
    optimiser.tell(handle, f(values))
    return 1000 * (time.perf_counter() - start)


def time_shunter(service: Service, size: int) -> list[float]:
    f = PROBLEM.make(np.random.RandomState(0))
    study = Vizier(service, PROBLEM.parameters, PROBLEM.goal, size)
    for _, values in Random(PROBLEM.parameters, 0).ask(size):
        study.tell(study.add(values), f(values))
    samples = [milliseconds_of_one(study, f) for _ in range(SAMPLES)]
    study.close()
    return samples


def send_optuna_times(sampler: str, size: int, pipe: Connection) -> None:
    f = PROBLEM.make(np.random.RandomState(0))
    study = Optuna(PROBLEM.parameters, PROBLEM.goal, 0, sampler)
    for _ in range(size):
        handle, values = study.ask_at_random()
        study.tell(handle, f(values))
    pipe.send(None)
    for _ in range(SAMPLES):
        pipe.send(milliseconds_of_one(study, f))


def time_optuna(sampler: str, size: int) -> str:
    """In a process of its own, so that it can be given up on."""
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context("spawn").Process(
        target=send_optuna_times, args=(sampler, size, theirs)
    )
    child.start()
    theirs.close()
    samples: list[float] = []
    try:
        ours.recv()
        deadline = time.monotonic() + PATIENCE
        while len(samples) < SAMPLES and ours.poll(max(deadline - time.monotonic(), 0)):
            samples.append(ours.recv())
    except EOFError:
        child.join()
        return f"its process died, with status {child.exitcode}"
    finally:
        child.kill()
    return f"{statistics.median(samples):,.0f} ms" if samples else f"none within {PATIENCE} s"


def suggestions(service: Service) -> bool:
    # Unmeasured, so that no optimiser is charged for loading its libraries.
    for make in makers(service).values():
        run(PROBLEM, make, 0, Schedule(trials=12))
    means: dict[str, list[float]] = {name: [] for name in makers(service)}
    for repeat in range(3):
        for name, make in makers(service).items():
            seconds = [run(problem, make, repeat, Schedule())[1] for problem in MAIN]
            means[name].append(1000 * statistics.mean(seconds))
    peer = Figure("Baseline: Optuna GP, up to 50 trials", means["Optuna GP"], "ms")
    print()
    met = print_table(
        [
            peer,
            Figure("Optuna TPE", means["Optuna TPE"], "ms", peer),
            Figure("shunter, through the API", means["shunter"], "ms", peer, at_most=0.25),
        ]
    )
    print(
        "\n| Trials so far | shunter | Its slowest | Optuna GP | Optuna TPE |\n" + "|---" * 5 + "|"
    )
    for size in (200, 1000, 5000):
        ours = time_shunter(service, size)
        cells = [f"{statistics.median(ours):.0f} ms", f"{max(ours):.0f} ms"]
        cells += [time_optuna(sampler, size) for sampler in ("gp", "tpe")]
        print(f"| {size:,} | {' | '.join(cells)} |", flush=True)
        met = met and max(ours) < 1000
    return met
