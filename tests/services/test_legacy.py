"""ML Engine's API and files, and `shunter convert`."""

import json
import shutil

import pytest
import yaml
from harness import ROOT, require, wait_for, write_files
from other_jobs import legacy

JOBS = "/v1/projects/local-project/jobs"
SHOW_ROLES = """
import json, os
config = json.loads(os.environ["TF_CONFIG"])
print(config["task"]["type"], {role: len(hosts) for role, hosts in config["cluster"].items()})
"""
REPORT = (
    'echo "$@"; echo "{\\"my loss\\": \\"0.$CLOUD_ML_TRIAL_ID\\"}" > "$CLOUD_ML_HP_METRIC_FILE"'
)
SEARCH = {
    "hyperparameterMetricTag": "my loss",
    "maxTrials": 3,
    "algorithm": "GRID_SEARCH",
    "params": [{"parameterName": "size", "type": "DISCRETE", "discreteValues": [8, 16, 32]}],
}


def saved(shunter, job):
    write_files(shunter.work, {"old.yaml": yaml.safe_dump(job)})
    return "old.yaml"


def finish(shunter, job):
    assert shunter.http("POST", JOBS, job).status == 200
    name = f"{JOBS}/{job['jobId']}"
    return wait_for(lambda: (found := shunter.http("GET", name).data).get("endTime") and found)


def test_googles_discovery_client_creates_gets_lists_and_cancels(shunter):
    assert (
        shunter("exec", "--", "python3", ROOT / "tests/support/programs/ml_engine.py").stdout
        == "passed\n"
    )


def test_gcloud_describes_a_job_and_streams_its_log(shunter):
    require(shutil.which("gcloud", path=shunter.environment["PATH"]), "needs gcloud")
    finish(shunter, legacy("echo", "from the past"))
    jobs = ["exec", "--", "gcloud", "ai-platform", "jobs"]
    assert "from the past" in shunter(*jobs, "stream-logs", "old", "--polling-interval=1").stdout
    write_files(shunter.work, {"described.yaml": shunter(*jobs, "describe", "old").stdout})
    assert "from the past" in shunter("run", "described.yaml").stdout


@pytest.mark.parametrize(
    ("settings", "line"),
    [
        ({}, "master {'master': 1}"),
        ({"useChiefInTfConfig": True}, "chief {'chief': 1}"),
        ({"scaleTier": "STANDARD_1"}, "master {'master': 1, 'worker': 4, 'ps': 3}"),
    ],
)
def test_every_job_has_tf_config(shunter, settings, line):
    run = shunter("run", saved(shunter, legacy("python3", "-c", SHOW_ROLES, **settings)))
    assert f"[workerpool0-0] {line}\n" in run.stdout


def test_a_file_runs_twice_and_shows_where_job_dir_came_from(shunter):
    file = saved(shunter, legacy("echo", args=["--epochs=1"], jobDir="gs://out/dir"))
    first, second = shunter("run", file), shunter("run", file, "--set=jobDir=gs://out/other")
    assert first.stdout == "[workerpool0-0] --epochs=1 --job-dir gs://out/dir\n"
    assert "from jobDir: echo --epochs=1 --job-dir gs://out/other" in second.stderr
    assert [job["jobId"] for job in shunter.http("GET", JOBS).data["jobs"]] == ["old_2", "old"]
    shunter("--region=us-east1", "jobs", "delete", "old")
    assert shunter.http("GET", JOBS + "/old_2").status == 404
    assert [job["jobId"] for job in shunter.http("GET", JOBS).data["jobs"]] == ["old"]


def test_trials_list_their_values_best_first_and_get_folders_of_their_own(shunter):
    job = finish(
        shunter, legacy("sh", "-c", REPORT, "x", jobDir="gs://out/d/", hyperparameters=SEARCH)
    )
    output = job["trainingOutput"]
    assert (job["state"], output["completedTrialCount"]) == ("SUCCEEDED", "3")
    assert [trial["finalMetric"]["objectiveValue"] for trial in output["trials"]] == [0.3, 0.2, 0.1]
    (name,) = (found["name"] for found in shunter.json("jobs", "list", "--all"))
    assert shunter.output(name) == [
        f"--size {trial['hyperparameters']['size']} --job-dir gs://out/d/{trial['trialId']}"
        for trial in reversed(output["trials"])
    ]


def test_a_search_resumes_another_with_its_study_and_repeats_nothing(shunter):
    def search(id, **settings):
        job = legacy("sh", "-c", REPORT, "x", jobDir="gs://out/d", hyperparameters=settings)
        return job | {"jobId": id}

    finish(shunter, search("first", **SEARCH | {"maxTrials": 1, "goal": "MINIMIZE"}))
    finish(shunter, search("second", resumePreviousJobId="first", maxTrials=1))
    shunter("--region=us-east1", "jobs", "delete", "first")
    file = saved(shunter, search("third", resumePreviousJobId="second", maxTrials=5))
    assert "] --size 32 --job-dir gs://out/d/3\n" in shunter("run", file).stdout
    trials = shunter.http("GET", JOBS + "/third").data["trainingOutput"]["trials"]
    assert [(t["trialId"], t["hyperparameters"]["size"]) for t in trials] == [
        ("1", "8"),
        ("2", "16"),
        ("3", "32"),
    ]

    shunter("--region=us-east1", "jobs", "delete", "third")
    assert "--size 16" in shunter("--region=us-east1", "jobs", "logs", "second").stdout
    assert "cannot go on from another" in shunter("convert", file, status=2).stderr
    narrower = [{"parameterName": "size", "type": "DISCRETE", "discreteValues": [16, 32]}]
    for settings, message in [
        ({"resumePreviousJobId": "first"}, "no such job"),
        ({"resumePreviousJobId": "second", "hyperparameterMetricTag": "other"}, "cannot tune"),
        ({"resumePreviousJobId": "second", "params": narrower}, "Trial 1 of second does not fit"),
    ]:
        refusal = shunter.http("POST", JOBS, search("refused", **settings))
        assert message in refusal.data["error"]["message"]


