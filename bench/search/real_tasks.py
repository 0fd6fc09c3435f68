"""Tuning tasks made from published records of real trainings.

The records are not in this repository. docs/performance.md says what the data folder holds.
"""

import functools
import json
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from optimisers import seed_of
from spaces import LINEAR, LOG, Array, Spec, Values, bounds, categorical, double, integer, options

# The random settings from which a task's best and random search's regret are estimated.
SAMPLE = 20_000


@dataclass
class Task:
    name: str
    parameters: list[Spec]
    # The result of training with each of these settings. Lower is better.
    results: Callable[[list[Values]], Array]
    # The loss after each epoch, if the records have it.
    curve: Callable[[Values], list[float]] | None = None
    # A trial's result is its best epoch's, and not its last.
    keeps_best: bool = False
    # The lowest result, if it is known.
    best: float | None = None


def settings_at(parameters: list[Spec], points: Array) -> list[Values]:
    """Maps rows of the unit cube to settings, so that uniform rows give random search's."""
    columns = []
    for spec, units in zip(parameters, points.T, strict=True):
        if values := options(spec):
            columns.append([values[min(int(u * len(values)), len(values) - 1)] for u in units])
            continue
        low, high = bounds(spec)
        margin = 0.5 * ("integerValueSpec" in spec)
        a, b = low - margin, high + margin
        numbers = a * (b / a) ** units if spec["scaleType"] == LOG else a + (b - a) * units
        columns.append(np.clip(numbers.round() if margin else numbers, low, high).tolist())
    names = [spec["parameterId"] for spec in parameters]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def reference(task: Task) -> dict[str, float]:
    """The best result that can be found, and the median best of 20 and of 50 random trials."""
    rng, count = np.random.RandomState(seed_of(task.name)), len(task.parameters)
    points = rng.rand(SAMPLE, count)
    sample = task.results(settings_at(task.parameters, points))
    best = sample.min() if task.best is None else task.best
    for point in points[np.argsort(sample)[:10]] if task.best is None else ():
        for width in np.geomspace(0.4, 0.005, 30):
            moves = width * rng.randn(48, count) * (rng.rand(48, count) < 0.5)
            near = np.vstack([point, np.clip(point + moves, 0, 1)])
            results = task.results(settings_at(task.parameters, near))
            point, best = near[results.argmin()], min(best, results.min())
    by_chance = {str(n): float(np.quantile(sample, 1 - 0.5 ** (1 / n))) for n in (20, 50)}
    return {"best": float(best), **by_chance}


@dataclass
class Scenario:
    """One of YAHPO Gym's models, each of which was fitted to real trainings on several datasets."""

    # The model's inputs, in its order. The first category is the dataset.
    categories: list[str]
    numbers: list[str]
    fixed: Values
    # Which of the model's outputs is the validation accuracy.
    output: int = 0
    epochs: list[int] = field(default_factory=list)


SCENARIOS = {
    "lcbench": Scenario(
        categories=["OpenML_task_id"],
        numbers=[
            *("epoch", "batch_size", "learning_rate", "momentum", "weight_decay", "num_layers"),
            *("max_units", "max_dropout"),
        ],
        fixed={"epoch": 52},
        output=1,
        epochs=list(range(1, 53)),
    ),
    "rbv2_rpart": Scenario(
        categories=["task_id", "num.impute.selected.cpo"],
        numbers=["cp", "maxdepth", "minbucket", "minsplit", "trainsize", "repl"],
        fixed={"trainsize": 1, "repl": 10},
    ),
    # The booster is fixed, since Optuna's Gaussian process draws conditional parameters at random.
    "rbv2_xgboost": Scenario(
        categories=["task_id", "booster", "num.impute.selected.cpo"],
        numbers=[
            *("nrounds", "eta", "gamma", "lambda", "alpha", "subsample", "max_depth"),
            *("min_child_weight", "colsample_bytree", "colsample_bylevel", "rate_drop"),
            *("skip_drop", "trainsize", "repl"),
        ],
        fixed={"trainsize": 1, "repl": 10, "booster": "gbtree", "rate_drop": 0, "skip_drop": 0},
    ),
}


def spec_of(entry: dict[str, Any]) -> Spec:
    """From an entry of a ConfigSpace file."""
    if entry["type"] == "categorical":
        return categorical(entry["name"], entry["choices"])
    kind = integer if entry["type"] == "uniform_int" else double
    return kind(entry["name"], entry["lower"], entry["upper"], LOG if entry["log"] else LINEAR)


