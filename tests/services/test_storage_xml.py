"""Cloud Storage's XML API, at the level of HTTP."""

import hashlib
import random
from urllib.parse import quote, unquote

import pytest
from objects import fetch, hashes, names
from xml_api import HOST, document, refusal, session_of, texts

B = f"{HOST}/b"
PART = 5 * 2**20


@pytest.fixture
def xml(shunter, bucket):
    with session_of(shunter) as session:
        yield session


def begin_multipart(xml, name, **headers):
    (upload,) = texts(xml.post(f"{B}/{name}?uploads", headers=headers), "UploadId")
    return f"{B}/{name}?uploadId={upload}"


def completion(*parts):
    rows = [{"PartNumber": number, "ETag": etag} for number, etag in parts]
    return document("CompleteMultipartUpload", "Part", rows)


def test_an_object_has_the_same_content_and_attributes_in_both_apis(shunter, bucket, xml):
    name = "a dir/<é&+%?>"
    url = f"{B}/{quote(name)}"
    given = {"Content-Type": "text/csv", "Cache-Control": "no-store", "x-goog-meta-run": "7"}
    put = xml.put(url, b"1,2", headers=given)
    assert put.headers["ETag"] == f'"{hashlib.md5(b"1,2").hexdigest()}"'
    assert (bucket / name).read_bytes() == b"1,2"
    described = fetch(shunter, name).data
    assert (described["metadata"], described["cacheControl"]) == ({"run": "7"}, "no-store")
    assert described["generation"] == put.headers["x-goog-generation"]

    fetch(shunter, name, method="PATCH", body={"metadata": {"two words": "a\r\nX-Evil: 1"}})
    for answer in (xml.head(url), xml.get(f"https://b.storage.googleapis.com/{quote(name)}")):
        assert all(answer.headers[header] == value for header, value in given.items())
        assert (answer.headers["ETag"], answer.headers["Content-Length"]) == (
            put.headers["ETag"],
            "3",
        )
        assert answer.headers["x-goog-meta-two%20words"] == "a  X-Evil: 1"
    assert answer.content == b"1,2"
    assert texts(xml.get(B), "Contents/Key") == [name]
    assert xml.delete(url).status_code == 204
    assert refusal(xml.get(url)) == refusal(xml.delete(url)) == (404, "NoSuchKey")


def test_the_etag_of_a_jobs_file_stays_when_its_hashes_are_learnt(shunter, bucket, xml):
    (bucket / "x").write_text("from a job")
    (listed,) = texts(xml.get(B), "Contents/ETag")
    assert "md5Hash" in fetch(shunter, "x").data
    assert xml.get(f"{B}/x", headers={"If-Match": listed}).headers["ETag"] == listed
    (bucket / "x").write_text("FROM A JOB")
    assert xml.get(f"{B}/x", headers={"If-Match": listed}).status_code == 412


@pytest.mark.parametrize("version", [1, 2])
def test_pages_of_any_size_list_each_name_once(bucket, xml, version):
    chance = random.Random(version)
    files = {
        "/".join("".join(chance.choices("a-é ", k=2)) for _ in range(chance.randrange(3))) + f"/{i}"
        for i in range(30)
    }
    files = sorted(name.lstrip("/") for name in files)
    for name in files:
        (bucket / name).parent.mkdir(parents=True, exist_ok=True)
        (bucket / name).touch()
    sent, given = (
        ("marker", "NextMarker")
        if version == 1
        else ("continuation-token", "NextContinuationToken")
    )

    for prefix, delimiter, size in [("", "", 7), ("", "/", 1), ("a", "/", 2), ("", "-", 3)]:
        wanted = set()
        for name in files:
            head, found, _ = name[len(prefix) :].partition(delimiter or "\n")
            if name.startswith(prefix):
                wanted.add(prefix + head + found)
        query = {"prefix": prefix, "delimiter": delimiter, "max-keys": size, "encoding-type": "url"}
        query |= {"list-type": 2} if version == 2 else {}
        listed = []
        for _ in files:
            page = xml.get(B, params=query)
            listed += map(
                unquote, texts(page, "Contents/Key") + texts(page, "CommonPrefixes/Prefix")
            )
            if texts(page, "IsTruncated") == ["false"]:
                break
            query[sent] = unquote(*texts(page, given))
        assert sorted(listed) == sorted(wanted)
    after = {"marker": files[9]} if version == 1 else {"list-type": 2, "start-after": files[9]}
    assert texts(xml.get(B, params=after), "Contents/Key") == files[10:]


