"""The command line."""

import json
import signal
import socket
import subprocess
import time

import pytest
import yaml
from harness import pool, wait_for


def test_run_prefixes_lines_and_keeps_each_stream_to_its_own(shunter):
    script = r"printf 'step 1\rstep 2\n' >&2; printf 'out\n\377\nunfinished'"
    run = shunter("run", "--", "sh", "-c", script)
    assert run.stdout == "[workerpool0-0] out\n[workerpool0-0] \ufffd\n[workerpool0-0] unfinished\n"
    assert "[workerpool0-0] step 1\n[workerpool0-0] step 2\n" in run.stderr
    assert "error" not in run.stderr
    assert "\x1b" not in run.stderr


def test_a_bare_command_runs_in_the_current_folder_with_an_output_bucket(shunter):
    (shunter.work / "train.py").write_text("import os; print(os.environ['AIP_MODEL_DIR'])")
    run = shunter("--json", "run", "--", "python3", "train.py")
    job = json.loads(run.stdout)
    assert (job["displayName"], job["state"]) == ("train", "JOB_STATE_SUCCEEDED")
    assert "] gs://local-bucket/jobs/" in run.stderr
    assert shunter("storage", "ls").stdout == "gs://local-bucket/\n"


def test_a_file_that_names_a_script_of_this_folder_is_told_how_to_reach_it(shunter):
    (shunter.work / "train.py").write_text("print('trained')")
    file = shunter.job_file(pool(["python3", "train.py"]))
    assert "--env SHUNTER_WORKDIR=" in shunter("run", file, status=1).stderr
    run = shunter("run", file, "--env", f"SHUNTER_WORKDIR={shunter.work}")
    assert ("trained" in run.stdout, "warning" in run.stderr) == (True, False)


def test_flags_shape_the_job_and_dry_run_starts_nothing(shunter):
    flags = "--workers 3 --reducers 2 --machine-type n1-standard-8 --accelerator NVIDIA_TESLA_T4:2"
    flags += " --env A=b=c --name n --output gs://o/x --image i --set scheduling.timeout=9s"
    job = shunter.json("run", shunter.job_file(pool("true")), "--dry-run", *flags.split())
    primary, workers, reducers = job["jobSpec"]["workerPoolSpecs"]
    assert workers == {**primary, "replicaCount": "2"}
    assert primary["machineSpec"]["acceleratorCount"] == 2
    assert primary["containerSpec"]["env"] == [{"name": "A", "value": "b=c"}]
    assert (primary["containerSpec"]["imageUri"], reducers["replicaCount"]) == ("i", "2")
    assert (job["displayName"], job["jobSpec"]["scheduling"]) == ("n", {"timeout": "9s"})
    assert not shunter.state.exists()


@pytest.mark.parametrize("command", ["check", "run", "submit"])
def test_a_refused_file_gets_every_mistake_and_leaves_nothing_behind(shunter, command):
    (shunter.work / "bad.yaml").write_text(
        "baseOutputDirectory: {outputUriPrefix: gs://never}\n"
        "workerPoolSpecs:\n"
        "- machineSpec: {machineType: e2-standard-8, acceleratorType: NVIDIA_L4,"
        " acceleratorCount: 1}\n"
        "  replicaCont: 1\n"
        "  containerSpec: {imageUri: host, command: [ls], env: [{name: RESUME, value: ''}]}\n"
    )
    refusal = shunter(command, "bad.yaml", status=2)
    errors = [line for line in refusal.stderr.splitlines() if ": error: " in line]
    assert [line.split(" ")[0] for line in errors] == ["bad.yaml:3:", "bad.yaml:4:", "bad.yaml:5:"]
    assert "g2-standard-4 with 1 NVIDIA_L4" in errors[0]
    assert "RESUME" in errors[2]
    assert refusal.stdout == ""
    assert not shunter.state.exists()


def test_check_goes_on_to_the_next_file_and_speaks_json(shunter):
    run = shunter("check", "--json", "missing.yaml", shunter.job_file(pool("true")), status=2)
    missing, good = json.loads(run.stdout)
    assert "No such file" in missing["diagnostics"][0]["message"]
    assert (good["valid"], good["diagnostics"][0]["severity"]) == (True, "notice")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Name a command"),
        ("jobs", "Name a command"),
        ("rnu x", 'Did you mean "run"?'),
        ("jobs lsit", 'Did you mean "list"?'),
        ("run --wokers 2 -- true", 'Did you mean "--workers"?'),
        ("run --workers 0 -- true", "--workers must be a whole number from 1 up"),
        ("run --env NAME -- true", "write NAME=VALUE"),
        ("run --accelerator NVIDIA_TESLA_T44 -- true", 'Did you mean "NVIDIA_TESLA_T4"?'),
        ("run --project Bad/Project -- true", "is not a project"),
        ("check train.py", "shunter run train.py --dry-run"),
        ("run", "Give one job file"),
        ("exec", "Give a command after --"),
        ("--target cloud jobs list", 'no target "cloud"'),
        ("--target vertex env", "about the local service"),
        ("serve --executor pbs", 'no executor "pbs"'),
    ],
)
def test_a_wrong_command_line_is_refused_with_the_fix(shunter, words, message):
    assert message in shunter(*words.split(), status=2).stderr
    assert not shunter.state.exists()


