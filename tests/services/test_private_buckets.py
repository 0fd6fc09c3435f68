"""A private bucket is its owner's and the administrators', by whatever way it is asked for."""

import datetime
import os
import sqlite3
import time
from contextlib import closing

import pytest
import tuning_jobs
from event_files import append, scalars
from google.auth.credentials import AnonymousCredentials
from google.cloud import storage
from harness import PARENT, pool, wait_for
from members import Member
from xml_api import ACCOUNT, HOST, make_key_file, session_of

JOBS = f"/v1/{PARENT}/customJobs"
B = "/storage/v1/b"


@pytest.fixture
def ada(shunter):
    made = Member(shunter, "ada")
    made.ok("POST", f"{B}?predefinedAcl=private", {"name": "hers"})
    made.ok("POST", B, {"name": "open"})
    for bucket in ("hers", "open"):
        made.ok("POST", upload(bucket, "x"), "content")
    return made


@pytest.fixture
def bob(shunter):
    return Member(shunter, "bob")


def upload(bucket, name, kind="media"):
    return f"/upload{B}/{bucket}/o?uploadType={kind}&name={name}"


def job(output="", task=None):
    spec = {"baseOutputDirectory": {"outputUriPrefix": output}} if output else {}
    return {"displayName": "job", "jobSpec": {"workerPoolSpecs": [task or pool("true")], **spec}}


def test_no_route_of_the_json_api_leads_into_it(shunter, ada, bob):
    requests = [
        ("GET", f"{B}/hers"),
        ("GET", f"{B}/h%65rs/o"),
        ("GET", f"{B}/hers/iam"),
        ("GET", f"/download{B}/hers/o/x?alt=media"),
        ("GET", "/shunter/v1/console/folder:download?bucket=hers"),
        ("PATCH", f"{B}/hers?predefinedAcl=private", {}),
        ("PATCH", f"{B}/hers/o/x", {}),
        ("POST", upload("hers", "y"), "y"),
        ("POST", upload("hers", "y", "resumable"), {}),
        ("POST", f"{B}/hers/o/x/copyTo/b/open/o/y"),
        ("POST", f"{B}/hers/o/x/rewriteTo/b/open/o/y"),
        ("POST", f"{B}/open/o/x/copyTo/b/hers/o/y"),
        ("POST", f"{B}/hers/o/z/compose", {"sourceObjects": [{"name": "x"}]}),
        ("POST", f"{B}/hers/o/z/moveTo/o/w"),
        ("DELETE", f"{B}/hers/o/x"),
        ("POST", f"{B}/hers/deleteRecursive?prefix="),
        ("DELETE", f"{B}/hers"),
    ]
    for request in requests:
        assert "private bucket gs://hers: it belongs to ada" in bob.refused(*request)
    part = f"--b\r\nContent-Type: application/http\r\n\r\nGET {B}/hers/o/x HTTP/1.1\r\n\r\n--b--"
    batch = bob.http(
        "POST", "/batch/storage/v1", part, **{"Content-Type": "multipart/mixed; boundary=b"}
    )
    assert b"HTTP/1.1 403" in batch.content
    root = Member(shunter, "root", "--admin")
    for member, seen in ((bob, ["open"]), (ada, ["hers", "open"]), (root, ["hers", "open"])):
        assert [bucket["name"] for bucket in member.ok("GET", B)["items"]] == seen
    assert root.ok("GET", f"{B}/hers/o/x?alt=media") == b"content"
    for request in requests:
        ada.ok(*request)


