"""Fits a line to noisy points of y = 3x + 1, and saves it. Needs nothing but Python."""

import json
import random
from pathlib import Path
from statistics import fmean

LEARNING_RATE = 0.5

random.seed(0)
xs = [random.uniform(-1, 1) for _ in range(1000)]
points = [(x, 3 * x + 1 + random.gauss(0, 0.1)) for x in xs]

weight, bias = 0.0, 0.0
for step in range(50):
    errors = [weight * x + bias - y for x, y in points]
    weight -= LEARNING_RATE * fmean((weight * x + bias - y) * x for x, y in points)
    bias -= LEARNING_RATE * fmean(errors)
    if step % 10 == 0:
        print(f"step {step} loss {fmean(error**2 for error in errors):.3f}")

Path("model.json").write_text(json.dumps({"weight": weight, "bias": bias}))
