"""The executors' contract, on processes. The engines' own modules hold them to it too."""

import pytest
from contract import Contract
from harness import pool, processes_with


@pytest.fixture
def service(shunter):
    shunter.pool = pool
    return shunter


@pytest.fixture
def leftovers(service):
    return lambda: processes_with(f"{service.state}/programs/")


class TestProcesses(Contract):
    pass
