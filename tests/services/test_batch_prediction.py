"""Batch prediction through a model's own server. src/node/serving tests how rows are read."""

import base64
import gzip
import io
import json

import pytest
from harness import wait_for
from served import (
    V1,
    await_batch,
    batch_job,
    container,
    error_of,
    lines_of,
    model_with,
    ok,
    submit_batch,
)
from tensorboard.summary.writer.record_writer import RecordWriter


@pytest.fixture
def model(shunter):
    return model_with(shunter, 2)


def write_rows(file, rows):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))


def counts(job):
    stats = job["completionStats"]
    return int(stats.get("successfulCount", 0)), int(stats.get("failedCount", 0))


def id_of(name):
    return name.split("/")[-1]


def test_a_bad_row_goes_to_the_errors_file_and_loses_no_other(shunter, bucket, model):
    write_rows(bucket / "in", [1, "refuse", 2, "drop", 3, "raise", 4, "crash", 5])
    with (bucket / "in").open("a") as file:
        file.write("{oops\n6")
    name = submit_batch(shunter, model, "gs://b/in", size=6, modelParameters={"k": "$(HOME)"})
    job = await_batch(shunter, name)
    assert (job["state"], counts(job)) == ("JOB_STATE_SUCCEEDED", (6, 5))
    assert lines_of(shunter, job) == [
        {"instance": n, "prediction": {"of": n, "factor": 2, "k": "$(HOME)"}} for n in range(1, 7)
    ]
    errors = {
        one["instance"]: one["error"]["message"] for one in lines_of(shunter, job, "errors_*")
    }
    assert errors["refuse"] == "gs://b/in:2: The model's server answered 400: no thanks"
    assert "0 predictions for 1 instance" in errors["drop"]
    assert "without an answer" in errors["raise"]
    assert "died" in errors["crash"]
    assert errors["{oops"].startswith("gs://b/in:10: It is not JSON")
    assert sorted(one["message"] for one in job["partialFailures"]) == sorted(errors.values())
    [output] = (bucket / "out").iterdir()
    assert "6 predictions and 5 errors" in shunter.log(id_of(name))
    ok(shunter, "DELETE", f"/v1/{name}")
    assert shunter.json("jobs", "list") == []
    assert len(list(output.iterdir())) == 2


def test_a_server_that_a_row_has_spoilt_is_started_again(shunter, bucket):
    probed = container(healthProbe={"periodSeconds": 1, "failureThreshold": 1})
    write_rows(bucket / "in", ["spoil", 1])
    model = model_with(shunter, 2, containerSpec=probed)
    assert counts(await_batch(shunter, submit_batch(shunter, model, "gs://b/in", size=1))) == (1, 1)


def test_each_format_gives_its_instances(shunter, bucket, model):
    records = io.BytesIO()
    for record in (b"one", b"damaged", b"", b"\xff"):
        RecordWriter(records).write(record)
    (bucket / "records").write_bytes(gzip.compress(records.getvalue().replace(b"dam", b"dom")))
    (bucket / "table").write_bytes(b'\xef\xbb\xbfid,a,b\r\n007,1,"x"\r\n8,2,y')
    (bucket / "turned").write_text("id,b,a\n9,z,3\n")
    (bucket / "list").write_text("gs://b/model/factor\r\ngs://b/missing\n")
    shape = {"instanceType": "object", "keyField": "id"}
    names = [
        submit_batch(shunter, model, "gs://b/records", form="tf-record-gzip"),
        submit_batch(shunter, model, "gs://b/table", form="csv", instanceConfig=shape),
        submit_batch(shunter, model, "gs://b/list", form="file-list"),
        submit_batch(shunter, model, "gs://b/table", "gs://b/turned", form="csv"),
    ]
    jobs = [await_batch(shunter, name) for name in names]
    assert [counts(job) for job in jobs] == [(3, 1), (2, 0), (1, 1), (2, 1)]
    records, table, files = (lines_of(shunter, job) for job in jobs[:3])
    sent = [base64.b64decode(one["prediction"]["of"]["b64"]) for one in records + files]
    assert sent == [b"one", b"", b"\xff", b"2"]
    assert files[0]["instance"] == "gs://b/model/factor"
    assert [(one["key"], one["prediction"]["of"]) for one in table] == [
        ("007", {"a": 1, "b": "x"}),
        (8, {"a": 2, "b": "y"}),
    ]


