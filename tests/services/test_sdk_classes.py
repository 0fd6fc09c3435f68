import pytest
from harness import ROOT


@pytest.mark.parametrize("transport", ["grpc", "rest"])
def test_the_sdks_classes_work_with_their_defaults(shunter, transport):
    program = ROOT / "tests/support/programs/sdk_classes.py"
    assert shunter("exec", "--", "python3", program, transport).stdout.endswith("passed\n")
