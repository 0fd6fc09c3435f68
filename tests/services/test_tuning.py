"""Tuning jobs: what trials see, how they end, and crashes."""

import json
import os
import random
import signal
import time

import pytest
from harness import PARENT, pool, processes_with, python, wait_for
from tuning_jobs import finals, run, scores, states, submit, trial_pool, tuning_job

HYPERTUNE = """
    import argparse, json, os, pathlib, time, hypertune
    parser = argparse.ArgumentParser()
    parser.add_argument("--x", type=int)
    x, rank = parser.parse_args().x, int(os.environ["RANK"])
    folder = pathlib.Path(os.environ["AIP_MODEL_DIR"].replace("gs://", "/gcs/"))
    folder.mkdir(parents=True, exist_ok=True)
    reporter = hypertune.HyperTune()
    for step, share in enumerate([1, 3, 2], 1):
        tag = os.environ["CLOUD_ML_HP_METRIC_TAG"]
        reporter.report_hyperparameter_tuning_metric(tag, 100 * rank + x * share, step)
    tasks = [json.loads(os.environ[name])["task"] for name in ("TF_CONFIG", "CLUSTER_SPEC")]
    seen = [x, reporter.trial_id, *(task["trial"] for task in tasks)]
    (folder / f"{rank}.new").write_text(json.dumps(seen))
    (folder / f"{rank}.new").rename(folder / str(rank))
    while not (folder / "1").exists():
        time.sleep(0.01)
"""


@pytest.mark.parametrize(("selection", "share"), [("LAST_MEASUREMENT", 2), ("BEST_MEASUREMENT", 3)])
def test_distributed_trials_have_their_own_flags_folders_and_metrics(shunter, selection, share):
    replica = pool(python(HYPERTUNE))
    output = {"baseOutputDirectory": {"outputUriPrefix": "gs://out/run"}}
    study = {"measurementSelectionType": selection}
    job = run(shunter, tuning_job(replica, replica, parallel=3, spec=output, study=study))
    assert finals(job) == [share, 2 * share, 3 * share]
    for x, trial in enumerate(job["trials"], 1):
        assert scores(trial["measurements"]) == [x, 3 * x, 2 * x]
        assert shunter.state_of(trial["customJob"]) == "SUCCEEDED"
        for file in "01":
            seen = json.loads((shunter.state / f"buckets/out/run/{x}/model" / file).read_text())
            assert seen == [x, str(x), str(x), str(x)]


def test_values_reach_a_program_exactly_and_only_when_active(shunter):
    awkward = ["a b", "$(RANK)", "$$(RANK) $(not one", "'\"", "-x", "", "é"]
    child = {"parameterId": "n", "discreteValueSpec": {"values": [-1e-5, 16, 1e15]}}
    parameter = {
        "parameterId": "kind",
        "categoricalValueSpec": {"values": awkward},
        "conditionalParameterSpecs": [
            {"parentCategoricalValues": {"values": ["é"]}, "parameterSpec": child}
        ],
    }
    script = 'printf "%s|" "$@"; report 1'
    job = run(shunter, tuning_job(script, trials=20, study={"parameters": [parameter]}))
    assert shunter.output(job["name"]) == [f"--kind={value}|" for value in awkward[:-1]] + [
        f"--kind=é|--n={n}|" for n in ("-1e-05", "16", "1000000000000000")
    ]
    assert "every point of its space" in shunter("jobs", "logs", "tuning").stdout


def test_a_package_gets_two_words_unless_the_value_looks_like_a_flag(shunter):
    package = {"executorImageUri": "host", "packageUris": ["gs://b/p.whl"], "pythonModule": "m"}
    replica = {**pool("true"), "pythonPackageSpec": {**package, "args": ["own"]}}
    del replica["containerSpec"]
    x = {"parameterId": "x", "discreteValueSpec": {"values": [-1e-5, 2]}}
    job = run(shunter, tuning_job(replica, trials=2, parallel=2, study={"parameters": [x]}), 1)
    specs = [shunter.job(trial["customJob"])["jobSpec"] for trial in job["trials"]]
    arguments = [spec["workerPoolSpecs"][0]["pythonPackageSpec"]["args"] for spec in specs]
    assert arguments == [["own", "--x=-1e-05"], ["own", "--x", "2"]]


def test_a_trial_without_a_result_says_why_and_the_rest_go_on(shunter):
    script = """
        case $x in
          2) ;;
          3) report 1 1 accuracy; report 1 1 loss ;;
          4) report 1 1; report nan 2 ;;
          5) report 9; echo out of luck; exit 7 ;;
          6) echo score=1 > "$CLOUD_ML_HP_METRIC_FILE" ;;
          7) mkfifo "$CLOUD_ML_HP_METRIC_FILE" ;;
          *) report $x; test $x = 1 || echo '{"score": 9,}' >> "$CLOUD_ML_HP_METRIC_FILE" ;;
        esac"""
    job = run(shunter, tuning_job(script, trials=8, parallel=2))
    assert finals(job) == [1, 8]
    for trial, reason in zip(
        job["trials"][1:7],
        [
            'reported no metric. Report "score"',
            'did not report "score". The tags that it reported are "accuracy", "loss"',
            '"score" is NaN at step 2',
            "status of 7",
            'has the line "score=1"',
            "reported no metric",
        ],
        strict=True,
    ):
        assert reason in trial["infeasibleReason"]
    assert """Trial 8 wrote "{"score": 9,}" to""" in shunter("jobs", "logs", "tuning").stdout
    assert "out of luck" in job["trials"][4]["infeasibleReason"]


