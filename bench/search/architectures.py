"""The architecture controller on large spaces, beside regularized evolution, and its speed."""

import collections
import math
import statistics
import time
from collections.abc import Iterator

import numpy as np
from architecture_problems import LANDSCAPES, Landscape
from measuring import Figure, Service, print_table
from optimisers import Handle, Random, Vizier, seed_of
from spaces import Spec, Values, assign

TRIALS = 1000
PARALLEL = 16
MOST_VARIANTS = 3
# Those of the BANANAS paper's baseline, and PyGlove's default.
POPULATIONS = (30, 100)
TOURNAMENT = 10


class Evolution(Random):
    """It never repeats an architecture, and ranks those over the limit last, cheapest first."""

    def __init__(self, landscape: Landscape, seed: int, size: int) -> None:
        super().__init__(landscape.parameters, seed)
        self.limit = landscape.limit or math.inf
        self.population: collections.deque[tuple[tuple[float, float], Values]] = collections.deque(
            maxlen=size
        )
        self.seen: set[frozenset[tuple[str, str]]] = set()

    def child(self) -> Values:
        genes: Values = {}
        if len(self.population) >= TOURNAMENT:
            entrants = self.rng.permutation(len(self.population))[:TOURNAMENT]
            genes = dict(min((self.population[i] for i in entrants), key=lambda one: one[0])[1])
            del genes[list(genes)[self.rng.randint(len(genes))]]
        return assign(self.specs, lambda spec: genes.get(spec["parameterId"]) or self.draw(spec))

    def ask(self, count: int) -> list[tuple[Handle, Values]]:
        children: list[tuple[Handle, Values]] = []
        while len(children) < count:
            values = self.child()
            if frozenset(values.items()) not in self.seen:
                self.seen.add(frozenset(values.items()))
                children.append((values, values))
        return children

    def report(self, handle: Handle, reward: float, cost: float) -> None:
        self.population.append(((max(cost - self.limit, 0), -reward), handle))


class Controller(Vizier):
    def __init__(self, service: Service, landscape: Landscape, seed: int) -> None:
        metrics: list[Spec] = [{"metricId": "reward", "goal": "MAXIMIZE"}]
        if landscape.limit:
            safety = {"safetyThreshold": landscape.limit}
            metrics.append({"metricId": "cost", "goal": "MINIMIZE", "safetyConfig": safety})
        super().__init__(service, landscape.parameters, "MAXIMIZE", seed, {"metrics": metrics})

    def report(self, handle: Handle, reward: float, cost: float) -> None:
        metrics = [{"metricId": "reward", "value": reward}, {"metricId": "cost", "value": cost}]
        self.service.post(handle + ":complete", {"finalMeasurement": {"metrics": metrics}})


def progress(
    landscape: Landscape, search: Evolution | Controller, variant: int, trials: int
) -> Iterator[tuple[float, float]]:
    """After each trial: the true reward of the one that looks best, and a suggestion's seconds."""
    rng = np.random.RandomState(seed_of(landscape.name, variant))
    f = landscape.make(rng)
    running = search.ask(PARALLEL)
    leader = truth = -math.inf
    for _ in range(trials):
        handle, values = running.pop(0)
        reward, cost = f(values)
        seen = reward + landscape.noise * rng.normal()
        search.report(handle, seen, cost)
        if seen > leader and cost <= (landscape.limit or math.inf):
            leader, truth = seen, reward
        start = time.perf_counter()
        running += search.ask(1)
        yield truth, time.perf_counter() - start
    search.close()


def quality(service: Service, repeats: int) -> bool:
    variants = range(min(repeats, MOST_VARIANTS))
    print(f"\n| Space | Evolution, {TRIALS} trials | Evolution, {4 * TRIALS} | shunter, {TRIALS} |")
    print("|---|---|---|---|")
    met = True
    for landscape in LANDSCAPES:
        rivals = []
        for size in POPULATIONS:
            curves = [
                [
                    best
                    for best, _ in progress(landscape, Evolution(landscape, i, size), i, 4 * TRIALS)
                ]
                for i in variants
            ]
            rivals.append(np.mean(curves, axis=0))
        theirs = np.max(rivals, axis=0)
        ours = statistics.mean(
            list(progress(landscape, Controller(service, landscape, i), i, TRIALS))[-1][0]
            for i in variants
        )
        cells = " | ".join(f"{value:.1f}" for value in (theirs[TRIALS - 1], theirs[-1], ours))
        print(f"| {landscape.name} | {cells} |", flush=True)
        met = met and ours > theirs[TRIALS - 1]
    return met


def after_random_trials(service: Service, landscape: Landscape, count: int) -> list[float]:
    """The hardest history to model, since no two architectures are alike."""
    f = landscape.make(np.random.RandomState(0))
    study = Controller(service, landscape, 0)
    for _, values in Random(landscape.parameters, 0).ask(count):
        study.report(study.add(values), *f(values))
    return [1000 * seconds for _, seconds in progress(landscape, study, 0, 40)]


def speed(service: Service) -> bool:
    plain, limited = LANDSCAPES[:2]
    searched = list(progress(plain, Controller(service, plain, 0), 0, 2040))[-40:]
    samples = {
        "After 2,000 of its own trials": [1000 * seconds for _, seconds in searched],
        "After 2,000 random trials": after_random_trials(service, plain, 2000),
        "The same, with a limit": after_random_trials(service, limited, 2000),
    }
    print()
    return print_table([Figure(name, times, "ms", at_most=50) for name, times in samples.items()])
