"""A project runs as it does at home, whatever its layout and its build system."""

import subprocess
import sys

import pytest
from harness import ROOT, write_files
from projects import commit, git, printed, write_wheel

# It finds its settings in both usual ways: from the current folder, and from its own file.
TRAIN = """
    import pathlib
    from own import model
    beside = pathlib.Path(model.__file__).parents[DEPTH] / "configs/base.yaml"
    print(model.NAME, open("configs/base.yaml").read(), beside.read_text())
"""
FACTS = "[project]\nname = 'own'\nversion = '1.2'\n[project.scripts]\nown-tool = 'own.model:main'\n"
MODEL = "NAME = 'tiny'\ndef main(): print('tool of', NAME)"


def built_by(backend, *requires):
    return f"[build-system]\nrequires = {list(requires)}\nbuild-backend = '{backend}'\n"


HATCH = built_by("hatchling.build", "hatchling")
POETRY = built_by("poetry.core.masonry.api", "poetry-core")
BUILD_SYSTEMS = {
    "none": {"requirements.txt": ""},
    "setuptools": {"pyproject.toml": built_by("setuptools.build_meta", "setuptools") + FACTS},
    "setup.py": {"setup.py": "import setuptools; setuptools.setup(name='own', version='1')"},
    "hatchling": {"pyproject.toml": HATCH + FACTS},
    "hatchling, built": {
        "pyproject.toml": HATCH
        + "[project]\nname = 'own'\ndynamic = ['version']\n[tool.hatch.version]\npath = 'v.py'",
        "v.py": "__version__ = '1'",
    },
    "poetry": {"pyproject.toml": POETRY + FACTS},
    "poetry, built": {
        "pyproject.toml": POETRY + "[tool.poetry]\nname = 'own'\nversion = '1'\n"
        "[tool.poetry.dependencies]\npytest = '*'"
    },
}


def write_project(folder, system, package="src/own"):
    train = TRAIN.replace("DEPTH", str(package.count("/") + 1))
    code = {"__init__.py": "", "model.py": MODEL, "train.py": train}
    files = {f"{package}/{name}": text for name, text in code.items()}
    write_files(folder, {**files, "scripts/train.py": train, "configs/base.yaml": "seven"})
    write_files(folder, BUILD_SYSTEMS[system])


@pytest.mark.parametrize("system", BUILD_SYSTEMS)
def test_a_src_layout_runs_by_each_natural_command(shunter, system):
    write_project(shunter.work, system)
    for how in ("src/own/train.py", "scripts/train.py", ". -m own.train", "-m scripts.train"):
        run = shunter("run", *how.split())
        assert printed(run) == "tiny seven seven"
        assert "Traceback" not in run.stdout + run.stderr


@pytest.mark.parametrize("system", ["none", "hatchling", "poetry, built"])
def test_a_flat_layout_runs_from_outside_the_project_too(shunter, system):
    write_project(shunter.work / "code", system, package="own")
    for how in ("code/own/train.py", "code/scripts/train.py", "code -m own.train"):
        assert printed(shunter("run", *how.split())) == "tiny seven seven"


def test_a_plain_project_has_its_version_and_commands_and_is_never_built(shunter):
    write_project(shunter.work, "hatchling")
    program = (
        "import importlib.metadata as m, os; os.system(f'echo {m.version(\"own\")} $(own-tool)')"
    )
    for name in ("tiny", "edited"):
        write_files(
            shunter.work, {"go.py": program, "src/own/model.py": MODEL.replace("tiny", name)}
        )
        run = shunter("run", "go.py")
        assert printed(run) == f"1.2 tool of {name}"
    assert len(run.stdout.splitlines()) == 1


def test_a_script_imports_and_starts_as_python_would_have_it(shunter):
    """Its neighbours hide installed packages, and the top of the project hides neither."""
    show = "import os, sys, pytest, helper\n"
    show += "print(pytest.X, helper.X, __spec__, open('here').read(), sys.argv[1:])"
    files = {"v1.2/a.b.py": show, "v1.2/pytest.py": "X = 1", "v1.2/helper.py": "X = 2"}
    write_files(shunter.work, {**files, "helper.py": "X = 3", "here": "top", "v1.2/here": "sub"})
    commit(shunter.work)
    assert printed(shunter("run", "v1.2/a.b.py", "--", "-m", "")) == "1 2 None top ['-m', '']"
    shunter.work /= "v1.2"
    assert printed(shunter("run", "a.b.py")) == "1 2 None sub []"


def test_a_module_of_a_package_is_not_hidden_by_its_neighbours(shunter):
    files = {"own/__init__.py": "", "own/pytest.py": "1 / 0", "own/near.py": "", ".git/HEAD": ""}
    write_files(shunter.work, {**files, "own/go.py": "import own.near, pytest; print('ran')"})
    assert printed(shunter("run", "own/go.py")) == "ran"


