"""`--tune`, the live view, `shunter trials`, and `jobs` on a tuning job."""

import csv
import io
import json
import os
import pty
import re
import signal

import pytest
from harness import pool, wait_for
from tuning_jobs import PRELUDE, run, states, submit, tuning_job


def command(script):
    return ["--", "sh", "-c", PRELUDE + script, "trial"]


GRID = ["--tune", "x=int(1,3)", "--maximize", "score", "--algorithm", "grid"]


def test_run_tells_each_measurement_once_and_names_the_best(shunter):
    script = "echo hello $x; for s in 1 2 3; do report $((x * s)) $s; sleep 0.15; done"
    result = shunter("run", *GRID, "--parallel", 3, *command(script))
    told = re.findall(r"Trial (\d), step (\d): score=(\d)", result.stderr)
    assert sorted(told) == [(str(x), str(s), str(x * s)) for x in (1, 2, 3) for s in (1, 2, 3)]
    assert "Best: trial 3, with score=9, at x=3\n" in result.stderr
    assert result.stdout.count("[trial 2 workerpool0-0] hello 2\n") == 1
    assert re.search(r"\n3 \* +SUCCEEDED +\S+ +3 +9 +3\n$", result.stdout)
    assert "\x1b" not in result.stdout + result.stderr


def test_a_terminal_gets_a_live_table_and_ctrl_c_cancels(shunter):
    ours, theirs = pty.openpty()
    words = [
        "run",
        "--quiet",
        *GRID,
        *command("echo noise; report $x 7; test $x = 1 || await nothing"),
    ]
    with shunter.start(*words, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        shown = ""
        while not re.search(
            r"\n2 +ACTIVE +\S+ +7 +2 +2\r\n\[#{8}\.+\] 1 of 3 trials done.*\n.*x=1", shown
        ):
            shown += os.read(ours, 65536).decode()
        process.send_signal(signal.SIGINT)
        while "was cancelled.\r\n" not in shown.rpartition("Job ")[2][:40]:
            shown += os.read(ours, 65536).decode()
    os.close(ours)
    assert process.returncode == 1
    assert "Best so far: trial 1" in shown
    assert "noise" not in shown
    assert states(shunter.job("sh")) == ["SUCCEEDED", "INFEASIBLE"]


def test_a_seed_repeats_a_search(shunter):
    def tried(*flags):
        search = ["--tune", "lr=log(1e-5,1e-1)", "--minimize", "score", "--trials", 8, *flags]
        job = shunter.json("run", *search, *command("report $x"))
        return job["name"].rpartition("/")[2], [trial["parameters"] for trial in job["trials"]]

    first_id, first = tried()
    assert tried("--seed", first_id)[1] == first != tried()[1]


def test_flags_change_a_file_or_make_a_tuning_job_of_it(shunter):
    (shunter.work / "t.json").write_text(json.dumps(tuning_job("true")))
    flags = ["--tune", "x=choice(2,1)", "--tune", "y=choice(a,b)", "--minimize", "loss"]
    flags += ["--trials", 4, "--parallel", 2, "--early-stopping", "median", "--workers", 2]
    for file in ("t.json", shunter.job_file(pool("true"))):
        job = shunter.json("run", "--dry-run", file, *flags)
        study = job["studySpec"]
        assert [list(parameter.values()) for parameter in study["parameters"]] == [
            ["x", {"values": [1, 2]}],
            ["y", {"values": ["a", "b"]}],
        ]
        assert study["metrics"] == [{"metricId": "loss", "goal": "MINIMIZE"}]
        assert "medianAutomatedStoppingSpec" in study
        assert (job["maxTrialCount"], job["parallelTrialCount"]) == (4, 2)
        assert len(job["trialJobSpec"]["workerPoolSpecs"]) == 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--tune lr=log(0,1) --maximize a", "--tune 'lr=log(0,1)': minValue is 0"),
        ("--tune lr=log(1,2)", "Add --maximize"),
        ("--trials 3", "nothing to tune"),
        ("--tune a=int(1,2) --tune a=int(1,3) --maximize m", "twice"),
        ("--tune a=int(1,9) --maximize m --trials 2 --parallel 3", "more than the maxTrialCount"),
        ("--tune a=log(1,9) --maximize m --algorithm grid", "grid search cannot cover"),
        ("--tune a=log(1,9) --maximize m --algorithm tpe", "bayesian, grid or random"),
        ("--tune a=log(1,9) --maximize m --seed A.1", "--seed"),
    ],
)
def test_bad_flags_are_refused_before_anything_starts(shunter, flags, message):
    assert message in shunter("run", *flags.split(), "--", "true", status=2).stderr
    assert not shunter.state.exists()


