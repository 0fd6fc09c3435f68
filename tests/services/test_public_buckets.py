"""A bucket that is marked public is read from the stand-in for Google, with no credentials."""

import hashlib
import os
import random
import shutil
from pathlib import Path

import pytest
from harness import UNTIL_GO, pool, processes_with, python, require, wait_for, write_files
from stand_in import error
from xml_api import HOST, session_of, texts

LARGE = random.Random(1).randbytes(5 << 20)


@pytest.fixture
def reader(make_shunter, google):
    folder = google.shunter.bucket("open-data")
    write_files(folder, {"set/a b.txt": "alpha", "set/deep/b.txt": "beta", "empty": ""})
    (folder / "large").write_bytes(LARGE)
    made = make_shunter(config={"buckets": [{"name": "open-data", "public": True}]})
    made.environment.update(google.network)
    yield made
    assert google.requests
    for request in google.requests:
        assert "authorization" not in request.headers
        assert made.variables["SHUNTER_TOKEN"] not in request.path


def test_googles_library_lists_reads_and_copies_but_cannot_write(reader, google):
    reader.python(f"""
        import hashlib, pytest
        from google.api_core import exceptions
        from google.cloud import storage
        client = storage.Client()
        bucket = client.get_bucket("open-data")
        listed = [blob.name for blob in bucket.list_blobs(prefix="set/")]
        assert listed == ["set/a b.txt", "set/deep/b.txt"]
        large = bucket.get_blob("large")
        digest = hashlib.md5(large.download_as_bytes()).hexdigest()
        assert digest == "{hashlib.md5(LARGE).hexdigest()}"
        assert bucket.blob("set/a b.txt").download_as_bytes(start=1, end=3) == b"lph"
        assert bucket.blob("empty").download_as_bytes() == b""
        own = client.create_bucket("own")
        copy = bucket.copy_blob(bucket.blob("set/deep/b.txt"), own, "b")
        assert copy.download_as_text() == "beta"
        with pytest.raises(exceptions.NotFound):
            bucket.blob("missing").download_as_bytes()
        for write in (lambda: bucket.blob("new").upload_from_string("x"), large.delete,
                      bucket.delete, lambda: own.copy_blob(own.blob("b"), bucket, "b")):
            with pytest.raises(exceptions.Forbidden, match="can only be read"):
                write()
        with pytest.raises(exceptions.NotFound, match="public: true"):
            client.get_bucket("unmarked")
    """)
    assert {request.method for request in google.requests} == {"GET"}
    assert google.seen("unmarked") == []


def test_a_download_or_a_listing_needs_no_token_and_nothing_else_is_open(reader):
    (reader.bucket("own") / "x").touch()
    with session_of(reader, token=False) as anyone:
        for base in (f"{HOST}/open-data", "https://open-data.storage.googleapis.com"):
            assert anyone.get(f"{base}/set/deep/b.txt").text == "beta"
            page = anyone.get(f"{base}/?list-type=2&start-after=set/a+b.txt")
            assert texts(page, "Contents/Key") == ["set/deep/b.txt"]
        assert anyone.get(f"{HOST}/storage/v1/b/open-data/o/empty").json()["size"] == "0"
        copy = anyone.post(f"{HOST}/storage/v1/b/open-data/o/empty/copyTo/b/own/o/y")
        refused = anyone.get(f"{HOST}/own/x")
    assert (copy.status_code, refused.status_code) == (401, 401)
    assert "public: true" in refused.text


def test_gsutil_and_our_own_commands_read_it(reader):
    require(shutil.which("gsutil", path=reader.environment["PATH"]), "needs gsutil")
    reader("exec", "--", "gsutil", "cp", "-r", "gs://open-data/set", ".")
    assert (reader.work / "set/deep/b.txt").read_text() == "beta"
    assert reader("storage", "cat", "gs://open-data/set/a b.txt").stdout == "alpha"
    path = "/storage/v1/b/open-data/o/empty?access_token=" + reader.variables["SHUNTER_TOKEN"]
    assert reader.http("GET", path).data["size"] == "0"
    head = reader.http("HEAD", "/download/storage/v1/b/open-data/o/large?alt=media")
    assert (head.status, head.getheader("Content-Length")) == (200, str(len(LARGE)))
    assert reader.http("GET", "/storage/v1/b/open-data/o/%2e%2e").status == 400


