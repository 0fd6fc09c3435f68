"""The NCCL plugin, under a driver that stands in for NCCL, against real reducers."""

import pytest
from nccl import DRIVER, export_plugin

REMOTE_ERROR = 6


@pytest.fixture
def variables(shunter, folder):
    # On a machine with RDMA too.
    return export_plugin(shunter, folder / "kit") | {"NCCL_NET": "shunter"}


@pytest.mark.parametrize(("size", "reducers", "table"), [(2, 0, "reduce-6"), (4, 2, "reduce-8")])
def test_the_tables_and_the_tuner(cluster, folder, variables, size, reducers, table):
    for _ in range(reducers):
        cluster.add_reducer()
    assert (
        cluster.run(size, DRIVER, folder, "tuner", "ring", table, **variables) == ["done\n"] * size
    )
    assert all(cluster.bytes_served())


def test_all_gather_and_reduce_scatter_go_through_the_reducers(cluster, folder, variables):
    cluster.add_reducer()
    assert cluster.run(3, DRIVER, folder, "windows", **variables) == ["done\n"] * 3
    assert cluster.bytes_served()[0] > 0


def test_it_has_the_threads_and_sockets_that_nccl_is_told_to_have(cluster, folder, variables):
    variables |= {"NCCL_SOCKET_NTHREADS": "2", "NCCL_NSOCKS_PERTHREAD": "3"}
    for rank in cluster.start(2, DRIVER, folder, "ring", **variables):
        output, log = rank.communicate()
        assert output == "done\n", log
        assert "with 2 threads and 7 sockets for each connection" in log


def test_a_dead_rank_is_named_in_nccls_log(cluster, folder, variables):
    cluster.add_reducer()
    first, second = ranks = cluster.start(2, DRIVER, folder, "for-ever", **variables)
    assert [rank.stdout.readline() for rank in ranks] == ["reducing\n"] * 2
    second.kill()
    assert "WARN NET/shunter: Lost rank 1" in first.communicate()[1]
    assert first.returncode == REMOTE_ERROR


def test_a_job_with_reducers_offers_it_to_nccl(shunter):
    flags = ["--workers", 3, "--reducers", 2, "--env", "LD_LIBRARY_PATH=/usr/local/own"]
    script = f'python3 "{DRIVER}" . ring reduce-8 && echo "$NCCL_COLLNET_ENABLE $LD_LIBRARY_PATH"'
    run = shunter("run", *flags, "--env", "NCCL_IB_DISABLE=1", "--", "sh", "-c", script)
    assert "[workerpool0-0] done\n[workerpool0-0] 1 /usr/local/own:" in "".join(
        line for line in run.stdout.splitlines(keepends=True) if "workerpool0-0" in line
    )
    assert "; reducer " in run.stderr
