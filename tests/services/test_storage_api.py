"""Cloud Storage's JSON API, at the level of HTTP."""

import os
import random
import shutil
from pathlib import Path

import pytest
from harness import wait_for
from objects import OBJECTS, begin_resumable, fetch, hashes, names, upload


def send_and_hang_up(shunter, method, path, part, headers):
    connection = shunter.connect()
    token = {"Authorization": "Bearer " + shunter.variables["SHUNTER_TOKEN"]}
    connection.request(method, path, part, {**token, **headers})
    connection.sock.shutdown(1)
    assert connection.getresponse().status >= 400


def test_a_file_is_an_object_and_an_object_is_a_file(shunter, bucket):
    uploaded = upload(shunter, "a/b", b"from the API").data
    assert (bucket / "a/b").read_bytes() == b"from the API"
    assert hashes(b"from the API").items() <= uploaded.items()
    assert fetch(shunter, "a/b").data == uploaded

    generation = int(uploaded["generation"])
    for content in (b"from the job", b"FROM THE JOB", b"and longer than before"):
        (bucket / "a/b").write_bytes(content)
        seen = fetch(shunter, "a/b").data
        assert hashes(content).items() <= seen.items()
        assert int(seen["generation"]) > generation
    assert fetch(shunter, "a/b", f"alt=media&generation={generation}").status == 404


@pytest.mark.parametrize(
    ("header", "status", "content"),
    [
        ("bytes=2-4", 206, b"234"),
        ("bytes=7-", 206, b"789"),
        ("bytes=-2", 206, b"89"),
        ("bytes=8-99", 206, b"89"),
        ("bytes=5-2", 200, b"0123456789"),
        ("bytes=10-", 416, None),
    ],
)
def test_ranges(shunter, bucket, header, status, content):
    (bucket / "x").write_bytes(b"0123456789")
    response = fetch(shunter, "x", "alt=media", headers={"Range": header})
    assert response.status == status
    assert content in (None, response.content)


def test_preconditions_guard_writes_reads_and_deletes(shunter, bucket):
    generation = upload(shunter, "x", b"1", ifGenerationMatch=0).data["generation"]
    assert upload(shunter, "x", b"2", ifGenerationMatch=0).status == 412
    assert fetch(shunter, "x", "ifGenerationMatch=1", "DELETE").status == 412
    assert fetch(shunter, "x", f"ifGenerationNotMatch={generation}").status == 304
    patched = fetch(
        shunter, "x", "ifMetagenerationMatch=1", "PATCH", body={"metadata": {"a": "b"}}
    ).data
    assert (patched["generation"], patched["metageneration"]) == (generation, "2")
    assert fetch(shunter, "x", "ifMetagenerationMatch=1", "PATCH", body={}).status == 412
    assert upload(shunter, "x", b"3", ifGenerationMatch=generation).status == 200
    assert (bucket / "x").read_bytes() == b"3"


def test_a_cut_or_corrupt_upload_leaves_the_old_object_and_nothing_else(shunter, bucket):
    upload(shunter, "x", b"old")
    path = f"/upload{OBJECTS}?name=x&uploadType="
    send_and_hang_up(shunter, "POST", path + "media", b"half", {"Content-Length": "999"})
    unfinished = b"--b\r\n\r\n{}\r\n--b\r\n\r\nhalf"
    multipart = {"Content-Type": "multipart/related; boundary=b"}
    assert shunter.http("POST", path + "multipart", unfinished, multipart).status == 400
    for kind, value in zip(("crc32c", "md5"), hashes(b"other").values(), strict=True):
        assert upload(shunter, "x", b"new", {"X-Goog-Hash": f"{kind}={value}"}).status == 400
    assert [(file.name, file.read_bytes()) for file in bucket.iterdir()] == [("x", b"old")]
    assert list((shunter.state / "uploads").iterdir()) == []


def test_an_upload_that_a_crash_cuts_is_cleared_away(shunter, bucket):
    with shunter.start("storage", "cp", "-", "gs://b/x", stdin=-1) as copy:
        copy.stdin.write("x" * 3_000_000)
        wait_for(lambda: any((shunter.state / "uploads").iterdir()))
        shunter.kill_service()
        assert "No answer from the service" in copy.communicate()[1]
    assert copy.returncode == 1
    assert shunter.json("storage", "ls", "gs://b") == []
    assert list((shunter.state / "uploads").iterdir()) == []


def test_a_resumable_upload_survives_a_cut_an_overlap_and_a_crash(shunter, bucket):
    content = random.Random(1).randbytes(5_000_000)
    session = begin_resumable(shunter, name="big", metadata={"k": "v"})

    def put(span, part=b""):
        return shunter.http("PUT", session, part, {"Content-Range": f"bytes {span}"})

    assert put("*/*").getheader("Range") is None
    whole = {"Content-Range": "bytes 0-4999999/5000000", "Content-Length": "5000000"}
    send_and_hang_up(shunter, "PUT", session, content[:3_000_000], whole)
    assert names(shunter) == []
    shunter.kill_service()
    shunter("jobs", "list")
    assert put("*/5000000").getheader("Range") == "bytes=0-2999999"
    assert put("4000000-4999999/*", content[4_000_000:]).status == 400
    assert put("2000000-4999999/*", content[2_000_000:]).status == 308
    done = put("*/5000000").data
    assert {**hashes(content), "metadata": {"k": "v"}}.items() <= done.items()
    assert put("*/5000000").data == done
    assert (bucket / "big").read_bytes() == content


