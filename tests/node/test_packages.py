"""Python packages, and jobs that run pip themselves."""

import io
import subprocess
import tarfile

from harness import pool

TASK = "import os, sys, pytest; print(MESSAGE, os.environ['RANK'], sys.argv[1:])"


def publish(shunter, message, requires=()):
    """Puts a source archive of the package `trainer` in a bucket."""
    files = {
        "setup.py": "import setuptools\n"
        f"setuptools.setup(name='trainer', version='1', packages=['trainer'], "
        f"install_requires={list(requires)})",
        "trainer/__init__.py": "",
        "trainer/task.py": TASK.replace("MESSAGE", repr(message)),
    }
    with tarfile.open(shunter.bucket("code") / "trainer.tar.gz", "w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mtime = len(text), 1_700_000_000
            archive.addfile(member, io.BytesIO(text.encode()))


def package_pool(uri="gs://code/trainer.tar.gz"):
    spec = {
        "executorImageUri": "host",
        "packageUris": [uri],
        "pythonModule": "trainer.task",
        "args": ["--epochs=2"],
    }
    return {
        "replicaCount": 1,
        "machineSpec": {"machineType": "n1-standard-4"},
        "pythonPackageSpec": spec,
    }


def can_import(shunter, module):
    return (
        subprocess.run(["python3", "-c", f"import {module}"], env=shunter.environment).returncode
        == 0
    )


def test_a_package_installs_once_offline_and_again_when_its_content_changes(shunter):
    publish(shunter, "first", requires=["pytest"])
    both = shunter.run(package_pool(), package_pool()).stdout
    assert "[workerpool0-0] first 0 ['--epochs=2']" in both
    assert (
        len({line.split()[0] for line in both.splitlines() if "Successfully installed" in line})
        == 1
    )
    assert shunter.run(package_pool()).stdout == "[workerpool0-0] first 0 ['--epochs=2']\n"
    publish(shunter, "second")
    assert "second 0" in shunter.run(package_pool()).stdout
    assert not can_import(shunter, "trainer")


def test_a_failed_install_fails_the_replica_and_is_not_cached(shunter):
    missing = shunter.run(package_pool("gs://code/typo.tar.gz"), status=1).stderr
    assert "The package /gcs/code/typo.tar.gz does not exist" in missing
    publish(shunter, "never", requires=["no-such-requirement"])
    error = shunter.run(package_pool(), status=1).stderr.split("error: Job")[1]
    assert "Cannot install /gcs/code/trainer.tar.gz" in error
    assert "no-such-requirement" in error
    assert list(shunter.state.glob("environments/*/ready")) == []


def test_a_job_that_runs_pip_does_not_change_the_users_python(shunter):
    publish(shunter, "installed")
    for flag in ("", "--user"):
        script = f"""
            pip install -q {flag} --no-build-isolation /gcs/code/trainer.tar.gz
            python3 -m trainer.task
        """
        assert "installed 0" in shunter.run(pool(script)).stdout
    assert not can_import(shunter, "trainer")
