"""Softmax regression on handwritten digits, as a trial or data-parallel across replicas."""

import argparse
import os
from pathlib import Path

import hypertune
import numpy as np
from shunter.collective import Group

FEATURES = 4000
STEPS = 100
RANK = int(os.environ["RANK"])
WORLD_SIZE = int(os.environ["WORLD_SIZE"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--rate", type=float, required=True)
    flags = parser.parse_args()

    data = np.load(flags.data)
    # Random features. The gradient of the pixels alone would be too small to go to reducers.
    projection = np.random.default_rng(0).normal(0, 0.2, (64, FEATURES))
    features = np.tanh(data["train_x"][RANK::WORLD_SIZE] @ projection) / 8
    targets = np.eye(10)[data["train_y"][RANK::WORLD_SIZE]]
    print(f"replica {RANK} of {WORLD_SIZE} has {len(features)} images")

    weights = np.zeros((FEATURES, 10))
    with Group() as group:
        for _ in range(STEPS):
            scores = features @ weights
            scores = np.exp(scores - scores.max(axis=1, keepdims=True))
            errors = scores / scores.sum(axis=1, keepdims=True) - targets
            weights -= flags.rate * group.allreduce(features.T @ errors) / len(data["train_y"])
    if RANK > 0:
        return

    guesses = (np.tanh(data["validation_x"] @ projection) @ weights).argmax(axis=1)
    accuracy = float(np.mean(guesses == data["validation_y"]))
    print(f"validation accuracy {accuracy:.3f}")
    if "CLOUD_ML_TRIAL_ID" in os.environ:
        hypertune.HyperTune().report_hyperparameter_tuning_metric("accuracy", accuracy)
    folder = Path(os.environ["AIP_MODEL_DIR"].replace("gs://", "/gcs/", 1))
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / "model.npz", projection=projection, weights=weights)


if __name__ == "__main__":
    main()