def test_buckets_are_made_listed_and_deleted(xml):
    settings = b"<CreateBucketConfiguration><LocationConstraint>eu</LocationConstraint>"
    new = f"{HOST}/console"
    assert xml.put(new, settings + b"</CreateBucketConfiguration>").status_code == 200
    assert refusal(xml.put(new)) == (409, "BucketAlreadyOwnedByYou")
    assert refusal(xml.put(f"{HOST}/Capital")) == (400, "InvalidBucketName")
    assert refusal(xml.put(f"{HOST}/cut", settings)) == (400, "MalformedXML")
    assert texts(xml.get(HOST), "Buckets/Bucket/Name") == ["b", "console"]
    assert xml.get(f"{new}?location").text.endswith("<LocationConstraint>EU</LocationConstraint>")
    xml.put(f"{new}/x", b"")
    assert refusal(xml.delete(new)) == (409, "BucketNotEmpty")
    xml.delete(f"{new}/x")
    assert (xml.head(new).status_code, xml.delete(new).status_code) == (200, 204)
    assert refusal(xml.get(new)) == refusal(xml.put(f"{new}/x")) == (404, "NoSuchBucket")


def test_a_refused_request_leaves_the_object_as_it_was(shunter, bucket, xml):
    old = xml.put(f"{B}/x", b"old", headers={"x-goog-if-generation-match": "0"}).headers
    unmet, wrong = (412, "PreconditionFailed"), hashes(b"other")
    for query, headers, expected in [
        ("", {"x-goog-if-generation-match": "0"}, unmet),
        ("", {"x-goog-if-metageneration-match": "2"}, unmet),
        ("", {"If-None-Match": "*"}, unmet),
        ("", {"If-Match": '"other"'}, unmet),
        ("", {"If-Unmodified-Since": "Sat, 01 Jan 2000 00:00:00 GMT"}, unmet),
        ("", {"x-goog-if-generation-match": "soon"}, (400, "InvalidArgument")),
        ("?acl", {}, (400, "NotImplemented")),
        ("?unheard-of", {}, (400, "NotImplemented")),
        ("?partNumber=1", {}, (400, "NotImplemented")),
    ]:
        for method in ("PUT", "DELETE"):
            answer = xml.request(method, f"{B}/x{query}", data=b"new", headers=headers)
            assert refusal(answer) == expected, (method, query, headers)
    for header, value, code in [
        ("Content-MD5", wrong["md5Hash"], "BadDigest"),
        ("x-goog-hash", "crc32c=" + wrong["crc32c"], "BadDigest"),
        ("x-goog-content-sha256", hashlib.sha256().hexdigest(), "BadDigest"),
        ("x-goog-content-length-range", "0,2", "EntityTooLarge"),
        ("x-goog-content-length-range", "4,9", "EntityTooSmall"),
        ("Content-Range", "bytes 0-2/9", "InvalidArgument"),
    ]:
        assert refusal(xml.put(f"{B}/x", b"new", headers={header: value})) == (400, code)
    with session_of(shunter, token=False) as stranger:
        assert refusal(stranger.put(f"{B}/x", b"new")) == (401, "AuthenticationRequired")
    assert (bucket / "x").read_bytes() == b"old"
    assert list((shunter.state / "uploads").iterdir()) == []

    for header in (
        {"If-None-Match": old["ETag"]},
        {"If-Modified-Since": xml.head(f"{B}/x").headers["Last-Modified"]},
    ):
        assert xml.get(f"{B}/x", headers=header).status_code == 304
    assert refusal(xml.get(f"{B}/x", headers={"Range": "bytes=3-"})) == (416, "InvalidRange")
    assert xml.put(f"{B}/x", b"new", headers={"If-Match": old["ETag"]}).status_code == 200