def test_an_upload_is_done_if_the_service_was_killed_just_after_moving_it(shunter, bucket):
    sessions = {}
    for name in ("moved", "lost"):
        session = begin_resumable(shunter, name=name, metadata={"k": "v"})
        shunter.http("PUT", session, b"ab", {"Content-Range": "bytes 0-1/*"})
        sessions[name] = session
    shunter.kill_service()
    for name, session in sessions.items():
        part = shunter.state / "uploads" / f"{session.split('=')[-1]}.part"
        part.rename(bucket / ("moved" if name == "moved" else "elsewhere"))
    (bucket / "lost").write_text("an older object")
    shunter("jobs", "list")

    query = (b"", {"Content-Range": "bytes */2"})
    done = shunter.http("PUT", sessions["moved"], *query).data
    assert {**hashes(b"ab"), "metadata": {"k": "v"}}.items() <= done.items()
    assert shunter.http("PUT", sessions["lost"], *query).status == 404


def test_a_cancelled_resumable_upload_is_gone(shunter, bucket):
    session = begin_resumable(shunter, name="x")
    shunter.http("PUT", session, b"ab", {"Content-Range": "bytes 0-1/*"})
    assert shunter.http("DELETE", session).status == 499
    assert shunter.http("PUT", session, b"ab").status == 404
    assert list((shunter.state / "uploads").iterdir()) == []


def test_no_name_or_link_reaches_outside_the_bucket(shunter, bucket):
    outside = shunter.work / "outside"
    outside.mkdir()
    (outside / "secret").write_text("secret")
    (shunter.bucket("other") / "secret").write_text("secret")
    (bucket / "absolute").symlink_to(outside)
    (bucket / "relative").symlink_to("../other")
    (bucket / "file").symlink_to(outside / "secret")
    os.mkfifo(bucket / "pipe")

    for name in ("../other/secret", "a/../../other/secret", "absolute/secret", "relative/secret"):
        assert fetch(shunter, name, "alt=media").status in (400, 404)
        assert fetch(shunter, name, method="DELETE").status in (400, 404)
        assert upload(shunter, name, b"overwritten").status == 400
    for name in ("file", "pipe", str(outside / "secret")):
        assert fetch(shunter, name, "alt=media").status == 404
    assert shunter.http("GET", "/storage/v1/b/%2E%2E/o").status == 400
    assert [names(shunter, prefix=prefix) for prefix in ("", "absolute/", "../")] == [[], [], []]
    assert upload(shunter, "file", b"replaces the link").status == 200
    assert upload(shunter, str(outside / "secret"), b"lands inside").status == 200
    assert (outside / "secret").read_text() == (bucket / "../other/secret").read_text() == "secret"


def test_a_link_within_the_bucket_is_an_object(shunter, bucket):
    (bucket / "step-5").write_text("weights")
    (bucket / "latest").symlink_to("step-5")
    assert names(shunter) == ["latest", "step-5"]
    assert fetch(shunter, "latest", "alt=media").content == b"weights"


def test_folders_come_and_go_with_their_objects_unless_made_as_objects(shunter, bucket):
    for name in ("kept/", "kept/deep/x", "gone/deep/x", "model//x"):
        upload(shunter, name, b"")
    assert names(shunter) == ["gone/deep/x", "kept/", "kept/deep/x", "model//x"]
    assert names(shunter, delimiter="/", includeTrailingDelimiter="true") == [
        "kept/",
        "gone/",
        "kept/",
        "model/",
    ]
    assert names(shunter, startOffset="kept/d", endOffset="m") == ["kept/deep/x"]
    assert fetch(shunter, "gone/").status == 404
    for name in ("kept/deep/x", "gone/deep/x", "model//x"):
        fetch(shunter, name, method="DELETE")
    assert names(shunter) == ["kept/"]
    assert shunter.http("DELETE", "/storage/v1/b/b").status == 409
    fetch(shunter, "kept/", method="DELETE")
    assert shunter.http("DELETE", "/storage/v1/b/b").status == 204


def test_an_object_beside_a_folder_of_its_name_is_refused_with_the_reason(shunter, bucket):
    upload(shunter, "a/b", b"")
    for name in ("a", "a/b/c"):
        assert "cannot hold both" in upload(shunter, name, b"").data["error"]["message"]


def test_any_folder_can_be_a_bucket_even_on_another_file_system(make_shunter, folder):
    elsewhere = Path("/dev/shm") / folder.name
    elsewhere.mkdir()
    try:
        shunter = make_shunter(config={"buckets": [{"name": "b", "folder": str(elsewhere)}]})
        assert upload(shunter, "x", b"content").status == 200
        assert (elsewhere / "x").read_bytes() == b"content"
        assert names(shunter) == ["x"]
        assert "content" in shunter("run", "--", "cat", "/gcs/b/x").stdout
    finally:
        shutil.rmtree(elsewhere)


def test_metadata_survives_a_copy_of_the_state_folder(make_shunter):
    first, second = make_shunter(), make_shunter()
    first.bucket("b")
    upload(first, "x", b"content", {"Content-Type": "text/csv"})
    first("stop")
    shutil.copytree(first.state, second.state)
    assert fetch(second, "x").data["contentType"] == "text/csv"


def test_a_bucket_that_is_not_local_is_explained(shunter):
    error = shunter.http("GET", "/storage/v1/b/cloud-samples-data/o/x").data["error"]
    assert error["code"] == 404
    assert "never asks Google" in error["message"]