@pytest.mark.parametrize(
    ("script", "limit", "count", "message"),
    [
        ("no-such-program", 0, 1, "The first trial failed"),
        ("exit 3", 0, 3, "The first 3 trials failed in the same way"),
        ("echo out of memory; exit 3", 0, 10, "10 trials in a row failed"),
        ("test $x = 1 && report 1", 0, 11, "10 trials in a row failed"),
        ("test $((x % 2)) = 0 && report 1", 3, 5, "3 trials failed"),
    ],
)
def test_too_many_failures_fail_the_job(shunter, script, limit, count, message):
    job = run(shunter, tuning_job(script, trials=20, maxFailedTrialCount=limit), status=1)
    assert (job["state"], len(job["trials"])) == ("JOB_STATE_FAILED", count)
    assert message in job["error"]["message"]
    assert f"Trial {count}: The replica workerpool0-0 exited" in job["error"]["message"]


@pytest.mark.parametrize(
    "failure",
    [
        "sys.exit(1)",
        "assert False",
        "raise RuntimeError('CUDA out of memory')",
        "print('No module named apex, going on without it'); os.abort()",
        "print('score', 'nan'); sys.exit()",
        "print('Out of memory, giving up.'); sys.exit()",
        "open(f'data/size_{x}.npy')",
    ],
)
def test_a_first_trial_that_fails_by_its_parameters_does_not_end_the_search(shunter, failure):
    program = f"import os, sys\nx = int(sys.argv[1][4:])\nif x == 1: {failure}\nprint('score', x)"
    printed = [{"name": "SHUNTER_METRICS", "value": r"score=score (\S+)"}]
    replica = pool(python(program), env=printed)
    job = run(shunter, tuning_job(replica, spec={"scheduling": {"disableRetries": True}}))
    assert states(job) == ["INFEASIBLE", "SUCCEEDED", "SUCCEEDED"]


@pytest.mark.parametrize(
    "command",
    [
        ["no-such-program"],
        ["python3", "no_such_script.py"],
        ["python3", "-m", "no_such_module"],
        ["sh", "-c", "if then"],
        python("import no_such_module"),
        python("def f(:"),
        python("open('no/such/data.csv')"),
        python("import argparse; argparse.ArgumentParser().parse_args()"),
        python("from absl import app; app.run(print)"),
        python("import click; click.command()(lambda: None)()"),
        python("print('done, and no metric is reported')"),
    ],
    ids=lambda command: command[-1],
)
def test_a_first_trial_that_shows_a_broken_command_ends_the_search_at_once(shunter, command):
    job = run(shunter, tuning_job(pool(command), trials=9), status=1)
    assert states(job) == ["INFEASIBLE"]
    assert "its command is at fault" in job["error"]["message"]


def test_a_requirement_that_cannot_be_installed_ends_the_search_at_once(shunter):
    (shunter.work / "train.py").write_text("")
    words = ["run", "train.py", "--requirements=absent==1", "--tune=x=int(1,9)", "--maximize=m"]
    assert states(json.loads(shunter("--json", *words, status=1).stdout)) == ["INFEASIBLE"]


def test_a_value_that_the_first_trials_share_may_be_why_they_fail_alike(shunter):
    parameters = [
        {"parameterId": name, "integerValueSpec": {"minValue": 1, "maxValue": most}}
        for name, most in (("x", 2), ("y", 4))
    ]
    job = tuning_job("test $x = 2 && report 1", trials=5, study={"parameters": parameters})
    assert states(run(shunter, job)) == ["INFEASIBLE"] * 4 + ["SUCCEEDED"]


def test_a_failed_job_stops_its_other_trials_and_one_that_cannot_run_starts_none(shunter):
    job = run(shunter, tuning_job("test $x != 1 && await never; exit 127", parallel=3), status=1)
    assert ["when the job failed" in t["infeasibleReason"] for t in job["trials"]] == [0, 1, 1]
    assert not processes_with("await never")
    job = run(shunter, tuning_job(pool("true", imageUri="example.test/image")), status=1)
    assert ("example.test/image" in job["error"]["message"], states(job)) == (True, [])


