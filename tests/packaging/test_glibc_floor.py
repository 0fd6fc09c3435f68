"""The packages need no more of a machine than glibc 2.28. `./dev package` runs these."""

import subprocess
import zipfile

import pytest
from clean_root import OldGlibcRoot
from elf import needs_beyond_glibc_2_28, unpack_embedded
from harness import ROOT
from trying import DIST, assert_it_works

pytestmark = pytest.mark.timeout(1800)
CONDA = ROOT / "build/conda-forge"


def unpack_wheel(wheel, folder):
    assert wheel.name.endswith("-manylinux_2_28_x86_64.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)


def unpack_deb(deb, folder):
    subprocess.run(["dpkg-deb", "--extract", deb, folder], check=True)


@pytest.mark.parametrize(("pattern", "unpack"), [("*.whl", unpack_wheel), ("*.deb", unpack_deb)])
def test_no_file_that_is_shipped_or_embedded_needs_more(folder, pattern, unpack):
    unpack(*DIST.glob(pattern), folder / "package")
    shipped = [file for file in (folder / "package").rglob("*") if file.is_file()]
    assert [file for file in shipped if bytes(CONDA) in file.read_bytes()] == []

    binaries = [file for file in shipped if file.read_bytes().startswith(b"\x7fELF")]
    carried = [file for file in binaries if file.match("lib/shunter/*")]
    [program] = [file for file in binaries if file.match("bin/shunter")]
    names = [file.name for file in carried]
    needs = {file.name: needs_beyond_glibc_2_28(file, names) for file in [program, *carried]}
    # These go into jobs' images, without the carried libraries.
    alone = [*unpack_embedded(program, folder), *(set(binaries) - {program, *carried})]
    assert len(alone) >= 5
    needs |= {file.name: needs_beyond_glibc_2_28(file) for file in alone}
    assert {name: beyond for name, beyond in needs.items() if beyond} == {}


def test_the_unit_tests_of_all_reduce_and_the_plugin_pass_under_its_loader():
    glibc = CONDA / "x86_64-conda-linux-gnu/sysroot/lib64"
    loader = [glibc / "ld-linux-x86-64.so.2", "--library-path", glibc]
    subprocess.run(
        [*loader, "build/portable/reduce_tests", "--gtest_brief=1"], cwd=ROOT, check=True
    )


def test_jobs_and_the_plugin_work_where_there_is_no_later_glibc(folder):
    root = OldGlibcRoot(folder, "python=3.10", "pip")
    assert "(GNU libc) 2.28" in root.as_user("ldd --version")
    wheel = root.give(*DIST.glob("*.whl"))
    testing = "pytest pytest-timeout pytest-xdist"
    root.as_user(f"python3 -m venv env; env/bin/pip install {wheel} {testing}", offline=False)
    assert_it_works(root, "source env/bin/activate")

    source = root.give_checkout()
    said = root.as_user(f"""
        source env/bin/activate; export SHUNTER_PROGRAM=~/env/bin/shunter SHUNTER_TEST_NO_SKIPS=1
        cd {source}; pytest --numprocesses=0 tests/reduce/test_nccl_plugin.py
    """)
    print(said)
