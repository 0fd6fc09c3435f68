"""Folders that jobs are using, and trees that hold more than plain files."""

import os
import shutil
import socket
import stat
import subprocess

import pytest
from harness import PROGRAM, UNTIL_GO, pool, python, require, wait_for, write_files
from objects import OBJECTS, fetch, names, upload

BUCKET = "/storage/v1/b/b"


def start_job(shunter, before, after):
    job = shunter.submit(pool(f"set -e; {before}; echo up; {UNTIL_GO}; {after}"))
    wait_for(lambda: shunter.output(job))
    return job


def finish(shunter, job):
    (shunter.work.parent / "go").touch()
    shunter("jobs", "wait", job)


DELETIONS = {
    "object": lambda shunter: fetch(shunter, "run/ck/1", method="DELETE"),
    "move": lambda shunter: (
        shunter.http("POST", f"{OBJECTS}/run%2Fck%2F1/moveTo/o/moved"),
        fetch(shunter, "moved", method="DELETE"),
    ),
    "pattern": lambda shunter: shunter("storage", "rm", "gs://b/**"),
    "folder": lambda shunter: shunter("storage", "rm", "-r", "gs://b/run"),
}


@pytest.mark.parametrize("delete", DELETIONS.values(), ids=DELETIONS)
def test_a_job_keeps_its_folder_and_the_api_shows_it_as_deleted(shunter, bucket, delete):
    job = start_job(shunter, "mkdir -p /gcs/b/run/ck; cd /gcs/b/run/ck; touch 1", "touch 2")
    delete(shunter)
    assert names(shunter) == names(shunter, delimiter="/") == names(shunter, prefix="run/") == []
    assert fetch(shunter, "run/ck/").status == 404
    finish(shunter, job)
    assert names(shunter) == ["run/ck/2"]


def test_a_job_that_deletes_through_the_api_keeps_the_folder_that_it_made_itself(shunter, bucket):
    program = """
        import os
        from google.cloud import storage
        os.mkdir("/gcs/b/own")
        for name in ("own/1", "implied/1"):
            blob = storage.Client().bucket("b").blob(name)
            blob.upload_from_string("checkpoint")
            blob.delete()
        print(os.listdir("/gcs/b"))
    """
    assert "['own']" in shunter.run(pool(python(program))).stdout


def test_deleted_folders_leave_the_disk_once_no_job_is_live(shunter, bucket):
    job = start_job(shunter, "mkdir -p /gcs/b/a/empty /gcs/b/kept /gcs/b/again", "true")
    for name in ("a/empty/", "again/"):
        assert fetch(shunter, name, method="DELETE").status == 204
    upload(shunter, "again/", b"")
    assert (bucket / "a/empty").is_dir()
    finish(shunter, job)
    wait_for(lambda: sorted(os.listdir(bucket)) == ["again", "kept"])
    assert names(shunter) == ["again/", "kept/"]


def test_a_job_keeps_a_bucket_that_is_deleted(shunter, bucket):
    job = start_job(shunter, "mkdir /gcs/b/ck; touch /gcs/b/ck/1", "touch /gcs/b/ck/2")
    for _ in range(2):
        shunter("storage", "rm", "-r", "gs://b")
        assert shunter.http("GET", BUCKET).status == 404
        assert "gs://b/" not in shunter("storage", "ls").stdout
        assert shunter.http("POST", "/storage/v1/b", {"name": "b"}).status == 200
        assert names(shunter) == []
    assert shunter.http("DELETE", BUCKET).status == 204
    finish(shunter, job)
    assert names(shunter) == ["ck/2"]


def make_deep_file(top, depth):
    folder = os.open(top, os.O_RDONLY)
    for _ in range(depth):
        os.mkdir("d" * 200, dir_fd=folder)
        folder, outer = os.open("d" * 200, os.O_RDONLY, dir_fd=folder), folder
        os.close(outer)
    os.close(os.open("deep", os.O_CREAT | os.O_WRONLY, dir_fd=folder))
    os.close(folder)


@pytest.fixture
def user(make_shunter, folder):
    """A service that is not root's, so that permissions count."""
    require(os.geteuid() == 0, "needs root, to become another user")
    folder.chmod(0o755)
    become = ["setpriv", "--reuid=54321", "--regid=54321", "--clear-groups"]
    made = make_shunter(wrapper=become, program=shutil.copy(PROGRAM, folder))
    subprocess.run(["chown", "-R", "54321:54321", made.work.parent], check=True)
    return made


