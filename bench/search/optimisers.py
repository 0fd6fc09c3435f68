"""shunter and its peers behind one interface: `ask` for a trial, and `tell` its result."""

import json
import math
import subprocess
import warnings
import zlib
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from measuring import Service
from spaces import LOG, REVERSE_LOG, Spec, Values, assign, bounds, options

STUDIES = "/v1/projects/local-project/locations/us-central1/studies"
# What `tell` needs to know the trial again.
Handle = Any


class Optimiser(Protocol):
    def ask(self, count: int) -> list[tuple[Handle, Values]]: ...

    def tell(self, handle: Handle, value: float | None) -> None: ...

    def close(self) -> None: ...


def seed_of(*parts: object) -> int:
    return zlib.crc32(repr(parts).encode())


def as_loss(value: float | None, goal: str) -> float:
    return math.inf if value is None else -value if goal == "MAXIMIZE" else value


class Random:
    def __init__(self, specs: list[Spec], seed: int) -> None:
        self.specs, self.rng = specs, np.random.RandomState(seed)

    def draw(self, spec: Spec) -> Any:  # noqa: ANN401
        if values := options(spec):
            return values[self.rng.randint(len(values))]
        low, high = bounds(spec)
        whole = "integerValueSpec" in spec
        a, b = (low - 0.5, high + 0.5) if whole else (low, high)
        u = self.rng.rand()
        value = a + (b - a) * u
        if spec["scaleType"] in (LOG, REVERSE_LOG):
            value = a * (b / a) ** u if spec["scaleType"] == LOG else a + b - a * (b / a) ** u
        return min(max(round(value) if whole else value, low), high)

    def ask(self, count: int) -> list[tuple[Handle, Values]]:
        return [(None, assign(self.specs, self.draw)) for _ in range(count)]

    def tell(self, handle: Handle, value: float | None) -> None:
        pass

    def close(self) -> None:
        pass


class Optuna:
    """A sampler with its defaults: "gp", or "tpe", which is multivariate and grouped."""

    def __init__(self, specs: list[Spec], goal: str, seed: int, sampler: str) -> None:
        import optuna
        import torch

        torch.set_num_threads(1)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        warnings.filterwarnings("ignore")
        self.specs, self.goal = specs, goal
        self.sampler = (
            optuna.samplers.GPSampler(seed=seed)
            if sampler == "gp"
            else optuna.samplers.TPESampler(seed=seed, multivariate=True, group=True)
        )
        self.random_sampler = optuna.samplers.RandomSampler(seed=seed)
        self.study = optuna.create_study(sampler=self.sampler)

    @staticmethod
    def choose(trial: Handle, spec: Spec) -> Any:  # noqa: ANN401
        name, values = spec["parameterId"], options(spec)
        if "categoricalValueSpec" in spec:
            return trial.suggest_categorical(name, values)
        if values:
            return values[trial.suggest_int(name, 0, len(values) - 1)]
        low, high = bounds(spec)
        suggest = trial.suggest_int if "integerValueSpec" in spec else trial.suggest_float
        value = suggest(name, low, high, log=spec["scaleType"] in (LOG, REVERSE_LOG))
        if spec["scaleType"] == REVERSE_LOG:
            return min(max(low + high - value, low), high)
        return value

    def ask_one(self) -> tuple[Handle, Values]:
        trial = self.study.ask()
        return trial, assign(self.specs, lambda spec: self.choose(trial, spec))

    def ask(self, count: int) -> list[tuple[Handle, Values]]:
        return [self.ask_one() for _ in range(count)]

    def ask_at_random(self) -> tuple[Handle, Values]:
        self.study.sampler = self.random_sampler
        asked = self.ask_one()
        self.study.sampler = self.sampler
        return asked

    def tell(self, handle: Handle, value: float | None) -> None:
        self.study.tell(handle, as_loss(value, self.goal))

    def close(self) -> None:
        pass


class GoogleVizier:
    """Google's open-source Vizier, run by the Python of its own virtual environment."""

    def __init__(self, python: Path, specs: list[Spec], goal: str, seed: int) -> None:
        self.goal = goal
        self.process = subprocess.Popen(
            [python, Path(__file__).with_name("google_vizier.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.send(json.dumps([specs, seed]))

    def send(self, line: str) -> None:
        print(line, file=self.process.stdin, flush=True)

    def ask(self, count: int) -> list[tuple[Handle, Values]]:
        assert count == 1
        assert self.process.stdout
        self.send("")
        return [(None, json.loads(self.process.stdout.readline()))]

    def tell(self, handle: Handle, value: float | None) -> None:
        self.send(str(as_loss(value, self.goal)))

    def close(self) -> None:
        self.process.communicate()


def measurement(value: float, step: int = 0) -> dict[str, Any]:
    return {"stepCount": step, "metrics": [{"metricId": "value", "value": value}]}


class Vizier:
    """A study, over REST."""

    def __init__(
        self, service: Service, specs: list[Spec], goal: str, seed: int, more: Spec | None = None
    ) -> None:
        self.service, self.specs, self.clients = service, specs, 0
        # The service drops a connection that was idle through a peer's turn. This one reopens.
        service.connection.close()
        spec = {"metrics": [{"metricId": "value", "goal": goal}], "parameters": specs}
        # A study's display name is its seed.
        study = {"displayName": f"bench-{seed}", "studySpec": spec | (more or {})}
        self.study = "/v1/" + service.post(STUDIES, study)["name"]

    def values_of(self, trial: dict[str, Any]) -> Values:
        given = {entry["parameterId"]: entry["value"] for entry in trial["parameters"]}
        return assign(self.specs, lambda spec: given[spec["parameterId"]])

    def ask(self, count: int) -> list[tuple[Handle, Values]]:
        self.clients += 1
        request = {"suggestionCount": count, "clientId": str(self.clients)}
        trials = self.service.post(self.study + "/trials:suggest", request)["response"]["trials"]
        return [("/v1/" + trial["name"], self.values_of(trial)) for trial in trials]

    def add(self, values: Values) -> Handle:
        parameters = [{"parameterId": name, "value": value} for name, value in values.items()]
        return (
            "/v1/" + self.service.post(self.study + "/trials", {"parameters": parameters})["name"]
        )

    def tell(self, handle: Handle, value: float | None) -> None:
        self.service.post(
            handle + ":complete",
            {"trialInfeasible": True}
            if value is None
            else {"finalMeasurement": measurement(value)},
        )

    def follow(self, handle: Handle, curve: list[float]) -> int:
        """Reports a curve until the trial is stopped, completes it, and returns its epochs."""
        for epoch, value in enumerate(curve, 1):
            report = {"measurement": measurement(value, epoch)}
            self.service.post(handle + ":addTrialMeasurement", report)
            if epoch == len(curve):
                break
            check = self.service.post(handle + ":checkTrialEarlyStoppingState", {})
            if check["response"].get("shouldStop"):
                break
        self.service.post(handle + ":complete", {})
        return epoch

    def close(self) -> None:
        self.service.call("DELETE", self.study, {})
