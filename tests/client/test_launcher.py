"""`shunter run` on scripts and folders: packaging, staging and presets."""

import io
import json
import os
import pty
import random
import shutil
import subprocess
import sys
import tarfile
import time

import pytest
from harness import pool, require, write_files
from projects import printed, write_wheel

SETUP = "import setuptools; setuptools.setup(name='own', version='1', packages=['trainer'])"


def task_of(shunter, *words):
    job = json.loads(shunter("run", "--dry-run", *words).stdout)
    return job["jobSpec"]["workerPoolSpecs"][0]["pythonPackageSpec"]


def packaged(shunter, *words, status=1):
    """The archives that a job gets. Its image cannot run here, so nothing is installed."""
    run = shunter("--json", "submit", "--image=example.org/none", *words, status=status)
    uris = json.loads(run.stdout)["jobSpec"]["workerPoolSpecs"][0]["pythonPackageSpec"][
        "packageUris"
    ]
    return [shunter.state / "buckets" / uri.removeprefix("gs://") for uri in uris], run.stderr


def files_in(archive):
    with tarfile.open(archive) as opened:
        names = [name.partition("/files/shunter_code/")[2] for name in opened.getnames()]
    return set(filter(None, names))


def requirements_in(archive):
    with tarfile.open(archive) as opened:
        lines = opened.extractfile("shunter_requirements-0/PKG-INFO").read().decode().splitlines()
    return [line.removeprefix("Requires-Dist: ") for line in lines[3:]]


def test_a_script_runs_as_at_home_and_is_sent_and_installed_once(shunter):
    script = """
        import pathlib, subprocess, sys
        import helper, models.net
        beside = pathlib.Path(__file__).with_name("words é.txt").read_text()
        print(__name__, sys.argv[1:], helper.X, beside, open("models/log").read(), end=" ")
        open("models/log", "w").write("changed")
        subprocess.run(["./tool.sh"])
    """
    files = {"my-train.py": script, "helper.py": "X = 1", "words é.txt": "w", "models/log": "fresh"}
    write_files(
        shunter.work / "a b", {**files, "models/net.py": "", "tool.sh": "#!/bin/sh\necho tool"}
    )
    (shunter.work / "a b/tool.sh").chmod(0o755)
    first, second = (shunter("run", "a b/my-train.py", "--", "--lr", "a 'b'") for _ in "12")
    assert printed(first) == """__main__ ['--lr', "a 'b'"] 1 w fresh tool"""
    assert ("Uploading" in first.stderr, "Uploading" in second.stderr) == (True, False)
    assert second.stdout == f"[workerpool0-0] {printed(first)}\n"


def test_requirements_are_installed_once_however_the_code_changes(shunter):
    write_wheel(shunter.work / "wheels", "needed", "def main(): import train")
    script = "import os; os.system('needed') if __name__ == '__main__' else print('version', {})"
    write_files(shunter.work, {"code/requirements.txt": "-f ../wheels\nneeded==1  # why\n"})
    for version in (1, 2):
        write_files(shunter.work, {"code/train.py": script.format(version)})
        run = shunter("run", "code")
        assert printed(run) == f"version {version}"
        assert ("needed-1" in run.stdout) == (version == 1)
    assert subprocess.run([sys.executable, "-c", "import needed"], capture_output=True).returncode


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"setup.py": SETUP, "trainer/__init__.py": "", "trainer/task.py": "{}"}, ["code"]),
        (
            {"setup.py": SETUP, "trainer/__init__.py": "", "go.py": "import trainer; {}"},
            ["code/go.py"],
        ),
        (
            {
                "pyproject.toml": "[build-system]\nrequires=['setuptools']\n"
                "[project]\nname='own'\nversion='1'",
                "src/own/__init__.py": "",
                "src/own/go.py": "{}",
            },
            ["code", "--module", "own.go"],
        ),
        ({"pyproject.toml": "[tool.ruff]", "a/x.py": "", "b/x.py": "", "main.py": "{}"}, ["code"]),
        (
            {"__init__.py": "", "model.py": "", "task.py": "from . import model; {}"},
            ["code", "-m", "task"],
        ),
        (
            {"p/__init__.py": "", "p/near.py": "", "p/go.py": "import near, p.near; {}"},
            ["code/p/go.py"],
        ),
    ],
)
def test_each_layout_of_a_project_runs(shunter, files, words):
    filled = {name: text.replace("{}", "print('ran')") for name, text in files.items()}
    write_files(shunter.work / "code", filled)
    assert printed(shunter("run", *words)) == "ran"


