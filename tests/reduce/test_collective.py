"""shunter.collective, and what each rank is told when something goes wrong."""

import signal
import subprocess
import sys

import pytest
from harness import ROOT
from middlebox import Middlebox
from ranks import error_of

FOR_EVER = """
    import numpy as np
    from shunter.collective import Group
    group = Group()
    print("joined")
    while True:
        values = np.full(2_000_000, group.rank, np.float32)
        assert (group.allreduce(values) == 3).all()
"""


def once_joined(ranks):
    assert [rank.stdout.readline() for rank in ranks] == ["joined\n"] * len(ranks)
    return ranks


@pytest.mark.parametrize(
    ("hosts", "reducers"), [("a", 0), ("ab", 0), ("abc", 2), ("aaa", 1), ("aab", 1)]
)
def test_results_are_numpys_to_the_bit(cluster, hosts, reducers):
    for _ in range(reducers):
        cluster.add_reducer()
    cluster.run(len(hosts), ROOT / "tests/support/programs/numpy_ranks.py", hosts=hosts)


def test_more_than_two_gibibytes_and_as_many_elements(cluster):
    cluster.add_reducer()
    program = """
        import numpy as np
        from shunter.collective import Group
        pattern = np.random.default_rng(0).integers(0, 80, 1_000_003, np.uint8)
        with Group() as group:
            values = np.tile(pattern * np.uint8(group.rank + 1), 2151)
            assert values.size > 2**31
            group.allreduce(values)
        assert all((row == 3 * pattern).all() for row in values.reshape(2151, -1))
    """
    cluster.run(2, program)


def test_bfloat16_on_the_wire_touches_only_sums_of_float32(cluster):
    cluster.add_reducer()
    program = """
        import numpy as np
        from shunter.collective import Group
        with Group() as group:
            for dtype, op in (("float32", "sum"), ("float32", "max"), ("float64", "sum")):
                print(*np.unique(group.allreduce(np.full(50_001, 257, dtype), op)))
    """
    assert cluster.run(2, program, SHUNTER_REDUCE_WIRE="bfloat16") == ["512.0\n257.0\n514.0\n"] * 2


@pytest.mark.parametrize(("hosts", "culprit"), [("abc", 0), ("aab", 0), ("abb", 2)])
@pytest.mark.parametrize(
    ("blow", "cause"), [(signal.SIGKILL, "its process ended"), (signal.SIGSTOP, "silent for 6s")]
)
def test_a_dead_or_hung_rank_is_named_to_every_other(cluster, hosts, culprit, blow, cause):
    cluster.add_reducer()
    ranks = once_joined(cluster.start(3, FOR_EVER, hosts=hosts, SHUNTER_REDUCE_SILENCE="6"))
    ranks.pop(culprit).send_signal(blow)
    for rank in ranks:
        assert f"CollectiveError: Lost rank {culprit}: {cause}" in error_of(rank)
    # The reducer is none the worse.
    cluster.run(2, "from shunter.collective import Group; Group()")


UNTIL_LOST = """
    import numpy as np
    from shunter.collective import Group
    inputs = np.random.default_rng(0).standard_normal((3, 1_000_000), np.float32)
    with Group() as group:
        print("joined")
        while not group.allreduce(np.int8([": lost" in group.describe()]), "min")[0]:
            total = group.allreduce(inputs[group.rank].copy())
            assert (total == inputs[0] + inputs[1] + inputs[2]).all()
"""


def expect_to_go_on_without(reducer, ranks):
    errors = [rank.communicate()[1] for rank in ranks]
    assert [rank.returncode for rank in ranks] == [0] * 3, errors
    assert f"shunter: Lost reducer {reducer}. The group goes on without it.\n" in errors[0]
    assert errors[1:] == ["", ""]


@pytest.mark.parametrize("hosts", ["abc", "aab"])
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_or_hung_reducer_fails_no_operation(cluster, hosts, blow):
    addresses = [cluster.add_reducer() for _ in range(2)]
    ranks = once_joined(cluster.start(3, UNTIL_LOST, hosts=hosts))
    cluster.reducers[addresses[1]].send_signal(blow)
    expect_to_go_on_without(addresses[1], ranks)


def test_a_slow_reducer_gets_a_smaller_share(cluster):
    program = """
        import re
        import numpy as np
        from shunter.collective import Group
        with Group() as group:
            print("joined")
            while True:
                assert (group.allreduce(np.ones(250_000)) == 2).all()
                speed = float(re.search(r"reducer \\S+ (\\d+) Mbit", group.describe())[1])
                if group.allreduce(np.float32([speed]), "max")[0] < 30:
                    break
    """
    with Middlebox(cluster.add_reducer()) as box:
        ranks = once_joined(cluster.start(2, program, SHUNTER_REDUCERS=box.address))
        box.bytes_per_second = 500_000
        errors = [rank.communicate()[1] for rank in ranks]
    assert [rank.returncode for rank in ranks] == [0, 0], errors
    assert f"The link of reducer {box.address} went from" in errors[0]


