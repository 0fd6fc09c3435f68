import json
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite(
    "campaign",
    "contract",
    "pipeline_runs",
    "deployed",
    "engines",
    "harness",
    "ranks",
    "remote_contract",
    "tracking",
)

from harness import Shunter, write_files  # noqa: E402
from ranks import Cluster  # noqa: E402
from stand_in import REFRESH_TOKEN, StandIn  # noqa: E402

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
    return make_shunter(config={"images": [{"match": "example.org/own:*", "use": "host"}]})


@pytest.fixture
def bucket(shunter):
    return shunter.bucket("b")


@pytest.fixture
def google(make_shunter):
    second = make_shunter(config={"images": [{"match": "*", "use": "host"}]})
    made = StandIn(second, public=["open-data"])
    yield made
    made.close()


@pytest.fixture
def vertex(shunter, google):
    """Runs `shunter --target vertex` for a user whom gcloud has logged in."""
    user = {"type": "authorized_user", "client_id": "a", "refresh_token": REFRESH_TOKEN}
    files = {
        "active_config": "work",
        "configurations/config_work": "[core]\nproject = paid\n[ai]\nregion = europe-west4\n",
        "application_default_credentials.json": json.dumps(user),
    }
    write_files(shunter.work / "gcloud", files)

    def run(*words, env=None, **options):
        return shunter("--target=vertex", *words, env={**run.variables, **(env or {})}, **options)

    run.variables = {**google.network, "CLOUDSDK_CONFIG": str(shunter.work / "gcloud")}
    return run


@pytest.fixture
def cluster():
    made = Cluster()
    yield made
    made.close()