def test_extra_folders_and_packages_go_along(shunter):
    write_wheel(shunter.work / "wheels", "extra", "X = 'wheel'")
    program = "import extra, common.util; print(extra.X, open('data/x').read())"
    files = {"code/train.py": program, "code/.gitignore": "data", "code/data/x": "ignored"}
    write_files(shunter.work, {**files, "common/util.py": ""})
    flags = [
        "--extra-dir=common",
        "--extra-dir=data",
        "--extra-package",
        "wheels/extra-1-py3-none-any.whl",
    ]
    assert printed(shunter("run", "code", *flags)) == "wheel ignored"


def test_what_is_left_out_and_what_is_warned_of(shunter):
    kept = {
        "train.py": "",
        "data.json": "{}",
        ".env.example": "",
        "weights/keep.pt": "",
        "public.pem": "x",
    }
    rules = {
        ".gitignore": "\ufeff*.pt\r\nout/\r\n",
        ".gcloudignore": "#!include:.gitignore\n!keep.pt\nnotes.md",
    }
    secrets = {
        ".env": "A=1",
        "conf/sa-1f3.json": '{"private_key": "-----BEGIN PRIVATE KEY-----"}',
        "adc.json": '{"client_id": "", "client_secret": ""}',
    }
    others = [
        ".git/HEAD",
        "e/pyvenv.cfg",
        "e/x.py",
        "c/conda-meta/x",
        "__pycache__/x.pyc",
        "a.pt",
        "out/x",
        "notes.md",
    ]
    code = shunter.work / "code"
    write_files(code, {**kept, **rules, **secrets, **dict.fromkeys(others, "")})
    (code / "big").write_bytes(bytes(11_000_000))
    (code / "link.py").symlink_to("train.py")
    for name, target in {"away": "/usr", "circle": ".", "broken": "nothing"}.items():
        (code / name).symlink_to(target)
    os.mkfifo(code / "pipe")

    (archive,), said = packaged(shunter, "code")
    assert files_in(archive) == {*kept, *rules, "big", "link.py"}
    for word in (*secrets, "big (11.0 MB)", "away", "circle", "broken"):
        assert word in said


def test_ignore_rules_agree_with_git(shunter):
    require(shutil.which("git"), "needs git")
    chance = random.Random(5)
    names = ["a", "b", "ab", "a.c", "b.c", "#x", "a b"]
    parts = [*names[:5], "*", "**", "?", "a*", "*.c", "[ab]", "[!a]*", "\\#x", "a\\ b"]

    def rule():
        text = "/".join(chance.choices(parts, k=chance.choice([1, 1, 2, 3])))
        ends = chance.choice(["{}", "{}", "/{}", "{}/", "{}  "])
        return chance.choice(["", "", "!"]) + ends.format(text)

    files = {"train.py": "", "../.gitignore": "/code/0/a\nb.c\n"}
    for case in range(60):
        for _ in range(12):
            path = "/".join([str(case), *chance.choices(names[:3], k=chance.randrange(3))])
            files[f"{path}/{chance.choice(names[3:])}"] = ""
        for folder in ("", "/a"):
            files[f"{case}{folder}/.gitignore"] = "\n".join(rule() for _ in range(3))
    write_files(shunter.work / "code", files)
    git = {"cwd": shunter.work / "code", "env": shunter.environment, "text": True}
    subprocess.check_call(["git", "init", "-q", ".."], **git)
    listed = subprocess.check_output(["git", "ls-files", "-zo", "--exclude-standard"], **git)
    assert files_in(packaged(shunter, "code")[0][0]) == set(listed.split("\0")[:-1])
    assert 200 < listed.count("\0") < len(files) - 200


