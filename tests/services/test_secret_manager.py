"""`--secret`, and Secret Manager with Google's client."""

import base64
import json

import pytest
from harness import pool, python, wait_for
from teams import team_of

SECRETS = "/v1/projects/local-project/secrets"
CLIENT = """
        from google.api_core import exceptions
        from google.cloud import secretmanager
        def refused(error, call, **request):
            try:
                call(request=request)
            except error:
                return True
            return False
"""


def files_with(folder, text):
    return [file for file in folder.rglob("*") if file.is_file() and text in file.read_bytes()]


def call(person, method, path, body=None):
    """Over REST, as whoever `person` is."""
    curl = 'curl -s -H "Authorization: Bearer $SHUNTER_TOKEN" -X "$0" -d "$1" "$2"'
    url = "https://secretmanager.googleapis.com" + SECRETS + path
    return json.loads(
        person("exec", "--", "sh", "-c", curl, method, json.dumps(body or {}), url).stdout
    )


def store(person, name, value):
    call(person, "POST", f"?secretId={name}", {"replication": {"automatic": {}}})
    return call(
        person,
        "POST",
        f"/{name}:addVersion",
        {"payload": {"data": base64.b64encode(value).decode()}},
    )


def test_a_secret_is_masked_and_is_gone_with_its_job(shunter, folder):
    values = {"PIN": "73914", "MY_DISABLE_CODE": "first long line\nsecond long line"}
    flags = [f"--secret={name}" for name in values]
    shunter.bucket("b")
    script = 'echo ${#PIN} "$PIN" "$MY_DISABLE_CODE"; until test -e /gcs/b/go; do sleep 0.02; done'
    job = shunter("submit", *flags, "--", "sh", "-c", script, env=values).stdout.strip()
    wait_for(lambda: shunter.output(job) == ["5 **** ****", "****"])
    shunter("backup", folder / "backup")
    assert files_with(folder / "backup", b"second long") == []
    assert "second long" not in shunter("jobs", "describe", job, "--export").stdout
    (shunter.state / "buckets/b/go").touch()
    shunter.wait(job)
    wait_for(lambda: not any(shunter.state.glob("attempts/*")))
    assert files_with(shunter.state, b"second long") == []
    assert "Export PIN" in shunter("jobs", "retry", job, status=2).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--secret=PIN=walnut7"], "one variable's name"),
        (["--secret=walnut7"], "is not set"),
        (["--secret=PIN", "--env=PIN=1"], "both --secret and --env"),
    ],
)
def test_a_wrong_secret_is_refused_and_not_repeated(shunter, flags, message):
    said = shunter("submit", *flags, "--", "true", env={"PIN": "walnut7"}, status=2).stderr
    assert message in said
    assert "walnut7" not in said


def test_a_secret_is_not_written_into_a_job_for_vertex(shunter, vertex):
    job = shunter.job_file(pool("true", imageUri="example.org/trainer:1"))
    said = vertex("submit", job, "--secret=PIN", "--yes", env={"PIN": "walnut7"}, status=2)
    assert "Secret Manager" in said.stderr
    assert "walnut7" not in said.stdout + said.stderr


def test_googles_client_takes_a_secret_through_its_life(shunter):
    program = """
        import google_crc32c
        # Over REST, the client has one class for all errors of an HTTP status.
        taken = exceptions.Conflict
        for transport, wrong_state, bad in [
            ("grpc", exceptions.FailedPrecondition, exceptions.InvalidArgument),
            ("rest", exceptions.BadRequest, exceptions.BadRequest),
        ]:
            client = secretmanager.SecretManagerServiceClient(transport=transport)
            new = {"parent": "projects/local-project", "secret_id": "key"}
            wanted = {"replication": {"automatic": {}}, "labels": {"team": "a"}}
            secret = client.create_secret(**new, secret=wanted).name
            access = client.access_secret_version
            assert refused(taken, client.create_secret, **new, secret=wanted)
            assert refused(bad, client.create_secret, **new | {"secret_id": "../a"}, secret=wanted)
            assert refused(exceptions.NotFound, access, name=secret + "/versions/latest")
            for payload in ({}, {"data": bytes(65537)}, {"data": b"a", "data_crc32c": 1}):
                assert refused(bad, client.add_secret_version, parent=secret, payload=payload)
            first, second = (
                client.add_secret_version(parent=secret, payload={"data": data}).name
                for data in (b"walnut7 \\xff", b"walnut7 again")
            )
            latest = access(name="projects/local-project/secrets/key/versions/latest")
            assert (latest.name, latest.payload.data) == (second, b"walnut7 again")
            assert latest.payload.data_crc32c == google_crc32c.value(b"walnut7 again")
            assert client.get_secret(name=secret).labels == {"team": "a"}
            listed = client.list_secrets({"parent": new["parent"], "filter": "labels.team=a"})
            assert [one.name for one in listed] == [secret]
            client.disable_secret_version(name=first)
            assert refused(wrong_state, access, name=first)
            client.enable_secret_version(name=first)
            assert access(name=first).payload.data == b"walnut7 \\xff"
            assert refused(wrong_state, client.destroy_secret_version, name=second, etag='"old"')
            client.destroy_secret_version(name=second)
            assert refused(wrong_state, client.enable_secret_version, name=second)
            assert client.get_secret_version(name=second).destroy_time
            versions = client.list_secret_versions(request={"parent": secret, "page_size": 1})
            assert [one.state.name for one in versions] == ["DESTROYED", "ENABLED"]
            client.delete_secret(name=secret)
            assert refused(exceptions.NotFound, access, name=first)
    """
    shunter.python(CLIENT + program)
    assert files_with(shunter.state, b"walnut7") == []
    refusal = shunter.http("POST", SECRETS + "?secretId=brief", {"ttl": "60s"})
    assert (refusal.status, "ttl" in refusal.data["error"]["message"]) == (501, True)


def test_a_stored_secret_is_its_makers_and_is_masked_in_the_job_that_reads_it(shunter, folder):
    program = """
        from google.cloud import logging
        name = "projects/local-project/secrets/{}/versions/latest"
        for transport in ("grpc", "rest"):
            client = secretmanager.SecretManagerServiceClient(transport=transport)
            access = client.access_secret_version
            value = access(name=name.format("adas")).payload.data.decode()
            denied = refused(exceptions.Forbidden, access, name=name.format("bobs"))
            print(len(value), value, denied)
        logging.Client().logger("own").log_text("entry " + value)
    """
    with team_of(shunter) as member:
        ada, bob, root = member("ada"), member("bob"), member("root", "--admin")
        store(ada, "adas", b"walnut7")
        store(bob, "bobs", b"another")
        job = ada.submit(pool(python(CLIENT + program)))
        assert ada.wait(job)["state"] == "JOB_STATE_SUCCEEDED", ada.log(job)
        said = [line for line in ada.output(job) if "diagnostic" not in line]
        assert said == ["7 **** True", "7 **** True", "entry ****"]
        for method, path, body in [
            ("GET", "/adas/versions/1:access", None),
            ("POST", "/adas:addVersion", {"payload": {"data": "YQ=="}}),
            ("POST", "/adas/versions/1:destroy", None),
            ("DELETE", "/adas", None),
        ]:
            assert call(bob, method, path, body)["error"]["status"] == "PERMISSION_DENIED"
        read = call(root, "GET", "/adas/versions/1:access")
        assert base64.b64decode(read["payload"]["data"]) == b"walnut7"
        shunter("backup", folder / "backup")
    assert files_with(folder / "backup", b"walnut7") == []
