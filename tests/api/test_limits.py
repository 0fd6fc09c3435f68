"""Input past each stated limit is refused, within a cap on memory, and the service goes on."""

import contextlib
import json
import socket
import sys
import tarfile
import urllib.parse
import zipfile
from pathlib import Path

import grpc
import pytest
from harness import PARENT, PROGRAM, UNTIL_GO, pool, write_files

JOBS = f"/v1/{PARENT}/customJobs"
# Threads' stacks count towards it, used or not. ASan reserves terabytes.
CAP = [] if "sanitize" in PROGRAM else ["prlimit", f"--data={512 << 20}", f"--stack={1 << 20}"]
LAUGHS = "a0: &a0 [ha, ha]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(20)
)


@pytest.fixture
def capped(make_shunter):
    shunter = make_shunter(wrapper=CAP)
    pid = shunter.variables and shunter.json("status")["pid"]
    yield shunter
    assert shunter.json("status")["pid"] == pid
    peak_kb = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
    assert peak_kb < 200_000 or not CAP


def address_of(shunter):
    url = urllib.parse.urlsplit(shunter.variables["SHUNTER_URL"])
    return url.hostname, url.port


def test_requests_that_are_too_large_or_too_deep(capped):
    def refusal(*request):
        response = capped.http(*request)
        assert response.status == 400
        return response.data["error"]["message"]

    assert "over the limit" in refusal("POST", JOBS, (b" " * 2**20 for _ in range(200)))
    promise = {"Content-Length": str(2**40), "Expect": "100-continue"}
    assert "over the limit" in refusal("POST", JOBS, None, promise)
    assert "header limit" in refusal("GET", JOBS, None, {"Cookie": "x" * 70_000})
    deep = '{"trainingTaskInputs":' + "[" * 1_000_000 + "]" * 1_000_000 + "}"
    for text in (deep, deep.replace("{", """{'displayName': '"',""")):
        assert "64" in refusal("POST", f"/v1/{PARENT}/trainingPipelines", text)
    assert "64" in refusal("POST", "/storage/v1/b", deep)
    assert "32" in refusal("GET", f"{JOBS}?filter={'(' * 5000}")

    token = [("authorization", "Bearer " + capped.variables["SHUNTER_TOKEN"])]
    options = [("grpc.enable_http_proxy", 0)]
    with grpc.insecure_channel("{}:{}".format(*address_of(capped)), options) as channel:
        create = channel.unary_unary("/google.cloud.aiplatform.v1.JobService/CreateCustomJob")
        listing = channel.unary_unary("/google.cloud.aiplatform.v1.JobService/ListCustomJobs")
        request = bytes([10, len(PARENT)]) + PARENT.encode()
        for packing in grpc.Compression:
            with pytest.raises(grpc.RpcError) as refused:
                create(bytes(300 << 20), metadata=token, compression=packing)
            assert refused.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
            # The last of a repeated field counts.
            assert listing(request * 1000, metadata=token, compression=packing) == b""


@pytest.mark.parametrize(
    ("text", "message"),
    [(LAUGHS, "alias"), ("a: " + "[" * 500_000, "64"), ("# " + "x" * 2**20, "limit of 1048576")],
    ids=["aliases", "nesting", "size"],
)
def test_files_that_expand_nest_or_are_too_large(capped, text, message):
    write_files(capped.work, {"job.yaml": text})
    assert message in capped("check", "job.yaml", status=2).stderr
    assert message in capped("check", "-", input=text, status=2).stderr


def test_too_many_replicas(capped):
    for count in (1001, 1_000_000, 2**62):
        pools = [pool("true"), pool("true", count)]
        body = {"displayName": "many", "jobSpec": {"workerPoolSpecs": pools}}
        assert "replica" in capped.http("POST", JOBS, body).data["error"]["message"]
    assert capped.json("jobs", "list") == []


def test_a_line_without_end_is_split_and_kept(capped):
    job = capped.submit(pool("head -c 50000000 /dev/zero | tr '\\0' x"))
    capped("jobs", "wait", job)
    lengths = [len(line) for line in capped.output(job)]
    assert (max(lengths), sum(lengths)) == (256 * 1024, 50_000_000)


def write_huge_tar(file):
    """Only a header, which promises 100 GiB."""
    with tarfile.open(file, "w:gz") as archive:
        entry = tarfile.TarInfo("trainer/zeros")
        entry.size = 100 << 30
        archive.fileobj.write(entry.tobuf())


def write_crowded_zip(file):
    with zipfile.ZipFile(file, "w") as archive:
        for number in range(200_001):
            archive.writestr(str(number), b"")


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("t.tar.gz", write_huge_tar, "unpacks to over 1 GiB"),
        ("t.zip", write_crowded_zip, "has over 200000 files"),
    ],
)
def test_a_package_that_would_fill_the_disk(capped, name, write, message):
    write(capped.bucket("code") / name)
    package = {
        "executorImageUri": "host",
        "packageUris": [f"gs://code/{name}"],
        "pythonModule": "t",
    }
    primary = {**pool("true"), "pythonPackageSpec": package}
    del primary["containerSpec"]
    assert message in capped.run(primary, status=1).stderr


@pytest.mark.parametrize(
    "opening",
    [
        b"",
        b"GET /healthz HT",
        b"POST /token HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n\r\nx",
        b"CONNECT storage.googleapis.com:443 HTTP/1.1\r\n\r\n",
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
    ],
    ids=["idle", "slow head", "slow body", "slow TLS", "idle gRPC"],
)
def test_slow_and_idle_clients_past_the_limit_do_not_keep_others_out(make_shunter, opening):
    # The limit is an eighth of the files that the service may open.
    shunter = make_shunter(wrapper=[*CAP, "prlimit", "--nofile=512"])
    address = address_of(shunter)
    script = f"echo up; {UNTIL_GO}; echo down"
    with shunter.start("run", "--", "sh", "-c", script) as run, contextlib.ExitStack() as crowd:
        assert run.stdout.readline() == "[workerpool0-0] up\n"
        for number in range(600):
            crowd.enter_context(socket.create_connection(address)).sendall(opening)
            if number % 20 == 0:
                assert shunter.http("GET", JOBS).status == 200
        assert "done" in shunter("run", "--", sys.executable, "-c", "print('done')").stdout
        (shunter.work.parent / "go").touch()
        assert run.stdout.read() == "[workerpool0-0] down\n"


def test_when_every_connection_is_at_work_the_next_is_told_the_limit(make_shunter):
    shunter = make_shunter(wrapper=[*CAP, "prlimit", "--nofile=256"])
    head = (
        f"POST {JOBS} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\nExpect: 100-continue\r\n"
        f"Authorization: Bearer {shunter.variables['SHUNTER_TOKEN']}\r\n\r\n"
    )
    with contextlib.ExitStack() as crowd:
        for _ in range(32):
            client = crowd.enter_context(socket.create_connection(address_of(shunter)))
            client.sendall(head.encode())
            assert b"100 Continue" in client.recv(100)
        with socket.create_connection(address_of(shunter)) as late:
            assert b"Over the limit of 32 connections" in late.recv(1000)
    assert json.loads(shunter("--json", "jobs", "list").stdout) == []
