"""Problems unlike the main ten, to show whether the optimiser generalises.

PRACTICE was used, with the main ten, to choose the optimiser's constants. HELD_OUT was not. Once a
constant is changed because of a held-out problem, move that problem to PRACTICE and write another.
"""

import math

import numpy as np
from spaces import (
    LOG,
    Array,
    Function,
    Problem,
    Rng,
    Values,
    categorical,
    cube,
    discrete,
    double,
    integer,
    log_unit,
    off_centre,
    point,
    rotated,
    rotation,
)


def levy(z: Array) -> float:
    w = 1 + z / 4
    middle = (w[:-1] - 1) ** 2 * (1 + 10 * np.sin(math.pi * w[:-1] + 1) ** 2)
    last = (w[-1] - 1) ** 2 * (1 + math.sin(2 * math.pi * w[-1]) ** 2)
    return float(math.sin(math.pi * w[0]) ** 2 + middle.sum() + last)


def styblinski_tang(rng: Rng) -> Function:
    """Two basins along each axis."""
    flip, shift = rng.choice([-1, 1], 4), rng.uniform(-0.7, 0.7, 4)

    def f(p: Values) -> float:
        z = flip * (10 * point(p, 4) - 5) + shift
        return float(np.sum(z**4 - 16 * z**2 + 5 * z) / 2)

    return f


def plateau(rng: Rng) -> Function:
    """An accuracy that stays at chance over most of the space."""
    optimum, widths = off_centre(rng, 6), rng.permutation([40, 15, 6, 2, 0.5, 0.1])

    def f(p: Values) -> float:
        gap = widths @ (point(p, 6) - optimum) ** 2
        return 0.1 + 0.85 * math.exp(-gap) if gap < 3 else 0.1

    return f


def edge(rng: Rng) -> Function:
    """More is better along three axes, as with a model's size, so the best is on the boundary."""
    optimum, flip = off_centre(rng, 4), rng.rand(3) < 0.5

    def f(p: Values) -> float:
        u = point(p, 7)
        size = np.where(flip, 1 - u[4:], u[4:])
        shortfall = np.array([0.5, 0.3, 0.1]) @ (np.exp(-2 * size) - math.exp(-2))
        gaps = np.abs(u[:4] - optimum) ** 1.5
        return float(shortfall + np.array([2, 1, 0.5, 0.2]) @ gaps * (1 + size[0]))

    return f


def memory(rng: Rng) -> Function:
    """Bigger is better until it does not fit, and one trial in ten is lost whatever it is."""
    rate, luck = off_centre(rng, 1)[0], np.random.RandomState(rng.randint(1 << 30))

    def f(p: Values) -> float | None:
        if p["width"] * p["layers"] * p["batch"] > 2**17 or luck.rand() < 0.1:
            return None
        size = 8 / math.sqrt(p["width"]) + 1 / p["layers"] + 2 / p["batch"]
        best_rate = rate - 0.03 * math.log(p["width"] / 256)
        return float(size + 3 * (log_unit(p["rate"], 1e-5, 1e-1) - best_rate) ** 2)

    return f


def cells(rng: Rng) -> Function:
    """Eight choices of four, where neighbours interact."""
    own, pair = rng.exponential(1, (8, 4)), rng.exponential(0.5, (7, 4, 4))
    least = own[0]
    for i in range(7):
        least = (least[:, None] + pair[i]).min(axis=0) + own[i + 1]

    def f(p: Values) -> float:
        k = ["abcd".index(p[f"op{i}"]) for i in range(8)]
        return float(own[range(8), k].sum() + pair[range(7), k[:-1], k[1:]].sum() - least.min())

    return f


