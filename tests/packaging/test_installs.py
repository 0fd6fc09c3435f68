"""Each way to install, as a stranger meets it. `./dev package` runs these."""

import shutil
from pathlib import Path

import pytest
from clean_root import DebianRoot, OldGlibcRoot
from elf import GLIBC
from harness import ROOT
from trying import DIST, assert_it_works

pytestmark = pytest.mark.timeout(3600)


@pytest.fixture
def root(folder):
    return DebianRoot(folder)


def test_the_wheel_needs_no_compiler_and_no_library(root):
    [wheel] = DIST.glob("*.whl")
    root.install("python3-venv", "bubblewrap")
    root.as_user(f"python3 -m venv env; env/bin/pip install {root.give(wheel)}", offline=False)
    root.as_user("command -v cc c++ cmake", status=1)
    foreign = root.as_user("ldd env/bin/shunter | grep '=>' | grep -v /env/bin/../lib/shunter/")
    assert {line.split()[0] for line in foreign.splitlines()} <= GLIBC
    assert_it_works(root, "source env/bin/activate")
    root.as_user("env/bin/pip uninstall -y shunter; test ! -e env/bin/shunter")


def test_the_deb_brings_its_needs_and_its_manual_completion_and_unit(root):
    [deb] = DIST.glob("*.deb")
    root.install(root.give(deb))
    assert "hello" in root.as_user("shunter run -- echo hello; shunter stop; rm -r .local")
    root.install("python3-numpy", "man-db", "bash-completion", "zsh", "fish", "systemd")
    assert_it_works(root)

    assert "--older-than" in root.as_user(
        "man --warnings shunter 2>warnings; test ! -s warnings; man shunter"
    )
    bash = """
        set +u; source /usr/share/bash-completion/bash_completion; __load_completion shunter
        COMP_WORDS=(shunter jobs ca) COMP_CWORD=2; _shunter shunter; echo "${COMPREPLY[@]}"
    """
    assert root.as_user(bash) == "cancel\n"
    assert root.as_user("fish -c 'complete -C \"shunter jobs ca\"'") == "cancel\n"
    zsh = """
        zsh -fc 'zmodload zsh/zpty; zpty z zsh -fi
          zpty -w z "autoload compinit; compinit -u"
          zpty -w z "$(printf "shunter completion z\\t >chosen; exit")"; zpty -r z >/dev/null'
        head -n 1 chosen
    """
    assert root.as_user(zsh) == "#compdef shunter\n"
    verify = "XDG_RUNTIME_DIR=$HOME systemd-analyze --user verify shunter.service"
    assert root.as_user(verify) == ""
    root.as_root("apt-get purge -y -qq shunter; test ! -e /usr/lib/python3/dist-packages/shunter")


def test_without_a_compiler_pip_installs_the_python_package_and_says_so(root):
    root.install("python3-venv")
    source = root.give_checkout()
    root.as_user(f"python3 -m venv env; env/bin/pip install {source}", offline=False)
    root.as_user("env/bin/python -c 'import shunter.collective'")
    assert "there was no cmake" in root.as_user("PATH=~/env/bin:$PATH shunter", status=127)
    root.install(root.give(*DIST.glob("*.deb")))
    assert "shunter 0." in root.as_user("PATH=~/env/bin:$PATH shunter --version")


def test_pip_builds_it_from_a_folder_and_from_git(root):
    source = root.give_checkout()
    root.as_root(f"{source}/dev tools")
    root.install("git", "python3-venv")
    root.give_compiler_cache()
    for requirement in (f"git+file://{source}", source):
        root.as_user(
            f"rm -rf env copy 0 1 .local; python3 -m venv env; env/bin/pip install {requirement}",
            offline=False,
        )
        assert_it_works(root, "source env/bin/activate")


def test_the_python_package_says_that_it_needs_a_later_python(folder):
    root = like_rhel(folder)
    root.give(ROOT / "python/shunter")
    said = root.as_user("python3 -c 'import shunter._native'", status=1)
    assert "needs Python 3.10 or later, and this is 3.9." in said


def debian_13(folder):
    root = DebianRoot(folder, "trixie")
    root.install("sudo")
    root.as_root("echo 'stranger ALL=NOPASSWD: ALL' >/etc/sudoers.d/stranger")
    return root


def like_rhel(folder):
    """With the Python of RHEL 9, and no way to install the system's packages."""
    return OldGlibcRoot(folder, "python=3.9", "pip")


@pytest.mark.parametrize("make_root", [debian_13, like_rhel])
def test_the_readmes_commands_work_on_other_systems(folder, make_root):
    root = make_root(folder)
    source = root.give_checkout()
    root.give_compiler_cache()
    assert "To install micromamba:" in root.as_user(f"{source}/dev build", status=1, offline=False)
    # Where its installer puts it.
    root.as_user("mkdir -p .local/bin")
    root.give(Path(shutil.which("micromamba")).resolve(), ".local/bin/micromamba")
    root.as_user(f"cd {source}; ./dev build", offline=False)
    said = root.as_user(f"""
        cd {source}; export PATH=$PWD/build:$PATH
        shunter run examples/quickstart/train.py
        shunter jobs download train out; cat out/workdir/workerpool0-0/model.json
    """)
    assert '{"weight": ' in said
    root.as_user(f"cd; PATH={source}/build:$PATH; shunter doctor")