def mounts_below(folder):
    return Path("/proc/mounts").read_text().count(str(folder).replace(" ", "\\040"))


@pytest.fixture
def fuse():
    require(os.access("/dev/fuse", os.R_OK | os.W_OK), "needs /dev/fuse")


@pytest.mark.usefixtures("fuse")
def test_replicas_read_it_at_gcs_while_the_service_is_away(reader, google):
    google.inject("alt=media", google.cut_download)
    program = f"""
        import hashlib, os, time
        print("waiting")
        while not os.path.exists({str(reader.work / "go")!r}):
            time.sleep(0.05)
        os.chdir("/gcs/open-data")
        print(sorted(os.path.join(top, name) for top, _, names in os.walk(".") for name in names))
        print(hashlib.md5(open("large", "rb").read()).hexdigest(), open("set/a b.txt").read())
        with open("large", "rb") as file:
            file.seek(-5, 2)
            print(file.read().hex(), os.path.exists("set/missing"), os.access(".", os.W_OK))
    """
    name = reader.submit(pool(python(program)), pool("sleep 300"))
    wait_for(lambda: reader.output(name))
    reader("stop")
    (reader.work / "go").touch()
    wait_for(
        lambda: any("False False" in log.read_text() for log in reader.state.glob("logs/*/*/*"))
    )
    reader("jobs", "wait", name)
    assert reader.output(name)[1:] == [
        "['./empty', './large', './set/a b.txt', './set/deep/b.txt']",
        hashlib.md5(LARGE).hexdigest() + " alpha",
        LARGE[-5:].hex() + " False False",
    ]
    wait_for(lambda: mounts_below(reader.state) == 0)


@pytest.mark.usefixtures("fuse")
def test_a_mount_whose_program_was_killed_is_cleared_away(reader):
    name = reader.submit(pool("cat /gcs/open-data/set/deep/b.txt; echo; sleep 300"))
    wait_for(lambda: reader.output(name) == ["beta"])
    (program,) = processes_with(f"mount-public open-data {reader.state}")
    os.kill(program, 9)
    reader("jobs", "cancel", name)
    wait_for(lambda: mounts_below(reader.state) == 0 and not any(reader.state.glob("attempts/*")))


def redirection(_request):
    return 302, {"Location": "https://portal.example/"}, b""


@pytest.mark.parametrize("fault", [redirection, lambda _: error(404, "NOT_FOUND")])
def test_a_listing_that_fails_is_an_error(reader, google, fault):
    google.inject("/b/open-data/o?", fault, fault)
    assert reader.http("GET", "/storage/v1/b/open-data/o?prefix=").status >= 400
    assert reader("storage", "ls", "gs://open-data", status=1).stdout == ""


@pytest.mark.usefixtures("fuse")
@pytest.mark.parametrize("fault", [redirection, lambda _: error(404, "NOT_FOUND")])
def test_a_listing_that_fails_is_an_error_at_gcs(reader, google, fault):
    google.inject("/b/open-data/o?", fault)
    listing = reader.run(pool(python("import os; os.listdir('/gcs/open-data')")), status=1)
    assert "Input/output error" in listing.stdout + listing.stderr


@pytest.mark.usefixtures("fuse")
def test_an_object_that_is_replaced_is_read_whole_at_gcs(reader, google):
    read = "cat '/gcs/open-data/set/a b.txt'; echo"
    name = reader.submit(pool(f"{read}; {UNTIL_GO}; {read}"))
    wait_for(lambda: reader.output(name))
    write_files(google.shunter.bucket("open-data"), {"set/a b.txt": "another, and longer"})
    (reader.work.parent / "go").touch()
    reader("jobs", "wait", name)
    assert reader.output(name) == ["alpha", "another, and longer"]


def test_a_bucket_that_is_no_longer_public_is_not_an_empty_one(reader):
    assert reader("storage", "ls", "gs://open-data").stdout
    reader("stop")
    Path(reader.environment["SHUNTER_CONFIG"]).write_text("executor: process")
    assert "public: true" in reader("storage", "ls", "gs://open-data", status=1).stderr
