"""The NCCL plugin, under a driver that stands in for NCCL, against real reducers."""

import pytest
from harness import ROOT

DRIVER = ROOT / "tests/support/programs/nccl_driver.py"
REMOTE_ERROR = 6


@pytest.fixture
def variables(shunter, folder):
    shunter("reduce", "--export", folder / "kit")
    return {
        "LD_LIBRARY_PATH": str(folder / "kit"),
        "NCCL_NET_PLUGIN": "shunter",
        "NCCL_COLLNET_ENABLE": "1",
    }


@pytest.mark.parametrize(("size", "reducers"), [(2, 0), (4, 2)])
def test_both_tables_and_the_tuner(cluster, folder, variables, size, reducers):
    for _ in range(reducers):
        cluster.add_reducer()
    assert cluster.run(size, DRIVER, folder, **variables) == ["reduced\n"] * size
    assert all(megabytes > 0 for megabytes in cluster.megabytes_summed())


def test_a_dead_reducer_is_named_in_nccls_log(cluster, folder, variables):
    address = cluster.add_reducer()
    ranks = cluster.start(2, DRIVER, folder, "for-ever", **variables)
    assert [rank.stdout.readline() for rank in ranks] == ["reduced\n"] * 2
    cluster.reducers[address].kill()
    for rank in ranks:
        assert f"WARN NET/shunter: Lost reducer {address}" in rank.communicate()[1]
        assert rank.returncode == REMOTE_ERROR


def test_a_job_with_reducers_offers_it_to_nccl(shunter):
    flags = ["--workers", 3, "--reducers", 2, "--env", "LD_LIBRARY_PATH=/usr/local/own"]
    script = f'python3 "{DRIVER}" . && echo "$LD_LIBRARY_PATH"'
    run = shunter("run", *flags, "--", "sh", "-c", script)
    assert "[workerpool0-0] reduced\n[workerpool0-0] /usr/local/own:" in "".join(
        line for line in run.stdout.splitlines(keepends=True) if "workerpool0-0" in line
    )
    assert "; reducer " in run.stderr
