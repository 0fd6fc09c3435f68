"""examples/nas_digits, as its script runs it."""

import json
import subprocess

import pytest
from harness import PROGRAM, ROOT
from nas_jobs import metrics_of
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def test_architecture_search(shunter):
    (shunter.work / "shunter").symlink_to(PROGRAM)
    path = {"PATH": f"{shunter.work}:{shunter.environment['PATH']}"}
    command = [ROOT / "examples/nas_digits/run.sh", "4"]
    subprocess.run(command, env=shunter.environment | path, cwd=shunter.work, check=True)
    best = json.loads((shunter.work / "trials.json").read_text())[0]
    [again] = shunter.json("trials", "digits-nas-retrain")
    assert again["parameters"] == best["parameters"]
    metrics = metrics_of(again["searchTrial"])
    assert metrics["accuracy"] > 0.9
    assert metrics["model_flops"] <= 20000
    [events] = shunter.state.glob("buckets/**/nas/train/1/logs/*tfevents*")
    curve = EventAccumulator(str(events)).Reload().Scalars("accuracy")
    assert (len(curve), curve[-1].value) == (40, pytest.approx(metrics["accuracy"]))
