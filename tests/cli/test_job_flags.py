"""--timeout, --env, --env-file and --accelerator."""

import json
import subprocess

import pytest
from gpus import install_cards
from harness import python, wait_for, write_files

SAVE_VARIABLES = python("import json, os; json.dump(dict(os.environ), open('seen.json', 'w'))")
KEY = "sk-made-up-0123456789"
ENV_FILE = f"""# Settings
export PLAIN = two words # why
TEXT=$(RANK) $$(RANK) $(touch ran) é
QUOTED="one\\ttwo # three
four"
EMPTY=
LATER=file
API_KEY='{KEY}'
"""


def seen(shunter):
    return json.loads((shunter.work / "seen.json").read_text())


def test_a_job_stops_at_its_timeout(shunter):
    stopped = shunter("run", "--timeout=0.5s", "--", "sleep", "600", status=1)
    assert "timeout of 0.5s" in stopped.stderr
    job = json.loads(shunter("run", "--dry-run", "--timeout=1d 1.5h", "--", "true").stdout)
    assert job["jobSpec"]["scheduling"] == {"timeout": "91800s"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_from_a_file_and_the_shell_arrive_as_text(shunter, encoding):
    (shunter.work / ".env").write_text(ENV_FILE, encoding, newline="\r\n")
    flags = ["--env=LATER=flag", "--env-file=.env", "--env=FROM_SHELL"]
    shunter("run", *flags, "--", *SAVE_VARIABLES, env={"FROM_SHELL": "$(RANK)", "OTHER": "1"})
    expected = {
        "PLAIN": "two words",
        "TEXT": "$(RANK) $$(RANK) $(touch ran) é",
        "QUOTED": "one\ttwo # three\nfour",
        "EMPTY": "",
        "LATER": "flag",
        "API_KEY": KEY,
        "FROM_SHELL": "$(RANK)",
        "OTHER": None,
    }
    assert {name: seen(shunter).get(name) for name in expected} == expected


def test_credentials_reach_trials_and_retries_and_are_neither_shown_nor_stored(shunter):
    write_files(shunter.work, {".env": f"API_KEY={KEY}\nSORT_KEY=loss\n"})
    shell = {"DB_PASS": "db-made-up-0123456789"}
    script = 'echo "$API_KEY $DB_PASS $SORT_KEY ${#API_KEY}"'
    flags = ["--env-file=.env", "--env=DB_PASS"]
    shown = shunter("run", "--dry-run", *flags, "--", "true", env=shell).stdout
    shunter("run", "--name=one", *flags, "--", "sh", "-c", script, env=shell)
    assert "Export DB_PASS" in shunter("jobs", "retry", "one", status=2).stderr
    shunter("jobs", "retry", "one", "-f", env=shell)
    search = ["--name=many", "--tune=x=int(1,9)", "--maximize=m", "--trials=1"]
    report = """; echo '{"m": 1}' > $CLOUD_ML_HP_METRIC_FILE"""
    shunter("run", *search, *flags, "--", "sh", "-c", script + report, env=shell)
    assert shunter.output("one") == shunter.output("many") == [f"**** **** loss {len(KEY)}"]

    shunter("jobs", "extend", "many", "--trials=1", "-f", env=shell)
    assert len(shunter.output("many")) == 2

    assert "made-up" not in shown + json.dumps(shunter.json("jobs", "list", "--trials"))
    grep = ["grep", "-rqD", "skip", "-e", "-made-up", shunter.state]
    wait_for(lambda: subprocess.run(grep).returncode == 1)


def test_a_file_with_credentials_is_not_packaged(shunter):
    show = "import glob; print(glob.glob('*.env'))"
    write_files(shunter.work, {"train.py": show, "prod.env": f"API_KEY={KEY}", "plain.env": "A=1"})
    shunter("run", "train.py", "--env-file=prod.env", "--env-file=plain.env")
    assert shunter.output("train")[-1] == "['plain.env']"


def test_a_rule_for_resources_may_name_a_card(make_shunter):
    rules = [{"accelerator": "rtx4090", "cpus": 1}, {"accelerator": "GPU", "cpus": 2}]
    shunter = make_shunter(config={"resources": rules})
    assert "succeeded" in shunter("run", "--accelerator=rtx4090", "--", "true").stderr


def test_vertex_gets_the_values_and_the_user_hears_who_can_read_them(vertex, google, shunter):
    write_files(shunter.work, {".env": ENV_FILE})
    words = ["submit", "--env-file=.env", "--image=i", "--yes"]
    assert KEY not in vertex(*words, "--dry-run", "--", "true").stdout
    warnings = vertex(*words, "--", "true").stderr
    assert "stores API_KEY in the job" in warnings
    assert "will not have EMPTY" in warnings
    sent = json.loads(google.seen("customJobs")[0].body)["jobSpec"]["workerPoolSpecs"][0]
    variables = {entry["name"]: entry["value"] for entry in sent["containerSpec"]["env"]}
    assert variables["API_KEY"] == KEY
    assert not {"EMPTY", "SHUNTER_ENV_FILES"} & set(variables)


@pytest.mark.parametrize(
    ("flag", "complaint"),
    [
        ("--timeout=soon", "such as 90s"),
        ("--env=UNSET", "no such variable"),
        ("--env-file=missing", "missing"),
        ("--accelerator=4090", "as in rtx4090:1"),
        ("--accelerator=rtx4090:0", "COUNT or TYPE:COUNT"),
        ("--accelerator=-1", "COUNT or TYPE:COUNT"),
        ("--accelerator=cpu", "COUNT or TYPE:COUNT"),
    ],
)
def test_a_wrong_value_is_refused(shunter, flag, complaint):
    assert complaint in shunter("run", flag, "--", "true", status=2).stderr


def test_gpus_are_asked_for_by_count_or_by_card_with_a_stand_in_for_nvidia_smi(shunter):
    cards = ["NVIDIA GeForce GT 1030", "NVIDIA GeForce RTX 4090", "NVIDIA GeForce RTX 4090"]
    install_cards(shunter, cards)

    def run(*flags):
        notices = shunter("run", *flags, "--", *SAVE_VARIABLES).stderr
        return seen(shunter)["CUDA_VISIBLE_DEVICES"], notices.partition("warning: ")[2]

    assert run("--accelerator=2") == ("GPU-0,GPU-1", "")
    assert run("--accelerator=rtx4090:2", "--name=cards") == ("GPU-1,GPU-2", "")
    assert "with 2 rtx4090" in shunter("jobs", "describe", "cards").stdout
    gpus, notice = run("--accelerator=a10")
    assert (gpus, "GPUs are NVIDIA GeForce GT 1030" in notice) == ("GPU-0", True)
    gpus, notice = run()
    assert (gpus, "has 3. Add --accelerator 1" in notice) == ("", True)


@pytest.mark.parametrize("wanted", ["2", "rtx4090:2"])
def test_vertex_is_not_sent_gpus_that_it_has_no_name_for(vertex, google, wanted):
    refusal = vertex("run", "--accelerator", wanted, "--yes", "--", "true", status=2).stderr
    assert ("as in l4:2" in refusal, google.requests) == (True, [])
