"""A SeqIO task: write a number of four digits backwards. A tenth of the numbers are held out."""

import random

import seqio
import tensorflow as tf

NUMBERS = [f"{number:04}" for number in random.Random(0).sample(range(10_000), 10_000)]
SPLITS = {"train": NUMBERS[:9000], "validation": NUMBERS[9000:9500], "test": NUMBERS[9500:]}


def examples(split: str, shuffle_files: bool, seed: int | None = None) -> tf.data.Dataset:
    inputs = SPLITS[split]
    targets = [digits[::-1] for digits in inputs]
    return tf.data.Dataset.from_tensor_slices({"inputs": inputs, "targets": targets})


def accuracy(targets: list[str], predictions: list[str]) -> dict[str, float]:
    right = sum(target == guess for target, guess in zip(targets, predictions, strict=True))
    return {"accuracy": right / len(targets)}


seqio.TaskRegistry.add(
    "reverse_digits",
    source=seqio.FunctionDataSource(examples, SPLITS),
    preprocessors=[seqio.preprocessors.tokenize, seqio.preprocessors.append_eos],
    output_features=dict.fromkeys(("inputs", "targets"), seqio.Feature(seqio.ByteVocabulary())),
    metric_fns=[accuracy],
)
