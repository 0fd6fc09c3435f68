"""What early stopping saves and loses, on the learning curves of a real network."""

import functools
import statistics

from measuring import Service
from optimisers import Vizier
from spaces import LOG, Spec, discrete

EPOCHS, TRIALS = 30, 40
SPACE = [
    discrete("rate", [0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3], LOG),
    discrete("penalty", [0.0001, 0.01, 1], LOG),
    discrete("units", [8, 32, 128], LOG),
    discrete("batch", [32, 128, 512], LOG),
]
RULES: dict[str, Spec] = {
    "Median": {"medianAutomatedStoppingSpec": {}},
    "Decay curve": {"decayCurveStoppingSpec": {}},
    "Convex": {"convexAutomatedStoppingSpec": {"learningRateParameterName": "rate"}},
}


@functools.cache
def curve(rate: float, penalty: float, units: int, batch: int) -> list[float]:
    """The accuracy on held-out digits after each epoch of momentum SGD."""
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split
    from sklearn.neural_network import MLPClassifier

    images, labels = load_digits(return_X_y=True)
    x, held_x, y, held_y = train_test_split(images / 16, labels, test_size=0.4, random_state=0)
    model = MLPClassifier(
        (units,),
        solver="sgd",
        learning_rate_init=rate,
        alpha=penalty,
        batch_size=batch,
        random_state=0,
    )
    return [model.partial_fit(x, y, classes=range(10)).score(held_x, held_y) for _ in range(EPOCHS)]


def search(service: Service, seed: int, rule: Spec) -> tuple[int, float]:
    """The epochs trained, and the best accuracy at which a trial was left."""
    study = Vizier(service, SPACE, "MAXIMIZE", seed, {"algorithm": "RANDOM_SEARCH", **rule})
    epochs, best = 0, 0.0
    for _ in range(TRIALS):
        [(trial, values)] = study.ask(1)
        accuracies = curve(**values)
        epoch = study.follow(trial, accuracies)
        epochs, best = epochs + epoch, max(best, accuracies[epoch - 1])
    study.close()
    return epochs, best


def savings(service: Service, repeats: int) -> bool:
    """It has no target."""
    unstopped = [search(service, seed, {})[1] for seed in range(repeats)]
    print(
        "\n| Rule | Epochs saved | Best accuracy | Mean loss | Worst loss | Searches with a loss |"
    )
    print(f"|---|---|---|---|---|---|\n| None | | {statistics.mean(unstopped):.4f} | | | |")
    for name, rule in RULES.items():
        epochs, bests = zip(*(search(service, seed, rule) for seed in range(repeats)), strict=True)
        lost = [full - best for full, best in zip(unstopped, bests, strict=True)]
        cells = [
            f"{1 - statistics.mean(epochs) / (EPOCHS * TRIALS):.0%}",
            *(f"{x:.4f}" for x in (statistics.mean(bests), statistics.mean(lost), max(lost))),
            f"{sum(loss > 0 for loss in lost)} of {repeats}",
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return True