def terraces(rng: Rng) -> Function:
    """A tilted cone cut into flat rings, along four of 24 axes."""
    optimum, axes, turn = off_centre(rng, 4), rng.permutation(24)[:4], rotation(rng, 4)
    slopes = np.array([80, 60, 40, 25])
    return lambda p: float(np.linalg.norm(slopes * (turn @ (point(p, 24)[axes] - optimum))) // 1)


def mistakes(rng: Rng) -> Function:
    """How many of 300 examples a plane puts on the wrong side. Three of 16 axes set the plane."""
    optimum, axes, examples = off_centre(rng, 3), rng.permutation(16)[:3], rng.randn(300, 4)

    def f(p: Values) -> float:
        tilt = examples[:, 1:] @ (point(p, 16)[axes] - optimum)
        return float(np.sum(examples[:, 0] * (examples[:, 0] + 2 * tilt) < 0))

    return f


def ledges(rng: Rng) -> Function:
    """Each setting is rounded before it is used, and five of 18 matter."""
    optimum, axes = off_centre(rng, 5), rng.permutation(18)[:5]
    weights = np.array([1, 0.8, 0.5, 0.3, 0.1])
    return lambda p: float(weights @ np.abs(np.round(25 * (point(p, 18)[axes] - optimum))) ** 1.3)


def goldstein_price(rng: Rng) -> Function:
    shift, turn = rng.uniform(-0.4, 0.4, 2), rotation(rng, 2)

    def f(p: Values) -> float:
        x, y = turn @ (4 * point(p, 2) - 2) + shift
        a = 1 + (x + y + 1) ** 2 * (19 - 14 * x + 3 * x * x - 14 * y + 6 * x * y + 3 * y * y)
        b = 18 - 32 * x + 12 * x * x + 48 * y - 36 * x * y + 27 * y * y
        return float(a * (30 + (2 * x - 3 * y) ** 2 * b))

    return f


def stairs(rng: Rng) -> Function:
    """Flat steps, as a count of errors has, with three of twenty axes that matter."""
    optimum, axes = off_centre(rng, 3), rng.permutation(20)[:3]
    return lambda p: float(np.floor(60 * np.abs(point(p, 20)[axes] - optimum).sum()))


def families(rng: Rng) -> Function:
    """Three kinds of model. The best is the hardest to tune."""
    c = off_centre(rng, 7)

    def f(p: Values) -> float:
        if p["model"] == "linear":
            return float(0.2 + 0.3 * abs(log_unit(p["penalty"], 1e-4, 1e2) - c[0]))
        if p["model"] == "forest":
            return float(0.1 + 0.4 * (p["features"] - c[1]) ** 2 + 0.1 * math.exp(-p["depth"] / 5))
        work = log_unit(p["shrinkage"], 1e-3, 1) + log_unit(p["rounds"], 10, 1000) - c[2] - c[3]
        rest = abs(log_unit(p["shrinkage"], 1e-3, 1) - c[2]) / 4 + (p["subsample"] - c[4]) ** 2
        return float(0.6 * math.tanh(2 * work**2 + rest))

    return f


def digits(_rng: Rng) -> Function:
    """Really fits kernel ridge regression to scikit-learn's digits. The metric is its error."""
    from sklearn.datasets import load_digits

    images, labels = load_digits(return_X_y=True)
    order = np.random.RandomState(0).permutation(len(labels))[:700]
    images, targets = images[order] / 16 - images.mean(axis=0) / 16, np.eye(10)[labels[order]]
    left, strengths, _ = np.linalg.svd(images, full_matrices=False)

    def f(p: Values) -> float | None:
        x = (left * strengths ** (1 - p["whitening"]))[:, : p["components"]]
        x = x / x.std()
        dots = x @ x[:250].T
        squares = np.maximum((x**2).sum(1)[:, None] + (x[:250] ** 2).sum(1) - 2 * dots, 0)
        kernel = {
            "gauss": lambda: np.exp(-p["gamma"] * squares),
            "laplace": lambda: np.exp(-np.sqrt(p["gamma"] * squares)),
            "cubic": lambda: (1 + p["gamma"] * dots) ** 3,
        }[p["kernel"]]()
        weights = np.linalg.solve(kernel[:250] + p["ridge"] * np.eye(250), targets[:250])
        return float(((kernel[250:] @ weights - targets[250:]) ** 2).sum(axis=1).mean())

    return f


MEMORY_SPACE = [
    double("rate", 1e-5, 1e-1, LOG),
    integer("width", 32, 4096, LOG),
    integer("layers", 1, 24),
    discrete("batch", [8, 16, 32, 64, 128, 256], LOG),
]
LEAST_SIZE = min(
    8 / math.sqrt(min(4096, 2**17 // (layers * batch))) + 1 / layers + 2 / batch
    for layers in range(1, 25)
    for batch in (8, 16, 32, 64, 128)
)
FAMILIES_SPACE = [
    categorical(
        "model",
        ["linear", "forest", "boosting"],
        [
            (["linear"], double("penalty", 1e-4, 1e2, LOG)),
            (["forest"], double("features", 0, 1)),
            (["forest"], integer("depth", 1, 30)),
            (["boosting"], double("shrinkage", 1e-3, 1, LOG)),
            (["boosting"], integer("rounds", 10, 1000, LOG)),
            (["boosting"], double("subsample", 0, 1)),
        ],
    )
]
DIGITS_SPACE = [
    double("gamma", 1e-5, 10, LOG),
    double("ridge", 1e-6, 100, LOG),
    double("whitening", 0, 1),
    integer("components", 2, 50),
    categorical("kernel", ["gauss", "laplace", "cubic"]),
]

PRACTICE = [
    Problem("levy-5", cube(5), rotated(levy, 5, 15)),
    Problem("styblinski-4", cube(4), styblinski_tang, best=-156.66467),
    Problem("plateau-6", cube(6), plateau, best=0.95, goal="MAXIMIZE", noise=0.005),
    Problem("edge-7", cube(7), edge),
    Problem("memory-4", MEMORY_SPACE, memory, best=LEAST_SIZE),
    Problem("cells-8", [categorical(f"op{i}", "abcd") for i in range(8)], cells),
    Problem("terraces-24", cube(24), terraces),
    Problem("mistakes-16", cube(16), mistakes),
    Problem("ledges-18", cube(18), ledges),
]
HELD_OUT = [
    Problem("goldstein-2", cube(2), goldstein_price, best=3.0),
    Problem(
        "rastrigin-3",
        cube(3),
        rotated(lambda z: np.sum(z**2 + 10 * np.sin(z * math.pi) ** 2), 3, 8),
    ),
    Problem("ridge-10", cube(10), rotated(lambda z: abs(z[0]) + np.sum(np.cumsum(z) ** 2), 10, 2)),
    Problem("stairs-20", cube(20), stairs),
    Problem("families-7", FAMILIES_SPACE, families),
    Problem("digits-5", DIGITS_SPACE, digits, best=0.0),
]
