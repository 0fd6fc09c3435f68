"""The command's own uploads and downloads arrive whole, or not at all."""

import gzip
import os

import pytest
from harness import write_files

CONTENT = os.urandom(1 << 20) + b"a,b\n" * 500_000


def flipped(data):
    return data[:-1] + bytes([data[-1] ^ 1])


def test_a_damaged_upload_leaves_the_old_object(vertex, google, shunter):
    def damage(request):
        request.body = flipped(request.body)
        return google.answer_well(request)

    stored = google.shunter.bucket("data") / "file"
    stored.write_text("old")
    (shunter.work / "file").write_bytes(CONTENT)
    google.inject("PUT storage", damage)
    assert "CRC32C" in vertex("storage", "cp", "file", "gs://data/file", status=2).stderr
    assert stored.read_text() == "old"


def test_a_damaged_upload_that_the_server_took_is_deleted(vertex, google, shunter):
    def damage_unseen(request):
        request.body = flipped(request.body)
        del request.headers["x-goog-hash"]
        return google.answer_well(request)

    folder = google.shunter.bucket("data")
    (shunter.work / "file").write_bytes(CONTENT)
    google.inject("PUT storage", damage_unseen)
    assert "damaged on its way" in vertex("storage", "cp", "file", "gs://data/", status=1).stderr
    assert not (folder / "file").exists()


def test_a_damaged_download_leaves_the_old_file(vertex, google, shunter):
    def damage(request):
        status, headers, body = google.answer_well(request)
        return status, headers, flipped(body)

    (google.shunter.bucket("data") / "file").write_bytes(CONTENT)
    write_files(shunter.work, {"file": "old"})
    google.inject("alt=media", google.cut_download, damage)
    assert "damaged on its way" in vertex("storage", "cp", "gs://data/file", ".", status=1).stderr
    assert (shunter.work / "file").read_text() == "old"


def test_a_package_at_google_is_sent_again_only_if_it_is_damaged(vertex, google, shunter):
    write_files(shunter.work, {"code/train.py": "print('trained')"})
    assert "Uploading" in vertex("run", "code", "--yes").stderr
    assert "Uploading" not in vertex("submit", "code", "--yes").stderr
    (package,) = google.shunter.state.glob("buckets/*/shunter/packages/*")
    whole = package.read_bytes()
    package.write_bytes(flipped(whole))
    assert "Uploading" in vertex("submit", "code", "--yes").stderr
    assert package.read_bytes() == whole


@pytest.mark.parametrize("target", ["local", "vertex"])
def test_a_gzip_encoded_object_is_unpacked(vertex, google, shunter, target):
    command, service = (shunter, shunter) if target == "local" else (vertex, google.shunter)
    packed = gzip.compress(CONTENT)
    folder = service.bucket("data")
    for name, stored in {"a.csv": packed, "cut.csv": packed[:-100], "b.gz": packed}.items():
        (folder / name).write_bytes(stored)
        if name.endswith(".csv"):
            service.http("PATCH", f"/storage/v1/b/data/o/{name}", {"contentEncoding": "gzip"})
    google.inject("alt=media", google.cut_download)

    command("storage", "cp", "gs://data/a.csv", "gs://data/b.gz", ".")
    assert (shunter.work / "a.csv").read_bytes() == CONTENT
    assert (shunter.work / "b.gz").read_bytes() == packed
    assert (
        "cannot be unpacked" in command("storage", "cp", "gs://data/cut.csv", ".", status=1).stderr
    )
    assert not (shunter.work / "cut.csv").exists()