def yahpo_tasks(data: Path, name: str) -> list[Task]:
    """A task for each dataset of the scenario, in the order of their numbers."""
    import onnxruntime

    scenario, folder = SCENARIOS[name], data / name
    space = json.loads((folder / "config_space.json").read_text())["hyperparameters"]
    entries = {entry["name"]: entry for entry in space}
    codes = json.loads((folder / "encoding.json").read_text())
    threads = onnxruntime.SessionOptions()
    threads.intra_op_num_threads = threads.inter_op_num_threads = 1
    model = onnxruntime.InferenceSession(str(folder / "model.onnx"), threads)

    def results(dataset: str, settings: list[Values]) -> Array:
        rows = [scenario.fixed | {scenario.categories[0]: dataset} | one for one in settings]
        categories = [[codes[key][row[key]] for key in scenario.categories] for row in rows]
        numbers = [[row[key] for key in scenario.numbers] for row in rows]
        inputs = {"x_cat": np.int32(categories), "x_cont": np.float32(numbers)}
        return -model.run(None, inputs)[0][:, scenario.output].astype(float)

    def curve(dataset: str, values: Values) -> list[float]:
        return list(results(dataset, [values | {"epoch": epoch} for epoch in scenario.epochs]))

    inputs = scenario.categories[1:] + scenario.numbers
    return [
        Task(
            name=f"{name}-{dataset}",
            parameters=[spec_of(entries[key]) for key in inputs if key not in scenario.fixed],
            results=functools.partial(results, dataset),
            curve=functools.partial(curve, dataset) if scenario.epochs else None,
        )
        for dataset in sorted(entries[scenario.categories[0]]["choices"], key=int)
    ]


def taskset_task(path: Path) -> Task:
    """TaskSet trained a recurrent network with 1,000 settings of Adam, each drawn on log scales.

    A setting gets the validation curve of the nearest that was trained. Each parameter counts in
    that distance by its importance to a forest of trees.
    """
    from sklearn.ensemble import ExtraTreesRegressor

    runs = json.loads(path.read_text())
    names = sorted(runs[0]["hp"])
    settings = np.array([[run["hp"][name] for name in names] for run in runs])
    # It is 1 - beta that was drawn on a log scale.
    settings = np.where([name.startswith("beta") for name in names], 1 - settings, settings)
    # The first loss is from before training. A run that diverged to NaN is given a huge loss.
    curves = np.nan_to_num(np.array([run["valid"]["loss"][1:] for run in runs], float), nan=1e6)
    bests, places = curves.min(axis=1), np.log(settings)
    forest = ExtraTreesRegressor(50, min_samples_leaf=3, random_state=0)
    importances = forest.fit(places, np.minimum(bests, math.log(2))).feature_importances_
    weights = importances / places.var(axis=0)

    def nearest(values: Values) -> int:
        return int(((places - np.log([values[name] for name in names])) ** 2 @ weights).argmin())

    return Task(
        name="taskset-" + path.stem.partition("imdb_")[2],
        parameters=[
            double(name, column.min(), column.max(), LOG)
            for name, column in zip(names, settings.T, strict=True)
        ],
        results=lambda many: bests[[nearest(values) for values in many]],
        curve=lambda values: list(curves[nearest(values)]),
        keeps_best=True,
        best=float(bests.min()),
    )


def taskset_tasks(data: Path, first: int) -> list[Task]:
    return [taskset_task(path) for path in sorted((data / "taskset").glob("*.json"))[first::2]]


# The optimiser's constants were chosen on PRACTICE, and never on HELD_OUT. Once a constant is
# changed because of a held-out group, move that group to PRACTICE and find another.
Groups = dict[str, Callable[[Path], list[Task]]]
PRACTICE: Groups = {
    "LCBench": lambda data: yahpo_tasks(data, "lcbench")[::2],
    "TaskSet A": lambda data: taskset_tasks(data, 0),
    "Decision trees": lambda data: yahpo_tasks(data, "rbv2_rpart")[::15],
}
HELD_OUT: Groups = {
    "XGBoost": lambda data: yahpo_tasks(data, "rbv2_xgboost")[:60:10],
    "TaskSet B": lambda data: taskset_tasks(data, 1),
}
