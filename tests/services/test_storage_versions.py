"""Versions of objects whose files are written behind the service's back, as through /gcs."""

import contextlib
import http.client
import itertools
import mmap
import os
import random
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import require
from objects import OBJECTS, fetch, hashes, upload

SIZE = 24 << 20
LISTING = f"{OBJECTS}?prefix=x"
MEDIA = f"/download{OBJECTS}/x?alt=media"


@pytest.fixture(params=["disk", "memory", "whole seconds", "overlay"])
def anywhere(request, make_shunter, folder):
    """A service and its bucket's folder, on each kind of file system that hides some writes."""
    place = folder / "bucket"
    place.mkdir()
    if request.param == "disk":
        yield make_shunter(config={"buckets": [{"name": "b", "folder": str(place)}]}), place
        return
    require(os.geteuid() == 0, "mounting needs root")
    words = ["-t", "tmpfs", "tmpfs"]
    if request.param == "whole seconds":
        if not Path("/dev/loop-control").exists():
            pytest.skip("this kernel has no loop devices")
        make = ["/sbin/mkfs.ext4", "-q", "-I", "128", "image", "8M"]
        subprocess.run(make, cwd=folder, check=True, capture_output=True)
        words = ["-o", "loop", "image"]
    elif request.param == "overlay":
        for name in ("lower", "upper", "scratch"):
            (folder / name).mkdir()
        words = ["-t", "overlay", "-o", "lowerdir=lower,upperdir=upper,workdir=scratch", "overlay"]
    subprocess.run(["mount", *words, place], cwd=folder, check=True)
    yield make_shunter(config={"buckets": [{"name": "b", "folder": str(place)}]}), place
    subprocess.run(["umount", "--lazy", place], check=True)


@contextlib.contextmanager
def mapped(path):
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as table:
        yield table


@contextlib.contextmanager
def repeating(action):
    done = threading.Event()

    def repeat():
        while not done.is_set():
            action()

    with ThreadPoolExecutor() as threads:
        running = threads.submit(repeat)
        try:
            yield
        finally:
            done.set()
        running.result()


def begin_download(shunter, path=MEDIA, headers=None):
    connection = shunter.connect()
    token = {"Authorization": "Bearer " + shunter.variables["SHUNTER_TOKEN"]}
    connection.request("GET", path, None, token | (headers or {}))
    return connection.getresponse()


def overwrite(path, content):
    with path.open("r+b") as file:
        file.write(content)


