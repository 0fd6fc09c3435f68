import torch
from sklearn.datasets import load_digits
from torch.utils.data import TensorDataset


def splits() -> tuple[TensorDataset, TensorDataset]:
    """The training set, and every fourth image for validation."""
    digits = load_digits()
    images = torch.tensor(digits.data / 16, dtype=torch.float32)
    labels = torch.tensor(digits.target)
    held_out = torch.arange(len(labels)) % 4 == 0
    return (
        TensorDataset(images[~held_out], labels[~held_out]),
        TensorDataset(images[held_out], labels[held_out]),
    )
