"""Cloud Logging: writing, tailing and deleting. The query language has unit tests."""

import contextlib
import http.server
import json
import os
import shutil
import socket
import subprocess
import sys
import threading

import grpc
import pytest
from harness import ROOT, UNTIL_GO, pool, python, require, wait_for
from tuning_jobs import finals

PROJECT = "projects/local-project"
SETUP_LOGGING = """
    import logging, os, google.cloud.logging
    google.cloud.logging.Client().setup_logging()
    logging.info("starting", extra={"labels": {"fold": 1}})
    logging.warning("Loss is flat", extra={"json_fields": {"epoch": 3}})
    logging.error("two\\nlines")
    logging.critical("last words")
    logging.getLogger("odd").warning({"loss": float("nan"), "a": 'NaN "NaN', "b": [-float("inf")]})
    logging.getLogger("odd").log(25, "a level of its own")
    os._exit(0)
"""


def entries(shunter, query=""):
    body = {"resourceNames": [PROJECT], "filter": query, "pageSize": 1000}
    answer = shunter.http("POST", "/v2/entries:list", body)
    assert answer.status == 200, answer.data
    return answer.data.get("entries", [])


def texts(shunter, query=""):
    return [entry.get("textPayload") for entry in entries(shunter, query)]


def write(shunter, *written, **fields):
    body = {"logName": f"{PROJECT}/logs/notes", "resource": {"type": "global"}, **fields}
    return shunter.http("POST", "/v2/entries:write", {**body, "entries": written})


def writing(**entry):
    """A shell command by which a replica writes an entry."""
    body = json.dumps({"logName": f"{PROJECT}/logs/training", "entries": [entry]})
    url = "$SHUNTER_URL/v2/entries:write"
    return f"""curl -sfo /dev/null -H "Authorization: Bearer $SHUNTER_TOKEN" {url} -d '{body}'"""


def of_job(name):
    return f'resource.type="ml_job" resource.labels.job_id="{name.split("/")[-1]}"'


@pytest.fixture
def closed_network():
    """Were shunter to let the client's request to the metadata host out, it must reach nothing."""
    require([name for _, name in socket.if_nameindex()] == ["lo"], "needs a closed network")


def test_the_client_writes_lists_tails_and_deletes(shunter, closed_network):
    program = ROOT / "tests/support/programs/logging_client.py"
    assert shunter("exec", "--", "python3", program).stdout == "passed\n"


def test_setup_logging_gives_each_line_its_severity_up_to_an_abrupt_exit(shunter, closed_network):
    run = shunter.run(pool(python(SETUP_LOGGING)))
    shown = 'INFO: starting\nWARNING: Loss is flat {"epoch":3}\nERROR: two\nlines\n'
    assert shown + "CRITICAL: last words\n" in run.stderr.replace("[workerpool0-0] ", "")
    job = shunter.json("jobs", "list", "--all")[0]["name"]
    starting, flat, two, last = entries(shunter, f"{of_job(job)} labels.python_logger=root")
    assert [entry["severity"] for entry in (starting, flat, two, last)] == [
        "INFO",
        "WARNING",
        "ERROR",
        "CRITICAL",
    ]
    assert (starting["labels"]["fold"], starting["sourceLocation"]["line"]) == ("1", "4")
    assert flat["jsonPayload"] == {"message": "Loss is flat", "epoch": 3}
    assert two["textPayload"] == "two\nlines"
    diverged, own = entries(shunter, "labels.python_logger=odd")
    assert diverged["jsonPayload"] == {"loss": "NaN", "a": 'NaN "NaN', "b": ["-Infinity"]}
    assert (diverged["severity"], own.get("severity", "DEFAULT")) == ("WARNING", "DEFAULT")


