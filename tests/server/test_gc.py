"""What `shunter gc` frees that has lost its owner, and what it leaves."""

import os
import shutil
import time

import tuning_jobs
from harness import UNTIL_GO, pool, wait_for, write_files
from objects import begin_resumable, fetch, upload


def removed(shunter, *flags):
    report = shunter.json("gc", *flags)["removed"]
    return {kind: tally["count"] for kind, tally in report.items() if tally["count"]}


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def send_piece(shunter, session, first):
    span = {"Content-Range": f"bytes {first}-{first + 1}/*"}
    return shunter.http("PUT", session, b"ab", span).status


def test_an_upload_goes_after_a_week_without_a_piece_or_sooner_if_asked(shunter, bucket):
    old, new = (begin_resumable(shunter, name=name) for name in ("old", "new"))
    assert [send_piece(shunter, session, 0) for session in (old, new)] == [308, 308]
    uploads = shunter.state / "uploads"
    write_files(uploads, {"lost.part": "its session was never saved"})
    for file in (uploads / "lost.part", *uploads.glob(old.split("=")[-1] + ".*")):
        os.utime(file, (time.time() - 8 * 86400,) * 2)
    assert removed(shunter, "--dry-run") == removed(shunter) == {"uploads": 2}
    assert [send_piece(shunter, session, 2) for session in (old, new)] == [404, 308]
    assert removed(shunter, "--older-than=0") == {"uploads": 1}
    assert files_in(uploads) == []


def test_uploads_that_may_be_under_way_stay(shunter, bucket):
    job = shunter.submit(pool(UNTIL_GO))
    time.sleep(0.05)
    session = begin_resumable(shunter, name="of-the-job")
    with shunter.start("storage", "cp", "-", "gs://b/x", stdin=-1) as copy:
        copy.stdin.write("x" * 3_000_000)
        wait_for(lambda: any(shunter.state.glob("uploads/*.incoming")))
        assert removed(shunter, "--older-than=0") == {}
        assert send_piece(shunter, session, 0) == 308
        (shunter.work.parent / "go").touch()
        shunter("jobs", "wait", job)
        assert removed(shunter, "--older-than=0") == {"uploads": 1}
        copy.communicate()
    assert (bucket / "x").stat().st_size == 3_000_000


def test_folders_go_only_if_their_job_is_gone(shunter, bucket):
    search = tuning_jobs.run(shunter, tuning_jobs.tuning_job("echo trial; report $x"))["name"]
    live = shunter.submit(pool(f"echo up; {UNTIL_GO}"))
    wait_for(lambda: shunter.output(live) and len(os.listdir(shunter.state / "attempts")) == 1)
    [project] = os.listdir(shunter.state / "logs")
    orphans = [f"logs/{project}/7/service.log", "metrics/7/file", "attempts/j7-1/scratch/file"]
    kept = ["rescued/7/model", "buckets/b/workdir/7/model"]
    write_files(shunter.state, dict.fromkeys(orphans + kept, "content"))
    os.mkfifo(shunter.state / "attempts/j7-1/scratch/pipe")
    (shunter.state / "metrics/7/link").symlink_to(bucket)
    log = shunter.log(search)
    assert removed(shunter) == {}
    assert removed(shunter, "--older-than=0") == {"orphans": 2, "attempts": 1}
    assert [name for name in orphans + kept if (shunter.state / name).exists()] == kept
    assert shunter.log(search) == log
    (shunter.work.parent / "go").touch()
    shunter("jobs", "wait", live)


def test_metadata_goes_with_its_file_but_not_while_its_disk_is_away(make_shunter, folder):
    (folder / "disk").mkdir()
    shunter = make_shunter(config={"buckets": [{"name": "b", "folder": str(folder / "disk")}]})
    for name in ("kept", "deep/gone"):
        upload(shunter, name, b"", {"Content-Type": "text/csv"})
    shunter("storage", "cp", "-", "gs://c/x", input="content")
    (folder / "disk").rename(folder / "away")
    (folder / "disk").mkdir()
    assert removed(shunter, "--older-than=0") == {}
    (folder / "away").replace(folder / "disk")
    (folder / "disk/deep/gone").unlink()
    shutil.rmtree(shunter.state / "buckets/c")
    assert removed(shunter, "--older-than=0") == {"metadata": 2}
    assert removed(shunter, "--older-than=0") == {}
    assert fetch(shunter, "kept").data["contentType"] == "text/csv"
