"""Models with a small server of their own, and the requests that register and use them."""

import json
from types import SimpleNamespace

from harness import ENDED, PARENT, python, wait_for

V1 = f"/v1/{PARENT}"
# It echoes each instance with its model's factor, but for those that name a way to misbehave.
SERVER = """
    import http.server, json, os, pathlib, time
    folder = pathlib.Path("/gcs", os.environ["AIP_STORAGE_URI"].removeprefix("gs://"))
    factor = int((folder / "factor").read_text()) if os.environ["AIP_STORAGE_URI"] else 0
    flags = pathlib.Path("/gcs/b")
    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self, status, body, kind="application/json"):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body)
        def do_GET(self):
            is_well = self.path == os.environ["AIP_HEALTH_ROUTE"] and not (flags / "ill").exists()
            self.answer(200 if is_well else 503, b"")
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.headers["Content-Type"] == "image/png":
                assert "Authorization" not in self.headers
                return self.answer(201, body[::-1], "image/x-reversed")
            request = json.loads(body)
            batch = request["instances"]
            if "crash" in batch:
                os._exit(3)
            if "spoil" in batch:
                Handler.do_GET = Handler.do_POST = lambda self: self.answer(500, b"spoilt")
                return self.answer(500, b"spoilt")
            if "refuse" in batch:
                return self.answer(400, b"no thanks")
            if "raise" in batch:
                raise ValueError("unhandled")
            if "wait" in batch:
                print("waiting", flush=True)
                while not (flags / "go").exists():
                    time.sleep(0.02)
            more = request.get("parameters", {})
            answers = [{"of": one, "factor": factor, **more} for one in batch if one != "drop"]
            self.answer(200, json.dumps({"predictions": answers}, indent=1).encode())
        def log_message(self, *_):
            pass
    http.server.ThreadingHTTPServer.request_queue_size = 64
    port = int(os.environ["AIP_HTTP_PORT"])
    http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()
"""


class InShell:
    """Calls a service from where it runs, which may be another network."""

    def __init__(self, shunter):
        self.shunter = shunter

    def http(self, method, path, body=None):
        call = 'curl -s -H "Authorization: Bearer $SHUNTER_TOKEN" -X $0 -d "$2" "$SHUNTER_URL$1"'
        text = json.dumps(body) if body else ""
        content = self.shunter("exec", "--", "sh", "-c", call, method, path, text).stdout
        data = json.loads(content)
        status = 200 if "name" in data else data.get("error", {}).get("code", 200)
        return SimpleNamespace(status=status, content=content, data=data)


def container(**more):
    return {"imageUri": "host", "command": python(SERVER), **more}


def ok(caller, *request):
    """`caller` is a service or a member."""
    response = caller.http(*request)
    assert response.status == 200, (request, response.content)
    return response.data


def error_of(caller, *request):
    error = caller.http(*request).data["error"]
    return f"{error['status']}: {error['message']}"


def ended(caller, operation):
    def probe():
        now = ok(caller, "GET", f"/v1/{operation['name']}")
        return now.get("done") and now

    return wait_for(probe)


def finish(caller, operation):
    operation = ended(caller, operation)
    assert "error" not in operation, operation
    return operation["response"]


def begin_upload(caller, folder, request=None, **model):
    model = {"displayName": "m", "artifactUri": folder, "containerSpec": container(), **model}
    return ok(caller, "POST", f"{V1}/models:upload", {"model": model, **(request or {})})


def upload(caller, folder, request=None, **model):
    """Returns NAME@VERSION."""
    made = finish(caller, begin_upload(caller, folder, request, **model))
    return f"{made['model']}@{made['modelVersionId']}"


def model_with(shunter, factor, request=None, **model):
    (shunter.bucket("b") / "model").mkdir(exist_ok=True)
    (shunter.bucket("b") / "model/factor").write_text(str(factor))
    return upload(shunter, "gs://b/model", request, **model)


def files_of(shunter, version):
    """The folder of the registry's copy."""
    uri = ok(shunter, "GET", f"/shunter/v1/{version}:files")["uri"]
    return shunter.state / "buckets" / uri.removeprefix("gs://")


def batch_job(model, *uris, form="jsonl", size=0, replicas=0, **more):
    return {
        "displayName": "score",
        "model": model,
        "inputConfig": {"instancesFormat": form, "gcsSource": {"uris": uris}},
        "outputConfig": {
            "predictionsFormat": "jsonl",
            "gcsDestination": {"outputUriPrefix": "gs://b/out"},
        },
        "manualBatchTuningParameters": {"batchSize": size},
        "dedicatedResources": {"startingReplicaCount": replicas},
        **more,
    }


def submit_batch(caller, *words, **options):
    return ok(caller, "POST", f"{V1}/batchPredictionJobs", batch_job(*words, **options))["name"]


def await_batch(caller, name):
    def probe():
        job = ok(caller, "GET", f"/v1/{name}")
        return job["state"] in ENDED and job

    return wait_for(probe)


def lines_of(shunter, job, pattern="prediction.results-*"):
    folder = job["outputInfo"]["gcsOutputDirectory"].removeprefix("gs://")
    files = sorted((shunter.state / "buckets" / folder).glob(pattern))
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def make_endpoint(caller, **more):
    made = ok(caller, "POST", f"{V1}/endpoints", {"displayName": "e", **more})
    return "/v1/" + made["response"]["name"]


def begin_deploying(caller, endpoint, model, split=None, **more):
    request = {"deployedModel": {"model": model, **more}, "trafficSplit": split or {"0": 100}}
    return ok(caller, "POST", f"{endpoint}:deployModel", request)


def deploy(caller, *words, **options):
    """Returns the deployed model's id."""
    return finish(caller, begin_deploying(caller, *words, **options))["deployedModel"]["id"]