def test_the_clients_request_for_metadata_stays_on_the_machine(
    folder, make_shunter, closed_network
):
    require(os.geteuid() == 0, "needs root")
    asked = []

    class Listener(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    # In a private mount namespace, the host's name leads to this test's listener.
    address = "127.71.0.80"
    hosts = folder / "hosts"
    hosts.write_text(f"127.0.0.1 localhost\n{address} metadata.google.internal.\n")
    cover = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"', hosts]
    shunter = make_shunter(wrapper=cover)
    detect = "from google.cloud.logging_v2.handlers._monitored_resources import detect_resource"
    probe = [sys.executable, "-I", "-c", f"{detect}; print(detect_resource().type)"]
    with http.server.HTTPServer((address, 80), Listener) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        subprocess.run([*cover, *probe], env={}, check=True)
        assert asked, "without shunter the listener is asked"
        asked.clear()
        # The listener is the user's HTTP proxy too.
        shunter.environment["http_proxy"] = f"http://{address}"
        assert shunter("exec", "--", *probe).stdout == "global\n"
        assert shunter.run(pool(probe)).stdout.endswith(" k8s_container\n")
        listener.shutdown()
    assert asked == []


def test_entries_from_replicas_join_the_jobs_log(shunter, closed_network):
    trainer = """
        import os, google.cloud.logging as cloud
        logger = cloud.Client().logger("training", labels={"fold": "2"})
        logger.log_struct({"message": "rank " + os.environ["RANK"], "loss": 0.5}, severity="ERROR")
        open("/gcs/b/" + os.environ["RANK"], "w").close()
        while len(os.listdir("/gcs/b")) < 2: pass
    """
    shunter.bucket("b")
    job = shunter.submit(pool(python(trainer)), pool(python(trainer)))
    assert shunter.wait(job)["state"] == "JOB_STATE_SUCCEEDED"
    for rank in range(2):
        [entry] = entries(shunter, f'{of_job(job)} jsonPayload.message="rank {rank}"')
        assert entry["resource"]["labels"]["task_name"] == f"workerpool{rank}-0"
        assert (entry["severity"], entry["labels"]["fold"]) == ("ERROR", "2")
        assert entry["logName"] == f"{PROJECT}/logs/training"
        assert f'ERROR: rank {rank} {{"loss":0.5}}' in shunter.output(job)

    wanted = {"job": job.split("/")[-1], "severity": "ERROR", "search": "RANK 1"}
    [line] = shunter.http("POST", "/shunter/v1/console/logs", wanted).data["lines"]
    assert (line["task"], line["text"]) == ("workerpool1-0", 'rank 1 {"loss":0.5}')

    shunter("--yes", "jobs", "delete", job)
    assert entries(shunter) == []


def test_an_entry_about_something_else_keeps_its_resource_and_is_shown_once(shunter):
    task = {"type": "generic_task", "labels": {"job_id": "other"}}
    job = shunter.submit(pool(writing(textPayload="elsewhere", resource=task)))
    shunter.wait(job)
    assert shunter.output(job) == ["elsewhere"]
    assert texts(shunter, "elsewhere") == texts(shunter, "resource.labels.job_id=other")
    assert texts(shunter, "resource.type=generic_task") == ["elsewhere"]


def test_a_jobs_secrets_are_masked_in_what_it_writes(shunter):
    word = "'$MY_TOKEN'"
    script = writing(jsonPayload={"deep": [f"is {word}"]}, labels={"a": word})
    file = shunter.job_file(pool(script))
    run = shunter("run", file, "--env", "MY_TOKEN", env={"MY_TOKEN": "open-sesame-0123456789"})
    assert '{"deep":["is ****"]}' in run.stderr
    assert "sesame" not in json.dumps(entries(shunter))


def test_a_search_takes_its_metric_from_entries(shunter):
    whole = json.dumps({"message": "loss=X", "logging.googleapis.com/trace": ""})
    script = writing(textPayload="epoch 1\nloss='$0'", severity="INFO")
    (shunter.work / "train.sh").write_text(
        f"""if [ $1 = 1 ]; then {script.replace("$0", "$1")}
            else echo '{whole.replace("X", "'$1'")}' >&2; fi"""
    )
    flags = ["--tune", "x=int(1,2)", "--minimize", "loss", "--metric", r"loss=^loss=(\S+)$"]
    shunter("run", "--name=x", *flags, "--", "sh", shunter.work / "train.sh", "$(x)")
    search = shunter.job("x")
    assert sorted(finals(search)) == [1, 2]
    [entry] = entries(shunter, f"{of_job(search['name'])} log_id(training)")
    assert entry["labels"]["ml.googleapis.com/trial_id"] in ("1", "2")


def test_gcloud_writes_reads_and_streams(shunter):
    require(shutil.which("gcloud", path=shunter.environment["PATH"]), "needs gcloud")

    def gcloud(*words):
        return shunter("exec", "--", "gcloud", *words).stdout

    # Whole seconds are printed with no decimals, which gcloud sorts after all of that second.
    stamp = "'$(date -u +%FT%TZ)'"
    first = writing(textPayload="Loss is flat", severity="WARNING", timestamp=stamp)
    job = shunter.submit(pool(f"{first}; echo calm; echo Broken >&2"))
    gcloud("logging", "write", "notes", "by hand", "--severity=ERROR")
    shunter.wait(job)
    query = 'severity=(ERROR OR warning) -- a comment\n textPayload:(LOSS OR broken OR "BY HAND")'
    found = gcloud("logging", "read", query, "--format=value(textPayload)").splitlines()
    assert sorted(found) == ["Broken", "Loss is flat", "by hand"]
    log = gcloud("ai", "custom-jobs", "stream-logs", job, "--polling-interval=1").splitlines()
    lines = [(line.split()[0], line.split("\t")[-1]) for line in log if "workerpool0-0" in line]
    assert lines == [("WARNING", "Loss is flat"), ("INFO", "calm"), ("ERROR", "Broken")]


def test_a_tail_over_rest_follows_a_job_that_starts_later(shunter):
    write(shunter, {"textPayload": "step before"})
    body = {"resourceNames": [PROJECT], "filter": "textPayload:step", "bufferWindow": "0s"}
    token = {"Authorization": "Bearer " + shunter.variables["SHUNTER_TOKEN"]}
    connection = shunter.connect()
    connection.request("POST", "/v2/entries:tail?prettyPrint=false", json.dumps(body), token)
    tail = connection.getresponse()
    assert tail.readline() == b"[\n"
    shunter.submit(pool(f"seq -f 'step %g' 20000; {UNTIL_GO}"))
    seen = []
    while len(seen) < 20000:
        seen += json.loads(tail.readline().rstrip(b",\n")).get("entries", [])
    assert [entry["textPayload"] for entry in seen] == [f"step {n + 1}" for n in range(20000)]
    connection.close()


def test_tails_have_a_limit_and_end_when_their_clients_leave_or_the_service_stops(shunter):
    address = shunter.variables["SHUNTER_URL"].removeprefix("http://")
    token = [("authorization", "Bearer " + shunter.variables["SHUNTER_TOKEN"])]
    # Its resource_names, and a buffer_window of zero.
    request = b"\x0a" + bytes([len(PROJECT)]) + PROJECT.encode() + b"\x1a\x00"
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        method = channel.stream_stream("/google.logging.v2.LoggingServiceV2/TailLogEntries")

        def open_tail():
            return method(iter([request]), metadata=token)

        def is_served(tail):
            write(shunter, {"textPayload": "news"})
            with contextlib.suppress(grpc.RpcError):
                return next(tail) is not None

        tails = [open_tail() for _ in range(33)]
        refused = wait_for(lambda: [tail for tail in tails if tail.done()])
        assert [tail.code().name for tail in refused] == ["RESOURCE_EXHAUSTED"]
        for tail in tails:
            tail.cancel()
        last = wait_for(lambda: is_served(tail := open_tail()) and tail)
        shunter("stop")
        with pytest.raises(grpc.RpcError, match="The service is stopping"):
            list(last)


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("entry", "error"),
    [
        ({"textPayload": "x" * (256 << 10)}, "over the limit of 256 KiB"),
        ({"jsonPayload": nested(31)}, "nested more than 30"),
        ({"timestamp": "2200-01-01T00:00:00Z"}, "in the future"),
        ({"timestamp": "1969-01-01T00:00:00Z"}, "before 1970"),
        ({"logName": f"{PROJECT}/logs/a/b"}, "written %2F"),
        ({"logName": f"{PROJECT}/logs/a%20b"}, "letters, digits"),
        ({"logName": "projects/../logs/a"}, "project"),
        ({"resource": {}}, "no resource"),
    ],
)
def test_a_bad_entry_is_refused_and_takes_others_along_only_if_asked(shunter, entry, error):
    good = {"jsonPayload": nested(30)}
    answer = write(shunter, good, entry)
    assert answer.status == 400
    assert answer.data["error"]["message"].startswith("entries[1]")
    assert error in answer.data["error"]["message"]
    assert write(shunter, good, dryRun=True).status == 200
    assert entries(shunter) == []
    [details] = write(shunter, good, entry, partialSuccess=True).data["error"]["details"]
    assert list(details["logEntryErrors"]) == ["1"]
    assert [found["jsonPayload"] for found in entries(shunter)] == [nested(30)]


