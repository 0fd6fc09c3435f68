"""A setting of a bucket or an object is kept if it holds for a plain folder, and else refused."""

import json

from objects import OBJECTS, fetch, names, upload
from xml_api import HOST, refusal, session_of

BUCKET = "/storage/v1/b/b"
# Each setting when it is on, and when it is off.
OF_BUCKETS = {
    "retentionPolicy": ({"retentionPeriod": "60"}, None),
    "defaultEventBasedHold": (True, False),
    "versioning": ({"enabled": True}, {"enabled": False}),
    "softDeletePolicy": ({"retentionDurationSeconds": "604800"}, {"retentionDurationSeconds": "0"}),
    "lifecycle": (
        {"rule": [{"action": {"type": "Delete"}, "condition": {"age": 0}}]},
        {"rule": []},
    ),
    "hierarchicalNamespace": ({"enabled": True}, {"enabled": False}),
    "encryption": ({"defaultKmsKeyName": "k"}, {"defaultKmsKeyName": None}),
    "acl": ([{"entity": "allUsers", "role": "READER"}], []),
    "billing": ({"requesterPays": True}, {"requesterPays": False}),
    "cors": ([{"origin": ["*"]}], []),
    "ipFilter": ({"mode": "Enabled"}, {"mode": "Disabled"}),
    "logging": ({"logBucket": "logs"}, None),
    "website": ({"mainPageSuffix": "index.html"}, {}),
}
OF_OBJECTS = {
    "temporaryHold": (True, False),
    "eventBasedHold": (True, False),
    "retention": ({"mode": "Locked", "retainUntilTime": "2099-01-01T00:00:00Z"}, None),
    "kmsKeyName": ("k", ""),
    "acl": ([{"entity": "allUsers", "role": "READER"}], []),
    "contexts": ({"custom": {"k": {"value": "v"}}}, {"custom": None}),
}


def assert_refused(response, name):
    assert response.status == 400, name
    assert name in response.data["error"]["message"]


def test_a_bucket_setting_that_would_not_hold_is_refused_unless_it_is_off(shunter, bucket):
    for name, (on, off) in OF_BUCKETS.items():
        assert_refused(shunter.http("POST", "/storage/v1/b", {"name": "new", name: on}), name)
        for method in ("PATCH", "PUT"):
            assert_refused(shunter.http(method, BUCKET, {name: on, "labels": {"a": "b"}}), name)
        assert shunter.http("PATCH", BUCKET, {name: off}).status == 200, name
    misspelt = {"iamConfiguration": {"publicAccessPrevention": "enforce"}}
    assert_refused(shunter.http("PATCH", BUCKET, misspelt), "publicAccessPrevention")
    creation = shunter.http("POST", "/storage/v1/b?enableObjectRetention=True", {"name": "new"})
    assert_refused(creation, "enableObjectRetention")
    for method, part in [
        ("POST", "lockRetentionPolicy"),
        ("PUT", "iam"),
        ("POST", "notificationConfigs"),
    ]:
        assert_refused(shunter.http(method, f"{BUCKET}/{part}", {}), part)
    (only,) = shunter.http("GET", "/storage/v1/b").data["items"]
    assert not only.keys() & {*OF_BUCKETS, "labels"}


def test_an_object_setting_that_would_not_hold_is_refused_on_every_way_in(shunter, bucket):
    upload(shunter, "x", b"content")
    for name, (on, off) in OF_OBJECTS.items():
        resource = {"name": "new", name: on}
        parts = f"--b\r\n\r\n{json.dumps(resource)}\r\n--b\r\n\r\nnew\r\n--b--"
        related = {"Content-Type": "multipart/related; boundary=b"}
        joined = {"sourceObjects": [{"name": "x"}], "destination": resource}
        for response in (
            fetch(shunter, "x", method="PATCH", body=resource),
            shunter.http("POST", f"/upload{OBJECTS}?uploadType=resumable", resource),
            shunter.http("POST", f"/upload{OBJECTS}?uploadType=multipart", parts, related),
            shunter.http("POST", f"{OBJECTS}/x/rewriteTo/b/b/o/new", resource),
            shunter.http("POST", f"{OBJECTS}/new/compose", joined),
        ):
            assert_refused(response, name)
        assert fetch(shunter, "x", method="PATCH", body={name: off}).status == 200, name
    assert_refused(upload(shunter, "new", b"", predefinedAcl="publicRead"), "predefinedAcl")
    assert_refused(upload(shunter, "new", b"", kmsKeyName="k"), "kmsKeyName")
    assert_refused(upload(shunter, "new", b"", {"x-goog-encryption-key": "k"}), "encryption-key")
    assert_refused(shunter.http("GET", f"{OBJECTS}?softDeleted=true"), "softDeleted")
    assert_refused(fetch(shunter, "x", "softDeleted=True&generation=1"), "softDeleted")
    assert_refused(shunter.http("POST", f"{OBJECTS}/x/restore"), "restore")
    assert_refused(fetch(shunter, "x", method="PATCH", body={"customTime": "soon"}), "soon")
    assert_refused(fetch(shunter, "x", method="PATCH", body={"storageClass": "COLD"}), "COLD")
    with session_of(shunter) as xml:
        for header in ({"x-goog-object-lock-mode": "COMPLIANCE"}, {"x-goog-acl": "public-read"}):
            assert xml.put(f"{HOST}/b/new", headers=header).status_code == 400
        assert refusal(xml.put(f"{HOST}/b?lifecycle", "<x/>")) == (400, "NotImplemented")
    assert names(shunter, softDeleted="false", versions="true") == ["x"]
    assert upload(shunter, "new", b"", predefinedAcl="private").status == 200


def test_the_settings_that_are_kept_take_effect(shunter, bucket):
    change = {"storageClass": "NEARLINE", "labels": {"team": "ml"}, "rpo": "DEFAULT"}
    changed = shunter.http("PATCH", f"{BUCKET}?ifMetagenerationMatch=1", change).data
    assert (change | {"metageneration": "2"}).items() <= changed.items()
    for method in ("GET", "PATCH", "DELETE"):
        assert shunter.http(method, f"{BUCKET}?ifMetagenerationMatch=1", {}).status == 412
    assert shunter.http("PATCH", BUCKET, {"location": "EU"}).status == 400
    assert "labels" not in shunter.http("PUT", BUCKET, {}).data

    stored = upload(shunter, "x", b"").data
    assert stored["storageClass"] == "NEARLINE"
    assert fetch(shunter, "x", method="DELETE", headers={"If-Match": "other"}).status == 412
    assert fetch(shunter, "x", method="DELETE", headers={"If-Match": stored["etag"]}).status == 204
