"""The Vizier service, over REST."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import PARENT
from studies import Study, X, measurement, parameters, values

KIND = {
    "parameterId": "kind",
    "categoricalValueSpec": {"values": ["flat", "deep"]},
    "conditionalParameterSpecs": [
        {
            "parentCategoricalValues": {"values": ["deep"]},
            "parameterSpec": {
                "parameterId": "n",
                "integerValueSpec": {"minValue": 1, "maxValue": 3},
            },
        }
    ],
}


def test_a_client_keeps_its_trials_even_through_a_crash_and_no_two_share_one(shunter):
    study = Study(shunter)
    mine = study.suggest(2)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda i: study.suggest(client=f"c{i % 8}")[0], range(32)))
    assert len({(trial["clientId"], trial["id"]) for trial in answers}) == 8
    assert len({values(trial)["x"] for trial in answers + mine}) == 10
    shunter.kill_service()
    shunter("jobs", "list")
    assert study.suggest(2) == mine
    study.complete(mine[0], loss=1)
    assert [trial["id"] for trial in study.suggest(2)] == ["2", "11"]


def test_a_search_finds_the_optimum_and_its_name_makes_it_repeatable(shunter):
    def search(name, project):
        study = Study(shunter, name, f"projects/{project}/locations/us-central1")
        tried = []
        for _ in range(14):
            [trial] = study.suggest()
            tried.append(values(trial)["x"])
            study.complete(trial, loss=(tried[-1] - 1.234) ** 2)
        assert tried[int(*study.optimal()) - 1] == pytest.approx(1.234, abs=0.01)
        return tried

    assert search("one", "project-a") == search("one", "project-b") != search("two", "project-a")


def test_own_trials_come_first_and_ids_are_never_reused(shunter):
    study = Study(shunter, parameters=[KIND])
    trials = f"{study.name}/trials"
    done = study.post(
        trials, parameters=parameters(kind="flat"), finalMeasurement=measurement(loss=1)
    )
    own = study.post(trials, parameters=parameters(n=2, kind="deep"))
    assert (done["state"], own["state"]) == ("SUCCEEDED", "REQUESTED")
    given = study.suggest(9)
    assert [values(trial)["n"] for trial in given] in ([2, 1, 3], [2, 3, 1])
    assert study.get(study.name)["state"] == "COMPLETED"
    assert shunter.http("DELETE", "/v1/" + given[2]["name"]).status == 200
    [again] = study.suggest(client="other")
    assert (again["id"], values(again)) == ("5", values(given[2]))

    first = study.get(f"{trials}?pageSize=3")
    rest = study.get(f"{trials}?pageSize=3&pageToken={first['nextPageToken']}")
    assert [trial["id"] for trial in first["trials"] + rest["trials"]] == ["1", "2", "3", "5"]
    shunter.http("DELETE", "/v1/" + study.name)
    assert study.get(done["name"])["error"]["code"] == study.get(trials)["error"]["code"] == 404


def test_a_context_fixes_some_parameters(shunter):
    study = Study(shunter, parameters=[X, KIND])
    for trial in study.suggest(8):
        study.complete(trial, loss=values(trial)["x"])
    contexts = [{"parameters": parameters(kind="deep", n=3)}, {"parameters": parameters(x=0.5)}]
    one, two = study.suggest(0, contexts=contexts)
    assert (values(one)["n"], values(two)["x"]) == (3, 0.5)
    assert study.suggest(2, contexts=contexts) == [one, two]


def test_bad_requests_say_what_is_wrong_and_change_nothing(shunter):
    study = Study(shunter, parameters=[X, KIND])
    [trial] = study.suggest()
    trial = study.measure(trial, 5, loss=1)
    assert study.measure(trial, 5, loss=1) == trial
    spec = study.get(study.name)["studySpec"]
    trials, studies = f"{study.name}/trials", f"{PARENT}/studies"
    orphan = [{"parameters": parameters(n=1)}]
    for path, body, status, message in [
        (studies, {"displayName": "study", "studySpec": spec}, 409, "already has"),
        (studies, {"studySpec": spec}, 400, "display_name"),
        (studies, {"displayName": "x"}, 400, "study_spec.parameters"),
        (studies + ":lookup", {"displayName": "none"}, 404, "no study"),
        (trials + ":suggest", {"clientId": "a" * 1025}, 400, "clientId"),
        (trials + ":suggest", {"suggestionCount": 1001}, 400, "from 1 to 1000"),
        (trials + ":suggest", {"clientId": "a", "contexts": orphan}, 400, "not active"),
        (trials, {"parameters": parameters(x=3, kind="flat")}, 400, "from -2 to 2"),
        (trials, {"parameters": parameters(x=1, kind="deep")}, 400, '"n" is missing'),
        (trials, {"parameters": parameters(x=1, kind="flat", n=1)}, 400, "not active"),
        (trials + "/9:complete", {}, 404, "does not exist"),
        (trials + "/1:addTrialMeasurement", {"measurement": measurement(4, loss=1)}, 400, "after"),
        (trials + "/1:complete", {"finalMeasurement": measurement(acc=1)}, 400, 'It has "acc"'),
    ]:
        assert message in study.post(path, status, **body)
    assert study.get(trials)["trials"] == [trial]
    study.complete(trial)
    assert "already ended" in study.post(trial["name"] + ":complete", 400)


@pytest.mark.parametrize(
    ("selection", "step"), [("LAST_MEASUREMENT", "3"), ("BEST_MEASUREMENT", "2")]
)
def test_a_result_is_selected_and_without_one_a_trial_is_infeasible(shunter, selection, step):
    study = Study(shunter, measurementSelectionType=selection)
    assert study.run([3, 1, 2])[0]["finalMeasurement"]["stepCount"] == step
    assert 'no value for "loss"' in study.run([])[0]["infeasibleReason"]
    assert "NaN" in study.complete(study.suggest()[0], loss="NaN")["infeasibleReason"]
    assert study.optimal() == ["1"]


def test_the_optimal_trials_are_the_safe_pareto_front(shunter):
    safety = {"metricId": "heat", "goal": "MINIMIZE", "safetyConfig": {"safetyThreshold": 5}}
    metrics = [safety, {"metricId": "loss", "goal": "MINIMIZE"}, {"metricId": "speed"}]
    study = Study(shunter, metrics=metrics)
    results = [(1, 1, 5), (2, 3, 0), (2, 2, 0), (0, 9, 6), (3, 4, 1)]
    for trial, (loss, speed, heat) in zip(study.suggest(5), results, strict=True):
        study.complete(trial, loss=loss, speed=speed, heat=heat)
    assert study.optimal() == ["1", "2", "5"]
    rows = csv.DictReader(io.StringIO(shunter("trials", "study", "--best", "--csv").stdout))
    assert [(row["trial"], row["speed"]) for row in rows] == [("1", "1"), ("2", "3"), ("5", "4")]


def test_a_study_ends_by_its_conditions_and_can_interrupt_its_trials(shunter):
    counted = Study(shunter, "counted", studyStoppingConfig={"maxNumTrials": 3})
    assert (len(counted.suggest(5)), counted.suggest(client="late")) == (3, [])
    assert counted.get(counted.name)["state"] == "COMPLETED"

    study = Study(
        shunter, studyStoppingConfig={"maxNumTrialsNoProgress": 1, "shouldStopAsap": True}
    )
    first, second, third, fourth = study.suggest(4)
    assert study.post(fourth["name"] + ":stop")["state"] == "STOPPING"
    study.complete(first, loss=1)
    assert (study.should_stop(third), study.should_stop(fourth)) == (False, True)
    study.complete(second, loss=2)
    assert study.suggest() == []
    assert study.get(third["name"])["state"] == "STOPPING"


def test_a_list_that_names_no_page_size_has_every_trial(shunter):
    study = Study(shunter, algorithm="RANDOM_SEARCH")
    for client in ("a", "b"):
        study.suggest(600, client)
    whole = study.get(f"{study.name}/trials")
    assert [int(trial["id"]) for trial in whole.pop("trials")] == list(range(1, 1201))
    assert whole == {}
    assert len(study.get(f"{study.name}/trials?pageSize=7")["trials"]) == 7
