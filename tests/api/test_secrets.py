"""Tokens and passwords from a shell reach that person's jobs, and stay nowhere else."""

import contextlib
import json
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest
import tuning_jobs
from harness import PARENT, UNTIL_GO, pool, wait_for

SECRETS = {
    "HF_TOKEN": "hf-made-up",
    "PIP_INDEX_URL": "https://me:index-made-up@index.invalid/simple",
    "https_proxy": "http://me:proxy-made-up@127.0.0.1:9",
}
# It prints no secret, and the job's record holds none.
CHECK = """
case "$HF_TOKEN $PIP_INDEX_URL $SHUNTER_UPSTREAM_PROXY" in
  hf-m*\\ *index-m*\\ *proxy-m*) echo given;;
  *) echo missing;;
esac
"""


def files_with_secrets(folder):
    """A file may be removed while it is being looked for."""
    found = subprocess.run(["grep", "-rlD", "skip", "-e", "-made-up", folder], capture_output=True)
    return found.stdout.decode().splitlines()


def post_job(shunter, script):
    job = {"displayName": "posted", "jobSpec": {"workerPoolSpecs": [pool(script)]}}
    return shunter.http("POST", f"/v1/{PARENT}/customJobs", job)


def test_jobs_trials_and_retries_keep_them_across_a_reboot_and_no_longer(make_shunter):
    shunter = make_shunter(config={"maxReplicas": 2})
    plain = dict(shunter.environment)
    shunter("jobs", "list")
    shunter.environment |= SECRETS
    retried = shunter.submit(pool(CHECK + UNTIL_GO))
    search = tuning_jobs.submit(
        shunter, tuning_jobs.tuning_job(CHECK + "await go; report 1", trials=2)
    )
    wait_for(lambda: shunter.output(retried) and shunter.output(search))
    queued = shunter.submit(pool(CHECK))
    shunter("exec", "--", "true")
    shunter.environment = plain
    other = shunter.submit(pool(CHECK))

    shunter("backup", "copy")
    assert files_with_secrets(shunter.work / "copy") == []
    holders = {path.split("/state/")[1].split("/")[0] for path in files_with_secrets(shunter.state)}
    assert holders == {"secrets", "attempts"}
    shunter.kill_everything()
    wait_for(lambda: len(shunter.output(retried)) == len(shunter.output(search)) == 2)
    (shunter.work.parent / "go").touch()
    shunter("jobs", "wait", retried, search, queued, other)
    assert [shunter.output(job) for job in (retried, search, queued, other)] == [
        ["given"] * 2,
        ["given"] * 3,
        ["given"],
        ["missing"],
    ]
    wait_for(lambda: files_with_secrets(shunter.state) == [])


def test_a_prepared_shell_and_its_jobs_pass_them_on_or_are_told_why_not(shunter):
    plain = dict(shunter.environment)
    shunter("jobs", "list")
    shunter.environment |= SECRETS
    inner = {"displayName": "inner", "jobSpec": {"workerPoolSpecs": [pool(CHECK)]}}
    post = 'curl -sf -H "Authorization: Bearer $SHUNTER_TOKEN" -d "$0" $SHUNTER_URL/v1/$1'
    outer = post_job(shunter, ["sh", "-c", post, json.dumps(inner), f"{PARENT}/customJobs"])
    shunter("jobs", "wait", outer.data["name"])
    shunter("jobs", "wait", "inner")
    assert shunter.output("inner") == ["given"]

    shunter.environment = plain
    shunter("stop")
    shunter("jobs", "list")
    assert "this shell's HF_TOKEN and" in post_job(shunter, CHECK).data["error"]["message"]
    shunter("jobs", "list", env=SECRETS)
    job = shunter.wait(post_job(shunter, CHECK).data["name"])
    assert shunter.output(job["name"]) == ["given"]


def test_a_member_gets_none_of_the_owners(shunter):
    shunter("jobs", "list", env=SECRETS)
    shunter.variables["SHUNTER_TOKEN"] = shunter("tokens", "create", "ada").stdout.strip()
    job = post_job(shunter, "env > /gcs/local-bucket/seen").data["name"]
    shunter("jobs", "wait", job)
    seen = (shunter.state / "buckets/local-bucket/seen").read_text()
    assert "PIP_INDEX_URL=https://index.invalid/simple\n" in seen
    assert "-made-up" not in seen


@pytest.fixture
def old_state(shunter):
    """As earlier versions left it, with credentials in the records of shells, jobs and searches.

    They are stored in a disguise of the same length, which is then taken off."""
    disguises = {"HF_TOKEN": "HF_TOKEX", "-made-up@": "-made-up."}
    disguised = json.dumps(SECRETS)
    for real, disguise in disguises.items():
        disguised = disguised.replace(real, disguise)
    plain = dict(shunter.environment)
    shunter.environment |= json.loads(disguised)
    shunter("exec", "--", "true")
    shunter("submit", "--name=live", "--", "sh", "-c", f"{CHECK}{UNTIL_GO}")
    tuning_jobs.submit(shunter, tuning_jobs.tuning_job(CHECK + "await go; report 1", trials=2))
    wait_for(lambda: shunter.output("live") and shunter.output("tuning"))
    shunter.kill_everything()
    shunter.environment = plain
    for folder in (shunter.state / "secrets", *shunter.state.glob("attempts/*")):
        shutil.rmtree(folder)
    with contextlib.closing(sqlite3.connect(shunter.state / "shunter.db")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    for file in map(Path, files_with_secrets(shunter.state)):
        content = file.read_bytes()
        for real, disguise in disguises.items():
            content = content.replace(disguise.encode(), real.encode())
        file.write_bytes(content)
    assert len(files_with_secrets(shunter.state)) == 3
    return shunter


def test_what_an_earlier_version_stored_is_removed_and_its_live_jobs_keep_theirs(old_state):
    old_state("backup", "copy")
    assert files_with_secrets(old_state.work / "copy") == []
    old_state("jobs", "list")
    assert all(
        "/secrets/" in path or "/attempts/" in path for path in files_with_secrets(old_state.state)
    )
    (old_state.work.parent / "go").touch()
    old_state("jobs", "wait", "live", "tuning")
    assert old_state.output("live") == ["missing", "given"]
    assert old_state.output("tuning") == ["missing", "given", "given"]
    wait_for(lambda: files_with_secrets(old_state.state) == [])


def test_an_earlier_versions_backup_is_held_and_emptied_of_them_until_it_is_resumed(old_state):
    (old_state.state / "attempts").rmdir()
    (old_state.state / "token").unlink()
    assert "is a backup" in old_state("jobs", "list").stderr
    old_state.run(pool("true"))
    assert files_with_secrets(old_state.state) == []
    assert old_state.output("live") == ["missing"]
    (old_state.work.parent / "go").touch()
    old_state("resume", env=SECRETS)
    old_state("jobs", "wait", "live", "tuning")
    assert old_state.output("live") == ["missing", "given"]