def test_nor_does_the_xml_api_a_signed_url_or_an_earlier_upload(shunter, ada, bob):
    def signed_by(member):
        key = make_key_file(shunter, {"Authorization": f"Bearer {member.token}"})
        blob = storage.Client.from_service_account_info(key).bucket("hers").blob("x")
        return blob.generate_signed_url(datetime.timedelta(hours=1))

    with session_of(shunter, token=False) as session:
        assert [session.get(signed_by(member)).status_code for member in (ada, bob)] == [200, 403]
        for method, url, headers in [
            ("GET", f"{HOST}/hers", {}),
            ("GET", "https://hers.storage.googleapis.com/x", {}),
            ("PUT", f"{HOST}/hers/y", {}),
            ("POST", f"{HOST}/hers/y?uploads", {}),
            ("PUT", f"{HOST}/open/y", {"x-goog-copy-source": "hers/x"}),
            ("DELETE", f"{HOST}/hers/x", {}),
        ]:
            answers = [
                session.request(method, url, headers=headers | member.headers)
                for member in (bob, ada)
            ]
            assert (answers[0].status_code, answers[1].ok) == (403, True), url
        assert "hers" not in session.get(f"{HOST}/", headers=bob.headers).text
        begun = session.post(f"{HOST}/open/z", headers=bob.headers | {"x-goog-resumable": "start"})
        shunter("storage", "private", "gs://open")
        assert session.put(begun.headers["Location"], b"late").status_code == 403


def test_a_shared_buckets_objects_are_everybodys_and_the_bucket_its_makers(shunter, ada, bob):
    bob.ok("POST", upload("open", "y"), "y")
    bob.ok("DELETE", f"{B}/open/o/x")
    for request in [
        ("PATCH", f"{B}/open?predefinedAcl=private", {}),
        ("PUT", f"{B}/open/iam", {"bindings": []}),
        ("POST", f"{B}/open/deleteRecursive?prefix="),
        ("DELETE", f"{B}/open"),
    ]:
        assert "belongs to ada" in bob.refused(*request)
    for common in ("local-bucket", "local-project-vertex-staging-us-central1"):
        bob.ok("POST", B, {"name": common})
        assert "service's own user" in bob.refused("PUT", f"{B}/{common}/iam", {"bindings": []})
        assert "stays shared" in shunter("storage", "private", f"gs://{common}", status=2).stderr
    shunter("storage", "private", "gs://open", "--owner=bob")
    assert "belongs to bob" in ada.refused("GET", f"{B}/open/o")
    gift = {"bindings": [{"role": "roles/storage.admin", "members": ["user:ada"]}]}
    assert "only an administrator" in bob.refused("PUT", f"{B}/open/iam", gift)
    shunter("storage", "share", "gs://open")
    ada.ok("GET", f"{B}/open/o")


def test_googles_client_makes_it_private_by_its_policy(shunter, ada, bob):
    with session_of(shunter, token=False) as session:
        session.headers.update(ada.headers)
        session.is_mtls = False
        bucket = storage.Client("p", AnonymousCredentials(), _http=session).bucket("open")
        policy = bucket.get_iam_policy(requested_policy_version=3)
        assert policy["roles/storage.admin"] == {"user:ada"}
        del policy["roles/storage.objectAdmin"]
        bucket.set_iam_policy(policy)
    bob.refused("GET", f"{B}/open/o")
    assert ada.http("PUT", f"{B}/open/iam", policy.to_api_repr()).status == 412
    reader = {"bindings": [{"role": "roles/storage.objectViewer", "members": ["user:bob"]}]}
    assert ada.http("PUT", f"{B}/open/iam", reader).status == 400
    # It would keep the account's jobs out, and say that it lets them in.
    reader["bindings"][0]["members"] = ["serviceAccount:a@b.c"]
    assert ada.http("PUT", f"{B}/open/iam", reader).status == 400
    ada.ok("PATCH", f"{B}/open?predefinedAcl=projectPrivate", {})
    bob.ok("GET", f"{B}/open/o")


def test_a_job_cannot_name_it(ada, bob):
    package = {
        "executorImageUri": "host",
        "pythonModule": "m",
        "packageUris": ["gs://hers/p.tar.gz"],
    }
    packaged = {"machineSpec": {"machineType": "n1-standard-4"}, "replicaCount": 1}
    for named in [
        job("gs://hers/out"),
        job(task=packaged | {"pythonPackageSpec": package}),
        job(task=pool(["true", "--output_dir=gs://hers/out"])),
    ]:
        assert "private bucket gs://hers" in bob.refused("POST", JOBS, named)
    assert bob.http("POST", JOBS, job("gs://open/../hers/out")).status in (400, 403)
    assert not bob.ok("GET", JOBS)


