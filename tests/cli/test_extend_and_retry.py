"""`jobs extend`, and `jobs retry` for one trial."""

import json
import re

import pytest
from harness import pool, wait_for
from tuning_jobs import PRELUDE, finals, run, states, submit, tuning_job

SEARCH = ["--name", "search", "--tune", "x=int(1,9)", "--maximize", "score", "--trials", 3]


def command(script):
    return ["--", "sh", "-c", PRELUDE + script, "trial"]


@pytest.mark.parametrize("algorithm", ["bayesian", "random", "grid"])
def test_a_finished_search_goes_on_and_only_the_new_trials_are_followed(shunter, algorithm):
    script = "echo I am $CLOUD_ML_TRIAL_ID; report $x"
    first = shunter.json("run", *SEARCH, "--algorithm", algorithm, *command(script))
    followed = shunter("jobs", "extend", "search", "--trials", 2, "-f")
    assert re.findall(r"I am (\d)", followed.stdout) == ["4", "5"]
    assert re.findall(r"Trial (\d) succeeded", followed.stderr) == ["4", "5"]

    shunter("jobs", "extend", "search", "--trials", 20, "--parallel", 2)
    job = shunter.wait("search")
    assert (job["name"], job["trials"][:3]) == (first["name"], first["trials"])
    assert (job["state"], sorted(finals(job))) == ("JOB_STATE_SUCCEEDED", [*range(1, 10)])
    assert "Every point" in shunter("jobs", "extend", "search", "--trials", 1, status=1).stderr


def test_an_extension_survives_a_crash_and_a_live_search_can_be_extended_too(shunter):
    script = "test $CLOUD_ML_TRIAL_ID -lt 4 || await go; echo $x >> tried; report ${HF_TOKEN:-0}"
    shunter("run", *SEARCH, *command(script))
    shunter("jobs", "extend", "search", "--trials", 2, env={"HF_TOKEN": "7"})
    shunter.kill_service()
    job = shunter.json("jobs", "extend", "search", "--trials", 1)
    assert (job["state"], job["maxTrialCount"], "endTime" in job) == ("JOB_STATE_RUNNING", 6, False)
    assert "Cancel it" in shunter("jobs", "delete", "search", status=1).stderr
    (shunter.work.parent / "go").touch()
    assert finals(shunter.wait("search")) == [0, 0, 0, 7, 7, 7]
    assert len(set((shunter.work / "tried").read_text().split())) == 6


def test_an_extension_and_a_trials_copy_get_the_credentials_that_the_search_asked_for(shunter):
    script = 'test "$API_KEY" = "key-number-$(cat which)" && report 1'
    (shunter.work / "which").write_text("1")
    shunter("run", *SEARCH, "--env", "API_KEY", *command(script), env={"API_KEY": "key-number-1"})
    assert "API_KEY" in shunter("jobs", "extend", "search", "--trials", 1, status=2).stderr
    (shunter.work / "which").write_text("2")
    for words in (["extend", "--trials", 1], ["retry", "--trial", 1]):
        shunter("jobs", *words, "search", "-f", env={"API_KEY": "key-number-2"})
    assert finals(shunter.job("search")) == [1] * 4


def test_a_search_goes_on_however_it_ended(shunter):
    script = 'test -e "$HOME/mended" || exit 127; test $x != 3 || await never; report 1'
    stopping = {"studyStoppingConfig": {"maxNumTrials": 3}}
    name = run(shunter, tuning_job(script, trials=9, study=stopping), status=1)["name"]
    assert "at fault" in shunter("jobs", "extend", name, "--trials", 5, "-f", status=1).stderr
    (shunter.work.parent / "mended").touch()
    shunter("jobs", "extend", name, "--trials", 5)
    wait_for(lambda: states(shunter.job(name))[2:] == ["ACTIVE"])
    shunter("jobs", "cancel", name)
    said = shunter("jobs", "extend", name, "--trials", 2, "-f").stderr
    assert "studyStoppingConfig is dropped" in said
    job = shunter.job(name)
    assert (states(job), "error" in job) == (["INFEASIBLE"] * 3 + ["SUCCEEDED"] * 2, False)
    shunter("check", "-", input=json.dumps(job))


def test_what_cannot_be_extended_is_refused(shunter):
    custom = shunter.submit(pool("true"))
    search = submit(shunter, tuning_job("await go; report 1", trials=2))
    for words, message in [
        (["extend", custom, "--trials", 1], "not a search"),
        (["extend", search], "--trials 20"),
        (["extend", search, "--trials", 10**6], "at most 100000"),
        (["extend", search, "--trials", 1, "--target", "vertex"], "Vertex cannot add trials"),
        (["retry", custom, "--trial", "best"], "not a search"),
        (["retry", search, "--trial", 7], 'no trial "7"'),
    ]:
        assert message in shunter("jobs", *words, status=2).stderr
    assert "no best trial" in shunter("jobs", "retry", search, "--trial", "best", status=1).stderr
    assert shunter.job(search)["maxTrialCount"] == 2


@pytest.mark.parametrize("output", [[], ["--output", "gs://mine"]], ids=str)
def test_a_trial_runs_again_into_a_new_folder(shunter, output):
    script = """
        folder=/gcs/${AIP_MODEL_DIR#gs://}; mkdir -p "$folder"
        echo "$@" >> "$folder/weights"; report $((x % 3))"""
    shunter("run", *SEARCH, *output, "--algorithm", "grid", *command(script), "x=$(x)")
    shunter("jobs", "retry", "search", "--trial", "best", "-f", "--", "epochs=9")
    shunter("jobs", "retry", "search", "--trial", 3, "-f")
    shunter("jobs", "retry", "search-trial-1", "-f")
    saved = sorted(file.read_text() for file in shunter.state.glob("buckets/**/model/weights"))
    assert saved == ["x=1\n", "x=1\n", "x=2\n", "x=2 epochs=9\n", "x=3\n", "x=3\n"]
    assert len(shunter.job("search")["trials"]) == 3
