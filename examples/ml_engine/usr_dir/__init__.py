"""The user's own problem, hyperparameters and ranges, which Tensor2Tensor finds on import."""

from __future__ import annotations

import random
from collections.abc import Iterator

from tensor2tensor.data_generators import problem, text_problems
from tensor2tensor.layers.common_hparams import RangedHParams
from tensor2tensor.models import transformer
from tensor2tensor.utils import registry
from tensor2tensor.utils.hparam import HParams


@registry.register_problem
class ReverseDigits(text_problems.Text2TextProblem):  # type: ignore[misc]
    """Writes a number of four digits backwards. A tenth of the numbers are held out."""

    vocab_type = text_problems.VocabType.CHARACTER
    is_generate_per_split = False

    @property
    def dataset_splits(self) -> list[dict[str, object]]:
        return [
            {"split": problem.DatasetSplit.TRAIN, "shards": 9},
            {"split": problem.DatasetSplit.EVAL, "shards": 1},
        ]

    def generate_samples(
        self, data_dir: str, tmp_dir: str, dataset_split: str
    ) -> Iterator[dict[str, str]]:
        for number in random.Random(0).sample(range(10_000), 10_000):
            digits = f"{number:04}"
            yield {"inputs": digits, "targets": digits[::-1]}


@registry.register_hparams  # type: ignore[untyped-decorator]
def transformer_digits() -> HParams:
    hparams = transformer.transformer_tiny()
    hparams.num_hidden_layers = 1
    hparams.hidden_size = 32
    hparams.filter_size = 64
    hparams.num_heads = 2
    # Both count tokens.
    hparams.batch_size = 256
    hparams.max_length = 8
    hparams.batch_shuffle_size = 0
    hparams.layer_prepostprocess_dropout = hparams.attention_dropout = hparams.relu_dropout = 0.0
    hparams.learning_rate_schedule = "constant"
    return hparams


@registry.register_ranged_hparams  # type: ignore[untyped-decorator]
def transformer_digits_range(ranges: RangedHParams) -> None:
    ranges.set_float("learning_rate_constant", 1e-3, 3e-2, scale=ranges.LOG_SCALE)
    ranges.set_discrete("filter_size", [32, 64])
