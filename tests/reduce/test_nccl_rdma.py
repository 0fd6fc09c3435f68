"""The NCCL plugin beside a stand-in for libibverbs, which takes a compiler."""

from nccl import ACTIVE_INFINIBAND, DRIVER, build_stand_in_verbs, export_plugin


def test_it_leaves_a_machine_with_rdma_to_nccl(shunter, cluster, folder):
    variables = export_plugin(shunter, folder / "kit")
    build_stand_in_verbs(folder / "kit")
    cases = [
        ({"STAND_IN_PORT": ACTIVE_INFINIBAND}, "no device"),
        ({"STAND_IN_PORT": "4 2"}, "no device"),  # RoCE
        ({"STAND_IN_PORT": "4 0"}, "done"),  # Amazon's EFA
        ({"STAND_IN_PORT": "1 1"}, "done"),  # No cable
        ({}, "done"),  # A container that may not open the device
        ({"STAND_IN_PORT": ACTIVE_INFINIBAND, "NCCL_IB_DISABLE": "1"}, "done"),
        ({"STAND_IN_PORT": ACTIVE_INFINIBAND, "NCCL_NET": "shunter"}, "done"),
    ]
    for more, expected in cases:
        assert cluster.run(1, DRIVER, folder, **variables, **more) == [f"{expected}\n"], more