def test_measurements_show_live_and_a_cancel_keeps_them(shunter):
    name = submit(
        shunter, tuning_job("report $x 1; test $x = 1 || await never", trials=9, parallel=2)
    )
    wait_for(lambda: sum("measurements" in t for t in shunter.job(name).get("trials", [])) == 3)
    assert states(shunter.job(name)) == ["SUCCEEDED", "ACTIVE", "ACTIVE"]
    assert "Cancel it" in shunter("jobs", "delete", name, status=1).stderr

    # Cancelling one trial's job makes room for the next.
    shunter("jobs", "cancel", "tuning-trial-2")
    wait_for(lambda: states(shunter.job(name))[1:] == ["INFEASIBLE", "ACTIVE", "ACTIVE"])
    shunter("jobs", "cancel", name)
    job = shunter.job(name)
    assert (job["state"], finals(job), len(job["trials"])) == ("JOB_STATE_CANCELLED", [1], 4)
    assert scores(job["trials"][2]["measurements"]) == [3]
    assert not processes_with("await never")

    shunter("jobs", "delete", name)
    assert shunter.json("jobs", "list", "--trials") == []
    assert not [*shunter.state.glob("logs/*/*"), *shunter.state.glob("metrics/*")]


def test_the_best_report_counts_though_it_left_the_file_while_the_service_was_away(shunter):
    script = """
        import os, pathlib, time, hypertune
        home, reporter = pathlib.Path.home(), hypertune.HyperTune()
        (home / "started").touch()
        while not (home / "away").exists():
            time.sleep(0.01)
        history = pathlib.Path(reporter.metric_path + ".history")
        for step in range(1, 301):
            reporter.report_hyperparameter_tuning_metric("score", 7 if step == 5 else 1, step)
            while step % 50 == 0 and not (history.exists() and f'"{step}"' in history.read_text()):
                time.sleep(0.01)
        (home / "done").touch()
    """
    home = shunter.work.parent
    job = tuning_job("", trials=1, study={"measurementSelectionType": "BEST_MEASUREMENT"})
    job["trialJobSpec"]["workerPoolSpecs"] = [pool(python(script))]
    name = submit(shunter, job)
    wait_for((home / "started").exists)
    shunter("stop")
    (home / "away").touch()
    wait_for((home / "done").exists)
    shunter("jobs", "wait", name)
    assert finals(shunter.job(name)) == [7]
    assert len(shunter.job(name)["trials"][0]["measurements"]) == 300


def test_trials_wait_for_room_like_any_job(make_shunter):
    shunter = make_shunter(config={"maxReplicas": 2})
    name = submit(shunter, tuning_job("await go; report 1", trials=4, parallel=3))
    wait_for(lambda: states(shunter.job(name)) == ["ACTIVE", "ACTIVE", "REQUESTED"])
    (shunter.work.parent / "go").touch()
    shunter("jobs", "wait", name)
    too_large = tuning_job("true", trial_pool("true", 2000))
    assert shunter.http("POST", f"/v1/{PARENT}/hyperparameterTuningJobs", too_large).status == 400


def test_a_losing_trial_is_stopped_and_keeps_its_result(shunter):
    script = "test $x = 2 && { report 1 1; await never; }; report 5 1; report $((5 + x)) 2"
    job = run(shunter, tuning_job(script, study={"medianAutomatedStoppingSpec": {}}))
    assert finals(job) == [6, 1, 8]
    assert shunter.state_of(job["trials"][1]["customJob"]) == "CANCELLED"


def test_a_search_ends_by_its_conditions(shunter):
    config = {"studyStoppingConfig": {"maxNumTrialsNoProgress": 1, "shouldStopAsap": True}}
    script = """
        case $x in
          1) report 0; touch "$HOME/began"; await never ;;
          2) await began; report 5 ;;
          *) report 4 ;;
        esac"""
    job = run(shunter, tuning_job(script, trials=9, parallel=2, study=config))
    assert (job["state"], finals(job)) == ("JOB_STATE_SUCCEEDED", [0, 5, 4])


def test_kills_at_random_moments_lose_no_trial_and_repeat_none(shunter):
    x = {"parameterId": "x", "doubleValueSpec": {"minValue": 1, "maxValue": 2}}
    script = 'echo "$CLOUD_ML_TRIAL_ID $x" >> "$HOME/runs"; report 0 1; sleep 0.05; report $x 2'
    study = {"parameters": [x], "algorithm": "ALGORITHM_UNSPECIFIED"}
    name = submit(shunter, tuning_job(script, trials=60, parallel=4, study=study))
    chance = random.Random(1)
    for _ in range(25):
        shunter("jobs", "list")
        pid = shunter.json("status")["pid"]
        time.sleep(chance.random() * 0.03)
        os.kill(pid, signal.SIGKILL)
    shunter("jobs", "wait", name)
    job = shunter.job(name)
    runs = [line.split() for line in (shunter.work.parent / "runs").read_text().splitlines()]
    assert sorted((int(id), float(x)) for id, x in runs) == list(enumerate(finals(job), 1))
    assert len(set(finals(job))) == 60
    assert all(len(trial["measurements"]) == 2 for trial in job["trials"])
    assert len(shunter.json("jobs", "list", "--trials")) == 61
