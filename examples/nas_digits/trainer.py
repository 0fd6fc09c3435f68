"""Trains one architecture on handwritten digits, and reports its accuracy and its cost."""

import argparse
import json
import os
import time
from pathlib import Path

import hypertune
import numpy as np
import pyglove as pg
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from space import network
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter


def mounted(path: str) -> Path:
    return Path(path.replace("gs://", "/gcs/", 1))


def inputs_of(images: NDArray[np.float64], names: list[str]) -> NDArray[np.float64]:
    features = {
        "pixels": images,
        "row_sums": images.sum(axis=2) / 4,
        "column_sums": images.sum(axis=1) / 4,
        "edges_across": np.diff(images, axis=2),
        "edges_down": np.diff(images, axis=1),
    }
    return np.hstack([features[name].reshape(len(images), -1) for name in names])


def decisions_of(flags: argparse.Namespace) -> str:
    """On Vertex, a trial that retrains gets a suggestion that it must ignore."""
    if not flags.retrain_search_job_trials:
        return str(flags.nas_params_str)
    listed = flags.retrain_search_job_trials.split(",")[int(os.environ["CLOUD_ML_TRIAL_ID"]) - 1]
    return mounted(f"{flags.retrain_search_job_dir}/{listed}/nas_params_str.json").read_text()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nas_params_str", required=True)
    parser.add_argument("--job-dir", type=mounted, required=True)
    parser.add_argument("--retrain_search_job_dir")
    parser.add_argument("--retrain_search_job_trials")
    parser.add_argument("--epochs", type=int, default=10)
    flags = parser.parse_args()

    decisions = decisions_of(flags)
    flags.job_dir.mkdir(parents=True, exist_ok=True)
    (flags.job_dir / "nas_params_str.json").write_text(decisions)
    chosen = pg.materialize(network(), json.loads(decisions))

    digits = load_digits()
    inputs = inputs_of(digits.images / 16, chosen.features)
    x, held_x, y, held_y = train_test_split(inputs, digits.target, random_state=0)
    model = MLPClassifier(
        list(chosen.widths),
        chosen.activation,
        learning_rate_init=10**chosen.log_rate,
        batch_size=64,
        random_state=0,
    )

    logs = mounted(os.environ.get("AIP_TENSORBOARD_LOG_DIR", f"{flags.job_dir}/logs"))
    logs.mkdir(parents=True, exist_ok=True)
    report = hypertune.HyperTune().report_hyperparameter_tuning_metric
    with (logs / f"events.out.tfevents.{int(time.time())}.digits").open("wb", 0) as file:
        for epoch in range(1, flags.epochs + 1):
            accuracy = model.partial_fit(x, y, classes=range(10)).score(held_x, held_y)
            event = Event(wall_time=time.time(), step=epoch)
            event.summary.value.add(tag="accuracy", simple_value=accuracy)
            event.summary.value.add(tag="loss", simple_value=model.loss_)
            RecordWriter(file).write(event.SerializeToString())
            report("accuracy", accuracy, global_step=epoch)
    flops = 2 * sum(weights.size for weights in model.coefs_)
    report("model_flops", flops, global_step=flags.epochs)
    print(f"accuracy {accuracy:.3f} with {flops} FLOPs")


if __name__ == "__main__":
    main()