def test_copies_and_compose(shunter, bucket, xml):
    source = xml.put(f"{B}/a b", b"one", headers={"x-goog-meta-k": "v"}).headers
    copy = {"x-goog-copy-source": "b/a%20b", "x-goog-meta-k": "other"}
    other = shunter.bucket("other")
    assert texts(xml.put(f"{HOST}/other/kept", headers=copy), "ETag")
    xml.put(f"{B}/replaced", headers=copy | {"x-goog-metadata-directive": "REPLACE"})
    assert (other / "kept").read_bytes() == b"one"
    assert xml.head(f"{HOST}/other/kept").headers["x-goog-meta-k"] == "v"
    assert xml.head(f"{B}/replaced").headers["x-goog-meta-k"] == "other"
    for extra, status in [
        ({"x-goog-copy-source-if-generation-match": "1"}, 412),
        ({"x-goog-copy-source-if-none-match": source["ETag"]}, 412),
        ({"x-goog-copy-source-generation": "1"}, 404),
        ({"x-goog-copy-source": "/b/../other/kept"}, 400),
    ]:
        assert xml.put(f"{B}/never", headers=copy | extra).status_code == status

    def compose(*components):
        return xml.put(f"{B}/joined?compose", document("ComposeRequest", "Component", components))

    assert compose({"Name": "a b", "IfGenerationMatch": 1}).status_code == 412
    assert compose(*[{"Name": "a b"}] * 33).status_code == 400
    assert names(shunter) == ["a b", "replaced"]
    compose({"Name": "a b", "Generation": source["x-goog-generation"]}, {"Name": "replaced"})
    assert (bucket / "joined").read_bytes() == b"oneone"


def test_many_objects_are_deleted_at_once_by_their_exact_names(shunter, bucket, xml):
    for name in ("a", "a&b", " ", "a ", "ab"):
        (bucket / name).touch()
    for key in ("a&#0;b", "a\0b", "a</Oops>"):
        body = f"<Delete><Object><Key>{key}</Key></Object></Delete>"
        assert refusal(xml.post(f"{B}?delete", body)) == (400, "MalformedXML")
    xml.post(f"{B}?delete", "<Delete><Object><Key>a<!-- -->b</Key></Object></Delete>")
    keys = ["a&b", " ", "a ", "absent", "../x"]
    answer = xml.post(f"{B}?delete", document("Delete", "Object", [{"Key": key} for key in keys]))
    assert (texts(answer, "Deleted/Key"), texts(answer, "Error/Key")) == (keys[:4], keys[4:])
    too_many = document("Delete", "Object", [{"Key": "a"}] * 1001)
    assert xml.post(f"{B}?delete", too_many).status_code == 400
    assert names(shunter) == ["a"]


def test_a_resumable_upload_needs_only_its_url_and_suits_gos_clients(shunter, bucket, xml):
    start = {"x-goog-resumable": "start", "Content-Type": "text/plain"}
    started = xml.post(f"{B}/x", headers=start)
    assert started.status_code == 201
    url = started.headers["Location"]
    with session_of(shunter, token=False) as holder:
        first = holder.put(url, b"ab", headers={"Content-Range": "bytes 0-1/*"})
        assert (first.status_code, first.headers["Range"]) == (308, "bytes=0-1")
        go = holder.put(
            url, b"c", headers={"Content-Range": "bytes 2-2/*", "X-GUploader-No-308": "yes"}
        )
        assert (go.status_code, go.headers["X-Http-Status-Code-Override"]) == (200, "308")
        # The id opens nothing else.
        query = url.partition("?")[2]
        for path in ("b", "b/x", "storage/v1/b/b/o"):
            assert holder.get(f"{HOST}/{path}?{query}").status_code == 400
        assert holder.get(f"https://aiplatform.googleapis.com/metrics?{query}").status_code == 401
        assert holder.put(url[:-32] + "0" * 32, b"").status_code == 401
        done = holder.put(url, b"d", headers={"Content-Range": "bytes 3-3/4"})
    stored = xml.get(f"{B}/x")
    assert (stored.content, stored.headers["Content-Type"]) == (b"abcd", "text/plain")
    assert done.headers["ETag"] == stored.headers["ETag"]
    assert xml.delete(xml.post(f"{B}/y", headers=start).headers["Location"]).status_code == 204


