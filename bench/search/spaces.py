"""What a search problem is, and helpers for writing its space in the API's JSON."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Spec = dict[str, Any]
Values = dict[str, Any]
Rng = Any
Array = Any
# None means that the trial is infeasible.
Function = Callable[[Values], float | None]

LINEAR, LOG, REVERSE_LOG = "UNIT_LINEAR_SCALE", "UNIT_LOG_SCALE", "UNIT_REVERSE_LOG_SCALE"


@dataclass
class Problem:
    # No optimiser is told it.
    name: str
    parameters: list[Spec]
    # The generator places the optimum, so each variant differs.
    make: Callable[[Rng], Function]
    best: float = 0.0
    goal: str = "MINIMIZE"
    # The deviation of what is added to each value before the optimiser sees it.
    noise: float = 0.0


def double(name: str, low: float, high: float, scale: str = LINEAR) -> Spec:
    bounds = {"minValue": low, "maxValue": high}
    return {"parameterId": name, "scaleType": scale, "doubleValueSpec": bounds}


def integer(name: str, low: int, high: int, scale: str = LINEAR) -> Spec:
    bounds = {"minValue": low, "maxValue": high}
    return {"parameterId": name, "scaleType": scale, "integerValueSpec": bounds}


def discrete(name: str, values: Sequence[float], scale: str = LINEAR) -> Spec:
    return {"parameterId": name, "scaleType": scale, "discreteValueSpec": {"values": list(values)}}


def categorical(
    name: str, values: Sequence[str], children: Sequence[tuple[list[str], Spec]] = ()
) -> Spec:
    return {
        "parameterId": name,
        "categoricalValueSpec": {"values": list(values)},
        "conditionalParameterSpecs": [
            {"parentCategoricalValues": {"values": when}, "parameterSpec": child}
            for when, child in children
        ],
    }


def cube(dims: int) -> list[Spec]:
    return [double(f"x{i}", 0.0, 1.0) for i in range(dims)]


def point(values: Values, dims: int) -> Array:
    return np.array([values[f"x{i}"] for i in range(dims)])


def off_centre(rng: Rng, dims: int) -> Array:
    """A point of the unit cube at least 0.15 from the centre along every axis."""
    return 0.5 + rng.choice([-1, 1], dims) * rng.uniform(0.15, 0.4, dims)


def rotation(rng: Rng, dims: int) -> Array:
    q, r = np.linalg.qr(rng.normal(size=(dims, dims)))
    return q * np.sign(np.diag(r))


def rotated(shape: Callable[[Array], Any], dims: int, width: float) -> Callable[[Rng], Function]:
    """For a shape whose minimum is at the origin: it is moved off centre and turned."""

    def make(rng: Rng) -> Function:
        optimum, turn = off_centre(rng, dims), rotation(rng, dims)
        return lambda p: float(shape(width * turn @ (point(p, dims) - optimum)))

    return make


def log_unit(value: float, low: float, high: float) -> float:
    return math.log(value / low) / math.log(high / low)


def options(spec: Spec) -> list[Any]:
    """The values of a categorical or a discrete parameter; none for a range."""
    listed = spec.get("categoricalValueSpec") or spec.get("discreteValueSpec") or {}
    return list(listed.get("values", []))


def bounds(spec: Spec) -> tuple[float, float]:
    ends = spec.get("integerValueSpec") or spec["doubleValueSpec"]
    return ends["minValue"], ends["maxValue"]


def assign(specs: list[Spec], choose: Callable[[Spec], Any]) -> Values:
    """Calls `choose` for each active parameter, parents first."""
    values = {}
    for spec in specs:
        value = values[spec["parameterId"]] = choose(spec)
        for child in spec.get("conditionalParameterSpecs", ()):
            if value in child["parentCategoricalValues"]["values"]:
                values.update(assign([child["parameterSpec"]], choose))
    return values
