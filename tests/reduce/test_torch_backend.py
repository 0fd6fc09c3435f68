"""`init_process_group("shunter")` under the real PyTorch."""

import os
import subprocess
import sys

from harness import ROOT, require
from ranks import error_of

TRAINING = """
    import datetime, shunter.torch, torch, torch.distributed as dist
    dist.init_process_group("shunter", timeout=datetime.timedelta(seconds=120))
    layers = torch.nn.Sequential(torch.nn.Linear(500, 500), torch.nn.BatchNorm1d(500))
    model = torch.nn.parallel.DistributedDataParallel(layers, broadcast_buffers={buffers})
    for step in range({steps}):
        model(torch.ones(2, 500)).sum().backward()
        if step == 3:
            print("training")
"""


def test_collectives_subgroups_and_ddp_agree_with_gloo(cluster, folder):
    addresses = [cluster.add_reducer() for _ in range(2)]
    plans = cluster.run(3, ROOT / "tests/support/programs/torch_ranks.py", folder, hosts="aba")
    assert all(plan.startswith("3 workers on 2 machines: ") for plan in plans)
    assert all(f"reducer {address}: " in plans[0] for address in addresses)


def test_without_reducers_and_without_destroying_the_group(cluster):
    assert cluster.run(2, TRAINING.format(buffers=True, steps=5)) == ["training\n"] * 2


def test_ddp_raises_the_error_that_names_a_dead_rank(cluster):
    cluster.add_reducer()
    ranks = cluster.start(3, TRAINING.format(buffers=False, steps=10**9))
    assert [rank.stdout.readline() for rank in ranks] == ["training\n"] * 3
    ranks.pop(1).kill()
    for rank in ranks:
        assert "Lost rank 1: its process ended" in rank.communicate()[1]
        assert rank.returncode == 1


def test_tensors_that_disagree_raise_on_every_rank(cluster):
    program = """
        import shunter.torch, torch, torch.distributed as dist
        dist.init_process_group("shunter")
        dist.all_reduce(torch.ones(1000, dtype=[torch.float16, torch.bfloat16][dist.get_rank()]))
    """
    for rank in cluster.start(2, program):
        assert "rank 0 has the sum of 1000 float16; rank 1 has the sum of 1000 bfl" in error_of(
            rank
        )


def test_a_rank_makes_a_context_only_on_the_gpu_of_its_tensors(cluster):
    assert cluster.run(2, ROOT / "tests/support/programs/mock_cuda_rank.py") == ["[1]\n"] * 2


def test_machines_whose_names_mean_loopback_to_themselves(cluster, folder):
    require(os.geteuid() == 0, "needs root, for network namespaces")
    program = """if True:
        import datetime, shunter.torch, torch, torch.distributed as dist
        dist.init_process_group("shunter", timeout=datetime.timedelta(seconds=120))
        ranks = [None, None] if dist.get_rank() == 0 else None
        dist.gather_object(dist.get_rank(), ranks)
        print(ranks)
    """
    as_on_debian = """
        hostname "node$RANK"
        printf '127.0.0.1 localhost\\n127.0.1.1 node%s\\n10.77.0.%s node%s\\n' \\
            "$RANK" $((2 - RANK)) $((1 - RANK)) > "$0/hosts$RANK"
        mount --bind "$0/hosts$RANK" /etc/hosts
        exec "$@"
    """
    network, name = ROOT / "bench/network.sh", f"hosts{os.getpid()}"
    command = ["unshare", "--uts", "sh", "-ec", as_on_debian, folder, sys.executable, "-c", program]
    shared = {"WORLD_SIZE": "2", "MASTER_ADDR": "node0", "MASTER_PORT": "29500"}
    subprocess.run([network, "up", name, "2", "none"], check=True)
    try:
        ranks = [
            cluster.spawn([network, "exec", name, r, *command], RANK=r, **shared) for r in "01"
        ]
        outputs = [rank.communicate() for rank in ranks]
    finally:
        subprocess.run([network, "down", name], check=True)
    assert [out for out, _ in outputs] == ["[0, 1]\n", "None\n"], outputs
