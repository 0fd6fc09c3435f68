"""`shunter nas`, and the other commands on NAS jobs."""

import csv
import json

import pytest
from harness import write_files
from nas_jobs import metrics_of, nas_job, second_stage, trials_of, widths
from tuning_jobs import run

CODE = {
    "code/spaces.py": """
        import pyglove as pg
        print("noise that is not the space")
        def small(): return {"width": pg.oneof([1, 2, 3, 4])}
        def fixed(): return pg.Dict(width=3)
        def broken(): raise KeyError("oops")
    """,
    "code/train.py": r"""
        import argparse, json, os, re
        parser = argparse.ArgumentParser()
        for name in ("retrain_search_job_dir", "retrain_search_job_trials"):
            parser.add_argument("--" + name)
        parser.add_argument("--nas_params_str")
        parser.add_argument("--job-dir")
        parser.add_argument("--epochs", type=int, default=1)
        parser.add_argument("--read")
        flags = parser.parse_args()
        width = int(re.search(r"\((\d)\)", flags.nas_params_str)[1])
        print(json.dumps(vars(flags) | {"read": flags.read and open(flags.read).read()}))
        with open(os.environ["CLOUD_ML_HP_METRIC_FILE"], "w") as file:
            print(json.dumps({"score": width * flags.epochs, "cost": width}), file=file)
    """,
}
SPACE = ("--space", "spaces.small", "--reward", "score")
SEARCH = ("nas", "search", "code/train.py", *SPACE)


@pytest.fixture(autouse=True)
def code(shunter):
    write_files(shunter.work, CODE)


def scores(job, kind="searchTrials"):
    return [metrics_of(trial)["score"] for trial in trials_of(job, kind)]


def output_of(job):
    spec = job["nasJobSpec"]["multiTrialAlgorithmSpec"]["searchTrialSpec"]["searchTrialJobSpec"]
    return spec["baseOutputDirectory"]["outputUriPrefix"]


def test_a_local_trial_sees_its_data_and_needs_no_service(shunter):
    write_files(shunter.work, {"my data/a.txt": "digits"})
    local = ("nas", "local", "code/train.py", *SPACE, "--seed", 1, "--output-dir", "out/one")
    done = shunter(*local, "--data-dir", "my data", "--", "read=/test_data/a.txt", "--epochs", 10)
    flags = json.loads(done.stdout)
    assert (flags["read"], flags["job_dir"]) == ("digits", str(shunter.work / "out/one"))
    result = shunter.json(*local)
    assert result["parameters"] == flags["nas_params_str"]
    assert f"with score={10 * metrics_of(result)['score']} cost=" in done.stderr
    assert not (shunter.state / "shunter.db").exists()


def test_mistakes_name_their_causes(shunter):
    local = ("nas", "local", "code/train.py", *SPACE)
    for words, status, cause in [
        ((*local, "--space", "space.small"), 2, "There is no module space in"),
        ((*local, "--space", "spaces.big"), 2, "spaces.py has no function big"),
        ((*local, "--space", "spaces.fixed"), 2, "It returns no decisions"),
        ((*local, "--space", "spaces.broken"), 2, "KeyError: 'oops'"),
        ((*local, "--space", "code/spaces.py"), 2, "Write MODULE.FUNCTION"),
        ((*local, "--output-dir", "code/train.py/out"), 2, '"train.py" is a file'),
        ((*local, "--reward", "accuracy"), 1, 'It did not report "accuracy"'),
        ((*local, "--", "epochs"), 2, "as NAME=VALUE"),
        ((*local, "--", "epochs=x"), 1, "The trainer exited with status 2"),
        (("nas", "search", *SPACE), 2, "Give the trainer"),
        ((*SEARCH, "--limit", "cost"), 2, "Write METRIC=MOST"),
    ]:
        assert cause in shunter(*words, status=status).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_image_and_a_saved_space_need_no_python(shunter, encoding):
    text = json.dumps(json.loads(widths(3)), indent=2).replace("\n", "\r\n")
    (shunter.work / "space.json").write_bytes(text.encode(encoding))
    words = ("nas", "search", "--image", "example.org/t:1", "--space", "space.json", "--dry-run")
    done = shunter(*words, "--reward", "loss", "--minimize", "--", "a=b=c", env={"PATH": ""})
    spec = json.loads(done.stdout)["nasJobSpec"]
    assert json.loads(spec["searchSpaceSpec"]) == json.loads(widths(3))
    algorithm = spec["multiTrialAlgorithmSpec"]
    assert algorithm["metric"] == {"metricId": "loss", "goal": "MINIMIZE"}
    [pool] = algorithm["searchTrialSpec"]["searchTrialJobSpec"]["workerPoolSpecs"]
    assert pool["containerSpec"] == {"imageUri": "example.org/t:1", "args": ["--a=b=c"]}


