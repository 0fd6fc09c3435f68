"""Trains a registered model on a registered problem, and reports only through summaries."""

import argparse
import importlib
import pickle
import time
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from tensor2tensor.utils import registry


def mounted(uri: str) -> Path:
    return Path(uri.replace("gs://", "/gcs/", 1))


def parse_flags() -> tuple[argparse.Namespace, dict[str, Any]]:
    """Returns the flags, and the set of hyperparameters with a trial's values in it."""
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    for name in ("model", "problem", "hparams_set"):
        parser.add_argument(f"--{name}", required=True)
    for name in ("data_dir", "output_dir"):
        parser.add_argument(f"--{name}", type=mounted, required=True)
    parser.add_argument("--job-dir", type=mounted, help="replaces --output_dir; a trial's own")
    parser.add_argument("--t2t_usr_dir", help="the package that fills the registry")
    parser.add_argument("--train_steps", type=int, default=20)
    parser.add_argument("--local_eval_frequency", type=int, default=5)
    parser.add_argument("--worker_gpu", type=int, choices=[0], default=0)
    flags, _ = parser.parse_known_args()
    if flags.t2t_usr_dir:
        importlib.import_module(flags.t2t_usr_dir)

    # Which --hp_ flags there are is known only now.
    defaults = registry.hparams_sets[flags.hparams_set]()
    for name, value in defaults.items():
        parser.add_argument(f"--hp_{name}", type=type(value), default=value)
    flags = parser.parse_args()
    return flags, {name: getattr(flags, f"hp_{name}") for name in defaults}


def main() -> None:
    flags, hparams = parse_flags()
    problem = registry.problems[flags.problem]
    inputs, labels = problem(flags.data_dir, "train")
    held_out = problem(flags.data_dir, "dev")
    model = registry.models[flags.model](**hparams)

    output = flags.job_dir or flags.output_dir
    (output / "eval").mkdir(parents=True, exist_ok=True)
    with (output / f"eval/events.out.tfevents.{int(time.time())}").open("wb", 0) as file:
        summaries = RecordWriter(file)
        for step in range(1, flags.train_steps + 1):
            model.partial_fit(inputs, labels, classes=sorted(set(labels)))
            if step % flags.local_eval_frequency == 0 or step == flags.train_steps:
                accuracy = model.score(*held_out)
                print(f"step {step}: accuracy {accuracy:.3f}")
                value = {"tag": f"metrics-{flags.problem}/accuracy", "simple_value": accuracy}
                event = Event(wall_time=time.time(), step=step, summary={"value": [value]})
                summaries.write(event.SerializeToString())
    (output / "model.pkl").write_bytes(pickle.dumps(model))


if __name__ == "__main__":
    main()
