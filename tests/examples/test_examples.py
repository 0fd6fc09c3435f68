"""Each example runs as its README says, and those that train reach a good model."""

import json
import re

import pytest
from harness import ROOT


def test_the_quickstart_leaves_its_model_where_the_readme_says(shunter):
    shunter("run", ROOT / "examples/quickstart/train.py")
    shunter("jobs", "download", "train", "out")
    model = json.loads((shunter.work / "out/workdir/workerpool0-0/model.json").read_text())
    assert model == pytest.approx({"weight": 3, "bias": 1}, abs=0.05)


def test_the_demo(shunter):
    out = shunter("exec", "--", "python3", ROOT / "examples/digits/submit.py").stdout
    accuracy = re.search(r"accuracy (\S+) on 450 held-out digits, trained across 3 replicas", out)
    assert float(accuracy[1]) > 0.9
    [job] = shunter.json("jobs", "list")
    assert sum(" summed " in line for line in shunter.output(job["name"])) >= 2


@pytest.mark.parametrize("example", ["pytorch_ddp", "tensorflow_multiworker"])
def test_a_framework_trains_on_only_vertexs_variables(shunter, example):
    submit = ROOT / "tests/support/programs/train_through_sdk.py"
    out = shunter("exec", "--", "python3", submit, ROOT / f"examples/{example}/train.py").stdout
    metrics = json.loads(out.splitlines()[-1])
    # The primary sees four of the ten digits, so alone it would score about 0.4.
    assert metrics["replicas"] == 3
    assert metrics["accuracy"] > 0.9


def test_tuning(shunter):
    flags = ["--env", f"SHUNTER_WORKDIR={ROOT}", "--trials", 8, "--seed", 1]
    shunter("run", ROOT / "examples/tuning/job.yaml", *flags)
    best = shunter.json("trials", "digits-tuning", "--best")[0]["finalMeasurement"]
    assert best["metrics"][0]["value"] > 0.9


def test_the_job_file(shunter):
    out = shunter("run", ROOT / "examples/hello.yaml").stdout
    assert sorted(re.findall(r"rank (\d) of 3", out)) == ["0", "1", "2"]
