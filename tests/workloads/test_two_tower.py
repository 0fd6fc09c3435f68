"""examples/two_tower: the notebook, executed as it is stored."""

import json
from collections import Counter

import numpy as np
import pytest
from harness import wait_for
from workloads import EXAMPLES, read_lines, require_gcloud, use_garden

NOTEBOOK = EXAMPLES / "two_tower/two_tower.ipynb"


def test_the_notebook_is_stored_without_outputs():
    assert not any(cell.get("outputs") for cell in json.loads(NOTEBOOK.read_text())["cells"])


def ratings(files):
    import tensorflow as tf

    records = tf.data.TFRecordDataset(list(map(str, files))).batch(1 << 20).get_single_element()
    text = tf.io.FixedLenFeature([], tf.string)
    columns = tf.io.parse_example(records, {"user": text, "movie": text})
    return [columns[name].numpy().astype(str).tolist() for name in ("user", "movie")]


def recalls(base):
    """Those of the exported embeddings and of the most popular movies, from the files alone."""
    movies = read_lines(base / "model/movie_embeddings.json")
    matrix = np.array([movie["embedding"] for movie in movies])
    best = {
        user["id"]: {movies[index]["id"] for index in np.argsort(matrix @ user["embedding"])[-100:]}
        for user in read_lines(base / "model/user_embeddings.json")
    }
    popular = dict(Counter(ratings(base.glob("data/train-*"))[1]).most_common(100))
    held_out = list(zip(*ratings([base / "data/test.tfrecord"]), strict=True))
    return np.mean([(movie in best[user], movie in popular) for user, movie in held_out], axis=0)


def await_last_replica(shunter, notebook):
    def running():
        assert notebook.poll() is None
        return [job for job in shunter.json("jobs", "list") if job.get("webAccessUris")]

    [job] = wait_for(running, 600)
    return job["name"], max(job["webAccessUris"])


@pytest.mark.timeout(900)
@pytest.mark.parametrize("workers", [1, 2])
def test_it_beats_popularity(shunter, workers):
    use_garden(shunter)
    require_gcloud(shunter)
    executed = shunter.work / "executed.ipynb"
    command = ["papermill", NOTEBOOK, executed, "--cwd", NOTEBOOK.parent, "-p", "WORKERS", workers]
    with shunter.start("exec", "--", *command, stdout=None, stderr=None) as notebook:
        job, replica = await_last_replica(shunter, notebook)
        rank = shunter("jobs", "shell", job, replica, "--", "printenv", "RANK").stdout
    assert notebook.returncode == 0
    assert int(rank) == workers - 1
    assert replica in executed.read_text()

    [base] = shunter.bucket("two-tower").glob("two-tower/*")
    recall, popularity = recalls(base)
    print(f"recall at 100 is {recall}, and {popularity} by popularity")
    assert recall > popularity + 0.05

    [run] = shunter.json("experiments", "compare", "two-tower")
    assert (run["state"], run["param.replicas"]) == ("COMPLETE", workers)
    assert run["metric.recall_at_100"] == pytest.approx(recall, abs=0.002)
    # Chance, among the negatives of one replica's batch.
    assert run["time_series_metric.loss"] < np.log(1024 / workers)

    instance = shunter.job(job)["jobSpec"]["tensorboard"]
    uploaded = f"/v1/{instance}/experiments/{job.split('/')[-1]}/runs/train/timeSeries"
    series = shunter.http("GET", uploaded).data["tensorboardTimeSeries"]
    assert "epoch_loss" in [one["displayName"] for one in series]
    [profile] = base.glob("logs/**/*.xplane.pb")
    assert b"retrieval/MatMul" in profile.read_bytes()

    import tensorflow as tf

    checkpoint = tf.train.load_checkpoint(str(base / "checkpoints/epoch-6"))
    users = [user["embedding"] for user in read_lines(base / "model/user_embeddings.json")]
    assert checkpoint.get_tensor("users/embeddings/.ATTRIBUTES/VARIABLE_VALUE").tolist() == users
