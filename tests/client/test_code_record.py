"""A job remembers its commit and its versions, and a search the code that it was given."""

import json
import os
import platform

import pytest
from harness import wait_for, write_files
from projects import commit, write_wheel

SEARCH = ("--tune", "x=linear(0,1)", "--maximize", "score", "--trials", 2, "--parallel", 1)
# The first trial waits, and only then reads the rest of its code.
TRIAL = """
    import os, time
    open(os.path.expanduser("~/begun"), "w")
    while not os.path.exists(os.path.expanduser("~/go")):
        time.sleep(0.02)
    from lib import model
    first = os.environ["CLOUD_ML_TRIAL_ID"] == "1"
    settings = "old" if first else open("configs/a.yaml").read()
    print("saw old", model.X, settings, open("data.csv").read())
    print("trial", file=open("tried", "a"))
    print('{"score": 1}', file=open(os.environ["CLOUD_ML_HP_METRIC_FILE"], "a"))
"""
CODE = {"train.py": TRIAL, "lib/model.py": "X = 'old'", "configs/a.yaml": "old", "data.csv": "old"}


def revision_of(job):
    labels = job.get("labels", {})
    return labels.get("git_commit"), labels.get("git_dirty")


@pytest.mark.parametrize("how", [["train.py"], ["--", "python3", "train.py"]])
def test_a_job_records_its_commit_and_whether_the_tree_was_dirty(shunter, how):
    write_files(shunter.work, {"train.py": ""})
    assert revision_of(shunter.json("run", *how)) == (None, None)
    first = commit(shunter.work)
    job = shunter.json("run", *how)
    assert revision_of(job) == (first, "false")
    assert first in shunter("jobs", "describe", job["name"]).stdout
    write_files(shunter.work, {"new.py": ""})
    assert revision_of(shunter.json("run", *how)) == (first, "true")
    # A packaged job is run again from its package, and a command from the folder as it is now.
    again = shunter.json("jobs", "retry", job["name"])
    assert revision_of(again) == (first, "false" if how == ["train.py"] else "true")


def test_a_job_records_the_versions_that_it_ran_with(shunter):
    write_wheel(shunter.work / "wheels", "pytest", "", version="0.1")
    write_files(shunter.work, {"train.py": "", "requirements.txt": "-f wheels\npytest==0.1"})
    for how, version in [
        (["train.py"], "0.1"),
        (["--", "python3", "train.py"], pytest.__version__),
        (["--", "ruff", "--version"], None),
        (["--", "pygmentize", "-V"], pytest.__version__),
    ]:
        job = shunter.json("run", *how)["name"]
        listed = shunter("jobs", "describe", job, "--packages", status=0 if version else 1)
        if version:
            lines = listed.stdout.splitlines()
            assert lines[0] == f"# Python {platform.python_version()}"
            assert [line for line in lines if "pytest==" in line] == [f"pytest=={version}"]
            assert ", torch 2." in shunter("jobs", "describe", job).stdout


def test_at_vertex_the_versions_are_read_from_the_output(shunter, vertex, google):
    write_files(shunter.work / "code", {"train.py": ""})
    head = commit(shunter.work / "code")
    out = google.shunter.bucket("out")
    job = json.loads(vertex("submit", "code", "--yes", "--json", "--output=gs://out/a").stdout)
    assert revision_of(job) == (head, "false")
    listed = "# Python 3.10.1\ntorch==2.4\n"
    write_files(out, {f"a/workdir/{job['name'].split('/')[-1]}.versions": listed})
    assert vertex("jobs", "describe", job["name"], "--packages").stdout == listed


def search_while_editing(shunter, how, edit):
    write_files(shunter.work, CODE)
    # Python would take its bytecode for that of an edit of the same size in the same second.
    os.utime(shunter.work / "lib/model.py", (1e9, 1e9))
    job = shunter("submit", *SEARCH, *how).stdout.strip()
    wait_for((shunter.work.parent / "begun").exists)
    edit()
    (shunter.work.parent / "go").touch()
    assert shunter.wait(job)["state"] == "JOB_STATE_SUCCEEDED"
    return job, [line for line in shunter.output(job) if line.startswith("saw")]


def test_a_packaged_search_runs_the_code_as_it_was_submitted(shunter):
    edited = {name: text.replace("old", "new") for name, text in CODE.items()}
    job, seen = search_while_editing(
        shunter, ["train.py"], lambda: write_files(shunter.work, edited)
    )
    assert seen == ["saw old old old old"] * 2
    assert "pytest==" in shunter("jobs", "describe", job, "--packages").stdout


def test_a_search_by_command_has_its_code_as_submitted_and_the_folder_as_it_is(shunter):
    edited = {name: text.replace("old", "new") for name, text in CODE.items()}
    job, seen = search_while_editing(
        shunter, ["--", "python3", "train.py"], lambda: write_files(shunter.work, edited)
    )
    assert seen == ["saw old old old new"] * 2
    assert "and 2 other files have changed since" in shunter.log(job)
    assert (shunter.work / "tried").read_text() == "trial\n" * 2
    assert (shunter.work / "lib/model.py").read_text() == "X = 'new'"
    assert not list(shunter.state.glob("buckets/**/workdir/**/*.py"))
    # Whoever mends the code and tries again means the mended code.
    assert "saw new new new new" in shunter("jobs", "retry", job, "-f").stdout


def test_a_search_by_command_outlasts_the_removal_of_its_script(shunter):
    job, seen = search_while_editing(
        shunter, ["--", "python3", "train.py"], (shunter.work / "train.py").unlink
    )
    assert seen == ["saw old old old old"] * 2
    assert not (shunter.work / "train.py").exists()
    assert (shunter.work / "tried").read_text() == "trial\n"
    [kept] = shunter.state.glob("buckets/**/workdir/**/tried")
    assert kept.read_text() == "trial\n" * 2


def test_a_trial_that_rewrites_a_file_of_the_code_loses_nothing(shunter):
    write_files(shunter.work, {"out/copy.py": "earlier"})
    script = "echo later > out/copy.py; echo '{\"score\": 1}' >> $CLOUD_ML_HP_METRIC_FILE"
    shunter("run", *SEARCH, "--", "sh", "-c", script)
    kept = shunter.state.glob("buckets/**/workdir/**/out/copy.py")
    assert [file.read_text() for file in kept] == ["later\n"] * 2


def test_a_key_that_the_command_names_is_not_copied(shunter):
    write_files(shunter.work, {"a.py": "", "key.json": "-----BEGIN PRIVATE KEY-----"})
    script = "grep -q KEY $0 && echo '{\"score\": 1}' >> $CLOUD_ML_HP_METRIC_FILE"
    shunter("run", *SEARCH, "--", "sh", "-c", script, "key.json")
    [snapshot] = shunter.state.glob("buckets/**/snapshot.cbor")
    assert b"PRIVATE" not in snapshot.read_bytes()
