"""The ten problems of the headline figure."""

import math

import numpy as np
from spaces import (
    LOG,
    REVERSE_LOG,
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


def branin(rng: Rng) -> Function:
    shift, flip = rng.uniform(-1.0, 1.0, 2), rng.rand(2) < 0.5

    def f(p: Values) -> float | None:
        u = point(p, 2)
        a, b = 15 * np.where(flip, 1 - u, u) + shift - (5, 0)
        valley = b - 5.1 * (a / (2 * math.pi)) ** 2 + 5 * a / math.pi - 6
        return float(valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(a) + 10)

    return f


def rosenbrock(z: Array) -> Array:
    z = z + 1
    return np.sum(100 * (z[1:] - z[:-1] ** 2) ** 2 + (1 - z[:-1]) ** 2)


def ackley(z: Array) -> Array:
    return (
        20
        + math.e
        - 20 * np.exp(-0.2 * np.sqrt(np.mean(z**2)))
        - np.exp(np.mean(np.cos(2 * math.pi * z)))
    )


def hartmann(rng: Rng) -> Function:
    heights = np.array([1.0, 1.2, 3.0, 3.2])
    widths = np.array(
        [
            [10, 3, 17, 3.5, 1.7, 8],
            [0.05, 10, 17, 0.1, 8, 14],
            [3, 3.5, 1.7, 10, 17, 8],
            [17, 8, 0.05, 10, 0.1, 14],
        ]
    )
    peaks = 1e-4 * np.array(
        [
            [1312, 1696, 5569, 124, 8283, 5886],
            [2329, 4135, 8307, 3736, 1004, 9991],
            [2348, 1451, 3522, 2883, 3047, 6650],
            [4047, 8828, 8732, 5743, 1091, 381],
        ]
    )
    shift, flip = rng.uniform(-0.08, 0.08, 6), rng.rand(6) < 0.5

    def f(p: Values) -> float | None:
        u = point(p, 6)
        u = np.where(flip, 1 - u, u) + shift
        return float(heights @ np.exp(-np.sum(widths * (u - peaks) ** 2, axis=1)))

    return f


def sparse(rng: Rng) -> Function:
    """Twelve knobs whose weights halve from one to the next, as in most real tuning."""
    optimum, weights = off_centre(rng, 12), rng.permutation(0.5 ** np.arange(12))
    return lambda p: float(np.sqrt(weights @ (point(p, 12) - optimum) ** 2))


ACTIVATIONS, NORMS = ["relu", "gelu", "tanh", "swish"], ["none", "batch", "layer"]
BATCHES = [16, 32, 64, 128, 256, 512]


def mixed(rng: Rng) -> Function:
    """Every parameter type and scale. The best rate depends on the batch size and on the norm."""
    c = off_centre(rng, 3)
    depth, batch = rng.choice([2, 3, 4, 9, 10, 11]), rng.choice([0, 1, 4, 5])
    units = rng.choice([24, 40, 400, 700])
    activation_cost = dict(zip(ACTIVATIONS, rng.permutation([0, 0.08, 0.2, 0.5]), strict=True))
    norm_effect = dict(
        zip(NORMS, rng.permutation([(0, 0), (0.1, 0.15), (0.3, -0.15)]), strict=True)
    )

    def f(p: Values) -> float | None:
        norm_cost, norm_shift = norm_effect[p["norm"]]
        batch_gap = BATCHES.index(p["batch"]) - batch
        rate_gap = log_unit(p["rate"], 1e-6, 1.0) - c[0] - 0.04 * batch_gap - norm_shift
        return float(
            (12 if rate_gap > 0 else 4) * rate_gap**2
            + 0.015 * batch_gap**2
            + 0.8 * (log_unit(1.009 - p["momentum"], 0.01, 0.999) - c[1]) ** 2
            + 0.6 * (p["dropout"] / 0.8 - c[2]) ** 2
            + 0.006 * (p["depth"] - depth) ** 2
            + 0.04 * math.log(p["units"] / units) ** 2
            + activation_cost[p["activation"]]
            + norm_cost
        )

    return f


def conditional(rng: Rng) -> Function:
    """Three branches with their own knobs, one of them nested two deep."""
    c = off_centre(rng, 9)
    floor = dict(zip(["sgd", "adam", "lion"], rng.permutation([0, 0.06, 0.15]), strict=True))

    def f(p: Values) -> float | None:
        rate = log_unit(p["rate"], 1e-5, 1.0)
        if p["optimizer"] == "sgd":
            loss = 3 * (rate - c[0]) ** 2 + 2 * (p["momentum"] - c[1]) ** 2
            loss += 2 * (p["decay_at"] - c[2]) ** 2 if p["schedule"] == "step" else 0.08
        elif p["optimizer"] == "adam":
            loss = (
                3 * (rate - c[3]) ** 2
                + 2 * (p["beta"] - c[4]) ** 2
                + (log_unit(p["epsilon"], 1e-10, 1e-2) - c[5]) ** 2
            )
        else:
            loss = 5 * (rate - c[6]) ** 2 + 2 * (p["beta"] - c[7]) ** 2
        return float(floor[p["optimizer"]] + loss + (log_unit(p["l2"], 1e-7, 1e-1) - c[8]) ** 2)

    return f


def cliff(rng: Rng) -> Function:
    """A bowl whose bottom is 0.05 from an infeasible half-space, and near an infeasible ball."""
    optimum, turn = off_centre(rng, 5), rotation(rng, 5)
    outward = (optimum - 0.5) / np.linalg.norm(optimum - 0.5)
    normal = 0.4 * outward + turn[0] - (turn[0] @ outward) * outward
    normal /= np.linalg.norm(normal)
    hole = optimum - 0.55 * outward

    def f(p: Values) -> float | None:
        u = point(p, 5)
        if normal @ (u - optimum) > 0.05 or np.linalg.norm(u - hole) < 0.42:
            return None
        return float(np.array([1, 2, 3, 5, 8]) @ (turn @ (u - optimum)) ** 2)

    return f


def mlp(_rng: Rng) -> Function:
    """Really trains a one-hidden-layer network with momentum SGD; the metric is validation MSE.

    The data (Friedman's first regression function) are the same in every variant.
    A run that diverges is infeasible.
    """
    fixed = np.random.RandomState(7)
    x = fixed.rand(512, 8)
    y = (
        10 * np.sin(math.pi * x[:, 0] * x[:, 1])
        + 20 * (x[:, 2] - 0.5) ** 2
        + 10 * x[:, 3]
        + 5 * x[:, 4]
        + 0.5 * fixed.normal(size=512)
    )
    x, y = np.c_[(x - 0.5) * 12**0.5, np.ones(512)], (y - y.mean()) / y.std()
    first, second, order = (
        fixed.normal(size=(9, 64)),
        fixed.normal(size=64),
        fixed.randint(256, size=(120, 64)),
    )

    def f(p: Values) -> float | None:
        units, relu = p["units"], p["activation"] == "relu"
        w, v = first[:, :units] * p["init"] / 3, second[:units] / units
        step_w, step_v = np.zeros_like(w), np.zeros_like(v)
        with np.errstate(all="ignore"):
            for t, rows in enumerate(order[:, : int(p["batch"])]):
                inputs = x[rows]
                h = np.maximum(inputs @ w, 0) if relu else np.tanh(inputs @ w)
                error = (h @ v - y[rows]) / len(rows)
                back = error[:, None] * v * (h > 0 if relu else 1 - h * h)
                step_w = p["momentum"] * step_w + inputs.T @ back + p["l2"] * w
                step_v = p["momentum"] * step_v + error @ h + p["l2"] * v
                rate = p["rate"] * (1 - t / len(order))
                w, v = w - rate * step_w, v - rate * step_v
            h = np.maximum(x[256:] @ w, 0) if relu else np.tanh(x[256:] @ w)
            loss = float(np.mean((h @ v - y[256:]) ** 2))
        return loss if loss < 100 else None

    return f


MAIN = [
    Problem("branin-2", parameters=cube(2), make=branin, best=5 / (4 * math.pi)),
    Problem("rosenbrock-4", parameters=cube(4), make=rotated(rosenbrock, 4, 4.0)),
    Problem("hartmann-6", parameters=cube(6), make=hartmann, best=3.322368, goal="MAXIMIZE"),
    Problem("ackley-8", parameters=cube(8), make=rotated(ackley, 8, 20.0)),
    Problem("sparse-12", parameters=cube(12), make=sparse),
    Problem(
        "mixed-8",
        make=mixed,
        parameters=[
            double("rate", 1e-6, 1.0, LOG),
            double("momentum", 0.01, 0.999, REVERSE_LOG),
            double("dropout", 0.0, 0.8),
            integer("depth", 1, 12),
            integer("units", 16, 1024, LOG),
            discrete("batch", BATCHES, LOG),
            categorical("activation", ACTIVATIONS),
            categorical("norm", NORMS),
        ],
    ),
    Problem(
        "conditional-8",
        make=conditional,
        parameters=[
            double("rate", 1e-5, 1.0, LOG),
            double("l2", 1e-7, 1e-1, LOG),
            categorical(
                "optimizer",
                ["sgd", "adam", "lion"],
                [
                    (["sgd"], double("momentum", 0.0, 1.0)),
                    (
                        ["sgd"],
                        categorical(
                            "schedule",
                            ["constant", "step"],
                            [(["step"], double("decay_at", 0.0, 1.0))],
                        ),
                    ),
                    (["adam", "lion"], double("beta", 0.0, 1.0)),
                    (["adam"], double("epsilon", 1e-10, 1e-2, LOG)),
                ],
            ),
        ],
    ),
    Problem(
        "noisy-5",
        parameters=cube(5),
        make=rotated(lambda z: np.log1p(np.array([1, 2, 4, 8, 16]) @ z**2), 5, 1.5),
        noise=0.15,
    ),
    Problem("infeasible-5", parameters=cube(5), make=cliff),
    Problem(
        "mlp-7",
        make=mlp,
        best=0.0241,
        parameters=[  # best found in about 8,000 evaluations
            double("rate", 1e-4, 2.0, LOG),
            double("momentum", 0.01, 0.999, REVERSE_LOG),
            double("l2", 1e-6, 1.0, LOG),
            double("init", 0.01, 10.0, LOG),
            integer("units", 2, 64, LOG),
            discrete("batch", [4, 8, 16, 32, 64], LOG),
            categorical("activation", ["relu", "tanh"]),
        ],
    ),
]
