"""The pytest fixture of the Python package, in a user's own test run."""

import subprocess
import sys

from harness import PROGRAM, processes_with, write_files

THEIR_TESTS = """
    import os
    import socket
    import pytest
    from google.cloud import aiplatform

    @pytest.mark.parametrize("turn", [1, 2])
    def test_each_has_an_empty_service_that_the_sdk_reaches(shunter_service, turn):
        assert socket.getaddrinfo.__module__ == "_shunter_hook"
        data = shunter_service.bucket("data")
        assert (list(data.iterdir()), aiplatform.CustomJob.list()) == ([], [])
        shunter_service("run", "--", "touch", "/gcs/data/made")
        assert (data / "made").exists()
        shunter_service("submit", "--", "sleep", "299.5")
        assert len(aiplatform.CustomJob.list()) == 2

    def test_others_are_left_alone():
        assert "https_proxy" not in os.environ
        assert socket.getaddrinfo.__module__ == "socket"

    class TestConfigured:
        @pytest.fixture
        def shunter_config(self):
            return {"project": "mine"}

        def test_project(self, shunter_service):
            assert shunter_service.project == "mine"
"""


def test_it_gives_each_test_a_service_and_leaves_nothing(shunter):
    write_files(shunter.work, {"test_theirs.py": THEIR_TESTS, "tmp/.keep": ""})
    variables = {
        **shunter.environment,
        "SHUNTER_PROGRAM": PROGRAM,
        "TMPDIR": str(shunter.work / "tmp"),
    }
    run = subprocess.run(
        [sys.executable, "-m", "pytest"],
        cwd=shunter.work,
        env=variables,
        capture_output=True,
        text=True,
    )
    assert " 4 passed" in run.stdout, run.stdout
    assert processes_with("sleep 299.5") + processes_with(str(shunter.work)) == []
    assert list(shunter.work.glob("tmp/shunter-*")) == []
