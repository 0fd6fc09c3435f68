"""examples/ml_engine: the real Tensor2Tensor, by its own launcher and by the recipe."""

import gzip
import json

import pytest
from harness import ROOT, pool, python, require
from workloads import put_first_on_path, require_gcloud, run_script

GFILE = """
    import sys, tensorflow as tf
    assert tf.__version__.startswith("1.")
    with tf.io.gfile.GFile("gs://b/" + sys.argv[1], "w") as file:
        file.write(tf.io.gfile.GFile("gs://b/word").read().upper())
"""
# A model that ignores its input is sure of the end mark, and guesses each of the four digits.
BASELINE = (1 + 4 * 0.1) / 5


@pytest.fixture(autouse=True)
def _tensorflow_1(shunter):
    require(any(ROOT.glob("build/t2t/installed-*")), "./dev examples installs it with micromamba")
    put_first_on_path(shunter, ROOT / "build/t2t/bin")


def test_tensorflow_1_reaches_the_buckets(shunter, bucket):
    (bucket / "word").write_text("hello")
    shunter("exec", "--", *python(GFILE), "shell")
    shunter.run(pool([*python(GFILE), "replica"]))
    assert (bucket / "shell").read_text() == (bucket / "replica").read_text() == "HELLO"


@pytest.mark.timeout(1800)
def test_both_searches_tune_a_transformer(shunter):
    require_gcloud(shunter)
    run_script(shunter, "ml_engine")
    jobs = shunter.http("GET", "/v1/projects/local-project/jobs").data["jobs"]
    searches = {job["trainingInput"]["jobDir"].split("/")[-1]: job for job in jobs}
    assert sorted(searches) == ["launcher", "recipe"]
    [run] = shunter.bucket("ml-engine").iterdir()
    for name, job in searches.items():
        assert job["state"] == "SUCCEEDED"
        trials = job["trainingOutput"]["trials"]
        for trial in trials:
            used = json.loads((run / name / trial["trialId"] / "hparams.json").read_text())
            assert {key: float(value) for key, value in trial["hyperparameters"].items()} == {
                "hp_learning_rate_constant": pytest.approx(used["learning_rate_constant"]),
                "hp_filter_size": used["filter_size"],
            }
            assert (run / name / trial["trialId"] / "model.ckpt-300.index").exists()
        scores = [trial["finalMetric"]["objectiveValue"] for trial in trials]
        print(f"{name}: accuracies {scores}, baseline {BASELINE:.2f}")
        assert len(scores) == 2
        assert scores[0] == max(scores) > 2 * BASELINE


def test_the_recipe_asks_for_the_version_that_python_3_7_has(shunter):
    recipe = ["--recipe=t2t", "--model=m", "--problem=p", "--data-dir=gs://b/d"]
    shunter("submit", *recipe, "--output-dir=gs://b/out")
    [package] = (shunter.state / "buckets").rglob("shunter_requirements*.tar.gz")
    assert b"tensor2tensor==1.15.7" in gzip.decompress(package.read_bytes())
