"""Each way to install, as a stranger meets it. `./dev package` runs these."""

import os
import subprocess

import pytest
from clean_root import CleanRoot
from harness import ROOT, require

pytestmark = pytest.mark.timeout(3600)
DIST = ROOT / "build/dist"
TRY_IT = """
    test "$(id -u)" = 1000
    shunter --version
    echo content | shunter storage cp - gs://data/x
    shunter run --workers 2 --reducers 1 -- sh -c \\
      'echo "rank $RANK of $WORLD_SIZE: $(cat /gcs/data/x)"; touch $RANK
       until test -e 0 -a -e 1; do sleep 0.1; done'
    shunter backup copy
    shunter stop
    shunter --state copy jobs list
"""
ALL_REDUCE = """
    cat >sum.py <<'END'
    import numpy
    from shunter.collective import Group
    with Group() as group:
        values = numpy.ones(3, "float32")
        group.allreduce(values)
    print("sum", values[0])
    END
    shunter run --workers 2 --reducers 1 -- python3 sum.py
"""


@pytest.fixture
def root(folder):
    require(os.geteuid() == 0, "a clean root needs root")
    return CleanRoot(folder)


def assert_it_works(root, setup=""):
    said = root.as_user(f"    {setup}{TRY_IT}")
    for text in ("shunter 0.", "rank 0 of 2: content", "rank 1 of 2: content", "SUCCEEDED"):
        assert text in said
    assert root.as_user(f"    {setup}{ALL_REDUCE}").count("sum 2.0") == 2


def give_checkout(root, folder):
    """What git has or would add, as a repository of its own."""
    copy = folder / "checkout"
    copy.mkdir()
    script = """
        git ls-files -z --cached --others --exclude-standard |
          tar --null --ignore-failed-read -T - -c | tar -x -C "$0"
        cd "$0" && git init -q && git add -A && git -c user.name=t -c user.email=t@t commit -qm t
    """
    subprocess.run(["sh", "-ec", script, copy], cwd=ROOT, check=True)
    return root.give(copy)


def test_the_wheel_needs_no_compiler_and_no_library(root):
    [wheel] = DIST.glob("*.whl")
    root.install("python3-venv", "bubblewrap")
    root.as_user(f"python3 -m venv env; env/bin/pip install {root.give(wheel)}", offline=False)
    root.as_user("command -v cc c++ cmake", status=1)
    foreign = root.as_user("ldd env/bin/shunter | grep '=>' | grep -v /env/bin/../lib/shunter/")
    assert {line.split()[0] for line in foreign.splitlines()} <= {
        "libc.so.6",
        "libm.so.6",
        "libresolv.so.2",
    }
    assert_it_works(root, "source env/bin/activate")
    root.as_user("env/bin/pip uninstall -y shunter; test ! -e env/bin/shunter")


def test_the_deb_brings_its_needs_and_its_manual_completion_and_unit(root):
    [deb] = DIST.glob("*.deb")
    root.install(root.give(deb))
    assert "hello" in root.as_user("shunter run -- echo hello; rm -r .local")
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


def test_without_a_compiler_pip_installs_the_python_package_and_says_so(root, folder):
    root.install("python3-venv")
    source = give_checkout(root, folder)
    root.as_user(f"python3 -m venv env; env/bin/pip install {source}", offline=False)
    root.as_user("env/bin/python -c 'import shunter.collective'")
    assert "there was no cmake" in root.as_user("PATH=~/env/bin:$PATH shunter", status=127)
    root.install(root.give(*DIST.glob("*.deb")))
    assert "shunter 0." in root.as_user("PATH=~/env/bin:$PATH shunter --version")


def test_pip_builds_it_from_a_folder_and_from_git(root, folder):
    source = give_checkout(root, folder)
    root.as_root(f"{source}/dev tools")
    root.install("git", "python3-venv")
    # This machine's compiler cache, if it has one, saves most of two builds.
    cache = subprocess.check_output(["ccache", "--get-config", "cache_dir"], text=True).strip()
    if os.path.isdir(cache):
        root.give(ROOT / cache, ".ccache")
    for requirement in (f"git+file://{source}", source):
        root.as_user(
            f"rm -rf env copy 0 1 .local; python3 -m venv env; env/bin/pip install {requirement}",
            offline=False,
        )
        assert_it_works(root, "source env/bin/activate")
