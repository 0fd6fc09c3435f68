"""`shunter build`, with real podman and docker and Debian's registry, inside beds/containers.sh."""

import json

import pytest
from engines import BASE, REGISTRY, running_bed
from harness import PROGRAM, ROOT, write_files
from nas_jobs import metrics_of, widths


@pytest.fixture(scope="module")
def bed():
    with running_bed("containers") as made:
        made.start_registry()
        yield made


def pull_and_run(bed, engine, image, *words):
    """With the other engine, which has the image only if the registry does."""
    if engine == "docker":
        bed("podman", "pull", "--tls-verify=false", image)
    return bed("podman" if engine == "docker" else "docker", "run", "--rm", image, *words).stdout


@pytest.mark.parametrize("engine", ["podman", "docker"])
def test_a_folder_and_a_base_become_an_image_that_runs(bed, folder, engine):
    backend = (ROOT / "src/client/launcher/embedded/shunter_backend.py").read_text()
    library = {
        "library/pyproject.toml": '[build-system]\nrequires=[]\nbuild-backend="b"\n'
        'backend-path=["."]',
        "library/b.py": backend,
        "library/PKG-INFO": "Metadata-Version: 2.1\nName: needed\nVersion: 0\n",
        "library/files/needed.py": "X = 'installed'",
    }
    script = "import os, sys, needed; print(needed.X, os.path.exists('.env'), sys.argv[1:])"
    code = {
        "code/train.py": script,
        "code/requirements.txt": "../library\npip>1",
        "code/.env": "A=1",
    }
    write_files(folder, {**library, **code})
    image = f"{REGISTRY}/from-code/{engine}:v1"
    built = bed(
        PROGRAM,
        "build",
        "code",
        "--base",
        BASE,
        "--tag",
        image,
        "--push",
        "--engine",
        engine,
        cwd=folder,
    )
    assert built.stdout == image + "\n"
    assert pull_and_run(bed, engine, image, "-x") == "installed False ['-x']\n"


@pytest.mark.parametrize("engine", ["podman", "docker"])
def test_a_dockerfile_is_built_with_its_arguments_under_each_tag(bed, folder, engine):
    text = f'FROM {BASE}\nARG WORD\nCOPY a /a\nRUN echo "$WORD" >> /a\nCMD ["cat", "/a"]'
    write_files(folder, {"Dockerfile": text, "a": "copied "})
    tags = [f"--tag={REGISTRY}/from-file/{engine}:{tag}" for tag in ("one", "two")]
    bed(PROGRAM, "build", *tags, "--build-arg=WORD=a $b", "--push", "--engine", engine, cwd=folder)
    assert pull_and_run(bed, engine, tags[1].removeprefix("--tag=")) == "copied a $b\n"


def test_a_failed_build_is_not_pushed(bed, folder):
    write_files(folder, {"Dockerfile": f"FROM {BASE}\nRUN false"})
    run = bed(PROGRAM, "build", "-t", f"{REGISTRY}/failed", "--push", cwd=folder, status=1)
    assert "`podman build` failed" in run.stderr
    assert "failed" not in bed("curl", "--noproxy", "*", f"{REGISTRY}/v2/_catalog").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Name the image"),
        ("-t Example.org/My-Project/x", "lower case"),
        ("-t me/trainer --push", "names no registry"),
        ("-t trainer", "has no Dockerfile"),
        ("-t trainer --module a", "need --base"),
    ],
)
def test_mistakes_are_refused_without_an_engine(shunter, words, message):
    assert message in shunter("build", *words.split(), status=2).stderr


@pytest.mark.parametrize("engine", ["podman", "docker"])
def test_a_local_nas_trial_runs_in_an_image_with_its_folders(bed, folder, engine):
    script = """
        import json, os, shutil, sys
        shutil.copy("/test_data/digits.txt", sys.argv[-1].removeprefix("--job-dir="))
        with open(os.environ["CLOUD_ML_HP_METRIC_FILE"], "w") as file:
            json.dump({os.environ["CLOUD_ML_HP_METRIC_TAG"]: sys.argv[1][-1]}, file)
    """
    write_files(folder, {"code/train.py": script, "data/digits.txt": "012", "s.json": widths(1)})
    image = f"{REGISTRY}/nas/{engine}:v1"
    bed(PROGRAM, "build", "code", "--base", BASE, "--tag", image, "--engine", engine, cwd=folder)
    words = ["--image", image, "--engine", engine, "--space", "s.json", "--data-dir", "data"]
    done = bed(PROGRAM, "--json", "nas", "local", *words, "--reward", "r", "--", "n=7", cwd=folder)
    result = json.loads(done.stdout)
    assert (result["parameters"], metrics_of(result)) == ('{"width": "0/1 (1)"}', {"r": 7})
    assert (folder / "nas_output/digits.txt").read_text() == "012"
