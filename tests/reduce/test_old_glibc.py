"""What shunter puts into a job's image must work with glibc 2.28, wherever shunter was built."""

import shlex
import sys
from pathlib import Path

import pytest
from elf import needs_beyond_glibc_2_28, unpack_embedded
from harness import PROGRAM, ROOT, require

PREFIX = ROOT / "build/old-glibc"
GLIBC = PREFIX / "x86_64-conda-linux-gnu/sysroot/lib64"
# It waits with a time limit and has errors thrown, since those use what glibc gained later.
RANK = """
    import os, sys, time
    import numpy as np
    from shunter.collective import Group
    print(os.confstr("CS_GNU_LIBC_VERSION"))
    group = Group()
    go = sys.argv[1]
    while group.rank > 0 and not os.path.exists(go):
        time.sleep(0.01)
    request = group.start_allreduce(np.full(1_000_000, group.rank + 1, np.float32))
    if group.rank == 0:
        try:
            request.wait(0.05)
        except TimeoutError:
            open(go, "w").close()
    print(set(request.wait().tolist()))
    try:
        Group(wire="nonsense")
    except ValueError:
        print("refused")
    group.barrier()
"""


@pytest.fixture
def old_python(folder, monkeypatch):
    """Makes the cluster's ranks Python 3.10, under the loader of glibc 2.28."""
    require((PREFIX / "complete").exists(), "glibc 2.28 comes from conda-forge")
    loader = [GLIBC / "ld-linux-x86-64.so.2", "--library-path", GLIBC, PREFIX / "bin/python3"]
    script = folder / "python"
    script.write_text(f"""#!/bin/sh
        export PYTHONPATH={shlex.quote(str(ROOT / "python"))} PYTHONDONTWRITEBYTECODE=1
        exec {shlex.join(map(str, loader))} "$@"
    """)
    script.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(script))


def test_no_file_that_the_program_embeds_needs_more(folder):
    require(b"__asan_init" not in Path(PROGRAM).read_bytes(), "sanitized programs are not static")
    # The supervisor, the reducer, the all-reduce library and the library of trusted roots.
    files = unpack_embedded(Path(PROGRAM), folder)
    assert len(files) >= 4
    assert [needs_beyond_glibc_2_28(file) for file in files] == [set()] * len(files)


def test_the_check_finds_what_the_machines_own_programs_need():
    assert {"GLIBC_2.34", "libtinfo.so.6"} <= needs_beyond_glibc_2_28("/bin/bash")


@pytest.mark.usefixtures("old_python")
def test_ranks_sum_through_a_reducer_under_that_loader(cluster, folder):
    cluster.add_reducer()
    assert cluster.run(3, RANK, folder / "go") == ["glibc 2.28\n{6.0}\nrefused\n"] * 3
