"""Writes scikit-learn's digits as FOLDER/train.csv and dev.csv, label first."""

import sys
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

images, labels = load_digits(return_X_y=True)
splits = train_test_split(np.column_stack([labels, images]), random_state=0)
for name, rows in zip(("train", "dev"), splits, strict=True):
    np.savetxt(Path(sys.argv[1], f"{name}.csv"), rows, fmt="%d", delimiter=",")
