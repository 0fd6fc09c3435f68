"""The architecture controller on tables of real architectures, beside regularized evolution."""

import functools
import gzip
import statistics
from collections.abc import Callable
from pathlib import Path

import numpy as np
from architecture_problems import Landscape
from architectures import Controller, Evolution
from measuring import Service
from optimisers import seed_of
from quality import SOLVED
from spaces import Rng, Values, categorical

TRIALS = 100
POPULATION = 30
EVOLUTION_REPEATS = 100


def read_table(path: Path) -> dict[str, dict[str, float]]:
    """Each row is a digit for each decision, and then the accuracy on each dataset."""
    with gzip.open(path, "rt") as lines:
        header, *rows = (line.split() for line in lines)
    return {
        dataset: {row[0]: float(row[column]) for row in rows}
        for column, dataset in enumerate(header[1:], 1)
    }


def landscape_of(name: str, accuracies: dict[str, float]) -> Landscape:
    digits = [sorted(set(column)) for column in zip(*accuracies, strict=True)]

    def make(rng: Rng) -> Callable[[Values], tuple[float, float]]:
        # Each variant names the options differently, so their order tells nothing.
        meanings = [dict(zip(some, rng.permutation(some), strict=True)) for some in digits]
        return lambda values: (
            accuracies["".join(meaning[values[f"op{i}"]] for i, meaning in enumerate(meanings))],
            0.0,
        )

    return Landscape(name, [categorical(f"op{i}", some) for i, some in enumerate(digits)], make, 0)


def best_found(landscape: Landscape, search: Evolution | Controller, variant: int) -> float:
    f = landscape.make(np.random.RandomState(seed_of(landscape.name, variant)))
    rewards = []
    for _ in range(TRIALS):
        [(handle, values)] = search.ask(1)
        rewards.append(f(values)[0])
        search.report(handle, rewards[-1], 0)
    search.close()
    return max(rewards)


def regret_share(
    landscape: Landscape,
    accuracies: list[float],
    make: Callable[[int], Evolution | Controller],
    repeats: int,
) -> float:
    """The median regret, as a share of random search's."""
    found = statistics.median(best_found(landscape, make(i), i) for i in range(repeats))
    by_chance = float(np.quantile(accuracies, 0.5 ** (1 / TRIALS)))
    return max((max(accuracies) - found) / (max(accuracies) - by_chance), SOLVED)


def quality(data: Path, service: Service, repeats: int) -> bool:
    print("\n| Table | shunter | Regularized evolution |\n|---|---|---|")
    rows = []
    for path in sorted((data / "architectures").glob("*.tsv.gz")):
        for dataset, table in read_table(path).items():
            landscape = landscape_of(f"{path.name.partition('.')[0]}, {dataset}", table)
            share = functools.partial(regret_share, landscape, list(table.values()))
            ours = share(functools.partial(Controller, service, landscape), repeats)
            evolution = functools.partial(Evolution, landscape, size=POPULATION)
            rows.append((ours, share(evolution, EVOLUTION_REPEATS)))
            print(f"| {landscape.name} | {rows[-1][0]:.2f} | {rows[-1][1]:.2f} |", flush=True)
    ours, theirs = (statistics.geometric_mean(column) for column in zip(*rows, strict=True))
    print(f"| Geometric mean | {ours:.2f} | {theirs:.2f} |")
    return ours < theirs
