"""URLs that Google's code signs, with a key file or through IAM. They are sent with no token."""

import base64
import datetime
import json
import re
import subprocess
import time

import pytest
from google.auth import jwt
from google.cloud import storage
from google.cloud.storage import _signing
from google.oauth2 import service_account
from harness import pool, python
from ranks import free_port
from xml_api import ACCOUNT, HOST, KEYS, make_key_file, refusal, session_of, texts

HOUR = datetime.timedelta(hours=1)
MISMATCH = (403, "SignatureDoesNotMatch")
THROUGH_IAM = f"""
    import datetime, google.auth, requests
    from google.auth.transport.requests import Request
    from google.cloud import storage

    credentials, _ = google.auth.default()
    credentials.refresh(Request())
    for version in ("v2", "v4"):
        url = storage.Client().bucket("b").blob("x").generate_signed_url(
            datetime.timedelta(hours=1),
            version=version,
            service_account_email="{ACCOUNT}",
            access_token=credentials.token,
        )
        assert requests.get(url).text == "secret"
        print(url)
"""


@pytest.fixture
def stranger(shunter, bucket):
    (bucket / "x").write_text("secret")
    with session_of(shunter, token=False) as session:
        yield session


def bucket_of(key_file):
    return storage.Client.from_service_account_info(key_file).bucket("b")


@pytest.mark.parametrize("version", ["v2", "v4"])
def test_a_signed_url_allows_one_method_on_one_object_for_a_time(
    shunter, bucket, stranger, version
):
    signer = bucket_of(make_key_file(shunter))

    def sign(name, expiration=HOUR, **options):
        return signer.blob(name).generate_signed_url(expiration, version=version, **options)

    read = sign("x", response_disposition="attachment; filename=a b")
    got = stranger.get(read)
    assert (got.text, got.headers["Content-Disposition"]) == ("secret", "attachment; filename=a b")
    assert stranger.get(sign("x", virtual_hosted_style=version == "v4")).text == "secret"
    listing = signer.generate_signed_url(HOUR, version=version)
    assert texts(stranger.get(listing), "Contents/Key") == ["x"]
    for method, url in [
        ("PUT", read),
        ("DELETE", read),
        ("GET", read.replace("/b/x", "/b/y")),
        ("GET", read.replace("/b/x", "/b")),
        ("GET", read.replace("Expires=", "Expires=2")),
        ("GET", read.replace("Signature=", "Signature=AAAA")),
        ("GET", read.replace("signer", "other")),
        ("GET", read + "&acl"),
    ]:
        assert refusal(stranger.request(method, url)) == MISMATCH, (method, url)
    for path in ("storage/v1/b/b/o/x", "download/storage/v1/b/b/o/x"):
        assert stranger.get(read.replace("b/x", path)).status_code == 401

    write = sign("a dir/é", method="PUT", content_type="text/csv")
    typed = {"Content-Type": "text/csv"}
    assert stranger.put(write, b"1", headers={"Content-Type": "text/html"}).status_code == 403
    assert stranger.put(write, headers=typed | {"x-goog-copy-source": "b/x"}).status_code in (
        400,
        403,
    )
    assert not (bucket / "a dir").exists()
    assert stranger.put(write, b"1", headers=typed).status_code == 200
    started = stranger.post(sign("big", method="RESUMABLE"), headers={"x-goog-resumable": "start"})
    assert stranger.put(started.headers["Location"], b"2").status_code == 200
    assert [(bucket / name).read_text() for name in ("a dir/é", "big")] == ["1", "2"]


def test_a_url_is_refused_outside_its_time(shunter, stranger):
    credentials = service_account.Credentials.from_service_account_info(make_key_file(shunter))

    def dated(hours):
        stamp = (datetime.datetime.now(datetime.UTC) + hours * HOUR).strftime("%Y%m%dT%H%M%SZ")
        url = _signing.generate_signed_url_v4(credentials, "/b/x", HOUR, _request_timestamp=stamp)
        return stranger.get(url)

    assert dated(-0.9).text == dated(0.1).text == "secret"
    assert refusal(dated(-1.1)) == (400, "ExpiredToken")
    assert refusal(dated(1)) == (403, "AccessDenied")
    past = _signing.generate_signed_url_v2(credentials, "/b/x", int(time.time()) - 5, HOST)
    assert refusal(stranger.get(past)) == (400, "ExpiredToken")


def test_a_key_from_elsewhere_counts_only_while_it_is_registered(shunter, stranger):
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=unused"]
    subprocess.run(
        [*request, "-keyout", "key", "-out", "cert"],
        cwd=shunter.work,
        check=True,
        capture_output=True,
    )
    key_file = make_key_file(shunter) | {"private_key": (shunter.work / "key").read_text()}
    (shunter.work / "key.json").write_text(json.dumps(key_file))
    url = bucket_of(key_file).blob("x").generate_signed_url(HOUR, version="v4")
    read = """
        from google.cloud import storage
        client = storage.Client.from_service_account_json("key.json")
        print(client.bucket("b").blob("x").download_as_text(), client._credentials.token)
    """

    def register(name, **headers):
        data = base64.b64encode((shunter.work / name).read_bytes()).decode()
        return shunter.http("POST", f"{KEYS}:upload", {"publicKeyData": data}, headers)

    assert register("key").status == 400
    assert register("cert", Authorization="").status == 401
    assert refusal(stranger.get(url)) == MISMATCH
    assert "keys create" in shunter.python(read, status=1).stderr
    name = register("cert").data["name"]
    content, token = shunter.python(read).stdout.split()
    assert stranger.get(url).text == content == "secret"
    assert shunter.http("DELETE", f"/v1/{name}").status == 200
    assert refusal(stranger.get(url)) == MISMATCH
    assert (
        stranger.get(f"{HOST}/b/x", headers={"Authorization": f"Bearer {token}"}).status_code == 401
    )


