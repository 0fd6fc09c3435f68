"""The three modes. Every argument but `data_dir` comes from gin."""

import json
import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gin
import torch
from transformers import AutoTokenizer, BatchEncoding, T5ForConditionalGeneration

Examples = list[dict[str, str]]


def mounted(uri: str) -> str:
    return uri.replace("gs://", "/gcs/", 1)


def write_lines(uri: str, rows: Iterable[dict[str, Any]]) -> None:
    file = Path(mounted(uri))
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))


@dataclass
class Dataset:
    task: str
    split: str
    batch_size: int

    def read(self, data_dir: str) -> Examples:
        file = Path(mounted(data_dir), self.task, f"{self.split}.jsonl")
        return [json.loads(line) for line in file.read_text().splitlines()]


class Model:
    def __init__(self, checkpoint: str, feature_lengths: dict[str, int], dropout: float) -> None:
        folder = mounted(checkpoint)
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.network = T5ForConditionalGeneration.from_pretrained(folder, dropout_rate=dropout)
        self.lengths = feature_lengths

    def encode(self, batch: Examples, feature: str) -> BatchEncoding:
        texts = [example[feature] for example in batch]
        limit = self.lengths[feature]
        return self.tokenizer(
            texts, padding=True, truncation=True, max_length=limit, return_tensors="pt"
        )

    def loss(self, batch: Examples) -> torch.Tensor:
        targets = self.encode(batch, "targets")
        labels = targets.input_ids.masked_fill(targets.attention_mask == 0, -100)
        return self.network(**self.encode(batch, "inputs"), labels=labels).loss

    def predict(self, examples: Examples, batch_size: int) -> list[str]:
        predictions = []
        for start in range(0, len(examples), batch_size):
            inputs = self.encode(examples[start : start + batch_size], "inputs")
            tokens = self.network.generate(**inputs, max_new_tokens=self.lengths["targets"])
            predictions += self.tokenizer.batch_decode(tokens, skip_special_tokens=True)
        return predictions


def word_f1(predictions: list[str], targets: list[str]) -> float:
    """A word counts only with the target's capitals and punctuation."""
    shared = total = 0
    for prediction, target in zip(predictions, targets, strict=True):
        ours, theirs = Counter(prediction.split()), Counter(target.split())
        shared += (ours & theirs).total()
        total += ours.total() + theirs.total()
    return 2 * shared / total


def train(
    data_dir: str, model: Model, dataset: Dataset, model_dir: str, steps: int, learning_rate: float
) -> None:
    Path(mounted(model_dir)).mkdir(parents=True, exist_ok=True)
    Path(mounted(model_dir), "config.gin").write_text(gin.config_str())
    examples = dataset.read(data_dir)
    random.seed(0)
    torch.manual_seed(0)
    # The embedding is half of t5-small, and a few steps see few of its rows.
    model.network.shared.requires_grad_(False)
    optimizer = torch.optim.AdamW(model.network.parameters(), learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    model.network.train()
    for step in range(1, steps + 1):
        loss = model.loss(random.sample(examples, dataset.batch_size))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 10 == 0:
            print(f"step {step}: loss {loss.item():.3f}")
    for part in (model.network, model.tokenizer):
        part.save_pretrained(mounted(f"{model_dir}/checkpoint_{steps}"))


def evaluate(data_dir: str, model: Model, dataset: Dataset, output_dir: str) -> None:
    examples = dataset.read(data_dir)
    predictions = model.predict(examples, dataset.batch_size)
    score = word_f1(predictions, [example["targets"] for example in examples])
    print(f"word F1 {score:.3f} on {len(examples)} sentences")
    write_lines(f"{output_dir}/inference_eval/{dataset.task}-metrics.jsonl", [{"word_f1": score}])


def infer(data_dir: str, model: Model, dataset: Dataset, output_dir: str) -> None:
    examples = dataset.read(data_dir)
    pairs = zip(examples, model.predict(examples, dataset.batch_size), strict=True)
    rows = ({"inputs": example["inputs"], "prediction": text} for example, text in pairs)
    write_lines(f"{output_dir}/{dataset.task}-predict.jsonl", rows)