def test_a_whole_job_may_be_suspended_for_longer_than_the_silence_limit(cluster):
    cluster.add_reducer()
    program = """
        import numpy as np
        from shunter.collective import Group
        with Group() as group:
            print("joined")
            if group.rank == 0:
                input()
            print(group.allreduce(np.ones(1))[0])
    """
    ranks = once_joined(cluster.start(2, program, SHUNTER_REDUCE_SILENCE="6"))
    for process in cluster.processes:
        process.send_signal(signal.SIGSTOP)
    with pytest.raises(subprocess.TimeoutExpired):
        ranks[0].wait(7)
    for process in cluster.processes:
        process.send_signal(signal.SIGCONT)
    with pytest.raises(subprocess.TimeoutExpired):
        ranks[0].wait(1)
    assert [rank.communicate("\n") for rank in ranks] == [("2.0\n", "")] * 2


def test_a_rank_that_raises_is_named(cluster):
    program = """
        from shunter.collective import Group
        group = Group()
        assert group.rank != 1, "a bug"
        group.barrier()
    """
    errors = [error_of(rank) for rank in cluster.start(3, program)]
    assert errors[1] == "AssertionError: a bug"
    assert all(
        e.endswith("Lost rank 1: it left the group before operation 1.") for e in errors[::2]
    )


def test_a_forked_child_neither_uses_nor_ends_the_group(cluster):
    program = """
        import os, sys
        import numpy as np
        from shunter.collective import Group
        group = Group()
        if os.fork() == 0:
            try:
                group.barrier()
            except ValueError as error:
                sys.exit(print(error))
        assert os.wait()[1] == 0
        print(group.allreduce(np.ones(1))[0])
    """
    expected = "The group belongs to the process that this one was forked from.\n2.0\n"
    assert cluster.run(2, program) == [expected] * 2


def test_waiting_can_time_out_and_be_interrupted(cluster):
    program = """
        import numpy as np
        from shunter.collective import Group
        group = Group()
        if group.rank == 1:
            input()
        request = group.start_allreduce(np.ones(1))
        try:
            request.wait(0.1)
        except TimeoutError:
            print("under way:", not request.done())
        request.wait()
    """
    waiting, _ = cluster.start(2, program)
    assert waiting.stdout.readline() == "under way: True\n"
    waiting.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in waiting.communicate()[1]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"WORLD_SIZE": ""}, "WORLD_SIZE is not set"),
        ({"WORLD_SIZE": "two"}, 'WORLD_SIZE is "two". Give a whole number'),
        ({"WORLD_SIZE": "2", "MASTER_PORT": ""}, "MASTER_PORT is not set"),
        ({"SHUNTER_REDUCERS": "alpha"}, 'SHUNTER_REDUCERS has "alpha". Write HOST:PORT'),
        ({"SHUNTER_REDUCE_SILENCE": "5s"}, "Give a number of seconds"),
        ({"SHUNTER_REDUCE_THREADS": "0"}, "from 1 to 256"),
        ({"WORLD_SIZE": "2", "SHUNTER_REDUCE_INTERFACE": "none"}, "matches no interface"),
        ({"SHUNTER_REDUCE_LIBRARY": "/nowhere.so"}, "shunter reduce --export DIR"),
    ],
)
def test_a_wrong_variable_is_named(cluster, variables, message):
    [rank] = cluster.start(1, "from shunter.collective import Group; Group()", **variables)
    assert message in error_of(rank)


def test_the_wheel_carries_the_library_and_builds_without_a_compiler(folder):
    source = folder / "source"
    source.mkdir()
    parts = [ROOT / name for name in ("python", "pyproject.toml", "setup.py")]
    subprocess.run(["cp", "-r", *parts, source], check=True)
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
    ]
    subprocess.run([*pip, "--target", folder / "site", source], env={"PATH": ""}, check=True)
    [wheel] = folder.glob("site/shunter-*.dist-info/WHEEL")
    assert "Tag: py3-none-linux_" in wheel.read_text()
    probe = (
        "from shunter import _native; print(_native.Group(rank=0, size=1).size, _native.__file__)"
    )
    out = subprocess.check_output(
        [sys.executable, "-S", "-c", probe], cwd=folder / "site", text=True
    )
    assert out == f"1 {folder}/site/shunter/_native.py\n"