def test_a_url_that_a_replica_signs_through_iam_outlasts_the_job_and_the_service(shunter, stranger):
    urls = re.findall(r"https://\S+", shunter.run(pool(python(THROUGH_IAM))).stdout)
    shunter.kill_service()
    shunter("jobs", "list")
    assert [stranger.get(url).text for url in urls] == ["secret", "secret"]


def test_a_url_signed_through_iam_lasts_a_week_whatever_it_says(shunter, stranger):
    def sign_for_years():
        program = THROUGH_IAM.replace("hours=1", "days=3650").replace('"v2", "v4"', '"v2",')
        return shunter.python(program).stdout.strip()

    def pass_days(days):
        for file in shunter.state.glob("keys/*/*"):
            key = json.loads(file.read_text())
            file.write_text(json.dumps(key | {"made": key["made"] - int(days * 86400e9)}))

    by_file = bucket_of(make_key_file(shunter)).blob("x").generate_signed_url(9000 * HOUR)
    first = sign_for_years()
    pass_days(1.1)
    second = sign_for_years()
    pass_days(7)
    assert refusal(stranger.get(first)) == MISMATCH
    assert stranger.get(second).text == stranger.get(by_file).text == "secret"
    sign_for_years()
    assert len(list(shunter.state.glob("keys/*/*"))) == 3


def test_what_a_member_made_ends_with_the_members_token(shunter, stranger):
    as_ada = {"Authorization": "Bearer " + shunter("tokens", "create", "ada").stdout.strip()}
    by_file = bucket_of(make_key_file(shunter, as_ada)).blob("x").generate_signed_url(HOUR)
    program = THROUGH_IAM.replace("credentials.token", repr(as_ada["Authorization"].split()[1]))
    urls = [by_file, *shunter.python(program).stdout.split()]
    owners = shunter.python(THROUGH_IAM).stdout.split()[0]
    started = stranger.post(f"{HOST}/b/x", headers=as_ada | {"x-goog-resumable": "start"})
    assert stranger.get(by_file).text == "secret"
    shunter("tokens", "revoke", "ada")
    shunter("tokens", "create", "ada")
    assert [refusal(stranger.get(url)) for url in urls] == [MISMATCH] * 3
    assert stranger.put(started.headers["Location"], b"overwritten").status_code == 401
    assert stranger.get(owners).text == "secret"


def test_a_key_files_own_token_works_only_for_googles_apis_and_for_its_time(shunter):
    credentials = service_account.Credentials.from_service_account_info(make_key_file(shunter))

    def status(seconds=60, **claims):
        token = jwt.encode(
            credentials.signer, {"iss": ACCOUNT, "exp": int(time.time()) + seconds} | claims
        )
        header = {"Authorization": f"Bearer {token.decode()}"}
        return shunter.http("GET", "/storage/v1/b", headers=header).status

    assert status(aud="https://aiplatform.googleapis.com/") == status(scope="any") == 200
    assert status(aud="https://example.org/googleapis.com") == status() == 401
    assert status(-600, scope="any") == status(scope="any", iss="other@example.org") == 401


def test_a_teams_address_takes_a_signed_url_and_nothing_less(make_shunter):
    address = f"127.0.0.1:{free_port()}"
    server = make_shunter(config={"listen": address, "buckets": [{"name": "open", "public": True}]})
    (server.bucket("b") / "x").write_text("secret")
    url = bucket_of(make_key_file(server)).blob("x").generate_signed_url(HOUR, version="v4")
    with session_of(server, token=False) as outsider:
        outsider.proxies = {"https": f"http://{address}"}
        assert outsider.get(url).text == "secret"
        assert refusal(outsider.get(url[:-8] + "0" * 8)) == MISMATCH
        assert outsider.get(f"{HOST}/b/x").status_code == 401
        # The service would answer this one itself, so a failure here does not reach Google.
        assert outsider.get(f"{HOST}/open?location").status_code == 401
        assert outsider.post(f"https://iam.googleapis.com{KEYS}").status_code == 401
        signing = f"https://iamcredentials.googleapis.com{KEYS.removesuffix('/keys')}:signBlob"
        assert outsider.post(signing, json={"payload": "AAAA"}).status_code == 401


def test_a_job_cannot_change_keys(shunter):
    key = make_key_file(shunter)["private_key_id"]
    calls = [("POST", KEYS), ("POST", f"{KEYS}:upload"), ("DELETE", f"{KEYS}/{key}"), ("GET", KEYS)]
    shunter.http("POST", "/v1/projects/local-project/serviceAccounts", {"accountId": "signer"})
    calls.append(("DELETE", KEYS.removesuffix("/keys")))
    curl = """curl -so /dev/null -w '%{http_code} ' -H "Authorization: Bearer $SHUNTER_TOKEN" """
    script = "".join(f"{curl} -X {method} $SHUNTER_URL{path}\n" for method, path in calls)
    assert "403 403 403 200 403" in shunter.run(pool(script + "echo")).stdout
    assert len(shunter.http("GET", KEYS).data["keys"]) == 1
