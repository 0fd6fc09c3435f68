"""Lock files, constraints and hashes decide the versions. Real tools write the locks."""

import subprocess
import sys

import pytest
from harness import write_files
from projects import LOCK_TOOLS, printed

SHOW = """
    import importlib, importlib.util
    names = filter(importlib.util.find_spec, ["direct", "deep", "windows", "plots"])
    print(*(name + importlib.import_module(name).VERSION for name in names))
"""
PROJECT = """
    [project]
    name = "own"
    version = "1"
    requires-python = ">=3.9"
    dependencies = ["direct"]
    optional-dependencies.charts = ["plots"]
    [tool.poetry]
    package-mode = false
    source = [{name = "own", url = "INDEX"}]
    [tool.pdm]
    source = [{name = "pypi", url = "INDEX"}]
"""
PIPFILE = """
    source = [{name = "own", url = "INDEX", verify_ssl = false}]
    packages.direct = "*"
    charts.plots = "*"
"""
LOCKING = {
    "uv.lock": "uv lock",
    "poetry.lock": "poetry lock",
    "pdm.lock": "pdm lock -G:all",
    "Pipfile.lock": "pipenv lock",
    "pylock.toml": "uv pip compile pyproject.toml --universal --extra=charts -o pylock.toml",
}


@pytest.fixture
def project(shunter, index):
    index.hashes = {
        "direct": index.publish("direct", "1", ["deep", "windows ; sys_platform == 'win32'"]),
        **{name: index.publish(name, "1") for name in ("deep", "windows", "plots")},
    }
    write_files(shunter.work, {"train.py": SHOW})
    return shunter.work


def publish_newer(index):
    index.publish("direct", "2", ["deep"])
    for name in ("deep", "plots"):
        index.publish(name, "2")


def add_uv(shunter):
    folder = shunter.work.parent / "bin"
    folder.mkdir()
    (folder / "uv").symlink_to(LOCK_TOOLS / "uv")
    shunter.environment["PATH"] += f":{folder}"


def lock(shunter, index, name):
    file, text = ("Pipfile", PIPFILE) if name == "Pipfile.lock" else ("pyproject.toml", PROJECT)
    write_files(shunter.work, {file: text.replace("INDEX", index.url)})
    tool, *words = LOCKING[name].split()
    quiet = {"PDM_CHECK_UPDATE": "0", "PDM_USE_VENV": "0", "POETRY_VIRTUALENVS_CREATE": "0"}
    environment = {**shunter.environment, **quiet, "PIPENV_PYTHON": sys.executable}
    subprocess.run([LOCK_TOOLS / tool, *words], cwd=shunter.work, env=environment, check=True)
    if name == "uv.lock":
        add_uv(shunter)


@pytest.mark.parametrize("name", LOCKING)
def test_a_lock_decides_the_versions(shunter, index, project, name):
    lock(shunter, index, name)
    publish_newer(index)
    # An old export beside a lock does not count.
    write_files(project, {"requirements.txt": "direct==2"})
    if name == "pylock.toml":
        assert printed(shunter("run", "train.py")) == "direct1 deep1 plots1"
        return
    assert printed(shunter("run", "train.py")) == "direct1 deep1"
    assert printed(shunter("run", "train.py", "--extra=charts")) == "direct1 deep1 plots1"
    assert "chartz" in shunter("run", "train.py", "--extra=chartz", status=2).stderr


@pytest.mark.parametrize("name", ["uv.lock", "poetry.lock"])
def test_a_file_that_differs_from_its_hash_is_not_installed(shunter, index, project, name):
    lock(shunter, index, name)
    index.publish("deep", "1", program="VERSION = ' forged'")
    subprocess.run(["rm", "-rf", shunter.work.parent / ".cache"], check=True)
    run = shunter("run", "train.py", status=1)
    assert index.hashes["deep"].removeprefix("sha256:") in run.stdout + run.stderr
    assert "forged" not in run.stdout


@pytest.mark.parametrize("name", ["uv.lock", "poetry.lock"])
def test_a_lock_that_is_out_of_date_is_refused(shunter, index, project, name):
    lock(shunter, index, name)
    file = project / "pyproject.toml"
    text = file.read_text()
    for wanted, named in [('"direct", "added"', "added"), ('"Direct[a] (>=2)"', "direct >=2")]:
        file.write_text(text.replace('["direct"]', f"[{wanted}]"))
        said = shunter("run", "train.py", status=2).stderr
        assert f'{name}. It is out of date: the project needs "{named}"' in said


def test_a_lock_that_was_made_from_a_folder_of_wheels(shunter, index, project):
    write_files(project, {"pyproject.toml": PROJECT})
    folders = [f"--find-links={path}" for path in index.folder.iterdir()]
    command = [LOCK_TOOLS / "uv", "lock", "--no-index", *folders]
    subprocess.run(command, cwd=project, env=shunter.environment, check=True)
    add_uv(shunter)
    publish_newer(index)
    assert printed(shunter("run", "train.py", env={"PIP_NO_INDEX": "1"})) == "direct1 deep1"


