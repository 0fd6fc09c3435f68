"""Runs a Model Garden experiment, with a model folder for each worker."""

import json
import os

import tensorflow as tf
from absl import app, flags
from official.common import distribute_utils
from official.common import flags as garden_flags
from official.core import task_factory, train_lib, train_utils
from official.nlp.configs import finetuning_experiments  # noqa: F401  It registers them.


def own_folder(model_dir: str) -> str:
    task = json.loads(os.environ.get("TF_CONFIG", "{}")).get("task", {"type": "chief"})
    return model_dir if task["type"] == "chief" else f"{model_dir}/worker-{task['index']}"


def main(_: list[str]) -> None:
    params = train_utils.parse_configuration(flags.FLAGS)
    # It reads TF_CONFIG, in which the reducers do not appear.
    strategy = distribute_utils.get_distribution_strategy(
        params.runtime.distribution_strategy, params.runtime.num_gpus, params.runtime.all_reduce_alg
    )
    folder = own_folder(flags.FLAGS.model_dir)
    train_utils.serialize_config(params, folder)
    with strategy.scope():
        task = task_factory.get_task(params.task, logging_dir=folder)
    _, scores = train_lib.run_experiment(strategy, task, flags.FLAGS.mode, params, folder)
    if scores:
        metrics = {name: float(value) for name, value in scores.items()}
        with tf.io.gfile.GFile(f"{folder}/metrics.json", "w") as file:
            print(json.dumps({**metrics, "replicas": strategy.num_replicas_in_sync}), file=file)


if __name__ == "__main__":
    garden_flags.define_flags()
    app.run(main)