def test_jobs_can_be_listed_read_retried_and_deleted(shunter):
    name = 'it\'s "odd"\nname'
    job = shunter("submit", "--name", name, "--", "sh", "-c", "seq 5; exit 3").stdout.strip()
    shunter("jobs", "wait", job.split("/")[-1], status=1)
    assert "non-zero status of 3" in shunter("jobs", "describe", name).stdout
    assert len(shunter("jobs", "list").stdout.splitlines()) == 2
    whole = shunter("jobs", "logs", job).stdout.splitlines()
    assert len(whole) == 9
    assert shunter("jobs", "logs", job, "--tail", 4).stdout.splitlines() == whole[-4:]
    assert "no replica" in shunter("jobs", "logs", job, "--replica", "chief", status=2).stderr

    again = shunter("jobs", "retry", job).stdout.strip()
    assert "[workerpool0-0] 5" in shunter("jobs", "logs", "--follow", again).stdout
    failed = shunter.json("jobs", "list", "--filter", "state=JOB_STATE_FAILED")
    assert [found["name"] for found in failed] == [again, job]
    shunter("jobs", "delete", job, "--dry-run")
    shunter("jobs", "delete", job, again)
    assert "There is no job" in shunter("jobs", "describe", job, status=1).stderr
    assert list(shunter.state.glob("logs/*/*")) == []


def test_a_job_of_another_project_is_found_by_its_id(shunter):
    job = shunter(
        "submit", "--project", "other", "--region", "asia-east1", "--", "true"
    ).stdout.strip()
    shunter("jobs", "wait", job.split("/")[-1])
    again = shunter("jobs", "retry", job).stdout.strip()
    assert again.split("/")[:-1] == job.split("/")[:-1]
    assert shunter.json("jobs", "list") == []
    assert [found["name"] for found in shunter.json("jobs", "list", "--all")] == [again, job]


def test_every_worker_of_a_short_job_gets_its_say(shunter):
    out = shunter("run", "--workers", 3, "--", "printenv", "RANK").stdout
    assert sorted(line.split()[1] for line in out.splitlines()) == ["0", "1", "2"]


def test_a_reader_that_has_had_enough_ends_the_command_quietly(shunter):
    job = shunter.submit(pool("seq 100000"))
    with shunter.start("jobs", "logs", "--follow", job) as logs:
        logs.stdout.readline()
        logs.stdout.close()
        assert (logs.stderr.read(), logs.wait()) == ("", 141)


def test_a_live_job_is_not_deleted_and_wait_can_give_up(shunter):
    job = shunter.submit(pool("sleep 600"))
    assert "Cancel it" in shunter("jobs", "delete", job, status=1).stderr
    assert "is still RUNNING" in shunter("jobs", "wait", job, "--timeout", 1, status=1).stderr


def test_storage_commands_copy_list_print_and_remove(shunter):
    (shunter.work / "tree/sub").mkdir(parents=True)
    (shunter.work / "tree/a é.txt").write_text("A")
    (shunter.work / "tree/sub/b.bin").write_text("")
    assert "Add -r" in shunter("storage", "cp", "tree", "gs://b/", status=2).stderr
    shunter("storage", "cp", "-r", "tree", "gs://b/")
    shunter("storage", "cp", "-r", "gs://b/tree", "gs://b/copy")
    assert (
        shunter("storage", "ls", "gs://b/copy").stdout == "gs://b/copy/a é.txt\ngs://b/copy/sub/\n"
    )
    assert shunter("storage", "cat", "gs://b/*/*.txt").stdout == "AA"
    assert [entry["size"] for entry in shunter.json("storage", "ls", "-r", "gs://b/tree")] == [1, 0]
    shunter("storage", "cp", "-r", "gs://b/copy", "back")
    assert subprocess.run(["diff", "-r", "tree", "back"], cwd=shunter.work).returncode == 0

    clash = shunter("storage", "cp", "gs://b/tree/*.txt", "gs://b/copy/*.txt", "back", status=2)
    assert "would both be copied" in clash.stderr
    shunter("storage", "cp", "gs://b/missing", "tree/a é.txt", status=1)
    assert (shunter.work / "tree/a é.txt").read_text() == "A"
    shunter("storage", "rm", "-r", "gs://b", "--dry-run")
    shunter("storage", "rm", "gs://b/tree/*.txt")
    assert len(shunter.json("storage", "ls", "-r", "gs://b")) == 3
    shunter("storage", "rm", "-r", "gs://b")
    assert shunter.json("storage", "ls") == []


