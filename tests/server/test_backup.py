"""`shunter backup` and `shunter resume`."""

import os
import shutil
import signal
import socket
import stat
import subprocess

import pytest
import tuning_jobs
from harness import UNTIL_GO, pool, python, require, wait_for, write_files
from ranks import free_port


def opened(make_shunter, backup, **options):
    copy = make_shunter(**options)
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
    token = shunter.variables["SHUNTER_TOKEN"]
    assert subprocess.run(["grep", "-rqF", token, shunter.work / "copy"]).returncode == 1
    copy = opened(make_shunter, shunter.work / "copy")
    for job in (ended, search, live):
        assert (copy.job(job), copy.log(job)) == (shunter.job(job), shunter.log(job))
    found = copy.http("GET", "/storage/v1/b/data/o/a%2Fb").data
    assert all(found[key] == stored[key] for key in ("contentType", "md5Hash"))

    copy("resume")
    copy.await_log(live, "up\n", 2)
    assert "not a backup" in copy("resume", status=1).stderr
    assert shunter.state_of(live) == "RUNNING"
    assert shunter.output(live) == ["up"]


def test_it_has_the_working_files_that_an_output_could_not_take(shunter):
    shunter.bucket("out")
    (shunter.state / "buckets/out/workdir").write_text("a file in the way")
    output = {"baseOutputDirectory": {"outputUriPrefix": "gs://out"}}
    job = shunter.submit(pool("echo weights > model"), **output)
    shunter.wait(job)
    wait_for(lambda: not list((shunter.state / "attempts").iterdir()))
    shunter("backup", "copy")
    [model] = shunter.work.glob("copy/workdirs/*/workerpool0-0/model")
    assert model.read_text() == "weights\n"


def test_its_live_jobs_are_held_whatever_else_is_done_in_it(make_shunter):
    shunter = make_shunter(config={"maxReplicas": 2})
    script = f'echo ran >> "$HOME/runs"; {UNTIL_GO}'
    runs = shunter.work.parent / "runs"
    running = shunter.submit(pool(script))
    search = tuning_jobs.submit(shunter, tuning_jobs.tuning_job(script + "; report 1", trials=2))
    wait_for(lambda: runs.exists() and runs.read_text() == "ran\n" * 2)
    queued = shunter.submit(pool(script))
    shunter("backup", "copy")
    (shunter.work.parent / "go").touch()
    shunter("jobs", "wait", running, search, queued)

    copy = opened(make_shunter, shunter.work / "copy")
    for _ in range(2):
        # A new job ends only after passes that would have started the older ones.
        assert "held until" in copy.run(pool("true")).stderr
        tuning_jobs.run(copy, tuning_jobs.tuning_job("report 1", trials=1))
        copy("stop")
    assert [copy.state_of(job) for job in (running, search, queued)] == ["RUNNING"] * 2 + ["QUEUED"]
    copy("jobs", "cancel", running, search, queued)
    assert {copy.state_of(job) for job in (running, search, queued)} == {"CANCELLED"}
    assert runs.read_text() == "ran\n" * 4


def test_opening_it_leaves_the_originals_folders_address_and_cluster_alone(make_shunter, folder):
    write_files(folder, {"mine/file": "mine"})
    config = {
        "shared": f"{folder}/shared",
        "listen": f"127.0.0.1:{free_port()}",
        "buckets": [{"name": "linked", "folder": f"{folder}/mine"}],
    }
    shunter = make_shunter(config=config)
    job = shunter.submit(pool("echo kept"))
    shunter("jobs", "wait", job)
    start = "/upload/storage/v1/b/linked/o?uploadType=resumable&name=large"
    session = shunter.http("POST", start, {}).getheader("Location")
    piece = {"Content-Range": f"bytes 0-{2**18 - 1}/*"}
    assert (
        shunter.http("PUT", session[session.index("/upload") :], bytes(2**18), piece).status == 308
    )
    shunter("backup", "copy")
    wait_for(lambda: not any(folder.glob("shared/attempts/*")))
    before = sorted([*folder.glob("shared/**/*"), *folder.glob("mine/**/*")])

    copy = opened(make_shunter, shunter.work / "copy", config={**config, "executor": "slurm"})
    assert copy.output(job) == ["kept"]
    copy("gc", "--older-than=0", "--jobs", "--yes")
    assert "is a backup, and sends no job" in copy.run(pool("true"), status=1).stderr
    assert sorted([*folder.glob("shared/**/*"), *folder.glob("mine/**/*")]) == before
    assert shunter.output(job) == ["kept"]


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


ROTATE = """
    import itertools, os, shutil, time
    os.chdir("/gcs/out")
    for i in range(2000):
        open(f"sample-{i}", "w").close()
    log = open("log", "a", buffering=1)
    for step in itertools.count():
        os.mkdir(f"ckpt-{step}")
        for name in (f"ckpt-{step}/a", f"ckpt-{step}/b", f"file-{step}", "in-place"):
            with open(name, "wb") as file:
                for _ in range(16):
                    file.write(bytes([step % 256]) * 2**16)
        with open("latest", "w") as file:
            file.write(str(step))
        if step:
            shutil.rmtree(f"ckpt-{step - 1}")
            os.remove(f"file-{step - 1}")
        print(step, file=log)
        # The long pause lets a slow machine list the folder between two steps.
        time.sleep(0.01 if step % 100 < 99 else 0.5)
"""


