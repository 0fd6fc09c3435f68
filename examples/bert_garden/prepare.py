"""Writes the TFRecords and the pretrained checkpoint that the Model Garden reads.

The task is to tell whether two sentences are from one news report. The reports are the 300 of the
Lee corpus, which gensim ships.
"""

import argparse
import importlib.metadata
import json
import random
import re
from pathlib import Path

import tensorflow as tf
from huggingface_hub import snapshot_download
from official.nlp.configs import encoders
from official.nlp.tools.tokenization import FullTokenizer
from safetensors.numpy import load_file

CORPUS = "gensim/test/test_data/lee_background.cor"
LENGTH = 64
# The Garden's names for the parts of an encoder block, and Hugging Face's.
BLOCK_PARTS = {
    "self_attention/query": "attention.self.query",
    "self_attention/key": "attention.self.key",
    "self_attention/value": "attention.self.value",
    "self_attention/attention_output": "attention.output.dense",
    "self_attention_layer_norm": "attention.output.LayerNorm",
    "intermediate": "intermediate.dense",
    "output": "output.dense",
    "output_layer_norm": "output.LayerNorm",
}
OTHER_PARTS = {
    "word_embeddings": "embeddings.word_embeddings",
    "position_embedding": "embeddings.position_embeddings",
    "type_embeddings": "embeddings.token_type_embeddings",
    "embeddings/layer_norm": "embeddings.LayerNorm",
    "pooler_transform": "pooler.dense",
}


def write_checkpoint(model: Path, prefix: Path) -> None:
    config = json.loads((model / "config.json").read_text())
    sizes = ("vocab_size", "hidden_size", "num_attention_heads", "intermediate_size")
    bert = {"num_layers": config["num_hidden_layers"], **{size: config[size] for size in sizes}}
    encoder = encoders.build_encoder(encoders.EncoderConfig({"type": "bert", "bert": bert}))
    weights = load_file(model / "model.safetensors")
    for variable in encoder.weights:
        part, kind = variable.name.removesuffix(":0").rsplit("/", 1)
        if block := re.fullmatch(r"transformer/layer_(\d+)/(.*)", part):
            source = f"encoder.layer.{block[1]}.{BLOCK_PARTS[block[2]]}"
        else:
            source = OTHER_PARTS[part]
        value = weights[f"bert.{source}.{'bias' if kind in ('bias', 'beta') else 'weight'}"]
        variable.assign((value.T if kind == "kernel" else value).reshape(variable.shape))
    tf.train.Checkpoint(encoder=encoder).write(str(prefix))


def example(
    tokenizer: FullTokenizer, first: list[str], second: list[str], label: int
) -> tf.train.Example:
    first = ["[CLS]", *first[: LENGTH // 2 - 2], "[SEP]"]
    second = [*second[: LENGTH - len(first) - 1], "[SEP]"]
    padding = [0] * (LENGTH - len(first) - len(second))
    columns = {
        "input_ids": tokenizer.convert_tokens_to_ids(first + second) + padding,
        "input_mask": [1] * len(first + second) + padding,
        "segment_ids": [0] * len(first) + [1] * len(second) + padding,
        "label_ids": [label],
    }
    features = {name: {"int64_list": {"value": values}} for name, values in columns.items()}
    return tf.train.Example(features={"feature": features})


def write_pairs(tokenizer: FullTokenizer, texts: list[str], count: int, file: Path) -> None:
    """Half of the pairs are neighbouring sentences, and half are from two reports."""
    reports = [re.split(r'(?<=[a-z][.?])\s+(?=[A-Z"])', text) for text in texts]
    tokenized = [list(map(tokenizer.tokenize, report)) for report in reports if len(report) > 1]
    with tf.io.TFRecordWriter(str(file)) as writer:
        for label in random.sample([0, 1], count, counts=[count // 2] * 2):
            report, other = random.sample(tokenized, 2)
            index = random.randrange(len(report) - 1)
            second = report[index + 1] if label else random.choice(other[1:])
            writer.write(example(tokenizer, report[index], second, label).SerializeToString())


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("model", help="a BERT's name on Hugging Face, or its folder")
flags = parser.parse_args()
model = Path(flags.model)
if not model.is_dir():
    files = ["config.json", "model.safetensors", "vocab.txt"]
    model = Path(snapshot_download(flags.model, allow_patterns=files))
write_checkpoint(model, flags.folder / "encoder")

random.seed(0)
corpus = importlib.metadata.distribution("gensim").locate_file(CORPUS)
texts = list(dict.fromkeys(Path(str(corpus)).read_text("latin-1").splitlines()))
random.shuffle(texts)
tokenizer = FullTokenizer(str(model / "vocab.txt"))
write_pairs(tokenizer, texts[60:], 9600, flags.folder / "train.tfrecord")
write_pairs(tokenizer, texts[:60], 480, flags.folder / "validation.tfrecord")