def test_the_users_pythonpath_leads_to_the_jobs_copy(shunter):
    show = "import os, util; print(util.__file__ == os.path.abspath('lib/util.py'))"
    write_files(shunter.work, {"lib/util.py": "", "train.py": show})
    assert printed(shunter("run", "train.py", env={"PYTHONPATH": f"{shunter.work}/lib"})) == "True"


def test_what_a_build_makes_lies_beside_the_sources(shunter):
    setup = """
        from setuptools import Extension, setup
        setup(name="own", version="1", packages=["own"], package_dir={"": "python"},
              ext_modules=[Extension("own.fast", ["fast.c"])])
    """
    train = """
        import ctypes, pathlib, own
        here = pathlib.Path(own.__file__).parent
        [library] = here.glob("fast.*.so")
        print(ctypes.CDLL(library).answer(), (here / "../../fast.c").exists())
    """
    files = {"setup.py": setup, "fast.c": "int answer() { return 42; }", "tools/train.py": train}
    write_files(shunter.work, {**files, "python/own/__init__.py": "X = 1"})
    run = shunter("run", "tools/train.py")
    assert printed(run) == "42 True"
    assert "working files" not in run.stderr


def test_a_version_from_git_survives_packaging(shunter):
    project = built_by("hatchling.build", "hatchling", "hatch-vcs")
    project += (
        "[project]\nname = 'own'\ndynamic = ['version']\n[tool.hatch.version]\nsource = 'vcs'\n"
    )
    project += "[tool.hatch.build.hooks.vcs]\nversion-file = 'src/own/_version.py'"
    train = "from own import _version; print(_version.version)"
    write_files(
        shunter.work, {"pyproject.toml": project, "src/own/__init__.py": "", "go.py": train}
    )
    commit(shunter.work)
    git(shunter.work, "tag", "v3.4")
    assert printed(shunter("run", "go.py")) == "3.4"


def test_a_build_tool_that_the_machine_lacks_is_fetched_with_no_traceback(shunter):
    backend = (ROOT / "src/client/launcher/embedded/shunter_backend.py").read_text()
    write_wheel(shunter.work / "wheels", "rare_tool", backend)
    files = {
        "pyproject.toml": built_by("rare_tool", "rare_tool"),
        "PKG-INFO": "Metadata-Version: 2.1\nName: own\nVersion: 0\n",
        "files/made.py": "X = 'built'",
        "requirements.txt": "-f ../wheels",
        "train.py": "import made; print(made.X)",
    }
    write_files(shunter.work / "code", files)
    run = shunter("run", "code/train.py")
    assert printed(run) == "built"
    assert "Traceback" not in run.stdout + run.stderr


def test_a_broken_build_shows_its_cause(shunter):
    write_files(shunter.work, {"setup.py": "raise SystemExit('no nvcc here')", "train.py": ""})
    run = shunter("run", "train.py", status=1)
    assert "no nvcc here" in run.stdout + run.stderr


def test_tracked_files_are_packaged_whatever_is_ignored(shunter):
    show = "import pathlib; print(*sorted(map(str, pathlib.Path().rglob('*.txt'))))"
    tracked = ["data/kept.txt", "data/deep/kept.txt", "kept.txt", "too_big.txt"]
    rules = {".gitignore": "data/\n*.txt\n", ".gcloudignore": "too_big.txt"}
    write_files(shunter.work, {"train.py": show, **rules, **dict.fromkeys(tracked, "")})
    commit(shunter.work)
    write_files(shunter.work, dict.fromkeys(["data/new.txt", "data/new.bin", "new.txt"], ""))
    assert printed(shunter("run", "train.py")) == "data/deep/kept.txt data/kept.txt kept.txt"


def test_a_script_in_an_ignored_folder_takes_its_neighbours(shunter):
    write_files(shunter.work, {".gitignore": "scratch/", "model.py": "X = 1"})
    commit(shunter.work)
    program = "import model, near; print(model.X, near.X)"
    write_files(shunter.work / "scratch", {"try.py": program, "near.py": "X = 2"})
    assert printed(shunter("run", "scratch/try.py")) == "1 2"


@pytest.mark.parametrize("system", ["hatchling", "setup.py"])
def test_a_project_runs_where_no_shunter_does(shunter, as_on_vertex, system):
    write_project(shunter.work, system)
    run = as_on_vertex("scripts/train.py")
    assert run.stdout.splitlines()[-1] == "tiny seven seven"
    [versions] = shunter.work.parent.glob("output/workdir/*.versions")
    assert "\nown==1" in versions.read_text()
    assert subprocess.run([sys.executable, "-c", "import own"], capture_output=True).returncode
