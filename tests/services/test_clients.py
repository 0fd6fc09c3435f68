"""Google's unchanged Python clients. Their programs are in clients/, and assert for themselves."""

import json
import shutil

import pytest
from harness import ROOT, pool, require, write_files
from tuning_jobs import finals, tuning_job

CLIENTS = ROOT / "tests/support/programs"
ACCOUNT = "shunter@local-project.iam.gserviceaccount.com"


@pytest.mark.parametrize("program", ["vertex_sdk", "tuning_sdk", "pipeline_sdk", "storage_client"])
def test_in_a_shell(shunter, program):
    assert shunter("exec", "--", "python3", CLIENTS / f"{program}.py").stdout.endswith("passed\n")


@pytest.mark.parametrize("program", ["storage_client", "gcsfs_client", "tensorflow_gfile"])
def test_in_a_replica_on_a_private_network(shunter, program):
    run = shunter.run(pool(["python3", str(CLIENTS / f"{program}.py")]), pool("true"))
    assert run.stdout.endswith("passed\n")
    assert "does not implement" not in run.stderr


@pytest.fixture
def in_shell(shunter):
    require(shutil.which("gcloud", path=shunter.environment["PATH"]), "needs gcloud and gsutil")
    return lambda *words, **options: shunter("exec", "--", *words, **options)


@pytest.mark.parametrize("place", ["exec", "replica"])
def test_gcloud_has_an_account_and_a_region(shunter, in_shell, place):
    script = "gcloud auth list --format='value(status,account)'; gcloud config list --format=json"
    run = in_shell("sh", "-ec", script) if place == "exec" else shunter.run(pool(script))
    listed, _, text = run.stdout.replace("[workerpool0-0] ", "").partition("\n")
    config = json.loads(text)
    assert listed.split() == ["*", ACCOUNT]
    assert (config["core"]["account"], config["core"]["project"]) == (ACCOUNT, "local-project")
    assert config["compute"]["region"] == config["ai"]["region"] == "us-central1"


def test_gcloud_keeps_what_the_user_set_and_gains_what_it_lacks(shunter, in_shell):
    earlier = "[core]\nproject = mine\n\n[ai]\nregion = europe-west4\n"
    folder = shunter.state / "gcloud/local-project/us-central1"
    write_files(folder, {"active_config": "default", "configurations/config_default": earlier})
    in_shell("gcloud", "config", "unset", "compute/region")
    config = json.loads(in_shell("gcloud", "config", "list", "--format=json").stdout)
    assert (config["core"]["account"], config["core"]["project"]) == (ACCOUNT, "mine")
    assert (config["ai"], config.get("compute")) == ({"region": "europe-west4"}, None)


def test_gcloud_creates_a_job_and_streams_its_log(shunter, in_shell):
    file = shunter.job_file(pool("seq 1200"))
    jobs = ["gcloud", "ai", "custom-jobs"]
    job = in_shell(
        *jobs, "create", "--display-name=x", f"--config={file}", "--format=value(name)"
    ).stdout.strip()
    shunter("jobs", "wait", job)
    lines = in_shell(*jobs, "stream-logs", job, "--polling-interval=1").stdout.splitlines()
    assert [line.split()[-1] for line in lines if "workerpool0-0" in line] == [
        str(n) for n in range(1, 1201)
    ]


def test_gcloud_creates_a_tuning_job_and_streams_its_trials_logs(shunter, in_shell):
    config = tuning_job("echo I am $x; report $x")
    file = shunter.work / "tuning.yaml"
    file.write_text(json.dumps({key: config[key] for key in ("studySpec", "trialJobSpec")}))
    jobs = ["gcloud", "ai", "hp-tuning-jobs"]
    flags = ["--display-name=x", f"--config={file}", "--max-trial-count=2"]
    in_shell(*jobs, "create", *flags, "--algorithm=grid-search")
    shunter("jobs", "wait", "x")
    name = shunter.job("x")["name"]
    assert finals(json.loads(in_shell(*jobs, "describe", name, "--format=json").stdout)) == [1, 2]
    log = in_shell(*jobs, "stream-logs", name, "--polling-interval=1").stdout
    assert (log.count("I am 1"), log.count("I am 2")) == (1, 1)


def test_gsutil_and_gcloud_storage_move_a_large_file_both_ways(shunter, in_shell):
    content = bytes(range(256)) * 40_000
    (shunter.work / "large").write_bytes(content)
    in_shell("gsutil", "mb", "gs://tools")
    in_shell("gsutil", "cp", "large", "gs://tools/a/one")
    in_shell("gcloud", "storage", "cp", "gs://tools/a/one", "back")
    in_shell("gcloud", "storage", "cp", "back", "gs://tools/a/two")
    assert (
        "two"
        in shunter.run(pool("gsutil cp gs://tools/a/two . && cp two /gcs/tools/three && ls")).stdout
    )
    in_shell("gsutil", "cp", "gs://tools/three", "last")
    assert (shunter.work / "last").read_bytes() == content
    in_shell("gsutil", "-m", "rm", "-r", "gs://tools/a")
    in_shell("gcloud", "storage", "rm", "-r", "gs://tools")
    # The job's working files are in the other.
    assert shunter.json("storage", "ls") == [{"url": "gs://local-bucket/"}]