def test_defaults_cannot_multiply_a_request_without_limit(shunter):
    answer = write(shunter, *[{}] * 100, labels={"a": "x" * 200_000})
    assert "over the limit of 10 MiB" in answer.data["error"]["message"]
    assert entries(shunter) == []


def test_entries_outlast_a_crash_and_gc_and_a_jobs_output_cannot_be_deleted(shunter):
    write(shunter, {"textPayload": "kept"})
    shunter.kill_service()
    shunter.run(pool("echo output"))
    shunter("gc", "--older-than=0")
    refused = shunter.http("DELETE", f"/v2/{PROJECT}/logs/workerpool0-0")
    assert "deleted with each job" in refused.data["error"]["message"]
    assert texts(shunter, "kept OR output") == ["kept", "output"]
    names = shunter.http("GET", f"/v2/{PROJECT}/logs").data["logNames"]
    assert [name.split("/")[-1] for name in names] == ["notes", "service", "workerpool0-0"]


def test_an_entry_with_an_impossible_time_does_not_cost_its_batch(shunter):
    program = """
        from google.api_core.exceptions import InvalidArgument
        from google.cloud.logging_v2.services.logging_service_v2 import LoggingServiceV2Client
        from google.cloud.logging_v2.types import WriteLogEntriesRequest

        request = WriteLogEntriesRequest(
            log_name="projects/local-project/logs/batch",
            resource={"type": "global"},
            entries=[{"text_payload": "bad"}, {"text_payload": "good"}],
            partial_success=True,
        )
        WriteLogEntriesRequest.pb(request).entries[0].timestamp.nanos = -1
        client = LoggingServiceV2Client()
        try:
            client.write_log_entries(request)
        except InvalidArgument:
            for entry in client.list_log_entries(resource_names=["projects/local-project"]):
                print(entry.text_payload)
    """
    assert shunter.python(program).stdout == "good\n"
