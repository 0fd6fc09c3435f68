"""Pipelines that the real google-cloud-pipeline-components compiles."""

import json
import re
from pathlib import Path

import pytest
from harness import PARENT, ROOT
from workloads import EXAMPLES, programs_of, put_first_on_path

PROGRAMS = Path(__file__).parent / "google_components"
pytestmark = pytest.mark.timeout(900)


@pytest.fixture(autouse=True)
def components(shunter):
    put_first_on_path(shunter, programs_of("google-components"))
    shunter.environment["PYTHONPATH"] = str(ROOT / "python")


def listed(shunter, collection):
    return shunter.http("GET", f"/v1/{PARENT}/{collection}").data.get(collection, [])


def test_the_example_goes_from_data_to_predictions(shunter):
    out = shunter("exec", "--", "python3", EXAMPLES / "pipeline/submit.py").stdout
    accuracy = float(re.search(r"accuracy (\S+) with the rate", out)[1])
    right, total = map(int, re.search(r"model got (\d+) of (\d+) right", out).groups())
    assert accuracy > 0.9
    assert (total, right / total) == (450, pytest.approx(accuracy, abs=0.001))

    [search] = listed(shunter, "hyperparameterTuningJobs")
    assert [trial["state"] for trial in search["trials"]] == ["SUCCEEDED"] * 4
    log = shunter.log("digits-training")
    assert sorted(re.findall(r"replica (\d) of 3", log)) == ["0", "1", "2"]
    assert log.count(" summed ") >= 2
    [model], [run] = listed(shunter, "models"), listed(shunter, "pipelineJobs")
    assert model["pipelineJob"] == run["name"]


def test_a_wrapped_component_is_trained_registered_deployed_and_removed(shunter, bucket):
    out = shunter("exec", "--", "python3", PROGRAMS / "life_cycle.py").stdout
    results = json.loads(out.splitlines()[-1])
    assert results["train"] == '2 replicas were told "it\'s $(RANK)"\n'
    assert results["ask"] == [6, "2"]
    assert [file.read_text() for file in bucket.glob("exported/**/factor")] == ["3"]
    [predictions] = bucket.glob("predictions/*/prediction.results-*")
    assert json.loads(predictions.read_text())["prediction"] == 15
    assert listed(shunter, "models") == listed(shunter, "endpoints") == []
