"""Kubeflow's lightweight components, on a machine with no container engine."""

import importlib.util
import sys

import pytest
from google.protobuf.json_format import MessageToDict
from harness import ROOT, require
from kfp import dsl
from one_task import job_of, outputs_of, start, tasks_at_end
from projects import Index

OWN_IMAGE = "python:{}.{}-slim".format(*sys.version_info)


@pytest.fixture
def index(shunter, folder):
    made = Index(folder / "index")
    del shunter.environment["PIP_NO_INDEX"]
    yield made
    made.close()


def version_of_library() -> str:
    import library

    return library.VERSION


def python_version() -> str:
    import sys

    return "{}.{}".format(*sys.version_info)


def run(shunter, function, image=OWN_IMAGE, **options):
    spec = MessageToDict(dsl.component(function, base_image=image, **options).pipeline_spec)
    for task in spec["root"]["dag"]["tasks"].values():
        del task["cachingOptions"]
    return tasks_at_end(shunter, start(shunter, spec))[function.__name__.replace("_", "-")]


def environments(shunter):
    return list(shunter.state.glob("environments/*/ready"))


def test_packages_are_installed_once_and_again_when_a_newer_one_is_out(shunter, index):
    options = {"packages_to_install": ["library"], "pip_index_urls": [index.url]}
    index.publish("library", "1")
    assert outputs_of(run(shunter, version_of_library, **options)) == {"Output": "1"}
    # With the wheel gone, a second install would fail.
    for wheel in index.folder.glob("library/*.whl"):
        wheel.unlink()
    assert outputs_of(run(shunter, version_of_library, use_venv=True, **options)) == {"Output": "1"}
    assert len(environments(shunter)) == 1
    assert importlib.util.find_spec("library") is None

    index.publish("library", "2")
    assert outputs_of(run(shunter, version_of_library, **options)) == {"Output": "2"}


def test_what_a_task_installs_or_changes_ends_with_it(shunter, index):
    def meddle() -> str:
        import pathlib
        import subprocess

        import library

        pathlib.Path(library.__file__).write_text("VERSION = 'changed'")
        subprocess.check_call(["pip", "install", "extra"])
        program = "import extra, library; print(extra.VERSION, library.VERSION, end='')"
        return subprocess.check_output(["python", "-c", program], text=True)

    def look() -> str:
        import importlib.util

        import library

        return f"{importlib.util.find_spec('extra')} {library.VERSION}"

    shunter.environment["PIP_INDEX_URL"] = index.url
    index.publish("library", "1")
    index.publish("extra", "7")
    options = {"packages_to_install": ["library==1"]}
    assert outputs_of(run(shunter, meddle, **options)) == {"Output": "7 changed"}
    assert outputs_of(run(shunter, look, **options)) == {"Output": "None 1"}
    assert len(environments(shunter)) == 1
    assert importlib.util.find_spec("extra") is None


def test_uv_installs_where_pip_has_no_settings(shunter, index, folder):
    uv = ROOT / "build/lock-tools/bin/uv"
    require(uv.exists(), "needs uv")
    (folder / "bin").mkdir()
    (folder / "bin/uv").symlink_to(uv)
    shunter.environment["PATH"] += f":{folder}/bin"
    shunter.environment["PIP_CONFIG_FILE"] = "/dev/null"
    index.publish("library", "1")
    options = {"packages_to_install": ["library==1"], "pip_index_urls": [index.url]}
    task = run(shunter, version_of_library, install_kfp_package=False, **options)
    assert outputs_of(task) == {"Output": "1"}
    [installer] = shunter.state.glob("environments/*/lib/*/site-packages/library-*/INSTALLER")
    assert installer.read_text().strip() == "uv"


def test_a_package_that_cannot_be_had_fails_the_task_with_pips_words(shunter, bucket):
    task = run(shunter, python_version, packages_to_install=["no-such-library"])
    assert task["state"] == "FAILED"
    assert "No matching distribution found for no-such-library" in shunter.log(job_of(task))
    assert environments(shunter) == []


def test_another_python_than_the_images_is_told_of(shunter, bucket):
    task = run(shunter, python_version, image="python:3.99")
    assert outputs_of(task) == {"Output": python_version()}
    told = f"The image has Python 3.99, and the task runs on this machine's {python_version()}"
    assert shunter.log(job_of(task)).count(told) == 1
