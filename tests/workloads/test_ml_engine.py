"""examples/ml_engine, through googleapiclient and through the t2t recipe."""

import pickle

import numpy as np
import pytest
from workloads import require_gcloud, run_script


@pytest.mark.timeout(900)
def test_both_searches_report_what_their_models_score(shunter):
    require_gcloud(shunter)
    run_script(shunter, "ml_engine")
    [run] = shunter.bucket("ml-engine").iterdir()
    rows = np.loadtxt(run / "data/dev.csv", delimiter=",", dtype=int)
    commonest = np.bincount(rows[:, 0]).max() / len(rows)

    jobs = shunter.http("GET", "/v1/projects/local-project/jobs").data["jobs"]
    searches = {job["trainingInput"]["jobDir"].split("/")[-1]: job for job in jobs}
    assert sorted(searches) == ["api", "recipe"]
    for name, job in searches.items():
        scores = []
        for trial in job["trainingOutput"]["trials"]:
            model = pickle.loads((run / name / trial["trialId"] / "model.pkl").read_bytes())
            assert {key: float(value) for key, value in trial["hyperparameters"].items()} == {
                "hp_learning_rate": pytest.approx(model.learning_rate_init),
                "hp_hidden_size": model.hidden_layer_sizes[0],
            }
            scores.append(model.score(rows[:, 1:] / 16, rows[:, 0]))
            assert trial["finalMetric"]["objectiveValue"] == pytest.approx(scores[-1])
        print(f"{name}: accuracies {scores}, and {commonest} for the commonest digit")
        assert len(scores) == 6
        assert scores[0] == max(scores) > 0.9 > commonest
