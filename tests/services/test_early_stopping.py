"""Stopping trials early, and what the optimiser and the user are told of a stopped trial."""

import csv
import io
import math

import pytest
from studies import Study, measurement, parameters, values
from tuning_jobs import finals, run, scores, tuning_job

PREDICTED = {"metricId": "shunter_predicted", "value": 1}


def decay(floor):
    return [floor + 2 * math.exp(-step / 2) for step in range(1, 16)]


def marked_as_stopped(shunter, search):
    rows = shunter("trials", search).stdout.splitlines()
    return [row.split()[0] for row in rows if "Stopped early" in row]


def add_trial(study, x, curve, stopped, metric="loss"):
    trial = study.post(f"{study.name}/trials", parameters=parameters(x=x))
    for step, value in enumerate(curve, 1):
        study.measure(trial, step, **{metric: value})
    if stopped:
        study.post(trial["name"] + ":stop")
    return study.complete(trial)


@pytest.mark.parametrize(
    "rule", ["medianAutomatedStoppingSpec", "decayCurveStoppingSpec", "convexAutomatedStoppingSpec"]
)
def test_each_rule_stops_a_losing_trial_whose_result_is_what_it_measured(shunter, rule):
    study = Study(shunter, **{rule: {}})
    assert [study.run(decay(floor / 2))[1] for floor in range(9, 1, -1)] == [None] * 8
    trial, stopped_at = study.run(decay(5))
    assert (trial["state"], stopped_at < 10) == ("SUCCEEDED", True)
    assert trial["finalMeasurement"]["stepCount"] == str(stopped_at)
    assert scores([trial["finalMeasurement"]]) == [decay(5)[stopped_at - 1]]
    assert study.run(decay(0.5))[1] is None
    assert marked_as_stopped(shunter, "study") == [trial["id"]]


def test_the_optimiser_goes_by_where_stopped_trials_would_have_ended(shunter):
    study = Study(shunter)
    for x in (-2, -1.5, -1, -0.5, 0, 0.5, 1.5, 2):
        curve = [(x - 1) ** 2 + left for left in (30, 10, 3, 1, 0)]
        # The trials around the optimum are stopped when they look worse than all that finished.
        add_trial(study, x, curve[:2] if x > 0 else curve, stopped=x > 0)
    [trial] = study.suggest()
    assert values(trial)["x"] == pytest.approx(1, abs=0.45)
    assert study.optimal() == ["5"]
    assert shunter.http("DELETE", "/v1/" + trial["name"]).status == 200
    shunter.kill_service()
    shunter("jobs", "list")
    assert values(study.suggest()[0]) == values(trial)


def test_a_tuning_job_tells_its_optimiser_the_same_as_a_study_does(shunter):
    script = """
        case $CLOUD_ML_TRIAL_ID in 3|5) report -1100 1; await never ;; esac
        report $((CLOUD_ML_TRIAL_ID - 1000)) 1; report $((500 - (x - 700) * (x - 700) / 1000)) 2
    """
    x = {"parameterId": "x", "integerValueSpec": {"minValue": 1, "maxValue": 1000}}
    rule = {"algorithm": "ALGORITHM_UNSPECIFIED", "medianAutomatedStoppingSpec": {}}
    labels = {"shunter_seed": "seed"}
    job = run(
        shunter, tuning_job(script, trials=7, study=rule | {"parameters": [x]}, labels=labels)
    )
    assert finals(job)[2:5:2] == [-1100, -1100]
    assert marked_as_stopped(shunter, job["name"]) == ["3", "5"]

    def seventh(project, stopped_ids):
        parent = f"projects/{project}/locations/us-central1"
        study = Study(shunter, "seed", parent, **job["studySpec"])
        for trial in job["trials"][:6]:
            curve = scores(trial["measurements"])
            add_trial(study, values(trial)["x"], curve, trial["id"] in stopped_ids, "score")
        return values(study.suggest()[0])

    assert values(job["trials"][6]) == seventh("project-a", "35") != seventh("project-b", "")


