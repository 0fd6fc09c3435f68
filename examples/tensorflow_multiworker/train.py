"""Softmax regression on scikit-learn's digits, with TensorFlow's MultiWorkerMirroredStrategy."""

import json
import os

import tensorflow as tf
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

STEPS = 300
LEARNING_RATE = 1.0

# Reads TF_CONFIG, which Vertex sets.
strategy = tf.distribute.MultiWorkerMirroredStrategy()
replicas = strategy.num_replicas_in_sync
rank = int(os.environ["RANK"])

images, labels = load_digits(return_X_y=True)
train_x, test_x, train_y, test_y = train_test_split(
    (images / 16).astype("float32"), labels, random_state=0
)
# Each replica sees only some of the ten digits, so none could learn the task alone.
own = train_y % replicas == rank

with strategy.scope():
    weights = tf.Variable(tf.zeros([64, 10]), aggregation=tf.VariableAggregation.SUM)


def train_step() -> None:
    with tf.GradientTape() as tape:
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(
            train_y[own], train_x[own] @ weights
        )
        loss = tf.reduce_sum(losses) / len(train_y)
    weights.assign_sub(LEARNING_RATE * tape.gradient(loss, weights))


distributed_step = tf.function(lambda: strategy.run(train_step))
for _ in range(STEPS):
    distributed_step()

if rank == 0:
    accuracy = float(((test_x @ weights.numpy()).argmax(axis=1) == test_y).mean())
    print(f"accuracy {accuracy:.3f} across {replicas} replicas")
    # TensorFlow takes the gs:// path as it is.
    folder = os.environ["AIP_MODEL_DIR"]
    tf.train.Checkpoint(weights=tf.Variable(weights.numpy())).write(folder + "checkpoint")
    with tf.io.gfile.GFile(folder + "metrics.json", "w") as file:
        file.write(json.dumps({"accuracy": accuracy, "replicas": replicas}))
