"""Large spaces of architectures, as formulas. None helped to choose the controller's constants."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from spaces import Rng, Spec, Values, categorical

OPS = ["a", "b", "c", "d", "e"]
KERNELS = ["3", "5", "7"]
WIDTHS = ["1", "2", "3", "4", "6"]
BLOCKS = 25


@dataclass
class Landscape:
    name: str
    parameters: list[Spec]
    # It gives a reward and a cost. The generator makes each variant differ.
    make: Callable[[Rng], Callable[[Values], tuple[float, float]]]
    # The deviation of what is added to each reward before a search sees it.
    noise: float
    limit: float | None = None


def stack(rng: Rng) -> Callable[[Values], tuple[float, float]]:
    """Accuracy that saturates with capacity, likes some neighbours and suffers at bottlenecks."""
    skill = rng.uniform(0.2, 1, (BLOCKS, len(OPS), len(KERNELS)))
    harmony = rng.normal(0, 0.15, (len(OPS), len(OPS)))
    gate = rng.normal(0.05, 0.1, (BLOCKS, len(OPS)))
    price = rng.uniform(0.5, 1.5, len(OPS))

    def f(values: Values) -> tuple[float, float]:
        blocks = np.arange(BLOCKS)
        op = np.array([OPS.index(values[f"op{i}"]) for i in blocks])
        kernel = np.array([KERNELS.index(values[f"kernel{i}"]) for i in blocks])
        width = np.array([float(values[f"width{i}"]) for i in blocks])
        gated = np.array([values[f"gate{i}"] == "on" for i in blocks])
        capacity = (skill[blocks, op, kernel] * np.log1p(width) + gate[blocks, op] * gated).sum()
        capacity += harmony[op[:-1], op[1:]].sum() - 0.1 * np.abs(np.diff(np.log(width))).sum()
        cost = (price[op] * width * (1 + kernel / 2)).sum()
        return float(100 * (1 - np.exp(-capacity / 20))), float(cost)

    return f


def chain(rng: Rng) -> Callable[[Values], tuple[float, float]]:
    """Kauffman's NK landscape: each of 200 switches scores at random with its next three."""
    scores = rng.rand(200, 16)

    def f(values: Values) -> tuple[float, float]:
        bits = np.array([values[f"s{i}"] == "on" for i in range(200)], dtype=int)
        windows = sum(np.roll(bits, -shift) << shift for shift in range(4))
        return float(100 * scores[np.arange(200), windows].mean()), 0.0

    return f


def tree(rng: Rng) -> Callable[[Values], tuple[float, float]]:
    """A random network of the active decisions, so that all of them act together."""
    keys = [(f"cell{i}", op) for i in range(30) for op in OPS]
    keys += [(f"cell{i}{op}", kernel) for i in range(30) for op in OPS[:3] for kernel in KERNELS]
    first = {key: rng.normal(0, 0.2, 24) for key in keys}
    second = rng.normal(size=24)
    return lambda values: (float(np.tanh(sum(first[key] for key in values.items())) @ second), 0.0)


STACK = [
    categorical(f"{name}{i}", options)
    for i in range(BLOCKS)
    for name, options in (
        ("op", OPS),
        ("kernel", KERNELS),
        ("width", WIDTHS),
        ("gate", ["on", "off"]),
    )
]
TREE = [
    categorical(f"cell{i}", OPS, [([op], categorical(f"cell{i}{op}", KERNELS)) for op in OPS[:3]])
    for i in range(30)
]
LANDSCAPES = [
    Landscape("stack-100", STACK, stack, noise=0.1),
    Landscape("limited-100", STACK, stack, noise=0.1, limit=90),
    Landscape("chain-200", [categorical(f"s{i}", ["on", "off"]) for i in range(200)], chain, 0),
    Landscape("tree-120", TREE, tree, noise=0.2),
]
