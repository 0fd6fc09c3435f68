"""Trains a small network on handwritten digits, and reports its accuracy after each epoch."""

import argparse

import hypertune
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lr", type=float, default=0.001)
    parser.add_argument("--units", type=int, default=32)
    parser.add_argument("--solver", choices=["adam", "sgd"], default="adam")
    parser.add_argument("--momentum", type=float, default=0.9, help="for sgd")
    parser.add_argument("--epochs", type=int, default=20)
    flags = parser.parse_args()

    images, labels = load_digits(return_X_y=True)
    x, held_x, y, held_y = train_test_split(images / 16, labels, random_state=0)
    model = MLPClassifier(
        (flags.units,),
        solver=flags.solver,
        learning_rate_init=flags.lr,
        momentum=flags.momentum,
        random_state=0,
    )
    reporter = hypertune.HyperTune()
    for epoch in range(1, flags.epochs + 1):
        accuracy = model.partial_fit(x, y, classes=range(10)).score(held_x, held_y)
        reporter.report_hyperparameter_tuning_metric("accuracy", accuracy, global_step=epoch)


if __name__ == "__main__":
    main()