def test_an_archive_depends_on_content_alone(make_shunter):
    archives = []
    for order in (1, -1):
        shunter = make_shunter()
        files = {"train.py": "x", "z/" + "long" * 40: "y", "b": "z" * (2 << 20)}
        write_files(shunter.work / f"copy{order}", dict(list(files.items())[::order]))
        os.utime(shunter.work / f"copy{order}/b", (9, 9 + order))
        archives += packaged(shunter, f"copy{order}")[0]
    assert archives[0].name == archives[1].name
    assert archives[0].read_bytes() == archives[1].read_bytes()
    (shunter.work / "copy-1/train.py").chmod(0o755)
    assert packaged(shunter, "copy-1")[0][0].name != archives[0].name


def test_a_remembered_digest_misses_no_change(shunter):
    write_files(shunter.work / "code", {"train.py": "", **{f"m/{n}.py": "a" for n in range(600)}})
    file = shunter.work / "code/m/7.py"

    def name():
        time.sleep(0.1)
        return task_of(shunter, "code")["packageUris"]

    first, before = name(), file.stat()
    assert list(shunter.work.parent.glob(".cache/shunter/digests/*"))
    assert name() == first
    for text in "ba":
        file.write_text(text)
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert (name() == first) == (text == "a")


def test_requirements_files_as_people_write_them(shunter):
    text = (
        "# A comment\r\n-r more/base.txt\r\n--extra-index-url https://example.org/simple\r\n"
        "-e .\r\n"
        "torch==2.4 \\\r\n  --config-settings=a=b\r\nrich[a,b]>=1,<2 ; python_version > '3'\r\n"
        "git+https://example.org/x/clip.git@v1\r\nsix @ file:///build/six\r\n"
    )
    write_files(shunter.work, {"train.py": "", "more/base.txt": "numpy\n-r ../requirements.txt"})
    (shunter.work / "requirements.txt").write_bytes(text.encode("utf-16"))
    assert requirements_in(packaged(shunter, ".", "--requirements=a>=1,<2,b[x,y]")[0][0]) == [
        "a>=1,<2",
        "b[x,y]",
        "numpy",
        "torch==2.4",
        "rich[a,b]>=1,<2 ; python_version > '3'",
        "clip @ git+https://example.org/x/clip.git@v1",
        "six",
    ]
    assert task_of(shunter, ".")["env"] == [
        {"name": "PIP_EXTRA_INDEX_URL", "value": "https://example.org/simple"}
    ]
    (shunter.work / "requirements.txt").unlink()
    write_files(shunter.work, {"pyproject.toml": "[project]\ndependencies = ['tqdm>4']"})
    assert requirements_in(packaged(shunter, ".")[0][0]) == ["tqdm>4"]


@pytest.mark.parametrize(
    ("files", "words", "message"),
    [
        ({}, "trian.py", "trian.py: No such file"),
        ({"a.py": "", "b.py": ""}, ".", "give --module: a or b"),
        ({"t/task.py": ""}, ". -m t.taks", 'Did you mean "t.task"?'),
        ({"a.py": "", "requirements.txt": "\nnumpy=1.2"}, ".", "requirements.txt:2: "),
        ({"a.py": "", "pyproject.toml": "\n[project"}, ".", "pyproject.toml:2: "),
        ({"a.py": ""}, ". --extra-package a.py", "a.py is no package"),
        ({"a.py": ""}, ". --stage missing.yaml", "missing.yaml: No such file"),
        ({"a.py": ""}, "a.py 3", "go after --"),
        ({"a.py": ""}, "a.py --accelerator t4:3", "Ask for 1, 2 or 4"),
        ({"a.py": ""}, "a.py --accelerator v10", 'Did you mean "v100"?'),
    ],
)
def test_mistakes_are_refused_before_anything_starts(shunter, files, words, message):
    write_files(shunter.work, files)
    assert message in shunter("run", *words.split(), status=2).stderr
    assert not shunter.state.exists()


