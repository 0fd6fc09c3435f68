"""What a member's job can and cannot reach. docs/isolation.md has the rules."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import tuning_jobs
from event_files import append, scalars
from harness import PROGRAM, pool, python, require, wait_for, write_files
from teams import team_of

KEY = "the owner's key"
UNTIL_GO = "until test -e /gcs/b/go; do sleep 0.02; done"


def home_of(owner):
    return Path(owner.environment["HOME"])


@pytest.fixture
def owner(make_shunter):
    made = make_shunter()
    write_files(home_of(made), {".ssh/id": KEY})
    return made


@pytest.fixture
def member(owner):
    with team_of(owner) as make:
        owner.bucket("b")
        yield make


def lines(member, script, *flags):
    job = member("submit", member.job_file(pool(script)), *flags).stdout.strip()
    assert member.wait(job)["state"] == "JOB_STATE_SUCCEEDED", member.log(job)
    return member.output(job)


@pytest.mark.parametrize("user", ["root", "nobody"])
def test_a_job_sees_software_and_buckets_and_nothing_else(make_shunter, folder, user):
    require(os.geteuid() == 0, "needs root")
    folder.chmod(0o755)
    become = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] * (user != "root")
    owner = make_shunter(wrapper=become, program=shutil.copy(PROGRAM, folder))
    home = home_of(owner)
    files = [".ssh/id", ".local/share/keyring", "project/.env", "data/set"]
    write_files(home, dict.fromkeys(files, KEY) | {"tools/lib/word": "linked"})
    write_files(home, {"tools/bin/tool": '#!/bin/sh\ncat "$HOME/tools/lib/word"'})
    (home / "tools/bin/tool").chmod(0o755)
    (home / ".local/bin").mkdir()
    (home / ".local/bin/tool").symlink_to("../../tools/bin/tool")
    # An environment in a project's own folder, whose interpreter is a link to another's.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home / "project"], check=True)
    owner.environment["PATH"] = f"{home}/project/bin:{home}/.local/bin:{home}:/usr/bin:/bin"
    owner.environment["OWNERS_WORD"] = "very-private"
    (home / "config.yaml").write_text(json.dumps({"members": {"folders": [str(home / "data")]}}))
    shutil.copy(home / ".ssh/id", folder / "loose")
    with socket.socket(socket.AF_UNIX) as agent:
        agent.bind(str(home / "agent.sock"))
    subprocess.run(["chown", "-R", f"{user}:", home], check=True)
    hidden = [*(home / name for name in [*files[:3], "agent.sock"]), folder / "loose"]
    hidden += [owner.state / name for name in ("token", "shunter.db", "service.sock", "buckets")]
    hidden += [Path("/etc/shadow")] * (user == "root")
    program = f"""
        import glob, json, os, subprocess, sys
        def can_write(folder):
            try:
                open(folder + "/new", "w").close()
            except OSError:
                return False
            return True
        def of_processes(part):
            return "".join(open(file).read() for file in glob.glob("/proc/[0-9]*/" + part))
        home = os.environ["HOME"]
        folders = [sys.prefix + "/bin", home + "/data", "/usr", "/gcs", "/gcs/b", home, "/tmp", "."]
        print(json.dumps({{
            "seen": [path for path in {list(map(str, hidden))} if os.path.exists(path)],
            "written": [folder.replace(home, "~") for folder in folders if can_write(folder)],
            "software": [sys.prefix, subprocess.getoutput("tool"), open(home + "/data/set").read()],
            "others": [word in of_processes("cmdline") for word in ("sleep\\x00601", "\\x00serve")],
            "variables": "very-" + "private" in of_processes("environ"),
            "powers": open("/proc/self/status").read().split("CapEff:")[1].split()[0].strip("0"),
        }}))
    """
    with team_of(owner) as member:
        owner.bucket("b")
        ada, bob = member("ada"), member("bob")
        theirs = bob("submit", "--env=WORD=very-private", "--", "sleep", 601).stdout.strip()
        wait_for(lambda: bob.state_of(theirs) == "RUNNING")
        [found] = lines(ada, python(program))
        # Its PATH is its own affair, and shows it nothing more.
        look = f"test -e '{home}/.ssh/id' || test -e /tmp/new || test -e ~/new || echo none"
        assert lines(ada, look, f"--env=PATH=/bin:{home}/.ssh") == ["none"]
    assert json.loads(found) == {
        "seen": [],
        "written": ["/gcs/b", "~", "/tmp", "."],
        "software": [str(home / "project"), "linked", KEY],
        "others": [False, False],
        "variables": False,
        "powers": "",
    }
    assert not (home / "new").exists()


def test_it_holds_for_workers_shells_and_trials(owner, member):
    ada = member("ada")
    look = f"test -e '{owner.state}/token' || test -e '{home_of(owner)}/.ssh/id' || echo apart"
    for network in ("auto", "host"):
        meet = f"touch /gcs/b/{network}$RANK; until test -e /gcs/b/{network}1; do sleep 0.02; done"
        assert lines(ada, f"{look}; {meet}", "--workers=2", f"--network={network}") == ["apart"] * 2
    search = tuning_jobs.run(
        ada, tuning_jobs.tuning_job(f"({look}) | grep apart && report 7", trials=1)
    )
    owner("jobs", "extend", search["name"], "--trials=1")
    assert tuning_jobs.finals(owner.wait(search["name"])) == [7, 7]
    job = ada.submit(pool("trap 'echo saved > model; exit' TERM; echo up; sleep 600 & wait"))
    ada.await_log(job, "up")
    assert ada("jobs", "shell", job, input=look).stdout == "apart\n"
    ada("jobs", "cancel", job)
    assert ada.wait(job)["state"] == "JOB_STATE_CANCELLED"
    assert [file.read_text() for file in owner.state.glob("buckets/**/model")] == ["saved\n"]


def test_a_workers_failure_stops_its_peers_without_the_service(owner, member):
    job = member("ada").submit(pool("echo up; sleep 600"), pool(f"echo up; {UNTIL_GO}; exit 3"))
    owner.await_log(job, "up", 2)
    owner.kill_service()
    (owner.state / "buckets/b/go").touch()
    [attempt] = owner.state.glob("attempts/*")
    wait_for(lambda: not (attempt / "scratch").exists())
    assert "status of 3" in owner.wait(job)["error"]["message"]


def test_members_share_no_python_environment(owner, member):
    caches = owner.state / "environments"
    write_files(caches, {"owners/ready": "", "member-other/ready": ""})
    write_files(owner.work, {"train.py": f"import os; print('has', *os.listdir('{caches}'))"})
    said = member("ada")("run", "train.py").stdout
    [own] = {cache.name for cache in caches.iterdir()} - {"owners", "member-other"}
    assert own.startswith("member-")
    assert said.endswith(f"has {own}\n")


def test_the_service_follows_no_link_that_a_job_plants(owner, member):
    ada = member("ada")
    private = home_of(owner) / "private"
    record = f"1900000000000000001 o {KEY}\n"
    write_files(private, {"a.log": record, "kept": KEY})
    append(private, scalars("score", [(1, 0.5)]), "events.out.tfevents.1")
    before = {file: file.read_bytes() for file in private.iterdir()}
    plant = f"""
        cd '{owner.state}'; p='{private}'; logs=$(echo logs/*/$CLOUD_ML_JOB_ID)
        ln -s "$p" /gcs/stolen && exit 1
        ln -s "$p/a.log" $logs/x.y.log; ln -s "$p" $logs/trial-9; mkfifo $logs/pipe.y.log
        ln -sf "$p/kept" $logs/service.log
        ln -s "$p" /gcs/b/out; ln -s "$p" workdirs/$CLOUD_ML_JOB_ID/other
        for name in other ..; do echo '{{}}' > workdirs/$CLOUD_ML_JOB_ID/$name.owner; done
        shells=$(echo attempts/*/scratch/*.shells); rmdir $shells; ln -s "$p" $shells
        echo planted; {UNTIL_GO}
    """
    job = ada.submit(pool(plant))
    ada.await_log(job, "planted")
    ada("jobs", "shell", job, "--", "true", status=1)
    (owner.state / "buckets/b/go").touch()
    assert ada.wait(job)["state"] == "JOB_STATE_SUCCEEDED"
    assert KEY not in ada.log(job)

    # Its output leads to the owner's folder, where an event file has the metric that it lacks.
    output = {"baseOutputDirectory": {"outputUriPrefix": "gs://b/out"}}
    (private / "1").symlink_to(".")
    search = tuning_jobs.tuning_job("echo made > model", trials=1, spec=output)
    assert tuning_jobs.finals(tuning_jobs.run(ada, search, status=None)) == []
    (private / "1").unlink()
    assert {file: file.read_bytes() for file in private.iterdir()} == before
    assert not list(owner.state.glob("buckets/**/kept"))


def test_a_job_names_no_folder_of_the_machines(owner, member):
    ada = member("ada")
    elsewhere = f"--env=SHUNTER_WORKDIR={home_of(owner)}/.ssh"
    said = ada("run", ada.job_file(pool("cat id")), elsewhere, status=1)
    assert "starts in an empty folder" in said.stderr
    assert KEY not in said.stdout


def test_a_share_is_for_members_only_if_the_owner_lists_it(make_shunter, folder):
    require(os.geteuid() == 0, "needs root")
    write_files(folder, {"open/word": "shared", "closed/word": KEY})
    setup = 'mount -t tmpfs x /mnt; mkdir /mnt/nfs; ln -s "$0/open" "$0/closed" /mnt/nfs; exec "$@"'
    owner = make_shunter(
        config={"members": {"shares": ["/mnt/nfs/open"]}},
        wrapper=["unshare", "--mount", "sh", "-ec", setup, folder],
    )

    def reader(name):
        mount = {"server": "10.0.0.2", "path": "/data", "mountPoint": name}
        return pool(f"cat /mnt/nfs/{name}/word") | {"nfsMounts": [mount]}

    with team_of(owner) as member:
        ada = member("ada")
        assert "shared" in ada.run(reader("open")).stdout
        assert "members.shares" in ada.run(reader("closed"), status=1).stderr


@pytest.mark.parametrize("flags", [[], ["--trust-members"]])
def test_a_machine_that_cannot_isolate_runs_only_trusted_members_jobs(owner, flags):
    write_files(owner.work, {"bin/bwrap": "#!/bin/sh\necho no namespaces here; exit 1"})
    (owner.work / "bin/bwrap").chmod(0o755)
    owner.environment["PATH"] = f"{owner.work}/bin:{owner.environment['PATH']}"
    with team_of(owner, *flags) as member:
        said = member("ada").run(pool("echo it ran"), status=0 if flags else 1)
        owner.run(pool("true"))
    assert ("it ran" in said.stdout) == bool(flags)
    assert ("no namespaces here" in said.stderr and "--trust-members" in said.stderr) != bool(flags)
    [finding] = (one for one in owner.json("doctor") if one["subject"] == "members' jobs")
    assert finding["level"] == "warning"
    assert "--trust-members" in finding["detail"]
