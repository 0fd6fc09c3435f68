"""Application default credentials and gcloud's configuration, against servers of the test's own."""

import json
import urllib.parse

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth import jwt
from harness import pool, write_files
from stand_in import REFRESH_TOKEN, answer_json

USER = {"type": "authorized_user", "client_id": "a", "refresh_token": REFRESH_TOKEN}
ACCOUNT = "trainer@paid.iam.gserviceaccount.com"
IMPERSONATION = (
    f"iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/{ACCOUNT}:generateAccessToken"
)


def list_with(vertex, shunter, credentials, encoding="utf-8", **options):
    (shunter.work / "key.json").write_text(json.dumps(credentials), encoding=encoding)
    return vertex("jobs", "list", env={"GOOGLE_APPLICATION_CREDENTIALS": "key.json"}, **options)


def test_a_service_accounts_assertion_passes_googles_own_check(vertex, google, shunter):
    key, pem = rsa.generate_private_key(65537, 2048), serialization.Encoding.PEM
    public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    google.inject(
        "oauth2", lambda _: answer_json({"access_token": google.new_token(), "expires_in": 99})
    )
    account = {"type": "service_account", "client_email": ACCOUNT, "private_key": private.decode()}
    list_with(vertex, shunter, account, encoding="utf-16")

    form = urllib.parse.parse_qs(google.requests[0].body.decode())
    assert form["grant_type"] == ["urn:ietf:params:oauth:grant-type:jwt-bearer"]
    claims = jwt.decode(
        form["assertion"][0], public, audience="https://oauth2.googleapis.com/token"
    )
    assert (claims["iss"], claims["scope"].split("/")[-1]) == (ACCOUNT, "cloud-platform")


@pytest.mark.parametrize("by_file", [True, False])
def test_impersonation_uses_the_accounts_token(vertex, google, shunter, by_file):
    google.tokens.add("the-accounts")
    google.inject(IMPERSONATION, lambda _: answer_json({"accessToken": "the-accounts"}))
    if by_file:
        file = {
            "type": "impersonated_service_account",
            "service_account_impersonation_url": "https://" + IMPERSONATION,
            "source_credentials": USER,
            "delegates": ["first@x"],
        }
        list_with(vertex, shunter, file)
    else:
        vertex(
            "jobs", "list", env={"CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT": "first@x," + ACCOUNT}
        )
    _, asked, used, *_ = google.requests
    assert asked.headers["authorization"] == "Bearer token-1"
    assert json.loads(asked.body)["delegates"] == ["projects/-/serviceAccounts/first@x"]
    assert used.headers["authorization"] == "Bearer the-accounts"


def test_the_metadata_server_is_asked_only_when_one_is_named(vertex, google, shunter):
    bare = {"CLOUDSDK_CONFIG": "nowhere", "GOOGLE_CLOUD_PROJECT": "paid"}
    assert "application-default login" in vertex("jobs", "list", env=bare, status=1).stderr
    named = {**bare, "GCE_METADATA_HOST": f"127.0.0.1:{google.server.server_port}"}
    vertex("jobs", "list", env={**named, "NO_GCE_CHECK": "True"}, status=1)
    assert google.requests == []
    google.inject(
        "/computeMetadata/",
        lambda _: answer_json({"access_token": google.new_token(), "expires_in": 99}),
    )
    vertex("jobs", "list", env=named)
    assert google.requests[0].headers["metadata-flavor"] == "Google"


def test_a_token_is_renewed_before_it_ends(vertex, google, shunter):
    google.token_lifetime = 2
    vertex("run", shunter.job_file(pool("sleep 1")), "--yes")
    assert len(google.seen("oauth2")) > 1


def test_the_quota_project_is_named(vertex, google, shunter):
    list_with(vertex, shunter, {**USER, "quota_project_id": "billed"})
    assert google.requests[-1].headers["x-goog-user-project"] == "billed"


@pytest.mark.parametrize(
    ("credentials", "words"),
    [
        ({**USER, "refresh_token": "a-secret"}, "invalid_grant Revoked."),
        ({"type": "service_account", "private_key": "a-secret"}, "private_key cannot be read"),
        ({"type": "external_account"}, '"external_account"'),
        ("a-secret", "not a JSON file of credentials"),
    ],
)
def test_bad_credentials_are_named_and_never_shown(vertex, shunter, credentials, words):
    said = list_with(vertex, shunter, credentials, status=1).stderr
    assert (words in said, "key.json" in said, "a-secret" in said) == (True, True, False)


def test_project_and_region_follow_gclouds_active_configuration(vertex, shunter):
    def place(*flags, **env):
        said = vertex("submit", "--dry-run", *flags, "--", "true", env=env).stderr
        return said.split("/v1/projects/")[1].split("/")[0:3:2]

    other = "[compute]\r\nregion = asia-east1\r\n\r\n[core]\r\naccount = a@b\r\nproject = other\r\n"
    write_files(shunter.work, {"gcloud/configurations/config_other": other})
    assert place() == ["paid", "europe-west4"]
    assert place(CLOUDSDK_ACTIVE_CONFIG_NAME="other") == ["other", "asia-east1"]
    assert place("--region=us-west1", CLOUDSDK_CORE_PROJECT="third") == ["third", "us-west1"]
    assert (
        "gcloud config set project"
        in vertex("jobs", "list", env={"CLOUDSDK_CONFIG": "x"}, status=2).stderr
    )


def test_a_server_that_is_not_trusted_gets_nothing(vertex, google):
    assert "is not trusted" in vertex("jobs", "list", env={"SSL_CERT_FILE": ""}, status=1).stderr
    assert google.requests == []
