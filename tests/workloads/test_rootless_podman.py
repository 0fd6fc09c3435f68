"""The executors' contract on rootless podman."""

import pytest
from contract import Contract
from engines import rootless_service, running_bed


@pytest.fixture(scope="module")
def bed():
    with running_bed("containers") as made:
        made.extend()
        yield made


@pytest.fixture
def service(bed, folder):
    with rootless_service(folder, bed) as made:
        yield made


@pytest.fixture
def leftovers(service):
    ours = ["--quiet", "--filter", "label=shunter.attempt"]
    return lambda: (
        service.podman("ps", "--all", *ours).stdout + service.podman("network", "ls", *ours).stdout
    )


class TestRootlessPodman(Contract):
    pass