def test_it_holds_a_whole_checkpoint_of_a_job_that_rotates_them(shunter):
    out = shunter.bucket("out")
    shunter.submit(pool(python(ROTATE)))
    wait_for(lambda: (out / "log").exists() and (out / "log").read_text())
    for turn in range(5):
        shunter("backup", turn)
        copy = shunter.work / f"{turn}/buckets/out"
        step = int((copy / "latest").read_text())
        for name in (f"ckpt-{step}/a", f"ckpt-{step}/b", f"file-{step}"):
            assert (copy / name).read_bytes() == bytes([step % 256]) * 2**20
        rewritten = (copy / "in-place").read_bytes()
        assert rewritten == rewritten[:1] * 2**20 != b""
        assert len(list(copy.glob("sample-*"))) == 2000
        assert (copy / "log").read_text().startswith("0\n")


def test_a_pointer_that_is_being_rewritten_is_not_copied_as_it_was_earlier(shunter):
    # The folder mostly stands still while `latest` is open, and by then what it named is gone.
    program = """
        import itertools, os, time
        os.chdir("/gcs/out")
        for i in range(2000):
            open(f"sample-{i}", "w").close()
        for step in itertools.count():
            open(f"ckpt-{step}", "w").close()
            with open("latest", "w") as file:
                if step:
                    os.remove(f"ckpt-{step - 1}")
                time.sleep(0.15)
                file.write(str(step))
            for i in range(3000):
                os.utime("latest")
                os.rename(f"sample-{i % 2000}", f"moved-{i}")
                os.rename(f"moved-{i}", f"sample-{i % 2000}")
            time.sleep(0 if step % 6 else 0.2)
    """
    out = shunter.bucket("out")
    shunter.submit(pool(python(program)))
    wait_for((out / "latest").exists)
    for turn in range(5):
        shunter("backup", turn)
        copy = shunter.work / f"{turn}/buckets/out"
        assert (copy / f"ckpt-{(copy / 'latest').read_text()}").exists()


def test_it_copies_any_tree_with_few_descriptors(shunter):
    out = shunter.bucket("out")
    deep = "for _ in range(25): os.mkdir('d' * 200); os.chdir('d' * 200)"
    make = f"import os\n{deep}\nopen('model', 'w').write('deep')"
    subprocess.run(["python3", "-c", make], cwd=out, check=True)
    os.mkfifo(out / "pipe")
    (out / "link").symlink_to("/nowhere")
    (out / "loop").symlink_to(".")
    os.mknod(out / "whiteout", stat.S_IFCHR, 0)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(out / "socket"))
    # Each is open for writing, so the backup would like to hold them all open.
    logs = [(out / f"log-{i}").open("w") for i in range(300)]
    shunter.command = ["prlimit", "--nofile=200", *shunter.command]
    shunter("backup", "copy")
    for log in logs:
        log.close()

    copy = shunter.work / "copy/buckets/out"
    names = {name.split("-")[0] for name in os.listdir(copy)}
    assert names == {"d" * 200, "link", "loop", "whiteout", "log"}
    assert (len(list(copy.glob("log-*"))), os.readlink(copy / "link")) == (300, "/nowhere")
    found = subprocess.check_output(["find", copy, "-name", "model", "-printf", "%s"])
    subprocess.run(["rm", "-r", copy, out], check=True)
    assert found == b"4"


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_backup_leaves_nothing(shunter, sent):
    # The backup waits for this file's writer to close it.
    with (shunter.bucket("out") / "model").open("wb", buffering=0) as model:
        model.write(bytes(10_000))
        with shunter.start("backup", "new/copy", start_new_session=True) as backup:
            wait_for(lambda: any(shunter.work.glob("new/copy.partial-*/buckets")))
            os.killpg(backup.pid, sent)
            backup.communicate()
    assert (backup.returncode, os.listdir(shunter.work)) == (-sent, [])


def test_a_full_disk_and_a_power_loss_leave_nothing_for_long(shunter):
    require(os.geteuid() == 0, "mounting needs root")
    (shunter.bucket("out") / "model").write_bytes(bytes(8 << 20))
    script = """
        mkdir disk; mount -t tmpfs -o size=4m tmpfs disk
        mkdir -p disk/copy.partial-0123abcd/logs disk/copy.partial-mine
        "$0" backup disk/copy 2>&1 || ls disk
    """
    command = ["unshare", "--mount", "sh", "-ec", script, shunter.command[-1]]
    said = subprocess.check_output(command, cwd=shunter.work, env=shunter.environment, text=True)
    assert said.endswith("No space left on device.\ncopy.partial-mine\n")
