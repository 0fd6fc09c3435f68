"""Trains a two-tower retrieval model on one replica or several. Every path is gs://."""

import argparse
import json
import os

import tensorflow as tf
import tensorflow_recommenders as tfrs
import tf_keras as keras
from google.cloud import aiplatform

Batch = dict[str, tf.Tensor]
TOP = 100

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", required=True, help="the folder of the TFRecords")
parser.add_argument("--vocabulary", required=True)
parser.add_argument("--examples", type=int, required=True, help="how many there are to train on")
parser.add_argument("--experiment", required=True)
parser.add_argument("--run", required=True)
parser.add_argument("--epochs", type=int, default=6)
parser.add_argument("--batch_size", type=int, default=1024, help="over all replicas")
parser.add_argument("--dimensions", type=int, default=32)
flags = parser.parse_args()

# Vertex sets TF_CONFIG only for a job of several replicas.
if "TF_CONFIG" in os.environ:
    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    is_chief = strategy.cluster_resolver.task_type == "chief"
else:
    strategy, is_chief = tf.distribute.get_strategy(), True

with tf.io.gfile.GFile(flags.vocabulary) as file:
    vocabulary = json.load(file)
lookups = {
    name: keras.layers.StringLookup(
        vocabulary=words, num_oov_indices=0, output_mode="multi_hot" if name == "genres" else "int"
    )
    for name, words in vocabulary.items()
}


def parse(records: tf.Tensor) -> Batch:
    text = tf.io.FixedLenFeature([], tf.string)
    features = {"movie": text, "genres": text, "share": tf.io.FixedLenFeature([], tf.float32)}
    # A candidate has no user.
    features["user"] = tf.io.FixedLenFeature([], tf.string, vocabulary["user"][0])
    batch = tf.io.parse_example(records, features)
    batch["genres"] = tf.strings.split(batch["genres"], "|")
    return {**batch, **{name: lookup(batch[name]) for name, lookup in lookups.items()}}


def training_input(context: tf.distribute.InputContext) -> tf.data.Dataset:
    files = tf.data.Dataset.list_files(f"{flags.data}/train-*.tfrecord", shuffle=False)
    own = tf.data.TFRecordDataset(files).shard(
        context.num_input_pipelines, context.input_pipeline_id
    )
    batch_size = context.get_per_replica_batch_size(flags.batch_size)
    return own.cache().shuffle(flags.examples).repeat().batch(batch_size).map(parse).prefetch(2)


def read_whole(name: str) -> Batch:
    records = tf.data.TFRecordDataset(f"{flags.data}/{name}.tfrecord")
    return parse(records.batch(1 << 20).get_single_element())


class TwoTowers(tfrs.Model):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.users = keras.layers.Embedding(len(vocabulary["user"]), flags.dimensions)
        self.movies = keras.layers.Embedding(len(vocabulary["movie"]), flags.dimensions)
        self.genres = keras.layers.Dense(flags.dimensions, kernel_initializer="zeros")
        self.task = tfrs.tasks.Retrieval()

    def candidate_tower(self, batch: Batch) -> tf.Tensor:
        return self.movies(batch["movie"]) + self.genres(batch["genres"])

    def compute_loss(self, batch: Batch, training: bool = False) -> tf.Tensor:
        # The rest of the batch are the negatives, where popular movies turn up more often.
        return self.task(
            self.users(batch["user"]),
            self.candidate_tower(batch),
            candidate_sampling_probability=batch["share"],
        )


def log_epoch(epoch: int, logs: dict[str, float]) -> None:
    if is_chief:
        aiplatform.log_time_series_metrics({"loss": logs["loss"] / flags.batch_size}, epoch + 1)


def export(name: str, embeddings: tf.Tensor) -> None:
    """As JSON lines of `id` and `embedding`, which Vertex's vector search reads."""
    with tf.io.gfile.GFile(f"{os.environ['AIP_MODEL_DIR']}{name}_embeddings.json", "w") as file:
        for word, vector in zip(vocabulary[name], embeddings.numpy().tolist(), strict=True):
            file.write(json.dumps({"id": word, "embedding": vector}) + "\n")


if is_chief:
    project, region = os.environ["CLOUD_ML_PROJECT_ID"], os.environ["CLOUD_ML_REGION"]
    aiplatform.init(project=project, location=region, experiment=flags.experiment)
    aiplatform.start_run(flags.run, resume=True)

with strategy.scope():
    model = TwoTowers()
    model.compile(optimizer=keras.optimizers.legacy.Adagrad(0.1))
model.fit(
    strategy.distribute_datasets_from_function(training_input),
    epochs=flags.epochs,
    steps_per_epoch=flags.examples // flags.batch_size,
    verbose=2,
    callbacks=[
        keras.callbacks.TensorBoard(
            os.environ["AIP_TENSORBOARD_LOG_DIR"],
            write_graph=False,
            profile_batch=(10, 15) if is_chief else 0,
        ),
        keras.callbacks.ModelCheckpoint(
            os.environ["AIP_CHECKPOINT_DIR"] + "epoch-{epoch}", save_weights_only=True
        ),
        keras.callbacks.LambdaCallback(on_epoch_end=log_epoch),
    ],
)

if is_chief:
    # The candidates are in the vocabulary's order.
    candidates = model.candidate_tower(read_whole("candidates"))
    users = model.users(tf.range(len(vocabulary["user"])))
    export("movie", candidates)
    export("user", users)

    held_out = read_whole("test")
    _, best = tfrs.layers.factorized_top_k.BruteForce(k=TOP).index(candidates)(users)
    found = tf.gather(best, held_out["user"]).numpy() == held_out["movie"].numpy()[:, None]
    aiplatform.log_params({"epochs": flags.epochs, "replicas": strategy.num_replicas_in_sync})
    aiplatform.log_metrics({f"recall_at_{TOP}": float(found.any(axis=1).mean())})
    aiplatform.end_run()
