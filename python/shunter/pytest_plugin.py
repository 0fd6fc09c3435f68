"""The `shunter_service` fixture: an empty service for each test, with Google's clients on it.

pytest loads this by itself once the package is installed.
"""

import importlib.util
import json
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

# Clients read their trusted roots and credentials once in a process, so these outlast a test.
_KEPT = {"certificates.json", "port", "programs", "shells", "token", "environments"}
_ENDED = {"JOB_STATE_SUCCEEDED", "JOB_STATE_FAILED", "JOB_STATE_CANCELLED"}


class Service:
    """A running service. The test's environment points at it, and so does any child process's."""

    def __init__(self, program: str, state: Path) -> None:
        self.program = program
        self.state = state
        self.variables: dict[str, str] = {}

    @property
    def url(self) -> str:
        return self.variables["SHUNTER_URL"]

    @property
    def project(self) -> str:
        return self.variables["GOOGLE_CLOUD_PROJECT"]

    @property
    def region(self) -> str:
        return self.variables["GOOGLE_CLOUD_REGION"]

    def __call__(self, *words: object, check: bool = True) -> subprocess.CompletedProcess[str]:
        """Runs `shunter WORDS...`. Unless `check` is false, a failure fails the test."""
        command = [self.program, "--state", str(self.state), *map(str, words)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if check and done.returncode != 0:
            output = done.stdout + done.stderr
            pytest.fail(f"shunter {' '.join(command[3:])} exited {done.returncode}:\n{output}")
        return done

    def json(self, *words: object) -> Any:  # noqa: ANN401
        return json.loads(self("--json", *words).stdout)

    def bucket(self, name: str) -> Path:
        """Makes the bucket if need be, and returns its folder, whose files are its objects."""
        folder = self.state / "buckets" / name
        folder.mkdir(exist_ok=True)
        return folder


def _clear(service: Service) -> None:
    live = [job for job in service.json("jobs", "list", "--all") if job["state"] not in _ENDED]
    if live:
        service("jobs", "cancel", *(job["name"] for job in live))
    service("stop")
    for entry in service.state.iterdir():
        if entry.name not in _KEPT:
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()


def _run_hook(service: Service, monkeypatch: pytest.MonkeyPatch) -> None:
    """Keeps libraries that ignore proxies away from Google, in this process too."""
    # Setting these makes monkeypatch undo the hook's changes after the test.
    monkeypatch.setattr(socket, "getaddrinfo", socket.getaddrinfo)
    monkeypatch.setattr(socket.socket, "connect", socket.socket.connect)
    file = Path(service.variables["HTTPLIB2_CA_CERTS"]).with_name("sitecustomize.py")
    spec = importlib.util.spec_from_file_location("_shunter_hook", file)
    if spec and spec.loader and file.exists():
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


@pytest.fixture(scope="session")
def _shunter_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="shunter-") as name:
        yield Path(name)


@pytest.fixture
def shunter_config() -> dict[str, Any]:
    """The service's configuration. Override this fixture to change it."""
    return {}


@pytest.fixture
def shunter_service(
    _shunter_folder: Path, shunter_config: dict[str, Any], monkeypatch: pytest.MonkeyPatch
) -> Iterator[Service]:
    """A service with no jobs and no buckets. Jobs that are still live at the end are cancelled."""
    program = os.environ.get("SHUNTER_PROGRAM") or shutil.which("shunter")
    if not program:
        pytest.fail("There is no shunter on PATH. Add it, or name it in SHUNTER_PROGRAM.")
    config = _shunter_folder / "config.yaml"
    config.write_text(json.dumps({"stopGrace": "2s", **shunter_config}))
    monkeypatch.setenv("SHUNTER_CONFIG", str(config))

    service = Service(program, _shunter_folder / "state")
    service.variables = service.json("env")
    for line in service("env").stdout.splitlines():
        if line.startswith("unset "):
            monkeypatch.delenv(line.removeprefix("unset "), raising=False)
    for name, value in service.variables.items():
        monkeypatch.setenv(name, value)
    _run_hook(service, monkeypatch)
    yield service
    _clear(service)
