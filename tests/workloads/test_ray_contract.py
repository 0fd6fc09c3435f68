"""The executors' contract on three machines with no folder in common.

One service starts the cluster. Each test's own service is given it, and keeps jobs off its own
machine.
"""

import json
import subprocess

import pytest
from boxes import RAY, running_boxes
from harness import processes_with
from remote_contract import RemoteContract

GROUPS = """
import ray, sys
ray.init(sys.argv[1], logging_level="error", _node_ip_address="10.77.0.1")
for group in ray.util.placement_group_table().values():
    if group["state"] != "REMOVED":
        print(group["name"])
"""


@pytest.fixture(scope="module")
def head():
    with running_boxes(3) as boxes:
        head = boxes.service(listen=":8443")
        head.join(1)
        head.join(2)
        yield head


@pytest.fixture
def service(head):
    keys = head.state / "ray"
    address = json.loads((keys / "node.json").read_text())["head"]
    service = head.boxes.service(ray={"address": address})
    service.address = address
    service.environment |= {
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN_PATH": str(keys / "token"),
        "RAY_USE_TLS": "1",
        "RAY_TLS_CA_CERT": str(keys / "authority.pem"),
        "RAY_TLS_SERVER_CERT": str(keys / "certificate.pem"),
        "RAY_TLS_SERVER_KEY": str(keys / "certificate.key"),
        "RAY_USAGE_STATS_ENABLED": "0",
    }
    service("machines", "drain", "box0")
    yield service
    head.boxes.close_services(keep=1)


@pytest.fixture
def leftovers(service):
    command = [*service.boxes.prefix(0), RAY / "python", "-c", GROUPS, service.address]
    return lambda: (
        processes_with(f"{service.boxes.folder}/home/.local/state/shunter/ray/work/")
        or subprocess.check_output(command, env=service.environment).split()
    )


class TestRay(RemoteContract):
    def test_a_job_that_leaves_its_reducers_idle_says_why(self, service):
        service("machines", "drain", "box2")
        super().test_a_job_that_leaves_its_reducers_idle_says_why(service)

    def test_a_given_cluster_is_not_joined_through_the_service(self, service):
        assert "as that cluster does" in service("machines", "add", status=1).stderr
