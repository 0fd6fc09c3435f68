"""The pipeline's own components. Each runs alone, so it imports what it needs itself."""

from kfp import dsl
from kfp.dsl import Dataset, Input, Metrics, Output


@dsl.component(base_image="python:3.11", packages_to_install=["scikit-learn"])
def prepare(data: Output[Dataset], instances: Output[Dataset]) -> list[str]:
    """Splits the digits three ways. Returns the files of instances for batch prediction."""
    import json

    import numpy as np
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split

    images, labels = load_digits(return_X_y=True)
    x, test_x, y, test_y = train_test_split(images / 16, labels, random_state=0)
    train_x, validation_x, train_y, validation_y = train_test_split(x, y, random_state=0)
    with open(data.path, "wb") as file:
        np.savez(
            file,
            train_x=train_x,
            train_y=train_y,
            validation_x=validation_x,
            validation_y=validation_y,
            test_x=test_x,
            test_y=test_y,
        )
    with open(instances.path, "w") as text:
        text.writelines(json.dumps(image) + "\n" for image in test_x.tolist())
    return [instances.uri]


@dsl.component(base_image="python:3.11")
def plan_pools(script: str, data: Input[Dataset], workers: int = 0, rate: float = 0.0) -> list:  # type: ignore[type-arg]
    """The pools of a trial, which is given its rate; or of a job with workers and two reducers."""

    def pool(replicas: int, machine: str, **container: object) -> dict[str, object]:
        machine_spec = {"machine_type": machine}
        return {
            "replica_count": replicas,
            "machine_spec": machine_spec,
            "container_spec": container,
        }

    command = ["python3", script, f"--data={data.path}", *([f"--rate={rate}"] if rate else [])]
    primary = pool(1, "n1-standard-4", image_uri="host", command=command)
    if not workers:
        return [primary]
    reducer = "us-docker.pkg.dev/vertex-ai-restricted/training/reductionserver:latest"
    return [
        primary,
        {**primary, "replica_count": workers},
        pool(2, "n1-highcpu-16", image_uri=reducer),
    ]


@dsl.component(base_image="python:3.11", packages_to_install=["google-cloud-aiplatform"])
def best_rate(gcp_resources: str) -> float:
    import json

    from google.cloud import aiplatform

    name = json.loads(gcp_resources)["resources"][0]["resourceUri"].partition("/v1/")[2]
    trials = aiplatform.HyperparameterTuningJob.get(name).trials
    best = max(trials, key=lambda trial: trial.final_measurement.metrics[0].value)
    return float(best.parameters[0].value)


@dsl.component(base_image="python:3.11", packages_to_install=["scikit-learn"])
def evaluate(model: Input[dsl.Artifact], data: Input[Dataset], metrics: Output[Metrics]) -> float:
    import numpy as np
    from sklearn.metrics import accuracy_score

    arrays, digits = np.load(f"{model.path}/model.npz"), np.load(data.path)
    scores = np.tanh(digits["test_x"] @ arrays["projection"]) @ arrays["weights"]
    accuracy = float(accuracy_score(digits["test_y"], scores.argmax(axis=1)))
    metrics.log_metric("accuracy", accuracy)
    return accuracy


@dsl.component(base_image="python:3.11", packages_to_install=["scikit-learn"])
def count_right(predictions: Input[dsl.Artifact], data: Input[Dataset]) -> list[int]:
    """How many of the batch's predictions are right, and how many there are."""
    import json
    from pathlib import Path

    import numpy as np

    digits = np.load(data.path)
    labels = dict(
        zip(map(tuple, digits["test_x"].tolist()), digits["test_y"].tolist(), strict=True)
    )
    files = Path(predictions.path).glob("prediction.results-*")
    rows = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    return [sum(labels[tuple(row["instance"])] == row["prediction"] for row in rows), len(rows)]
