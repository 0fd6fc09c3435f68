"""The real program, with a state folder of its own, and small tools for driving it."""

import contextlib
import http.client
import json
import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
import urllib.parse
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("SHUNTER_PROGRAM", str(ROOT / "build/shunter"))
PARENT = "projects/local-project/locations/us-central1"
ENDED = {"JOB_STATE_SUCCEEDED", "JOB_STATE_FAILED", "JOB_STATE_CANCELLED"}
UNTIL_GO = 'until test -e "$HOME/go"; do sleep 0.02; done'


def require(condition, reason):
    """Skips a test that this machine cannot run. In CI, which has everything, it fails instead."""
    if not condition:
        (pytest.fail if os.environ.get("SHUNTER_TEST_NO_SKIPS") else pytest.skip)(reason)


def wait_for(probe, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"waited {seconds} s"
        time.sleep(0.02)
    return result


def processes_with(text):
    """The ids of the live processes whose command line holds `text`."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if text.encode() in (process / "cmdline").read_bytes().replace(b"\0", b" "):
                found.append(int(process.name))
        except OSError:
            continue
    return found


def signal_all(pids, sent=signal.SIGKILL):
    """One may be gone by its turn, having died with its parent."""
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, sent)


def pool(script, replicas=1, machine=None, **container):
    """A pool that runs a shell script, or a command given as a list."""
    command = ["sh", "-c", textwrap.dedent(script)] if isinstance(script, str) else script
    return {
        "replicaCount": replicas,
        "machineSpec": machine or {"machineType": "n1-standard-4"},
        "containerSpec": {"imageUri": "host", "command": command, **container},
    }


def python(program):
    return ["python3", "-c", textwrap.dedent(program)]


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text) if text.startswith("\n ") else text)


def make_certificate(folder, name, issuer=None):
    """Writes NAME.pem and NAME.key, for the host NAME, and returns the first."""
    file = folder / f"{name}.pem"
    signer = ["-CA", issuer, "-CAkey", issuer.with_suffix(".key")] if issuer else []
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    subject = ["-subj", f"/CN={name}", "-addext", f"subjectAltName=DNS:{name}"]
    files = ["-out", file, "-keyout", file.with_suffix(".key")]
    command = ["openssl", "req", "-x509", *key, *subject, *signer, *files]
    subprocess.run(command, check=True, capture_output=True)
    return file


class Shunter:
    def __init__(self, folder, config=None, wrapper=(), program=PROGRAM):
        self.work = folder / "work"
        self.state = folder / "state"
        self.work.mkdir()
        # So that no test depends on whether this machine has podman.
        (folder / "config.yaml").write_text(json.dumps({"executor": "process", **(config or {})}))
        self.command = [*wrapper, program]
        paths = [
            Path(sys.executable).parent,
            os.environ.get("SHUNTER_TEST_GCLOUD"),
            os.environ["PATH"],
        ]
        self.environment = {
            "PATH": os.pathsep.join(str(path) for path in paths if path),
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "SHUNTER_STATE": str(self.state),
            "SHUNTER_CONFIG": str(folder / "config.yaml"),
            "PIP_NO_INDEX": "1",
        }
        self._variables = None

    def start(self, *words, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        environment = {**self.environment, **(env or {})}
        return subprocess.Popen(
            [*self.command, *map(str, words)], env=environment, cwd=self.work, **options
        )

    def __call__(self, *words, status=0, input="", **options):
        with self.start(*words, stdin=subprocess.PIPE, **options) as process:
            out, err = process.communicate(input)
        assert status in (None, process.returncode), f"exit {process.returncode}\n{out}\n{err}"
        return subprocess.CompletedProcess(words, process.returncode, out, err)

    def json(self, *words):
        return json.loads(self("--json", *words).stdout)

    def python(self, program, **options):
        """Runs a client program under `shunter exec`."""
        return self("exec", "--", *python(program), **options)

    def job_file(self, *pools, **spec):
        file = self.work / "job.yaml"
        file.write_text(json.dumps({"workerPoolSpecs": pools, **spec}, indent=2))
        return file

    def run(self, *pools, status=0, **spec):
        return self("run", self.job_file(*pools, **spec), status=status)

    def submit(self, *pools, **spec):
        return self("submit", self.job_file(*pools, **spec)).stdout.strip()

    def job(self, name):
        return self.json("jobs", "describe", name)

    def state_of(self, name):
        return self.job(name)["state"].removeprefix("JOB_STATE_")

    def output(self, name):
        """The lines that a job's replicas wrote."""
        lines = map(json.loads, self("--json", "jobs", "logs", name).stdout.split("\n")[:-1])
        return [line["text"] for line in lines if line["task"] != "service"]

    def log(self, name):
        """All of a job's log, with what the service said."""
        return self("jobs", "logs", name).stdout

    def await_log(self, name, text, count=1, seconds=60):
        wait_for(lambda: self.log(name).count(text) >= count, seconds)

    def wait(self, name):
        """The job once it has ended."""
        self("jobs", "wait", name, "--timeout", 120, status=None)
        return self.job(name)

    def bucket(self, name):
        """Makes a bucket, and returns its folder."""
        assert self.http("POST", "/storage/v1/b", {"name": name}).status in (200, 409)
        return self.state / "buckets" / name

    @property
    def variables(self):
        self._variables = self._variables or self.json("env")
        return self._variables

    def connect(self):
        return http.client.HTTPConnection(
            urllib.parse.urlsplit(self.variables["SHUNTER_URL"]).netloc, timeout=60
        )

    def http(self, method, path, body=None, headers=None):
        """Returns the response, with its `content` read, and parsed as `data` if it is JSON."""
        connection = self.connect()
        token = {"Authorization": "Bearer " + self.variables["SHUNTER_TOKEN"]}
        body = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method, path, body, {**token, **(headers or {})})
        response = connection.getresponse()
        response.content = response.read()
        if response.content and "json" in response.getheader("Content-Type", ""):
            response.data = json.loads(response.content)
        connection.close()
        return response

    def kill_service(self):
        pid = self.json("status")["pid"]
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: pid not in processes_with("serve"))

    def kill_everything(self):
        """As a reboot does. All stop before any dies, so that none can record another's end."""
        self.kill_service()

        def none_left():
            found = processes_with(f"{self.state}/attempts/")
            signal_all(found, signal.SIGSTOP)
            signal_all(found)
            return not found

        wait_for(none_left)

    def end_attempts(self):
        """On an engine, where killing their processes would leave the engine's objects."""
        if any(self.state.glob("attempts/*")):
            live = [job["name"] for job in self.json("jobs", "list") if "endTime" not in job]
            if live:
                self("jobs", "cancel", *live)
            wait_for(lambda: not any(self.state.glob("attempts/*")), 120)

    def close(self):
        if any(self.state.glob("attempts/*")):
            live = [job["name"] for job in self.json("jobs", "list") if "endTime" not in job]
            if live:
                self("jobs", "cancel", *live)
        self("stop")
        wait_for(lambda: not processes_with(f"{self.state}/"))
        # A sanitizer's report, or an error that the service had nobody to tell.
        log = self.state / "service.log"
        lines = log.read_text().splitlines() if log.exists() else []
        assert [line for line in lines if " Serving " not in line] == []
        shutil.rmtree(self.state, ignore_errors=True)
