import json
import site
import subprocess
import sys

import pytest
from projects import Index


@pytest.fixture
def index(shunter):
    made = Index(shunter.work.parent / "index")
    del shunter.environment["PIP_NO_INDEX"]
    # So that nothing asks PyPI.
    shunter.environment |= {"PIP_INDEX_URL": made.url, "UV_DEFAULT_INDEX": made.url}
    yield made
    made.close()


@pytest.fixture
def as_on_vertex(shunter):
    """Submits code, and then installs and runs the job by hand, in the steps that Vertex takes."""

    def run(*words):
        home = shunter.work.parent
        submitted = shunter("--json", "submit", "--image=example.org/none", *words, status=1)
        task = json.loads(submitted.stdout)["jobSpec"]["workerPoolSpecs"][0]["pythonPackageSpec"]
        (home / "buckets").symlink_to(shunter.state / "buckets")
        variables = {
            **shunter.environment,
            # Relative, since pip would take the spaces in the whole path for separators.
            **{v["name"]: v["value"].replace("/gcs/", "../buckets/") for v in task.get("env", [])},
            "CLOUD_ML_JOB_ID": "7",
            "AIP_MODEL_DIR": f"{home}/output/model/",
        }
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", home / "image"], check=True)
        [packages] = home.glob("image/lib/*/site-packages")
        (packages / "image.pth").write_text(site.getsitepackages()[0])
        (home / "container").mkdir()

        def python(*arguments):
            command = [home / "image/bin/python3", "-m", *arguments]
            options = {"cwd": home / "container", "capture_output": True, "text": True}
            return subprocess.run(command, env=variables, **options)

        for uri in task["packageUris"]:
            path = uri.replace("gs://", "../buckets/")
            installed = python("pip", "install", "--no-build-isolation", path)
            if installed.returncode != 0:
                return installed
        return python(task["pythonModule"], *task.get("args", []))

    return run
