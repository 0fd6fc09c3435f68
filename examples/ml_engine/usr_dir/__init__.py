"""The user's own problem and model. The trainer knows them only by importing this folder."""

from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPClassifier
from tensor2tensor.utils import registry


@registry.problems.register
def digits(data_dir: Path, split: str) -> tuple[np.ndarray, np.ndarray]:
    rows = np.loadtxt(data_dir / f"{split}.csv", delimiter=",", dtype=int)
    return rows[:, 1:] / 16, rows[:, 0]


@registry.models.register
def perceptron(learning_rate: float, hidden_size: int) -> MLPClassifier:
    return MLPClassifier([hidden_size], learning_rate_init=learning_rate, random_state=0)


@registry.hparams_sets.register
def perceptron_base() -> dict[str, float]:
    return {"learning_rate": 1e-3, "hidden_size": 16}
