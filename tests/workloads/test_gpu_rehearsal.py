"""The program of tests/gpu on the processor, so that it stays fit to run when a GPU is at hand."""

from devices import SCENES, play


def test_through_the_backend(cluster):
    assert play(cluster, "shunter", "cpu", SCENES)[1] > 0


def test_through_a_backend_of_pytorchs_own(cluster):
    assert play(cluster, "gloo", "cpu", SCENES)[1] == 0
