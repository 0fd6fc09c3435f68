"""examples/bert_garden, with the real Model Garden and a real pretrained BERT."""

import json

import pytest
import yaml
from workloads import pretrained, run_script, use_garden


@pytest.mark.timeout(900)
def test_two_workers_learn_beside_reducers(shunter):
    use_garden(shunter)
    run_script(shunter, "bert_garden", pretrained("bert_uncased_L-2_H-128_A-2"))
    [job] = shunter.json("jobs", "list")
    assert [pool["replicaCount"] for pool in job["jobSpec"]["workerPoolSpecs"]] == ["1", "1", "2"]

    [model] = shunter.bucket("bert-garden").glob("*/model")
    metrics = json.loads((model / "metrics.json").read_text())
    assert metrics["replicas"] == 2
    # Half of the pairs have each label.
    assert metrics["cls_accuracy"] > 0.65

    for folder in (model, model / "worker-0"):
        params = yaml.load((folder / "params.yaml").read_text(), yaml.BaseLoader)
        assert params["runtime"]["distribution_strategy"] == "multi_worker_mirrored"
        data = params["task"]["train_data"]
        # One is the recipe's override, and the other is the file's.
        assert (data["global_batch_size"], data["seq_length"]) == ("48", "64")

    import tensorflow as tf

    checkpoint = tf.train.load_checkpoint(str(model / "ckpt-200"))
    assert checkpoint.get_tensor("global_step/.ATTRIBUTES/VARIABLE_VALUE") == 200
