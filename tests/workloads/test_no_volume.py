"""The executors' contract on two nodes of Kubernetes whose pods get no volume of the service's."""

import pytest
from engines import BASE, running_bed, services_in, spread_over_nodes
from remote_contract import RemoteContract, give_gcsfuse


@pytest.fixture(scope="module")
def bed():
    with running_bed("kubernetes") as made:
        made.extend()
        yield made


@pytest.fixture
def make(bed, folder):
    settings = {"podTemplate": spread_over_nodes(folder)["podTemplate"]}
    with services_in(folder, bed, BASE, {"executor": "kubernetes", "kubernetes": settings}) as make:
        yield lambda **more: give_gcsfuse(make(**more))


@pytest.fixture
def service(make):
    return make()


@pytest.fixture
def leftovers(bed):
    kinds = "jobs,pods,services,secrets"
    return lambda: bed("kubectl", "get", kinds, "-l", "shunter/attempt").stdout


class TestNoVolume(RemoteContract):
    @pytest.fixture
    def roomy(self, make):
        return make(resources=[{"cpus": 0, "memoryGb": 1}])
