"""Softmax regression on scikit-learn's digits, data-parallel across the replicas of a Vertex job.

Each replica computes the gradient of its share of the data, and the primary sums them over TCP.
It uses only what Vertex gives a replica: its variables, and the buckets at /gcs.
"""

import json
import os
import socket
import time
from pathlib import Path
from typing import BinaryIO

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

STEPS = 300
LEARNING_RATE = 1.0
RANK = int(os.environ["RANK"])
WORLD_SIZE = int(os.environ["WORLD_SIZE"])
PRIMARY = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))


def meet() -> list[BinaryIO]:
    """Returns the primary's links to the workers, or a worker's one link to the primary."""
    if RANK == 0:
        server = socket.create_server(PRIMARY)
        return [link_over(server.accept()[0]) for _ in range(WORLD_SIZE - 1)]
    while True:  # Replicas start in no order.
        try:
            return [link_over(socket.create_connection(PRIMARY))]
        except OSError:
            time.sleep(0.1)


def link_over(connection: socket.socket) -> BinaryIO:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return open(connection.detach(), "r+b", buffering=0)


def send(link: BinaryIO, array: np.ndarray) -> None:
    link.write(array.tobytes())


def receive(link: BinaryIO, like: np.ndarray) -> np.ndarray:
    data = b""
    while len(data) < like.nbytes:
        if not (more := link.read(like.nbytes - len(data))):
            raise ConnectionError("a peer has gone")
        data += more
    return np.frombuffer(data, like.dtype).reshape(like.shape)


def all_reduce(links: list[BinaryIO], own: np.ndarray) -> np.ndarray:
    if RANK > 0:
        send(links[0], own)
        return receive(links[0], own)
    total = sum((receive(link, own) for link in links), own)
    for link in links:
        send(link, total)
    return total


def main() -> None:
    images, labels = load_digits(return_X_y=True)
    images = np.hstack([images / 16, np.ones((len(images), 1))])
    train_x, test_x, train_y, test_y = train_test_split(images, labels, random_state=0)
    own_x, own_y = train_x[RANK::WORLD_SIZE], np.eye(10)[train_y[RANK::WORLD_SIZE]]
    print(f"replica {RANK} of {WORLD_SIZE} has {len(own_x)} of {len(train_x)} images")

    links = meet()
    weights = np.zeros((images.shape[1], 10))
    for _ in range(STEPS):
        scores = np.exp(own_x @ weights)
        errors = scores / scores.sum(axis=1, keepdims=True) - own_y
        weights -= LEARNING_RATE * all_reduce(links, own_x.T @ errors) / len(train_x)

    if RANK == 0:
        accuracy = float(np.mean((test_x @ weights).argmax(axis=1) == test_y))
        folder = Path(os.environ["AIP_MODEL_DIR"].replace("gs://", "/gcs/", 1))
        folder.mkdir(parents=True, exist_ok=True)
        np.save(folder / "weights.npy", weights)
        metrics = {"accuracy": accuracy, "replicas": WORLD_SIZE, "test_images": len(test_y)}
        (folder / "metrics.json").write_text(json.dumps(metrics))


if __name__ == "__main__":
    main()
