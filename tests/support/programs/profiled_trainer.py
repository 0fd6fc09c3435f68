"""Trains until it is stopped, with the SDK's profiler listening."""

import time

import tensorflow as tf
from google.cloud.aiplatform.training_utils import cloud_profiler

cloud_profiler.init()
print("listening")
weights = tf.ones((64, 64))
while True:
    with tf.profiler.experimental.Trace("my_training_step"):
        tf.matmul(weights, weights)
    time.sleep(0.02)
