"""Endpoints, and the models that are deployed on them."""

import urllib.parse
from concurrent.futures import ThreadPoolExecutor

import grpc
from harness import wait_for
from served import (
    begin_deploying,
    container,
    deploy,
    ended,
    error_of,
    make_endpoint,
    model_with,
    ok,
)


def predict(shunter, endpoint, *instances):
    return shunter.http("POST", f"{endpoint}:predict", {"instances": instances})


def factors(shunter, endpoint, count):
    answers = [predict(shunter, endpoint, 1).data for _ in range(count)]
    return {(one["predictions"][0]["factor"], one["modelVersionId"]) for one in answers}


def test_traffic_is_split_between_two_versions(shunter):
    first = model_with(shunter, 2)
    model = first.split("@")[0]
    second = model_with(shunter, 3, {"parentModel": model})
    endpoint = make_endpoint(shunter)
    assert "Deploy one" in error_of(shunter, "POST", f"{endpoint}:predict", {"instances": [1]})
    old = deploy(shunter, endpoint, first)
    request = {"deployedModel": {"model": second}, "trafficSplit": {"0": 60, old: 50}}
    assert "add up to 110" in error_of(shunter, "POST", f"{endpoint}:deployModel", request)
    new = deploy(shunter, endpoint, second, {"0": 50, old: 50})
    assert factors(shunter, endpoint, 40) == {(2, "1"), (3, "2")}

    undeploy = ("POST", f"{endpoint}:undeployModel", {"deployedModelId": new})
    assert "50% of the traffic" in error_of(shunter, *undeploy)
    for path in (endpoint, f"/v1/{model}", f"/v1/{second}:deleteVersion"):
        assert "Undeploy it first" in error_of(shunter, "DELETE", path)
    ok(shunter, "PATCH", f"{endpoint}?updateMask=trafficSplit", {"trafficSplit": {old: 100}})
    assert factors(shunter, endpoint, 10) == {(2, "1")}
    ok(shunter, *undeploy)
    ok(shunter, "DELETE", f"/v1/{second}:deleteVersion")
    ok(shunter, "POST", f"{endpoint}:undeployModel", {"deployedModelId": old})
    ok(shunter, "DELETE", endpoint)
    wait_for(lambda: {j["state"] for j in shunter.json("jobs", "list")} == {"JOB_STATE_CANCELLED"})


def test_requests_and_answers_pass_as_they_are(shunter):
    endpoint = make_endpoint(shunter, dedicatedEndpointEnabled=True)
    deployed = deploy(shunter, endpoint, model_with(shunter, 2))
    instances = [[1, [2.5, None]], None, {"a": "é"}]
    assert [
        one["of"] for one in predict(shunter, endpoint, *instances).data["predictions"]
    ] == instances
    assert (
        "answered 400: no thanks" in predict(shunter, endpoint, "refuse").data["error"]["message"]
    )

    body = bytes(range(256)) * 4000
    url = f"https://{ok(shunter, 'GET', endpoint)['dedicatedEndpointDns']}{endpoint}:rawPredict"
    (shunter.work / "sent").write_bytes(body)
    token = f"Authorization: Bearer {shunter.variables['SHUNTER_TOKEN']}"
    flags = ["-sD-", "-o", "got", "--data-binary", "@sent", "-H", "Content-Type: image/png"]
    head = shunter("exec", "--", "curl", *flags, "-H", token, url).stdout
    assert (shunter.work / "got").read_bytes() == body[::-1]
    for words in (" 201 ", "image/x-reversed", f"X-Vertex-AI-Deployed-Model-Id: {deployed}"):
        assert words in head


def test_slow_predictions_run_together_and_hold_up_no_other_method(shunter, bucket):
    endpoint = make_endpoint(shunter)
    deploy(shunter, endpoint, model_with(shunter, 2))
    [job] = shunter.json("jobs", "list")
    address = urllib.parse.urlsplit(shunter.variables["SHUNTER_URL"]).netloc
    token = [("authorization", f"Bearer {shunter.variables['SHUNTER_TOKEN']}")]
    name = endpoint.removeprefix("/v1/").encode()
    named = bytes([0x0A, len(name)]) + name
    with (
        grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel,
        ThreadPoolExecutor(12) as threads,
    ):

        def call(method, request):
            path = f"/google.cloud.aiplatform.v1.{method}"
            return channel.unary_unary(path)(request, metadata=token, timeout=60)

        # A PredictRequest with the one instance "wait".
        slow = ("PredictionService/Predict", named + b"\x12\x06\x1a\x04wait")
        calls = [threads.submit(call, *slow) for _ in range(12)]
        shunter.await_log(job["name"], "waiting", count=12)
        assert name in call("EndpointService/GetEndpoint", named)
        (bucket / "go").touch()
        assert all(b"wait" in one.result() for one in calls)


def test_a_deployed_model_comes_back(shunter, bucket):
    probed = container(healthProbe={"periodSeconds": 1, "failureThreshold": 1})
    endpoint = make_endpoint(shunter)
    deploy(shunter, endpoint, model_with(shunter, 2, containerSpec=probed))

    def await_status(status):
        wait_for(lambda: predict(shunter, endpoint, 1).status == status)

    shunter.kill_service()
    shunter("jobs", "list")
    assert predict(shunter, endpoint, 1).status == 200
    assert predict(shunter, endpoint, "crash").status == 503
    await_status(200)
    (bucket / "ill").touch()
    await_status(503)
    (bucket / "ill").unlink()
    shunter.kill_everything()
    [job] = shunter.json("jobs", "list")
    await_status(200)
    shunter("jobs", "cancel", job["name"])
    shunter.wait(job["name"])
    assert "was cancelled" in predict(shunter, endpoint, 1).data["error"]["message"]


def test_a_deployment_that_fails_says_why_and_leaves_the_endpoint_as_it_was(shunter):
    endpoint = make_endpoint(shunter)
    silent = container(command=["sleep", "600"])
    for given, words in [
        (container(command=["sh", "-c", "echo no weights; exit 4"]), "no weights"),
        (silent | {"deploymentTimeout": "0.2s"}, "Nothing listens on port"),
        ({"imageUri": "example.org/server:1"}, "cannot run the image"),
    ]:
        model = model_with(shunter, 1, containerSpec=given)
        operation = ended(shunter, begin_deploying(shunter, endpoint, model))
        assert words in operation["error"]["message"]
        ok(shunter, "DELETE", f"/v1/{model.split('@')[0]}")
    operation = begin_deploying(shunter, endpoint, model_with(shunter, 1, containerSpec=silent))
    ok(shunter, "POST", f"/v1/{operation['name']}:cancel", {})
    assert "cancelled" in ended(shunter, operation)["error"]["message"]
    assert not {"deployedModels", "trafficSplit"} & set(ok(shunter, "GET", endpoint))
    ok(shunter, "DELETE", endpoint)
