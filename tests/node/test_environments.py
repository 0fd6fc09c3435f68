"""Jobs share installed packages, but never each other's changes, and never stale ones."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from harness import ROOT, python, wait_for, write_files
from projects import Index

SHOW = "import extra; print('extra is', extra.VALUE)"
INSTALL = """
    import importlib.util, subprocess, sys
    print("had", importlib.util.find_spec("extra") is not None)
    subprocess.run([sys.executable, "-m", "p" + "ip", "install", "-q", *sys.argv[1:]], check=True)
    subprocess.run([sys.executable, "-c", "import extra"], check=True)
"""


def make_wheel(folder, version, value=None):
    folder.mkdir(parents=True, exist_ok=True)
    path, info = folder / f"extra-{version}-py3-none-any.whl", f"extra-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("extra.py", f"VALUE = {value or version!r}")
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: extra\nVersion: {version}"
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    return path


@pytest.fixture
def own_python(shunter):
    """The user's Python is an environment that the test may look into."""
    folder = shunter.work.parent / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    site = next(folder.glob("lib/*/site-packages"))
    (site / "pip").symlink_to(Path(pytest.__file__).parent.parent / "pip")
    shunter.environment["PATH"] = f"{folder}/bin:{shunter.environment['PATH']}"
    return site


@pytest.fixture
def index(folder):
    made = Index(folder / "index")
    yield made
    made.close()


def test_what_a_program_installs_ends_with_its_job(shunter, own_python):
    wheel = make_wheel(shunter.work.parent, "1")
    write_files(shunter.work, {"code/train.py": INSTALL})
    commands = [("--", "python3", "code/train.py"), ("code", "--")]
    commands += [("--", own_python.parents[2] / "bin/python", "code/train.py")]
    for command in commands * 2:
        assert "had False" in shunter("run", *command, wheel).stdout
    assert not any(own_python.glob("extra*"))
    assert not any(shunter.state.glob("environments/**/extra*"))


def test_a_job_cannot_change_a_requirement_of_the_next(shunter):
    links = {"PIP_FIND_LINKS": make_wheel(shunter.work / "wheels", "1").parent.as_uri()}
    change = SHOW + "; open(extra.__file__, 'w').write('VALUE = 999')"
    write_files(shunter.work, {"code/train.py": change, "code/requirements.txt": "extra==1"})
    for _ in range(2):
        assert "extra is 1" in shunter("run", "code", env=links).stdout


def test_bytecode_of_the_users_modules_outlasts_the_job(shunter, own_python):
    write_files(own_python, {"kept.py": "", "patched.py": ""})
    program = f"open({str(own_python / 'patched.py')!r}, 'w').write('1'); import kept, patched"
    shunter("run", "--", *python(program))
    wait_for(lambda: not any(shunter.state.glob("attempts/*")))
    assert [path.name.split(".")[0] for path in own_python.glob("__pycache__/*")] == ["kept"]
    assert (own_python / "patched.py").read_text() == ""


def test_another_index_and_a_new_release_are_noticed(shunter, index):
    def run(name, requirement):
        write_files(shunter.work, {"code/train.py": SHOW, "code/requirements.txt": requirement})
        variables = {"PIP_NO_INDEX": "0", "PIP_INDEX_URL": f"{index.url}/{name}"}
        out = shunter("run", "code", env={**variables, "PIP_NO_CACHE_DIR": "1"}).stdout
        return out.split()[-1], "Successfully installed" in out

    for name in ("public", "private"):
        make_wheel(index.folder / name / "extra", "1", name)
        assert run(name, "extra==1") == (name, True)
    assert run("public", "extra") == ("public", True)
    assert run("public", "extra") == ("public", False)
    make_wheel(index.folder / "public/extra", "2")
    assert run("public", "extra") == ("2", True)
    assert run("public", "extra==1") == ("public", False)
    index.close()
    assert run("public", "extra") == ("2", False)


def test_a_branch_that_has_moved_is_installed_again(shunter, tmp_path):
    backend = '[build-system]\nrequires=[]\nbuild-backend="b"\nbackend-path=["."]'
    files = {
        "pyproject.toml": backend,
        "b.py": (ROOT / "src/client/launcher/embedded/shunter_backend.py").read_text(),
        "PKG-INFO": "Metadata-Version: 2.1\nName: extra\nVersion: 0\n",
    }
    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run([*git, "init", "-qb", "main"], check=True)
    requirement = f"extra @ git+file://localhost{tmp_path}@main"
    write_files(shunter.work, {"code/train.py": SHOW, "code/requirements.txt": requirement})
    for value in (1, 2):
        write_files(tmp_path, {**files, "files/extra.py": f"VALUE = {value}"})
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "-qm", "Change"], check=True)
        assert f"extra is {value}" in shunter("run", "code").stdout
    assert "Successfully installed" not in shunter("run", "code").stdout


def test_a_requirement_that_left_the_users_python_is_installed(shunter, own_python):
    wheel = make_wheel(shunter.work / "wheels", "1", "from the index")
    zipfile.ZipFile(make_wheel(shunter.work, "1", "the user's")).extractall(own_python)
    write_files(shunter.work, {"code/train.py": SHOW, "code/requirements.txt": "extra==1"})
    links = {"PIP_FIND_LINKS": wheel.parent.as_uri()}
    assert "extra is the user's" in shunter("run", "code", env=links).stdout
    subprocess.run(["rm", "-r", *own_python.glob("extra*")], check=True)
    assert "extra is from the index" in shunter("run", "code", env=links).stdout
