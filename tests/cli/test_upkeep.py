"""`shunter gc`, and what an installation prints."""

import os
import re
import subprocess
import time

import tuning_jobs
from harness import PROGRAM, ROOT, pool, wait_for, write_files


def test_gc_removes_what_is_old_and_unused_and_jobs_only_when_asked(shunter):
    write_files(shunter.work, {"code/train.py": "print('trained')"})
    shunter("run", "code/train.py")
    [trained] = shunter.json("jobs", "list")
    [used] = shunter.state.glob("environments/*/used")
    objects = shunter("storage", "ls", "-r", "gs://local-bucket").stdout

    def removed(*flags):
        report = shunter.json("gc", *flags)["removed"]
        return {kind: tally["count"] for kind, tally in report.items() if tally["count"]}

    assert removed("--jobs") == {}
    long_ago = time.time() - 31 * 86400
    os.utime(used, (long_ago, long_ago))
    assert removed("--dry-run") == removed() == {"environments": 1}
    assert not used.parent.exists()
    assert shunter.job(trained["name"]) == trained

    write_files(shunter.work, {"code/train.py": "import time; print('up'); time.sleep(600)"})
    live = shunter("submit", "code/train.py").stdout.strip()
    wait_for(lambda: "up" in shunter.output(live))
    assert removed("--older-than=0", "--jobs", "--yes") == {"jobs": 1, "operations": 1}
    assert [job["name"] for job in shunter.json("jobs", "list")] == [live]
    assert len(list(shunter.state.glob("logs/*/*"))) == 1
    after = shunter("storage", "ls", "-r", "gs://local-bucket").stdout
    assert set(objects.split()) < set(after.split())


def test_deleting_a_job_or_a_search_keeps_its_rescued_output(shunter):
    job = shunter.wait(shunter.submit(pool("true")))["name"]
    search = tuning_jobs.run(shunter, tuning_jobs.tuning_job("report 1", trials=1))["name"]
    ids = [one["name"].split("/")[-1] for one in shunter.json("jobs", "list", "--trials")]
    write_files(shunter.state, {f"rescued/{one}/model": "weights" for one in ids})
    shunter("jobs", "delete", job, search, "--yes")
    assert shunter.json("jobs", "list", "--trials") == []
    assert len(list(shunter.state.glob("rescued/*/model"))) == 3


def test_completion_follows_commands_flags_and_choices(shunter):
    def completed(*words):
        script = f"""
            source <("$0" completion bash)
            COMP_WORDS=(shunter "$@") COMP_CWORD={len(words)}
            _shunter "$0"; echo "${{COMPREPLY[@]}}"
        """
        return subprocess.check_output(["bash", "-c", script, PROGRAM, *words], text=True).split()

    assert completed("ba") == ["backup"]
    assert completed("--state", "jobs", "st") == ["storage", "status", "stop"]
    assert completed("jobs", "logs", "--ti") == ["--timestamps"]
    assert completed("completion", "") == ["bash", "zsh", "fish"]
    assert completed("run", "--", "--") == []
    assert "Choose bash, zsh or fish" in shunter("completion", "csh", status=2).stderr


def test_the_manual_and_the_docs_have_every_command(shunter):
    commands = re.findall(r'^\.SS "\\&shunter (.*)"', shunter("manual").stdout, re.M)
    assert "jobs logs" in commands
    documented = (ROOT / "docs/commands.md").read_text()
    firsts = {command.split()[0].replace("\\", "") for command in commands}
    assert [name for name in firsts if f"`{name}" not in documented] == []


def test_the_unit_quotes_its_state_folder(shunter):
    unit = shunter("--state", "/srv/50% of $HOME", "systemd-unit").stdout
    assert f'ExecStart={PROGRAM} --state "/srv/50%% of $$HOME" serve\n' in unit