def test_search_list_retrain_and_resume(shunter):
    flags = ("--grid", "--trials", 3, "--limit", "cost=2", "--output", "gs://out/root")
    second = ("--retrain-top", 1, "--retrain-flag", "epochs=50")
    done = shunter(*SEARCH, *flags, *second, "--name", "first", "--", "epochs=2")
    assert "Best: trial 2, with score=4 cost=2, at width=2" in done.stderr
    assert "RETRAINED" in done.stdout
    job = shunter.job("first")
    assert (scores(job), scores(job, "trainTrials")) == ([2, 4, 6], [100])
    assert output_of(job).startswith("gs://out/root/first_2")

    shunter("trials", "first", "--output", "trials.json")
    listed = json.loads((shunter.work / "trials.json").read_text())
    assert (
        listed == shunter.http("GET", f"/v1/{job['name']}/nasTrialDetails").data["nasTrialDetails"]
    )
    rows = list(csv.DictReader(shunter("trials", "first", "--csv").stdout.splitlines()))
    assert [(row["width"], row["cost"], row["best"]) for row in rows[1:]] == [
        ("2", "2", "true"),
        ("3", "3", "false"),
    ]

    assert scores(shunter.json("nas", "retrain", "first", "--top", 3, "--", "epochs=10")) == [
        20,
        10,
    ]
    again = shunter.json("nas", "retrain", "first", "--trial", "3,1,3", "--parallel", 1)
    assert scores(again) == [6, 2, 6]
    given = json.loads(shunter.output(again["name"])[-1])
    assert (given["retrain_search_job_dir"], given["retrain_search_job_trials"]) == (
        output_of(job),
        "3,1,3",
    )
    assert given["job_dir"].startswith("gs://out/root/first-retrain_2")
    assert given["job_dir"].endswith("/nas/train/3")
    assert "no trial" in shunter("nas", "retrain", "first", "--trial", 9, status=2).stderr

    resumed = shunter.json("nas", "resume", "first", "--trials", 2, "--limit", "cost=9")
    assert (scores(resumed), scores(resumed, "trainTrials")) == ([8], [200])
    assert output_of(resumed) != output_of(job)


def test_a_nas_file_is_checked_changed_exported_and_run_again(shunter):
    job = nas_job("report $((width + ${B:-0}))", trainTrialSpec=second_stage("report $B", 1, 2))
    text = json.dumps(job, indent=1).replace('"frequency": 2', '"frequncy": 2')
    line = text[: text.index("frequncy")].count("\n") + 1
    complaint = shunter("check", "-", input=text, status=2).stderr
    assert f"-:{line}: error:" in complaint
    assert 'Did you mean "frequency"?' in complaint

    changes = ("--trials", 2, "--env", "B=10", "--set", "metric.goal=MINIMIZE")
    first = json.loads(shunter("--json", "run", "-", *changes, input=json.dumps(job)).stdout)
    exported = shunter.json("jobs", "describe", "nas", "--export")
    for ended in (first, run(shunter, exported), shunter.json("jobs", "retry", "nas", "-f")):
        assert (scores(ended), scores(ended, "trainTrials")) == ([11, 12], [10])
        assert trials_of(ended, "trainTrials")[0]["id"] == "1"


def test_the_commands_work_at_google_through_its_api_alone(vertex, google):
    image = ("--image", "us-docker.pkg.dev/vertex-ai/training/tf-cpu.2-17:latest")
    place = ("--project", "paid", "--region", "europe-west4")

    def finished(*words):
        done = vertex(*words, "--yes", "--detach")
        google.shunter(*place, "jobs", "wait", done.stdout.strip())
        return done

    search = finished(*SEARCH, *image, "--grid", "--trials", 2, "--limit", "cost=1")
    assert "Vertex's controller knows no limits" in search.stderr
    name = search.stdout.strip()
    listed = json.loads(vertex("--json", "trials", name).stdout)
    assert listed == google.shunter.json("trials", name)
    for verb, score in (("retrain", [1]), ("resume", [3, 4])):
        made = finished("nas", verb, name).stdout.strip()
        assert scores(google.shunter.job(made)) == score
    sent = json.loads(google.seen("POST europe-west4")[-1].body)["nasJobSpec"]
    assert set(sent) == {"resumeNasJobId", "multiTrialAlgorithmSpec"}
    assert google.seen("/shunter/v1") == []