def test_its_curves_are_hidden_even_behind_a_link(shunter, ada, bob):
    buckets = shunter.state / "buckets"
    append(buckets / "hers/out/logs", scalars("loss", [(1, 0.5)]))
    (buckets / "open/folder").symlink_to("../hers/out")
    (buckets / "open/file").mkdir()
    (buckets / "open/file/events.out.tfevents.1").symlink_to(
        "../../hers/out/logs/events.out.tfevents.1"
    )

    def charts(viewer, name):
        return len(viewer.ok("GET", f"/shunter/v1/console/curves?job={name}")["charts"])

    hers = ada.make(JOBS, job("gs://hers/out"))
    assert (charts(ada, hers), charts(bob, hers)) == (1, 0)
    root = Member(shunter, "root", "--admin")
    assert charts(root, hers) == 1
    for output in ("gs://open/folder", "gs://open/file"):
        his = bob.make(JOBS, job(output))
        # The service follows no link out of a bucket, whoever asks.
        assert (charts(root, his), charts(bob, his)) == (0, 0)
    (buckets / "alias").symlink_to("hers")
    assert "not in the configuration" in bob.refused("GET", f"{B}/alias/o")


@pytest.mark.parametrize(("source", "is_read"), [("open", True), ("hers", False)])
def test_the_service_reads_no_events_of_it_for_a_members_job(shunter, ada, bob, source, is_read):
    buckets = shunter.state / "buckets"
    append(buckets / source / "events", scalars("score", [(1, 0.5)], time.time() + 600))
    logs = buckets / "open/out/1/logs"
    logs.mkdir(parents=True)
    (logs / "events.out.tfevents.1").symlink_to(
        os.path.relpath(buckets / source / "events/events.out.tfevents.1", logs)
    )
    spec = {"baseOutputDirectory": {"outputUriPrefix": "gs://open/out"}, "serviceAccount": ACCOUNT}
    spec["tensorboard"] = bob.make(f"/v1/{PARENT}/tensorboards", {"displayName": "board"})
    search = tuning_jobs.tuning_job("true", trials=1, spec=spec)
    [trial] = shunter.wait(bob.make(f"/v1/{PARENT}/hyperparameterTuningJobs", search))["trials"]
    assert (trial["state"] == "SUCCEEDED") == is_read
    with closing(sqlite3.connect(shunter.state / "shunter.db")) as database:
        uploading = "SELECT name FROM resources WHERE collection = 'trackedJobs'"
        wait_for(lambda: not database.execute(uploading).fetchall())
    listed = bob.ok("GET", f"/v1/{spec['tensorboard']}/experiments/-/runs")
    runs = listed.get("tensorboardRuns", [])
    assert len(runs) == is_read
    for run in runs:
        assert "belongs to bob" in ada.refused("DELETE", f"/v1/{run['name']}")


def test_a_member_writes_packages_only_to_their_own_folder(shunter, ada, bob):
    (shunter.work / "train.py").write_text("print('as submitted')")
    spec = shunter.json("run", "train.py")["jobSpec"]["workerPoolSpecs"][0]["pythonPackageSpec"]
    name = spec["packageUris"][0].removeprefix("gs://shunter-code/")
    assert name.startswith("service.user/")
    stored = f"{B}/shunter-code/o/{name.replace('/', '%2F')}"
    bob.ok("GET", stored)
    bob.ok("POST", upload("shunter-code", "bob/package"), "code")
    for request in [
        ("POST", upload("shunter-code", name), "other code"),
        ("POST", upload("shunter-code", "ada/planted"), "other code"),
        ("POST", f"{B}/open/o/x/copyTo{stored.removeprefix('/storage/v1')}"),
        ("DELETE", stored),
    ]:
        assert "but for uploads to bob/" in bob.refused(*request)
    assert bob.http("POST", upload("shunter-code", f"bob/../{name}"), "other code").status == 400
