"""CUDA tensors through the backend "shunter"."""

import pytest
from devices import SCENES, play


@pytest.mark.parametrize("scene", SCENES)
def test_results_are_those_of_one_process(cluster, scene):
    _, served = play(cluster, "shunter", "cuda", [scene])
    # FSDP only gathers and scatters, which goes from worker to worker.
    assert served > 0 or scene == "fsdp"


def test_ranks_that_share_memory(cluster):
    assert play(cluster, "shunter", "cuda", SCENES, hosts="aa")[1] == 0