def test_a_folder_past_the_limit_is_refused(shunter):
    write_files(shunter.work, {"train.py": "", "data.bin": ""})
    os.truncate(shunter.work / "data.bin", 3 << 30)
    assert "data.bin (3.2 GB)" in shunter("run", ".", status=2).stderr


def test_staged_files_of_one_name_stay_apart_and_arguments_follow_them(shunter):
    write_files(
        shunter.work, {"a/c.yaml": "A", "b/c.yaml": "B", "my c,1": "C", "d/e": "E", "unnamed": ""}
    )
    show = 'for w; do cat "${w#--config=}"; done; cat $ONE a/c.yaml; echo; echo "$1" a/c.yaml.bak'
    stages = [f"--stage={path}" for path in ("a/c.yaml", "./b/c.yaml", "my c,1", "d", "unnamed")]
    words = ["./a/c.yaml", f"--config={shunter.work}/b/c.yaml", "--config=my c,1", "d/e"]
    shunter.job_file(pool(["sh", "-c", show, "sh", *words]))
    run = shunter("run", "job.yaml", *stages, "--env=ONE=b/c.yaml", "--output=gs://out/x")
    assert run.stdout.splitlines()[0].endswith("] ABCEBA")
    assert printed(run).startswith("/gcs/out/x/staged/")
    assert printed(run).endswith("/c.yaml a/c.yaml.bak")
    assert run.stderr.count("No argument names") == 1


def test_staging_the_current_folder_rewrites_only_its_paths(shunter):
    write_files(shunter.work, {"conf/a": "", "train": ""})
    words = ["conf/a", "train", "gs://b/x", "1/2"]
    job = json.loads(shunter("run", "--dry-run", "--stage=.", "--", *words).stdout)
    command = job["jobSpec"]["workerPoolSpecs"][0]["containerSpec"]["command"]
    assert (command[0].startswith("/gcs/"), command[1:]) == (True, words[1:])


def test_a_file_that_the_job_will_lack_is_pointed_out(shunter):
    write_files(shunter.work, {"code/train.py": "", "c.yaml": ""})
    assert "--stage c.yaml" in shunter("run", "code", "--dry-run", "--", "--c=c.yaml").stderr


@pytest.mark.parametrize(
    ("preset", "machine", "kind", "count"),
    [
        ("t4", "n1-standard-4", "NVIDIA_TESLA_T4", 1),
        ("V100:8", "n1-standard-32", "NVIDIA_TESLA_V100", 8),
        ("a100:4", "a2-highgpu-4g", "NVIDIA_TESLA_A100", 4),
        ("a100-80gb", "a2-ultragpu-1g", "NVIDIA_A100_80GB", 1),
        ("h100:8", "a3-highgpu-8g", "NVIDIA_H100_80GB", 8),
        ("l4:2", "g2-standard-24", "NVIDIA_L4", 2),
        ("tpu-v3", "cloud-tpu", "TPU_V3", 8),
    ],
)
def test_a_preset_picks_a_valid_machine(shunter, preset, machine, kind, count):
    job = json.loads(shunter("run", "--dry-run", "--accelerator", preset, "--", "true").stdout)
    assert job["jobSpec"]["workerPoolSpecs"][0]["machineSpec"] == {
        "machineType": machine,
        "acceleratorType": kind,
        "acceleratorCount": count,
    }


def test_an_upload_shows_a_bar_on_a_terminal(shunter):
    write_files(shunter.work, {"train.py": ""})
    ours, theirs = pty.openpty()
    shunter("submit", "train.py", "--image=example.org/none", stderr=theirs, status=1)
    os.close(theirs)
    with io.FileIO(ours) as terminal:
        assert b"] 0 B of " in terminal.read(10_000)