def test_uv_installs_only_what_the_machine_lacks_and_only_once(shunter, index, project):
    index.publish("pytest", pytest.__version__, program="1 / 0")
    index.publish("direct", "1", ["deep", "pytest"])
    lock(shunter, index, "uv.lock")
    run = shunter("run", "train.py")
    assert "+ deep==1" in run.stdout + run.stderr
    assert "+ pytest" not in run.stdout + run.stderr
    again = "import os, pytest, deep; os.system('./tool')"
    write_files(project, {"train.py": again, "tool": "#!/bin/sh\necho again"})
    (project / "tool").chmod(0o755)
    run = shunter("run", "train.py")
    assert (printed(run), "deep==1" in run.stdout + run.stderr) == ("again", False)
    installers = shunter.state.glob("environments/*/lib/*/*/shunter_code-*/INSTALLER")
    assert {file.read_text() for file in installers} == {"uv"}


def test_a_member_of_a_workspace_takes_the_lock_at_its_top(shunter, index, project):
    member = "[project]\nname = '{}'\nversion = '1'\ndependencies = {}\n"
    built = "[build-system]\nrequires = ['hatchling']\nbuild-backend = 'hatchling.build'\n"
    files = {
        "pyproject.toml": "[tool.uv]\nworkspace.members = ['*_part']\nsources.lib.workspace = true",
        "app_part/pyproject.toml": member.format("app", ["lib"]),
        "app_part/train.py": "import lib; print(lib.VERSION)",
        "lib_part/pyproject.toml": member.format("lib", ["deep"]) + built,
        "lib_part/lib/__init__.py": "from deep import VERSION",
    }
    write_files(project, files)
    subprocess.run([LOCK_TOOLS / "uv", "lock"], cwd=project, env=shunter.environment, check=True)
    add_uv(shunter)
    publish_newer(index)
    assert printed(shunter("run", "app_part/train.py")) == "1"


def test_a_lock_of_poetry_1_has_no_markers_but_on_its_dependencies(shunter, index, project):
    entry = "[[package]]\nname = '{}'\nversion = '1'\nfiles = [{{file = 'a', hash = '{}'}}]\n"
    text = "".join(entry.format(name, index.hashes[name]) for name in reversed(index.hashes))
    text += "[package.dependencies]\ndeep = '*'\n"
    text += "windows = {version = '*', markers = 'sys_platform == \"win32\"'}\n"
    text += "[extras]\ncharts = ['plots']\n[metadata]\nlock-version = '2.0'"
    own = "[tool.poetry.dependencies]\npython = '^3.9'\ndirect = '^1'\n"
    own += "plots = {version = '*', optional = true}"
    write_files(project, {"pyproject.toml": own})
    assert "Run `poetry lock`" in shunter("run", "train.py", status=2).stderr
    (project / "poetry.lock").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    publish_newer(index)
    assert printed(shunter("run", "train.py")) == "direct1 deep1"
    assert printed(shunter("run", "train.py", "--extra=charts")) == "direct1 deep1 plots1"


def test_constraints_hold_for_requirements_and_for_a_projects_own_build(shunter, index, project):
    publish_newer(index)
    setup = (
        "import setuptools; setuptools.setup(name='own', py_modules=[], install_requires='plots')"
    )
    files = {"requirements.txt": "-c pins.txt\ndirect", "pins.txt": "deep<2\nplots==1\nwindows==1"}
    write_files(project, {**files, "setup.py": setup})
    assert printed(shunter("run", "train.py")) == "direct2 deep1 plots1"
    write_files(project, {"pins.txt": "deep"})
    assert printed(shunter("run", "train.py")) == "direct2 deep2 plots2"


@pytest.mark.parametrize("forged", [False, True])
def test_hashes_are_checked_where_no_shunter_runs(index, project, as_on_vertex, forged):
    lines = [f"{name}==1 \\\n  --hash={index.hashes[name]}\n" for name in ("direct", "deep")]
    write_files(project, {"requirements.txt": "".join(lines)})
    publish_newer(index)
    if forged:
        index.publish("deep", "1", program="VERSION = ' forged'")
    run = as_on_vertex("train.py", "--requirements=plots")
    assert (run.returncode, "DO NOT MATCH THE HASHES" in run.stderr) == (forged, forged)
    assert forged or run.stdout == "direct1 deep1 plots2\n"


def test_the_extras_of_a_project_with_no_lock(shunter, index, project):
    own = "[project]\nname = 'own'\n[project.optional-dependencies]\n"
    own += "Charts = ['plots']\nall = ['own[charts]', 'deep']"
    write_files(project, {"pyproject.toml": own, "requirements.txt": "-e .[all]"})
    assert printed(shunter("run", "train.py")) == "deep1 plots1"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"uv.lock": "version = 1"}, "uv is not on PATH"),
        ({"uv.lock": "", "poetry.lock": ""}, "--requirements: uv.lock or poetry.lock"),
        ({"pixi.lock": ""}, "locks conda packages"),
        ({"poetry.lock": "\n<<<<<<< HEAD"}, "poetry.lock:2: "),
        ({"requirements.txt": "a==1 --hash=sha256:0\nb"}, 'requirements.txt:2: "b" has no --hash'),
        ({"requirements.txt": "a>1 --hash=sha256:0"}, "it needs one version"),
        ({"requirements.txt": "-c none.txt"}, "none.txt: No such file"),
    ],
)
def test_what_cannot_decide_the_versions_is_refused(shunter, files, message):
    write_files(shunter.work, {"train.py": "", **files})
    path = {"PATH": f"{sys.prefix}/bin"}
    assert message in shunter("run", "train.py", env=path, status=2).stderr
