"""Search quality and early stopping on records of real trainings."""

import functools
import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from measuring import Service
from optimisers import GoogleVizier, Optuna, Vizier, seed_of
from quality import SOLVED, Maker
from real_tasks import Groups, Task, reference
from spaces import Array, Spec

TRIALS = 50
# A search with early stopping may spend the epochs of so many whole trainings.
TRAININGS = 20
RULES = {
    "Median": "medianAutomatedStoppingSpec",
    "Decay curve": "decayCurveStoppingSpec",
    "Convex": "convexAutomatedStoppingSpec",
}


@dataclass
class Setup:
    data: Path
    # A JSON file that keeps the peers' searches and the tasks' references for later runs.
    cache: Path | None
    peer_repeats: int
    # The Python that has Google's Vizier, and how many tasks of each group it searches, once each.
    google: Path | None
    google_tasks: int

    def remembered(self, key: str, compute: Callable[[], Any]) -> Any:  # noqa: ANN401
        if self.cache is None:
            return compute()
        known = json.loads(self.cache.read_text()) if self.cache.exists() else {}
        if key not in known:
            known[key] = compute()
            self.cache.write_text(json.dumps(known))
        return known[key]

    def shares(self, task: Task, results: list[float], trials: int) -> Array:
        """The regret of each result, as a share of random search's after so many trials."""
        known = self.remembered(task.name, lambda: reference(task))
        by_chance = max(known[str(trials)] - known["best"], 1e-12)
        return np.maximum((np.array(results) - known["best"]) / by_chance, SOLVED)


def shuffled(task: Task, repeat: int) -> list[Spec]:
    order = np.random.RandomState(seed_of(task.name, repeat)).permutation(len(task.parameters))
    return [task.parameters[i] for i in order]


def full_search(task: Task, make: Maker, repeat: int) -> tuple[float, float]:
    """The best result, and the optimiser's seconds for a trial."""
    optimiser = make(shuffled(task, repeat), "MINIMIZE", seed_of(task.name, repeat))
    best, seconds = math.inf, 0.0
    for _ in range(TRIALS):
        seconds -= time.perf_counter()
        [(handle, values)] = optimiser.ask(1)
        seconds += time.perf_counter()
        result = float(task.results([values])[0])
        seconds -= time.perf_counter()
        optimiser.tell(handle, result)
        seconds += time.perf_counter()
        best = min(best, result)
    optimiser.close()
    return best, seconds / TRIALS


def summary(shares: list[Array]) -> float:
    """The geometric mean over tasks of the median over searches."""
    return float(np.exp(np.mean([np.log(np.median(task)) for task in shares])))


def paired_ratio(ours: list[Array], theirs: list[Array]) -> str:
    """With a 90% interval from a bootstrap over both the tasks and their searches."""
    rng = np.random.RandomState(0)

    def resampled() -> float:
        tasks = rng.randint(len(ours), size=len(ours))
        one, other = ([rng.choice(s[i], len(s[i])) for i in tasks] for s in (ours, theirs))
        return summary(one) / summary(other)

    low, high = np.quantile([resampled() for _ in range(1000)], [0.05, 0.95])
    return f"{summary(ours) / summary(theirs):.2f} ({low:.2f} to {high:.2f})"


def peer_searches(setup: Setup, task: Task, name: str, make: Maker, repeats: int) -> list[Any]:
    return [
        setup.remembered(f"{task.name} {name} {i}", functools.partial(full_search, task, make, i))
        for i in range(repeats)
    ]


def print_google(setup: Setup, tasks: list[Task], shares: dict[str, dict[str, Array]]) -> None:
    assert setup.google
    print("\n| Task | shunter | Optuna GP | Google's Vizier | Its seconds for a trial |")
    print("|---|---|---|---|---|")
    for task in tasks:
        make = functools.partial(GoogleVizier, setup.google)
        [(result, seconds)] = peer_searches(setup, task, "Google", make, 1)
        cells = [np.median(shares[name][task.name]) for name in ("shunter", "Optuna GP")]
        cells += list(setup.shares(task, [result], TRIALS))
        print(f"| {task.name} | {' | '.join(f'{x:.3f}' for x in cells)} | {seconds:.1f} |")


