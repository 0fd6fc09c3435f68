"""Requests that come compressed, and objects that are stored so."""

import gzip
import http.client
import json

import pytest
from harness import PARENT
from objects import OBJECTS, begin_resumable, fetch, hashes, names, upload
from xml_api import HOST, session_of

TEXT = b"".join(b"%d,%d\n" % (i, i * i) for i in range(50_000))
PACKED = gzip.compress(TEXT)
ENCODED = {"Content-Encoding": "gzip"}


def test_a_compressed_request_is_decoded_on_every_kind_of_route(shunter, bucket):
    assert upload(shunter, "media", PACKED, ENCODED).data["md5Hash"] == hashes(TEXT)["md5Hash"]
    session = begin_resumable(shunter, name="pieces")
    for first, piece, status in [(0, TEXT[:1000], 308), (500, TEXT[500:], 200)]:
        span = {"Content-Range": f"bytes {first}-{first + len(piece) - 1}/{len(TEXT)}"}
        assert shunter.http("PUT", session, gzip.compress(piece), ENCODED | span).status == status
    assert (bucket / "media").read_bytes() == (bucket / "pieces").read_bytes() == TEXT
    assert "contentEncoding" not in fetch(shunter, "media").data

    def create(body):
        return shunter.http("POST", f"/v1/{PARENT}/tensorboards", gzip.compress(body), ENCODED)

    assert create(json.dumps({"displayName": "zipped"}).encode()).status == 200
    assert "over the limit" in create(b" " * 5_000_000).data["error"]["message"]


def test_a_damaged_compressed_upload_stores_nothing(shunter, bucket):
    damaged = PACKED[:-8] + bytes(8)
    for content, encoding in [
        (damaged, "gzip"),
        (PACKED[:-1], "gzip"),
        (TEXT, "gzip"),
        (TEXT, "br"),
    ]:
        assert upload(shunter, "x", content, {"Content-Encoding": encoding}).status == 400
    session = begin_resumable(shunter, name="x")
    assert shunter.http("PUT", session, damaged, ENCODED).status == 400
    assert shunter.http("PUT", session, b"", {"Content-Range": "bytes */*"}).status == 404
    assert names(shunter) == []


def test_an_object_stored_as_gzip_is_decompressed_for_a_client_that_does_not_accept_it(
    shunter, bucket
):
    upload(shunter, "json", PACKED, ENCODED, contentEncoding="gzip")
    with session_of(shunter) as xml:
        xml.put(f"{HOST}/b/xml", PACKED, headers=ENCODED)
        assert "Content-Length" not in xml.head(f"{HOST}/b/xml").headers
        assert xml.get(f"{HOST}/b/xml").raw.headers.get("Content-Encoding") is None
    for name in ("json", "xml"):
        assert (bucket / name).read_bytes() == PACKED
        plain = fetch(shunter, name, "alt=media", headers={"Range": "bytes=5-9"})
        assert (plain.status, plain.content, plain.getheader("Content-Encoding")) == (
            200,
            TEXT,
            None,
        )
        assert plain.getheader("X-GUploader-Response-Body-Transformations") == "gunzipped"
        assert plain.getheader("X-Goog-Stored-Content-Encoding") == "gzip"
        assert plain.getheader("X-Goog-Stored-Content-Length") == str(len(PACKED))
        accepting = {"Range": "bytes=5-9", "Accept-Encoding": "gzip"}
        raw = fetch(shunter, name, "alt=media", headers=accepting)
        assert (raw.status, raw.content, raw.getheader("Content-Encoding")) == (
            206,
            PACKED[5:10],
            "gzip",
        )
    fetch(shunter, "json", method="PATCH", body={"cacheControl": "private, no-transform"})
    assert fetch(shunter, "json", "alt=media").content == PACKED


def test_an_object_that_is_not_whole_gzip_never_passes_for_its_content(shunter, bucket):
    upload(shunter, "mislabelled", TEXT, contentEncoding="gzip")
    assert fetch(shunter, "mislabelled", "alt=media").content == TEXT
    upload(shunter, "cut", PACKED[:-100], contentEncoding="gzip")
    with pytest.raises(http.client.IncompleteRead):
        shunter.http("GET", f"/download{OBJECTS}/cut?alt=media")