def overwrite_and_keep_the_time(path, content):
    before = path.stat()
    overwrite(path, content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("write", [Path.write_bytes, overwrite, overwrite_and_keep_the_time])
@pytest.mark.parametrize("headers", [{}, {"Range": "bytes=5-"}])
def test_a_download_is_cut_when_its_file_is_rewritten(shunter, bucket, write, headers):
    (bucket / "x").write_bytes(b"A" * SIZE)
    response = begin_download(shunter, headers=headers)
    assert response.read(1) == b"A"
    write(bucket / "x", b"B" * SIZE)
    with pytest.raises(http.client.IncompleteRead):
        response.read()


def test_a_download_is_cut_by_a_write_through_an_older_map(shunter, bucket):
    (bucket / "x").write_bytes(bytes(SIZE))
    with mapped(bucket / "x") as table:
        table[:] = b"A" * SIZE
        response = begin_download(shunter)
        table[:] = b"B" * SIZE
        with pytest.raises(http.client.IncompleteRead):
            response.read()


def test_a_download_outlasts_an_append_a_replacement_and_a_deletion(shunter, bucket):
    def append():
        with (bucket / "x").open("ab") as file:
            file.write(b"more")

    for change in (append, lambda: upload(shunter, "x", b"new"), (bucket / "x").unlink):
        (bucket / "x").write_bytes(b"A" * SIZE)
        response = begin_download(shunter)
        change()
        assert response.read() == b"A" * SIZE


def test_a_log_can_be_read_and_copied_while_it_grows(shunter, bucket):
    numbers = itertools.count()
    with (bucket / "x").open("w", buffering=1) as log:
        print(next(numbers), file=log)
        with repeating(lambda: (print(next(numbers), file=log), time.sleep(0.001))):
            for _ in range(3):
                shunter("storage", "cp", "gs://b/x", "gs://b/copy")
                for name in ("x", "copy"):
                    lines = shunter("storage", "cat", f"gs://b/{name}").stdout.split()
                    assert lines == [str(number) for number in range(max(len(lines), 1))]


def test_a_resumed_download_starts_again_if_the_version_is_another(shunter, bucket):
    etag = upload(shunter, "x", b"first").data["etag"]
    rest = {"Range": "bytes=2-", "If-Range": etag}
    assert fetch(shunter, "x", "alt=media", headers=rest).content == b"rst"
    (bucket / "x").write_bytes(b"other")
    assert fetch(shunter, "x", "alt=media", headers=rest).content == b"other"


def test_the_consoles_download_is_an_attachment_and_one_version(shunter, bucket):
    (bucket / "x").write_bytes(b"A" * SIZE)
    wanted = {"download": MEDIA, "fileName": "x"}
    ticket = shunter.http("POST", "/shunter/v1/console/tickets", wanted).data["ticket"]
    response = begin_download(shunter, f"/console/download/{ticket}")
    assert response.getheader("Content-Disposition").startswith("attachment")
    overwrite(bucket / "x", b"B" * SIZE)
    with pytest.raises(http.client.IncompleteRead):
        response.read()


def test_the_command_says_that_the_object_changed(shunter, bucket):
    upload(shunter, "x", b"A" * SIZE)
    with shunter.start("storage", "cat", "gs://b/x") as cat:
        assert cat.stdout.read(1) == "A"
        overwrite(bucket / "x", b"B" * SIZE)
        assert "gs://b/x changed while it was read" in cat.communicate()[1]
    assert cat.returncode == 1


def test_no_copy_is_a_mix(shunter, bucket):
    versions = [letter * (4 << 20) for letter in (b"A", b"B")]
    coming, pauses = itertools.cycle(versions), random.Random(1)
    local = shunter.work / "got"
    (bucket / "x").write_bytes(versions[1])
    compose = {"sourceObjects": [{"name": "x"}]}
    copies = [
        (bucket / "1", lambda: shunter.http("POST", f"{OBJECTS}/x/copyTo/b/b/o/1")),
        (bucket / "2", lambda: shunter.http("POST", f"{OBJECTS}/x/rewriteTo/b/b/o/2")),
        (bucket / "3", lambda: shunter.http("POST", f"{OBJECTS}/3/compose", compose)),
        (local, lambda: shunter("storage", "cp", "gs://b/x", local, status=None)),
    ]

    def rewrite():
        overwrite(bucket / "x", next(coming))
        time.sleep(pauses.uniform(0.015, 0.04))

    with repeating(rewrite):
        for target, copy in copies * 8:
            copy()
            assert not target.exists() or versions.count(target.read_bytes()) == 1
    for target, copy in copies:
        copy()
        assert target.read_bytes() == (bucket / "x").read_bytes()
    assert os.listdir(shunter.work) == ["got"]


def test_hashes_and_generations_follow_a_mapped_file(anywhere):
    shunter, bucket = anywhere
    (bucket / "x").write_bytes(bytes(4096))
    generations = []
    with mapped(bucket / "x") as table:
        for letter in (b"1", b"2", b"3"):
            table[:] = letter * 4096
            seen = fetch(shunter, "x").data
            assert hashes(letter * 4096).items() <= seen.items()
            assert shunter.http("GET", LISTING).data["items"] == [seen]
            generations.append(int(seen["generation"]))
        table[:] = b"4" * 4096
        assert upload(shunter, "x", b"", ifGenerationMatch=generations[-1]).status == 412
    assert generations == sorted(set(generations))
    assert hashes(b"4" * 4096).items() <= shunter.http("GET", LISTING).data["items"][0].items()


def test_each_rewrite_has_its_own_generation_however_soon_it_comes(anywhere):
    shunter, bucket = anywhere
    generations = [int(upload(shunter, "x", b"0").data["generation"])]
    for content in (b"1", b"2", b"3"):
        overwrite(bucket / "x", content)
        seen = fetch(shunter, "x").data
        assert hashes(content).items() <= seen.items()
        generations.append(int(seen["generation"]))
    assert generations == sorted(set(generations))


def race(request, write, delay):
    """The request's status, and what `write` returned when it ran `delay` seconds later."""
    with ThreadPoolExecutor() as threads:
        answer = threads.submit(request)
        time.sleep(delay)
        written = write()
        return answer.result().status, written


def test_of_an_upload_and_a_job_that_both_create_a_name_only_one_wins(shunter, bucket):
    def create():
        with contextlib.suppress(FileExistsError), (bucket / "x").open("xb") as file:
            return file.write(b"job")

    # Each round moves the job's moment towards the one at which the service acts.
    delay = 0.002
    for _ in range(200):
        status, created = race(
            lambda: upload(shunter, "x", b"api", ifGenerationMatch=0), create, delay
        )
        assert (status, (bucket / "x").read_bytes()) == (
            (412, b"job") if created else (200, b"api")
        )
        delay *= 1.1 if created else 0.9
        (bucket / "x").unlink()


@pytest.mark.parametrize("method", ["upload", "delete"])
def test_a_condition_on_an_older_generation_never_takes_a_jobs_file(shunter, bucket, method):
    def change():
        if method == "upload":
            return upload(shunter, "x", b"api", ifGenerationMatch=generation)
        return fetch(shunter, "x", f"ifGenerationMatch={generation}", "DELETE")

    delay = 0.002
    for _ in range(150):
        generation = upload(shunter, "x", b"old").data["generation"]
        (bucket / "draft").write_bytes(b"job")
        status, _ = race(change, lambda: (bucket / "draft").replace(bucket / "x"), delay)
        assert [(file.name, file.read_bytes()) for file in bucket.iterdir()] == [("x", b"job")]
        delay *= 0.9 if status < 300 else 1.1


def test_a_create_only_upload_replaces_nothing_that_is_no_object(shunter, bucket):
    (bucket / "link").symlink_to("not yet written")
    os.mkfifo(bucket / "pipe")
    for name in ("link", "pipe"):
        assert upload(shunter, name, b"", ifGenerationMatch=0).status == 412
    assert (bucket / "link").is_symlink()
    assert (bucket / "pipe").is_fifo()


def test_a_file_that_changes_during_its_upload_is_not_stored(shunter, bucket):
    source = shunter.work / "source"
    source.write_bytes(b"A" * SIZE)
    letters = itertools.cycle([b"B", b"C"])
    with repeating(lambda: overwrite(source, next(letters))):
        for _ in range(20):
            copy = shunter("storage", "cp", source, "gs://b/y", status=None)
            if copy.returncode != 0:
                break
            (bucket / "y").unlink()
    assert "changed while it was read" in copy.stderr
    assert not (bucket / "y").exists()