def test_a_multipart_upload_survives_mistakes_and_a_crash(shunter, bucket, xml):
    contents = {3: b"end", 1: random.Random(1).randbytes(PART), 2: b"small"}
    upload = begin_multipart(xml, "big", **{"x-goog-meta-k": "v"})

    def put(number, content, **headers):
        return xml.put(f"{upload}&partNumber={number}", content, headers=headers)

    replaced = put(3, b"first try").headers["ETag"]
    etags = {number: put(number, content).headers["ETag"] for number, content in contents.items()}
    assert refusal(put(3, b"bad", **{"Content-MD5": hashes(b"")["md5Hash"]})) == (400, "BadDigest")
    assert put(0, b"").status_code == put(10001, b"").status_code == 400
    shunter.kill_service()
    shunter("jobs", "list")
    xml.close()

    page = xml.get(f"{upload}&max-parts=1&part-number-marker=1")
    assert [texts(page, path) for path in ("Part/Size", "IsTruncated")] == [["5"], ["true"]]
    for parts, code in [
        ([(1, etags[1]), (3, replaced)], "InvalidPart"),
        ([(1, etags[1]), (4, etags[3])], "InvalidPart"),
        ([(3, etags[3]), (1, etags[1])], "InvalidPartOrder"),
        (sorted(etags.items()), "EntityTooSmall"),
        ([], "MalformedXML"),
    ]:
        assert refusal(xml.post(upload, completion(*parts))) == (400, code)
    chosen = completion((1, etags[1]), (3, etags[3]))
    assert refusal(xml.post(upload.replace("big", "other"), chosen)) == (404, "NoSuchUpload")
    wrong = {"x-goog-hash": "crc32c=" + hashes(b"")["crc32c"]}
    assert refusal(xml.post(upload, chosen, headers=wrong)) == (400, "BadDigest")
    assert names(shunter) == []

    done, again = xml.post(upload, chosen), xml.post(upload, chosen)
    whole = contents[1] + contents[3]
    assert (bucket / "big").read_bytes() == whole
    assert done.headers["x-goog-hash"] == "crc32c=" + hashes(whole)["crc32c"]
    described = fetch(shunter, "big").data
    assert described["metadata"] == {"k": "v"}
    assert described["generation"] == again.headers["x-goog-generation"]
    assert refusal(put(4, b"late")) == (404, "NoSuchUpload")
    assert list((shunter.state / "uploads").iterdir()) == []


def test_multipart_uploads_are_listed_until_aborted_or_collected(shunter, bucket, xml):
    uploads = [begin_multipart(xml, name) for name in ("b", "a", "a")]
    for upload in uploads:
        xml.put(f"{upload}&partNumber=1", b"x" * 100_000)
    listed, markers = [], {}
    for _ in uploads:
        page = xml.get(f"{B}?uploads&max-uploads=1", params=markers)
        listed += texts(page, "Upload/UploadId")
        markers = {"key-marker": texts(page, "NextKeyMarker"), "upload-id-marker": listed[-1]}
    assert listed == [upload[-32:] for upload in uploads[1:] + uploads[:1]]
    assert xml.delete(uploads[0]).status_code == 204
    assert refusal(xml.delete(uploads[0])) == (404, "NoSuchUpload")
    freed = shunter.json("gc", "--older-than", 0)["removed"]["uploads"]
    assert (freed["count"], freed["bytes"] > 200_000) == (2, True)
    assert refusal(xml.get(uploads[1])) == (404, "NoSuchUpload")
    assert list((shunter.state / "uploads").iterdir()) == []


def test_a_delete_that_names_something_else_spares_the_object(bucket, xml):
    (bucket / "x").write_text("kept")
    for number in ("4294967296", "x100000000"):
        body = f"<Delete><Object><Key>x&#{number};y</Key></Object></Delete>"
        assert refusal(xml.post(f"{B}?delete", body)) == (400, "MalformedXML")
    assert refusal(xml.delete(f"{B}/x?versionId=1")) == (400, "NotImplemented")
    assert (bucket / "x").read_text() == "kept"


def test_a_metadata_header_comes_back_under_its_name(xml):
    xml.put(f"{B}/x", b"", headers={"x-goog-meta-c++": "20"})
    assert xml.head(f"{B}/x").headers["x-goog-meta-c++"] == "20"