def stop_by_the_convex_rule(shunter, **rule):
    """Returns the study, and its trial that is STOPPING."""
    study = Study(shunter, convexAutomatedStoppingSpec=rule)
    for floor in (6, 5, 4, 3, 2, 1):
        study.run(decay(floor)[:-1] + [floor - 1])
    [trial] = study.suggest()
    for step, loss in enumerate(decay(9)[:5], 1):
        study.measure(trial, step, loss=loss)
    assert study.should_stop(trial)
    return study, study.get(trial["name"])


def test_a_prediction_is_marked_and_never_becomes_a_result(shunter):
    study, trial = stop_by_the_convex_rule(shunter)
    *_, measured, predicted = trial["measurements"]
    assert (predicted["stepCount"], predicted["metrics"][1]) == ("15", PREDICTED)
    [value] = scores([predicted])
    row = shunter("trials", "study").stdout.splitlines()[-1]
    shown, remark = row.split("Stopped early; ")
    assert f" {decay(9)[4]:.6g} " in shown
    assert remark == f"predicted to end at loss={value:.6g}"

    trial = study.post(trial["name"] + ":complete", finalMeasurement=predicted)
    assert trial["finalMeasurement"] == measured
    *_, row = csv.DictReader(io.StringIO(shunter("trials", "study", "--csv").stdout))
    assert (row["step"], float(row["loss"])) == ("5", decay(9)[4])


def test_a_trial_that_runs_on_to_its_end_loses_its_prediction(shunter):
    study, trial = stop_by_the_convex_rule(shunter)
    study.measure(trial, 15, loss=-1)
    trial = study.complete(trial)
    assert trial["finalMeasurement"] == trial["measurements"][-1] == measurement("15", loss=-1)
    assert study.optimal() == [trial["id"]]


def test_a_newer_model_revises_a_prediction_and_nothing_that_was_measured(shunter):
    study, trial = stop_by_the_convex_rule(shunter, updateAllStoppedTrials=True)
    stopped = study.complete(trial)
    study.run(decay(0)[:-1] + [8])
    revised = study.get(stopped["name"])
    assert revised["measurements"][-1] != stopped["measurements"][-1]
    assert revised["measurements"][-1]["metrics"][1] == PREDICTED
    assert revised["measurements"][:-1] == stopped["measurements"][:-1]
    assert revised["finalMeasurement"] == stopped["finalMeasurement"]


def test_a_tuning_job_reports_no_prediction_as_measured(shunter):
    script = "test $x = 4 && { report 1 2; report 2 3; await never; }; report 9 2; report 9$x 9"
    rule = {"convexAutomatedStoppingSpec": {"minMeasurementCount": 2}}
    job = run(shunter, tuning_job(script, trials=4, study=rule))
    trial = job["trials"][3]
    assert [one["stepCount"] for one in trial["measurements"]] == ["2", "3", "9"]
    assert trial["measurements"][2]["metrics"][1] == PREDICTED
    assert trial["finalMeasurement"] == trial["measurements"][1]
    row = shunter.http("GET", f"/shunter/v1/console/trials?job={job['name']}").data["trials"][3]
    assert (row["metrics"], row["step"], row["stoppedEarly"]) == ({"score": 2}, 3, True)


def test_reports_without_steps_are_compared_in_their_order(shunter):
    study = Study(shunter, medianAutomatedStoppingSpec={})

    def stops(curve):
        [trial] = study.suggest()
        for second, loss in enumerate(curve, 1):
            report = measurement(loss=loss) | {"elapsedDuration": f"{second}s"}
            study.post(trial["name"] + ":addTrialMeasurement", measurement=report)
        stop = study.should_stop(trial)
        study.complete(trial)
        return stop

    assert [stops(curve) for curve in ([9, 5, 1, 1], [8, 6], [9, 8])] == [False, False, True]


def test_an_unsafe_trial_sets_no_bar_for_the_others(shunter):
    safety = {"metricId": "heat", "goal": "MINIMIZE", "safetyConfig": {"safetyThreshold": 5}}
    metrics = [{"metricId": "loss", "goal": "MINIMIZE"}, safety]
    study = Study(shunter, metrics=metrics, decayCurveStoppingSpec={})
    for floor, heat in ((0, 9), (7, 1), (6, 1), (5, 1), (4, 1)):
        [trial] = study.suggest()
        for step, loss in enumerate(decay(floor), 1):
            study.measure(trial, step, loss=loss, heat=heat)
            assert not study.should_stop(trial)
        study.complete(trial)
