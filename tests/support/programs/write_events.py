"""Writes every kind of summary, with TensorFlow and with PyTorch, and a profile."""

import os

import numpy as np
import tensorflow as tf
from torch.utils.tensorboard import SummaryWriter

logs = os.environ["AIP_TENSORBOARD_LOG_DIR"].replace("gs://", "/gcs/", 1)
random = np.random.default_rng(0)

with tf.summary.create_file_writer(logs + "tensorflow").as_default():
    tf.summary.text("notes", "a *note*", step=0)
    for step in range(5):
        tf.summary.scalar("loss", 1 / (step + 3), step=step)
        tf.summary.histogram("weights", random.normal(size=100), step=step)
        tf.summary.image("picture", random.random((1, 4, 4, 3)), step=step)
    tf.summary.flush()

with SummaryWriter(logs + "torch") as writer:
    writer.add_text("notes", "a *note*", 0)
    for step in range(5):
        writer.add_scalar("loss", 1 / (step + 7), step)
        writer.add_scalar("double", 0.1 * step, step, new_style=True, double_precision=True)
        writer.add_histogram("weights", random.normal(size=100), step)
        writer.add_image("picture", random.random((3, 4, 4)), step)

tf.profiler.experimental.start(logs + "tensorflow")
with tf.profiler.experimental.Trace("my_training_step", step_num=1, _r=1):
    tf.matmul(tf.ones((64, 64)), tf.ones((64, 64)))
tf.profiler.experimental.stop()
