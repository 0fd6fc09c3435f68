"""`shunter backup` and `shunter gc`, and what an installation prints."""

import os
import re
import shutil
import subprocess
import time

import tuning_jobs
from harness import PROGRAM, ROOT, UNTIL_GO, pool, wait_for, write_files


def opened(make_shunter, backup):
    copy = make_shunter()
    shutil.move(backup, copy.state)
    return copy


def test_a_backup_taken_while_jobs_run_opens_whole(shunter, make_shunter):
    ended = shunter.submit(pool("seq 3"))
    search = tuning_jobs.run(shunter, tuning_jobs.tuning_job("echo trial $x; report $x"))["name"]
    live = shunter.submit(pool(f"echo up; {UNTIL_GO}"))
    shunter.bucket("data")
    upload = "/upload/storage/v1/b/data/o?uploadType=media&name=a/b"
    stored = shunter.http("POST", upload, b"content", {"Content-Type": "text/x-own"}).data
    wait_for(lambda: shunter.output(live))

    assert "Would copy" in shunter("backup", "copy", "--dry-run").stdout
    assert list(shunter.work.glob("copy*")) == []
    assert "Copied" in shunter("backup", "copy").stdout
    copy = opened(make_shunter, shunter.work / "copy")
    (copy.work.parent / "go").touch()
    for job in (ended, search):
        assert (copy.job(job), copy.log(job)) == (shunter.job(job), shunter.log(job))
    found = copy.http("GET", "/storage/v1/b/data/o/a%2Fb").data
    assert all(found[key] == stored[key] for key in ("contentType", "md5Hash"))
    assert copy.variables["SHUNTER_TOKEN"] != shunter.variables["SHUNTER_TOKEN"]
    copy.await_log(live, "up\n", 2)
    assert shunter.state_of(live) == "RUNNING"
    assert shunter.output(live) == ["up"]


def test_a_backup_overwrites_nothing_and_says_what_it_leaves_out(make_shunter, folder):
    write_files(folder, {"datasets/big": "mine"})
    shunter = make_shunter(config={"buckets": [{"name": "linked", "folder": f"{folder}/datasets"}]})
    assert "not a state folder" in shunter("backup", "copy", status=1).stderr
    shunter("storage", "cp", "-", "gs://data/x", input="content")
    write_files(shunter.work, {"taken/file": "theirs"})
    assert "already there" in shunter("backup", "taken", status=2).stderr
    assert "is inside" in shunter("backup", shunter.state / "buckets/data/in", status=2).stderr
    assert "gs://linked is a link" in shunter("backup", "whole").stderr
    shunter("backup", "lean/", "--no-buckets")
    assert sorted(os.listdir(shunter.work)) == ["lean", "taken", "whole"]
    assert (shunter.work / "whole/buckets/data/x").read_text() == "content"
    assert not (shunter.work / "lean/buckets").exists()
    assert (shunter.work / "lean").stat().st_mode & 0o077 == 0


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