@pytest.fixture
def tree(user, monkeypatch):
    top = user.bucket("b") / "tree"
    files = ["a", "z/last", "closed/inside", "secret", "read-only/file", "new\nline", "bad\udcff/x"]
    write_files(top, dict.fromkeys(files, "content"))
    write_files(user.work.parent, {"outside/file": "not the bucket's"})
    links = {"latest": "a", "dangling": "none", "loop": "loop", "up": "..", "other": "../../c/x"}
    for name, target in (links | {"out": user.work.parent / "outside"}).items():
        (top / name).symlink_to(target)
    (user.bucket("c") / "x").write_text("another bucket's")
    os.mkfifo(top / "pipe")
    os.mknod(top / "whiteout", stat.S_IFCHR)
    monkeypatch.chdir(top)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
    make_deep_file(top, 25)
    subprocess.run(["chown", "-hR", "54321:54321", user.work.parent], check=True)
    for name, mode in {"closed": 0, "secret": 0, "read-only": 0o555}.items():
        (top / name).chmod(mode)
    yield top
    subprocess.run(["rm", "-rf", top], check=True)


def test_a_listing_passes_over_what_is_no_object_and_tells_of_it_when_asked(user, tree):
    files = ["a", ("d" * 200 + "/") * 5, "latest", "read-only/file", "secret", "z/last"]
    assert names(user) == [f"tree/{name}" for name in files]
    assert user.http("GET", f"{OBJECTS}?prefix=tree/closed/").status == 403
    whole = user.http("GET", f"{OBJECTS}?includeSkipped=true").data["skipped"]
    paged, token = [], ""
    while token is not None:
        page = user.http(
            "GET", f"{OBJECTS}?includeSkipped=true&maxResults=2&pageToken={token}"
        ).data
        paged += page.get("skipped", [])
        token = page.get("nextPageToken")
    assert len(whole) == 12
    assert paged == whole


def test_a_copy_of_a_folder_takes_all_that_it_can_and_names_the_rest(user, tree):
    errors = user("storage", "cp", "-r", "gs://b/tree", "got", status=1).stderr
    got = user.work / "got"
    copied = {str(p.relative_to(got)): p.read_text() for p in got.rglob("*") if not p.is_dir()}
    assert copied == dict.fromkeys(["a", "latest", "read-only/file", "z/last"], "content")
    for part in (
        'closed/" was not copied: the service may not read it',
        "secret was not copied",
        'new\\nline" was not copied: its name is not UTF-8 or has a line break',
        "its name is over 1,024 bytes long",
        'out" was not copied: it is a link',
        'whiteout" was not copied: it is a pipe, a socket or a device',
        "5 of the files and folders could not be copied",
    ):
        assert part in errors


def test_links_and_pipes_alone_do_not_fail_a_copy(shunter, bucket):
    write_files(bucket, {"tree/model": "weights"})
    (bucket / "tree/python").symlink_to("/usr/bin/python3")
    os.mkfifo(bucket / "tree/pipe")
    assert shunter("storage", "cp", "-r", "gs://b/tree", "got").stderr.count("not copied") == 2
    assert os.listdir(shunter.work / "got") == ["model"]


def test_asking_for_a_pipe_does_not_wake_its_writer(shunter, bucket):
    os.mkfifo(bucket / "pipe")
    (bucket / "link").symlink_to("pipe")
    with subprocess.Popen(["sh", "-c", "echo; echo sent > pipe"], cwd=bucket, stdout=-1) as writer:
        writer.stdout.readline()
        assert (names(shunter), fetch(shunter, "pipe").status) == ([], 404)
        assert writer.poll() is None
        assert (bucket / "pipe").read_text() == "sent\n"


def test_a_recursive_removal_takes_everything_and_follows_no_link(user, tree):
    user("storage", "rm", "-r", "gs://b")
    assert os.listdir(user.state / "buckets") == ["c"]
    assert (user.state / "buckets/c/x").exists()
    assert (user.work.parent / "outside/file").exists()


def test_a_folder_whose_objects_are_all_deleted_is_not_listed(shunter, bucket):
    write_files(bucket, {"tree/model": "weights", "tree/new\nline": "kept"})
    fetch(shunter, "tree/model", method="DELETE")
    assert names(shunter) == names(shunter, delimiter="/") == []
    assert "rm -r gs://b" in shunter.http("DELETE", BUCKET).data["error"]["message"]
    assert (bucket / "tree/new\nline").exists()