def test_commands_that_race_start_one_service(shunter):
    assert "No service" in shunter("status", status=1).stdout
    racers = [shunter.start("run", "--", "true") for _ in range(6)]
    for racer in racers:
        racer.communicate()
    assert [racer.returncode for racer in racers] == [0] * 6
    assert (shunter.state / "service.log").read_text().count("Serving") == 1
    assert "already running" in shunter("serve", status=1).stderr


def test_an_idle_service_leaves_unless_a_job_exec_or_env_holds_it(make_shunter):
    shunter = make_shunter(config={"idleExit": "1.5s"})

    def running():
        return (shunter.state / "service.sock").exists()

    shunter("exec", "--", "sh", "-c", 'sleep 3; test -e "$SHUNTER_STATE/service.sock"')
    wait_for(lambda: not running())
    job = shunter.submit(pool('sleep 3; test -e "$HOME/state/service.sock"'))
    wait_for(lambda: not running())
    assert shunter.state_of(job) == "SUCCEEDED"
    shunter("env")
    time.sleep(3)
    assert running()


def test_serve_runs_in_the_foreground_until_a_signal(shunter):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with shunter.start("serve", "--port", port, "--max-replicas", 2, "--gpus", "0,1") as service:
        assert f"127.0.0.1:{port}" in service.stderr.readline()
        status = shunter.json("status")
        assert (status["pid"], status["maxReplicas"], status["gpus"]) == (
            service.pid,
            2,
            ["0", "1"],
        )
        service.send_signal(signal.SIGINT)
    assert service.returncode == 0


def test_env_survives_eval_and_exec_passes_on_the_exit_status(shunter):
    script = f'eval "$("{shunter.command[-1]}" env)"; cat "$CLOUDSDK_AUTH_ACCESS_TOKEN_FILE"'
    token = subprocess.check_output(["sh", "-c", script], env=shunter.environment, text=True)
    assert token == shunter.variables["SHUNTER_TOKEN"]
    emulator = {"STORAGE_EMULATOR_HOST": "http://127.0.0.1:9"}
    shunter(
        "exec",
        "--",
        "sh",
        "-c",
        'test -z "$STORAGE_EMULATOR_HOST" && exit 42',
        env=emulator,
        status=42,
    )
    shunter("exec", "--", "no-such-program", status=127)


def test_a_bad_state_folder_or_configuration_is_explained(make_shunter):
    shunter = make_shunter(config={"maxReplica": 2})
    assert 'Did you mean "maxReplicas"?' in shunter("jobs", "list", status=2).stderr
    assert "problem  configuration" in shunter("doctor", status=1).stdout
    shunter = make_shunter()
    assert "set --state" in shunter("--state", "/proc/nowhere", "jobs", "list", status=1).stderr
    damaged = shunter.work / "damaged"
    damaged.mkdir()
    (damaged / "shunter.db").write_text("not a database" * 100)
    assert "Restore it" in shunter("--state", damaged, "jobs", "list", status=1).stderr


@pytest.mark.parametrize(
    ("container", "named"),
    [
        ({"imageUri": "us-docker.pkg.dev/PROJECT_ID/r/i:V1X"}, ': "PROJECT_ID". '),
        ({"imageUri": "<REGION>-docker.pkg.dev/p/{{name}}"}, '"<REGION>", "{{name}}"'),
        ({"args": ["--out=/gcs/YOUR_BUCKET/x"]}, '"YOUR_BUCKET"'),
        ({"env": {"A": "${MODEL}.yaml"}}, '"${MODEL}"'),
        ({"args": ["$HOME", "ALL_CAPS", "<in"], "env": {"A": "$(RANK) INFO $1"}}, None),
    ],
)
def test_check_names_the_placeholders_of_a_template(shunter, container, named):
    said = shunter("check", shunter.job_file(pool("true", **container))).stderr
    assert named in said if named else "placeholder" not in said


def test_an_export_keeps_every_text_as_it_was(shunter):
    texts = [
        "007",
        "no",
        "1e-3",
        "",
        " a ",
        "a: b",
        "#",
        "~",
        "x\ny",
        "é\u2028\x7f",
        "'\"",
        "--a=-",
    ]
    name = shunter.submit(pool(["true"], args=texts), displayName="null", labels={"a": "1"})
    exported = shunter("jobs", "describe", name, "--export").stdout
    expected = {key: shunter.job(name)[key] for key in ("displayName", "labels", "jobSpec")}
    assert yaml.safe_load(exported) == expected
    assert json.loads(shunter("submit", "-", "--dry-run", input=exported).stdout) == expected