def full_trials(setup: Setup, groups: Groups, service: Service, repeats: int) -> bool:
    peers = {
        "Optuna GP": functools.partial(Optuna, sampler="gp"),
        "Optuna TPE": functools.partial(Optuna, sampler="tpe"),
    }
    names = ["shunter", *peers]
    shares: dict[str, dict[str, Array]] = {name: {} for name in names}
    seconds: dict[str, list[float]] = {name: [] for name in names}
    print(f"\n| Group | Tasks | {' | '.join(names)} | shunter / Optuna GP |\n|{'---|' * 6}")

    def print_row(label: str, tasks: list[Task]) -> float:
        columns = [[shares[name][task.name] for task in tasks] for name in names]
        cells = " | ".join(f"{summary(column):.3f}" for column in columns)
        print(f"| {label} | {len(tasks)} | {cells} | {paired_ratio(*columns[:2])} |", flush=True)
        return summary(columns[0]) / summary(columns[1])

    loaded = {label: load(setup.data) for label, load in groups.items()}
    for label, tasks in loaded.items():
        for task in tasks:
            ours = functools.partial(Vizier, service)
            runs = {"shunter": [full_search(task, ours, i) for i in range(repeats)]}
            for name, make in peers.items():
                runs[name] = peer_searches(setup, task, name, make, setup.peer_repeats)
            for name, searches in runs.items():
                shares[name][task.name] = setup.shares(task, [s[0] for s in searches], TRIALS)
                seconds[name] += [s[1] for s in searches]
        print_row(label, tasks)
    ratio = print_row("All", [task for tasks in loaded.values() for task in tasks])
    times = [1000 * float(np.median(seconds[name])) for name in names]
    print(f"| Time for a trial | | {' | '.join(f'{ms:.1f} ms' for ms in times)} ", end="")
    print(f"| {times[0] / times[1]:.2f} |")
    if setup.google:
        few = [task for tasks in loaded.values() for task in tasks[: setup.google_tasks]]
        print_google(setup, few, shares)
    return ratio <= 0.7 and times[0] <= 0.1 * times[1]


def budget_search(task: Task, service: Service, rule: str, repeat: int) -> tuple[float, int, bool]:
    """The best result of a trial that ran to its end, the number of trials, and whether a trial
    that was stopped would have been better."""
    assert task.curve
    more: Spec = {rule: {}} if rule else {}
    if task.keeps_best:
        more["measurementSelectionType"] = "BEST_MEASUREMENT"
    study = Vizier(service, shuffled(task, repeat), "MINIMIZE", seed_of(task.name, repeat), more)
    best = best_stopped = math.inf
    trials, left = 0, float(TRAININGS)
    while left >= 1:
        [(handle, values)] = study.ask(1)
        curve = task.curve(values)
        result = min(curve) if task.keeps_best else curve[-1]
        epochs = study.follow(handle, curve) if rule else len(curve)
        if not rule:
            study.tell(handle, result)
        if epochs == len(curve):
            best = min(best, result)
        else:
            best_stopped = min(best_stopped, result)
        trials, left = trials + 1, left - epochs / len(curve)
    study.close()
    return best, trials, best_stopped < best


def stopping(setup: Setup, groups: Groups, service: Service, repeats: int) -> bool:
    print("\n| Group | Rule | Regret | Against no stopping | Trials | Stopped its best |")
    print(f"|{'---|' * 6}")
    met = True
    for label, load in groups.items():
        tasks = [task for task in load(setup.data) if task.curve]
        shares: dict[str, list[Array]] = {}
        for name, rule in ({"None": ""} | RULES).items() if tasks else ():
            runs = np.array(
                [[budget_search(task, service, rule, i) for i in range(repeats)] for task in tasks]
            )
            shares[name] = [
                setup.shares(task, results, TRAININGS)
                for task, results in zip(tasks, runs[..., 0], strict=True)
            ]
            ratio = paired_ratio(shares[name], shares["None"]) if rule else ""
            counts = f"{runs[..., 1].mean():.0f} | {runs[..., 2].mean():.0%}"
            print(f"| {label} | {name} | {summary(shares[name]):.2f} | {ratio} | {counts} |")
        if tasks:
            regrets = [summary(shares[name]) for name in RULES]
            met = met and max(regrets) < summary(shares["None"])
            met = met and (label != "LCBench" or min(regrets) <= 0.25)
    return met
