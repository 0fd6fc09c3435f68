import subprocess
import sys

import pytest


def pytest_collection_finish(session):
    """A run with no GPU must not end as a pass with every test skipped."""
    probe = "import torch; torch.ones(1, device='cuda').sum().item()"
    tried = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True)
    if tried.returncode != 0:
        reason = tried.stderr.strip().splitlines()[-1:]
        pytest.exit(f"These tests need a GPU, and PyTorch cannot use one: {''.join(reason)}", 1)