def test_replicas_share_the_files_that_wildcards_name(shunter, bucket, model):
    for number, path in enumerate(["a.jsonl", "x/b.jsonl", "x/y/c.jsonl", "x/d.txt", "x/y/e.txt"]):
        write_rows(bucket / "in" / path, range(10 * number, 10 * number + 10))
    uris = ["gs://b/in/**.jsonl", "gs://b/in/*/?.txt", "gs://b/in/a.jsonl"]
    job = await_batch(shunter, submit_batch(shunter, model, *uris, size=3, replicas=2))
    shards = [lines_of(shunter, job, f"prediction.results-0000{n}-of-00002") for n in (0, 1)]
    assert [len(shard) for shard in shards] == [21, 19]
    assert sorted(one["instance"] for shard in shards for one in shard) == list(range(40))


def test_a_job_goes_on_after_a_reboot_and_can_be_cancelled(shunter, bucket, model):
    rows = [1, "refuse", 2, "wait", 3]
    write_rows(bucket / "in", rows)
    kept, cancelled = (submit_batch(shunter, model, "gs://b/in", size=1) for _ in range(2))
    for name in (kept, cancelled):
        shunter.await_log(id_of(name), "waiting")
    assert "uses" in error_of(shunter, "DELETE", f"/v1/{model.split('@')[0]}")
    assert "Cancel it" in error_of(shunter, "DELETE", f"/v1/{cancelled}")
    ok(shunter, "POST", f"/v1/{cancelled}:cancel", {})
    job = await_batch(shunter, cancelled)
    assert (job["state"], counts(job)) == ("JOB_STATE_CANCELLED", (2, 1))

    shunter.kill_everything()
    (bucket / "go").touch()
    shunter("jobs", "list")
    job = await_batch(shunter, kept)
    assert [one["instance"] for one in lines_of(shunter, job)] == [1, 2, "wait", 3]
    assert (counts(job), len(lines_of(shunter, job, "errors_*"))) == ((4, 1), 1)
    wait_for(lambda: shunter.http("DELETE", f"/v1/{model.split('@')[0]}").status == 200)


def test_a_job_that_can_predict_nothing_says_why(shunter, bucket, model):
    write_rows(bucket / "bad", ["refuse"])
    broken = container(command=["sh", "-c", "echo no weights; exit 4"])
    unmanaged = {"unmanagedContainerModel": {"containerSpec": broken}}
    failures = {
        "gs://b/none* names no file": submit_batch(shunter, model, "gs://b/none*"),
        "Every instance failed. The first: gs://b/bad:1": submit_batch(
            shunter, model, "gs://b/bad"
        ),
        "no weights": submit_batch(shunter, "", "gs://b/bad", **unmanaged),
    }
    for words, name in failures.items():
        job = await_batch(shunter, name)
        assert job["state"] == "JOB_STATE_FAILED"
        assert words in job["error"]["message"]

    table = {"instancesFormat": "bigquery", "bigquerySource": {"inputUri": "bq://p.d.t"}}
    tensorflow = {"imageUri": "us-docker.pkg.dev/vertex-ai/prediction/tf2-cpu.2-15:latest"}
    for job, words in [
        (batch_job(model, inputConfig=table), "needs BigQuery"),
        (batch_job(model, "gs://b/bad", form="parquet"), "must be jsonl, csv"),
        (batch_job(model_with(shunter, 1, containerSpec={}), "gs://b/bad"), "no serving container"),
        (batch_job(model_with(shunter, 1, containerSpec=tensorflow), "gs://b/bad"), "podman"),
    ]:
        assert words in error_of(shunter, "POST", f"{V1}/batchPredictionJobs", job)