def test_trials_as_a_table_csv_and_json(shunter):
    texts = ["=cmd()", 'a,"b"\nc', "-1"]
    parameters = [
        {"parameterId": "x", "discreteValueSpec": {"values": [0.123456789012]}},
        {"parameterId": "state", "categoricalValueSpec": {"values": texts}},
    ]
    script = "test $CLOUD_ML_TRIAL_ID = 2 || report -$((9 - CLOUD_ML_TRIAL_ID))"
    job = run(shunter, tuning_job(script, study={"parameters": parameters}))
    assert shunter.json("trials", "tuning") == job["trials"]
    assert [trial["id"] for trial in shunter.json("trials", job["name"], "--sort")] == [
        "3",
        "1",
        "2",
    ]

    rows = list(csv.DictReader(io.StringIO(shunter("trials", "tuning", "--format=csv").stdout)))
    assert [row["parameter.state"] for row in rows] == ["'=cmd()", *texts[1:]]
    assert [(row["score"], row["best"]) for row in rows] == [
        ("-8", "false"),
        ("", "false"),
        ("-6", "true"),
    ]
    assert rows[0]["x"] == "0.123456789012"
    table = shunter("trials", "tuning").stdout.splitlines()
    assert (len(table), "reported no metric" in table[2]) == (4, True)

    assert "custom job" in shunter("trials", "tuning-trial-1", status=2).stderr
    assert "no job" in shunter("trials", "nothing", status=1).stderr


def test_the_jobs_commands_take_a_tuning_job(shunter):
    custom = shunter.submit(pool("true"))
    name = submit(shunter, tuning_job("echo I am $x; report $x"))
    shunter("jobs", "wait", name.rpartition("/")[2])
    assert [job["name"] for job in shunter.json("jobs", "list")] == [name, custom]
    for filter, count in [("displayName=job OR displayName=tuning", 2), ("maxTrialCount=3", 1)]:
        assert len(shunter.json("jobs", "list", "--filter", filter)) == count
    assert "trial 3, with score=3" in shunter("jobs", "describe", "tuning").stdout
    assert shunter.output(name) == ["I am 1", "I am 2", "I am 3"]
    assert re.findall("I am .", shunter("jobs", "logs", name, "--trial", 2).stdout) == ["I am 2"]
    assert "no trial 4" in shunter("jobs", "logs", name, "--trial", 4, status=2).stderr

    query = f'resource.labels.job_id="{name.rpartition("/")[2]}" textPayload:"I am"'
    body = {"resourceNames": ["projects/local-project"], "filter": query}
    entries = shunter.http("POST", "/v2/entries:list", body).data["entries"]
    assert [entry["labels"]["ml.googleapis.com/trial_id"] for entry in entries] == ["1", "2", "3"]

    shunter("check", "-", input=json.dumps(shunter.job(name)))
    copy = shunter("jobs", "retry", name).stdout.strip()
    wait_for(lambda: states(shunter.job(copy)) == ["SUCCEEDED"] * 3)


def test_every_line_of_many_trials_is_shown_once(shunter):
    result = shunter(
        "run", "-", input=json.dumps(tuning_job("echo $x; report 1", trials=230, parallel=8))
    )
    expected = list(range(1, 231))
    assert sorted(map(int, re.findall(r"\] (\d+)\n", result.stdout))) == expected
    assert sorted(map(int, shunter.output("tuning"))) == expected
    last = shunter("jobs", "logs", "tuning", "--tail", 1).stdout
    assert last == "[service] Job completed successfully.\n"
