import shutil
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "ranks")

from harness import Shunter  # noqa: E402
from ranks import Cluster  # noqa: E402

# A shell starts a background command with SIGINT ignored, and the processes that tests interrupt
# would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def folder():
    """Unlike tmp_path, it lies where another user can be let in."""
    path = Path(tempfile.mkdtemp(prefix="shunter test "))
    yield path
    shutil.rmtree(path)


@pytest.fixture
def make_shunter(folder):
    made = []

    def make(**options):
        own = folder / str(len(made))
        own.mkdir()
        made.append(Shunter(own, **options))
        return made[-1]

    yield make
    for shunter in made:
        shunter.close()


@pytest.fixture
def shunter(make_shunter):
    return make_shunter()


@pytest.fixture
def cluster():
    made = Cluster()
    yield made
    made.close()
