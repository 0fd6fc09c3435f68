"""docs/compatibility.md is true. src/api/spec/ignored_fields_test.cc checks its table of fields."""

import re

import grpc
from harness import PARENT, ROOT, pool
from nas_jobs import nas_job
from tuning_jobs import tuning_job

PAGE = (ROOT / "docs/compatibility.md").read_text()
OTHER_APIS = [
    "longrunning/operations.proto",
    "iam/admin/v1/iam.proto",
    "logging/v2/logging.proto",
    "cloud/resourcemanager/v3/projects.proto",
    "cloud/secretmanager/v1/service.proto",
    "storage/control/v2/storage_control.proto",
]
LEGACY_JOBS = "/v1/projects/local-project/jobs"


def rows(section):
    text = PAGE.split(f"\n## {section}\n")[1].split("\n## ")[0]
    for line in text.splitlines():
        if line.startswith("| `"):
            name, *cells = line.split("|")[1:-1]
            yield name.strip(" `"), [set(re.findall(r"\w+", cell)) for cell in cells]


def googles_services():
    [protos] = ROOT.glob("build/google-proto-files-*/package/google")
    for file in [*protos.glob("cloud/aiplatform/v1/*.proto"), *map(protos.joinpath, OTHER_APIS)]:
        text = file.read_text()
        for service in re.findall(r"^service (\w+)", text, re.M):
            package = re.search(r"^package (\S+);", text, re.M)[1]
            yield package, service, re.findall(r"^ *rpc (\w+)", text, re.M)


def is_served(channel, token, path):
    call = channel.unary_unary(path).future(b"", metadata=[("authorization", f"Bearer {token}")])
    if call.code().name == "UNIMPLEMENTED":
        assert path[1:] in call.details()
        return False
    assert call.code().name in ("OK", "INVALID_ARGUMENT", "NOT_FOUND"), path
    return True


def test_every_method_of_googles_is_listed_as_the_service_answers_it(shunter):
    address = shunter.variables["SHUNTER_URL"].removeprefix("http://")
    token = shunter.variables["SHUNTER_TOKEN"]
    found, absent = {}, set()
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        for package, service, methods in googles_services():
            served = {m for m in methods if is_served(channel, token, f"/{package}.{service}/{m}")}
            if served:
                found[service] = [served, set(methods) - served]
            else:
                absent.add(service)
    assert found == dict(rows("Methods"))
    others = PAGE.split("other services is unimplemented:")[1].split(".")[0]
    assert absent == set(re.findall(r"\w+", others))


def legacy_job(**fields):
    master = {"imageUri": "host", "containerCommand": ["true"]}
    return {
        "jobId": "old",
        "trainingInput": {"region": "us-east1", "masterConfig": master, **fields},
    }


def test_each_unimplemented_field_is_refused_by_name(shunter):
    tasks = "gs://google-cloud-aiplatform/schema/trainingjob/definition"
    pipeline = {
        "displayName": "p",
        "trainingTaskDefinition": f"{tasks}/custom_task_1.0.0.yaml",
        "trainingTaskInputs": {"workerPoolSpecs": [pool("true")]},
        "inputDataConfig": {"datasetId": "1"},
    }
    requests = {"inputDataConfig": (f"/v1/{PARENT}/trainingPipelines", pipeline)}
    assert set(requests) == set().union(*(cells[2] for _, cells in rows("Job fields")))
    for field, (path, body) in requests.items():
        message = shunter.http("POST", path, body).data["error"]["message"]
        assert field.lower() in message.replace("_", "").lower()
    assert shunter.json("jobs", "list", "--all") == []


def test_every_kind_of_job_names_its_ignored_fields_in_its_log(shunter):
    key = {"encryptionSpec": {"kmsKeyName": "key"}}
    spec = {"workerPoolSpecs": [pool("true")], "serviceAccount": "a@example.org"}
    requests = [
        ("customJobs", {"displayName": "c", "jobSpec": spec}, "serviceAccount"),
        ("hyperparameterTuningJobs", tuning_job("report 1", trials=1, **key), "encryptionSpec"),
        ("nasJobs", nas_job("report 1", trials=1) | key, "encryptionSpec"),
    ]
    for kind, body, field in requests:
        name = shunter.http("POST", f"/v1/{PARENT}/{kind}", body).data["name"]
        shunter("jobs", "wait", name)
        assert shunter.log(name).count(f"These fields have no effect here: {field}.") == 1
    assert shunter.http("POST", LEGACY_JOBS, legacy_job(pythonVersion="3.7")).status == 200
    newest = shunter.json("jobs", "list", "--all")[0]["name"]
    assert "no effect here: pythonVersion." in shunter.log(newest)
