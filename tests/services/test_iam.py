"""Service accounts and IAM policies, which are records that grant nothing."""

import json
import shutil

from harness import require

ACCOUNTS = "/v1/projects/local-project/serviceAccounts"
EMAIL = "trainer@local-project.iam.gserviceaccount.com"


def test_gcloud_makes_an_account_and_gives_it_a_role(shunter):
    require(shutil.which("gcloud", path=shunter.environment["PATH"]), "needs gcloud")

    def gcloud(*words):
        return json.loads(shunter("exec", "--", "gcloud", *words, "--format=json").stdout)

    assert gcloud("iam", "service-accounts", "create", "trainer")["email"] == EMAIL
    binding = [f"--member=serviceAccount:{EMAIL}", "--role=roles/storage.admin"]
    policy = gcloud("projects", "add-iam-policy-binding", "local-project", *binding)
    assert [row["role"] for row in policy["bindings"]] == ["roles/owner", "roles/storage.admin"]
    shunter.kill_service()
    shunter("jobs", "list")
    assert shunter.http("POST", "/v3/projects/local-project:getIamPolicy").data == policy


def test_an_account_is_made_once_and_found_by_email_or_id(shunter):
    made = shunter.http("POST", ACCOUNTS, {"accountId": "trainer"}).data
    assert shunter.http("POST", ACCOUNTS, {"accountId": "trainer"}).status == 409
    assert shunter.http("POST", ACCOUNTS, {"accountId": "No"}).status == 400
    assert shunter.http("GET", ACCOUNTS).data == {"accounts": [made]}
    assert shunter.http("GET", f"/v1/projects/-/serviceAccounts/{made['uniqueId']}").data == made


def test_deleting_an_account_revokes_its_keys(shunter):
    account = f"{ACCOUNTS}/{EMAIL}"
    shunter.http("POST", ACCOUNTS, {"accountId": "trainer"})
    assert shunter.http("POST", f"{account}/keys", {}).status == 200
    assert shunter.http("POST", f"{account}:signBlob", {"payload": "eA=="}).status == 200
    assert len(shunter.http("GET", f"{account}/keys").data["keys"]) == 2
    assert shunter.http("DELETE", account).status == 200
    assert shunter.http("GET", account).status == 404
    assert shunter.http("GET", f"{account}/keys").data == {"keys": []}


def test_a_policy_that_is_stale_or_malformed_is_refused(shunter):
    def call(verb, **body):
        return shunter.http("POST", f"/v1/projects/local-project:{verb}", body)

    read = call("getIamPolicy").data
    emptied = call("setIamPolicy", policy={**read, "bindings": []}).data
    assert call("setIamPolicy", policy=read).data["error"]["status"] == "ABORTED"
    bad = {"bindings": [{"role": "roles/viewer", "members": ["ada"]}]}
    assert "is not a member" in call("setIamPolicy", policy=bad).data["error"]["message"]
    assert call("getIamPolicy").data == emptied
    asked = {"permissions": ["aiplatform.customJobs.create"]}
    assert call("testIamPermissions", **asked).data == asked