def test_summaries_of_each_writer_count_once_through_a_restart_and_stale_ones_never(shunter):
    program = f"""if True:
        import os, sys, time
        import tensorflow as tf
        from torch.utils.tensorboard import SummaryWriter
        folder = sys.argv[-1].replace("gs://", "/gcs/")
        with SummaryWriter(folder + "/stale") as writer:
            writer.add_scalar("my loss", 99, 9, walltime=1e9)
        with tf.summary.create_file_writer(folder + "/eval").as_default():
            tf.summary.write("my loss", tf.constant(0.5), step=1)
            tf.summary.write("my loss", tf.constant(0.25, tf.float16), step=2)
            tf.summary.write("my loss", tf.constant([1.0, 2.0]), step=3)
        while not os.path.exists({str(shunter.work / "go")!r}):
            time.sleep(0.05)
        with SummaryWriter(folder) as writer:
            writer.add_scalar("other", 7, 4)
            writer.add_scalar("my loss", 0.75, 4)
            writer.add_scalar("my loss", 0.1, 5, new_style=True, double_precision=True)
    """
    search = {**SEARCH, "maxTrials": 1}
    shunter.http(
        "POST", JOBS, legacy("python3", "-c", program, jobDir="gs://out/d", hyperparameters=search)
    )

    def curve():
        trials = shunter.http("GET", JOBS + "/old").data["trainingOutput"].get("trials", [{}])
        return [(m["trainingStep"], m["objectiveValue"]) for m in trials[0].get("allMetrics", [])]

    wait_for(lambda: len(curve()) == 2, seconds=200)
    shunter.kill_service()
    (shunter.work / "go").touch()
    shunter("--region=us-east1", "jobs", "wait", "old")
    assert curve() == [("1", 0.5), ("2", 0.25), ("4", 0.75), ("5", 0.1)]


def test_a_converted_and_an_exported_search_give_what_the_original_gave(shunter):
    search = {**SEARCH, "hyperparameterMetricTag": "loss", "algorithm": "RANDOM_SEARCH"}
    search["params"] = [{"parameterName": "r", "type": "DOUBLE", "minValue": 1e-5, "maxValue": 1}]
    job = legacy(
        "sh", "-c", REPORT.replace("my ", ""), "x", jobDir="gs://out/d", hyperparameters=search
    )

    def outcome(*words):
        name = shunter("submit", *words).stdout.strip()
        shunter("jobs", "wait", name)
        words = [sorted(line.replace("--r=", "--r ").split()) for line in shunter.output(name)]
        return name, (
            words,
            [trial["finalMeasurement"]["metrics"] for trial in shunter.job(name)["trials"]],
        )

    name, original = outcome(saved(shunter, job))
    converted = shunter("convert", "old.yaml")
    exported = shunter("jobs", "describe", name, "--export").stdout
    write_files(shunter.work, {"new.yaml": converted.stdout, "exported.yaml": exported})
    assert outcome("exported.yaml")[1] == original
    assert outcome("new.yaml", "--seed", name.split("/")[-1])[1] == original
    assert "SHUNTER" not in converted.stdout
    assert "reads no summaries" in converted.stderr
    assert yaml.safe_load(converted.stdout) == shunter.json("convert", "old.yaml")


def test_a_partial_file_passes_check_and_runs_with_code(shunter):
    file = saved(shunter, {"trainingInput": {"scaleTier": "BASIC_GPU", "jobDir": "gs://out/d"}})
    assert "names no code" in shunter("check", file).stderr
    assert "--config old.yaml" in shunter("run", file, status=2).stderr
    write_files(shunter.work, {"code/train.py": "import sys; print(sys.argv[1:])"})
    run = shunter("run", "code", "--config", file, "--", "-x")
    assert run.stdout.endswith("['-x', '--job-dir', 'gs://out/d']\n")


def test_mistakes_are_told_in_the_files_own_terms(shunter):
    text = """
        jobId: my-job
        trainingInput:
          scaleTier: CUSTOM
          masterType: standart
          workerCount: 2
          jobDir: /tmp/out
          pythonModule: task.py
          packageUris: [gs://code/a.tar.gz]
          hyperparameters:
            params:
            - {parameterName: x, type: DOUBLE, minValue: 0, maxValue: 1, scaleType: UNIT_LOG_SCALE}
            - {parameterName: y, minValue: 1}
    """
    write_files(shunter.work, {"old.yaml": text})
    lines = [
        line.split(" ")[0:3:2]
        for line in shunter("check", "old.yaml", status=2).stderr.splitlines()
    ]
    assert lines == [
        ["old.yaml:2:", "jobId"],
        ["old.yaml:3:", "trainingInput.workerType"],
        ["old.yaml:5:", "trainingInput.masterType"],
        ["old.yaml:7:", "trainingInput.jobDir"],
        ["old.yaml:8:", "trainingInput.pythonModule"],
        ["old.yaml:12:", "trainingInput.hyperparameters.params[0].minValue"],
        ["old.yaml:13:", "trainingInput.hyperparameters.params[1].type"],
    ]
    refusal = shunter.http("POST", JOBS, json.dumps(yaml.safe_load(text)))
    assert refusal.status == 400
    assert "Field: training_input.job_dir" in refusal.data["error"]["message"]
