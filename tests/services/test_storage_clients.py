"""The libraries and tools that move a job's data, with no setting but what shunter gives them."""

import gzip
import os
import random
import shutil
from pathlib import Path

import pytest
from harness import ROOT, pool, require, wait_for
from objects import fetch, names
from xml_api import ACCOUNT, session_of

# Over the 16 MiB that Go's clients send in one piece.
LARGE = random.Random(1).randbytes(17 * 2**20)


@pytest.fixture
def tool(shunter, bucket):
    """Gives the words that run an installed program under `shunter exec`."""
    folders = [os.environ.get("SHUNTER_TEST_MINIO", ""), shunter.environment["PATH"]]

    def words(name):
        program = shutil.which(name, path=os.pathsep.join(folders))
        require(program, f"needs {name}")
        return "exec", "--", program

    return words


@pytest.mark.parametrize(
    ("library", "place"),
    [
        ("polars", "replica"),
        ("pyarrow", "replica"),
        ("pyarrow", "shell"),
        ("tensorstore", "replica"),
        ("transfer_manager", "shell"),
    ],
)
def test_a_library_reads_and_writes(shunter, bucket, library, place):
    shunter.bucket("arrays")  # TensorStore refuses a name of one letter.
    command = ["python3", str(ROOT / f"tests/support/programs/{library}_client.py")]
    run = shunter("exec", "--", *command) if place == "shell" else shunter.run(pool(command))
    assert run.stdout.endswith("passed\n")


def test_rclone_copies_checks_moves_and_purges(shunter, bucket, tool):
    (shunter.work / "data").mkdir()
    (shunter.work / "data/large").write_bytes(LARGE)
    shunter(*tool("rclone"), "copy", "data", ":gcs:b/one")
    shunter(*tool("rclone"), "move", ":gcs:b/one", ":gcs:b/two")
    shunter(*tool("rclone"), "check", "--download", "data", ":gcs:b/two")
    assert (bucket / "two/large").read_bytes() == LARGE
    shunter(*tool("rclone"), "purge", ":gcs:b/two")
    assert names(shunter) == []


def test_gcsfuse_mounts_a_bucket(shunter, bucket, tool):
    require(os.access("/dev/fuse", os.W_OK), "needs /dev/fuse")
    mount = shunter.work / "mount"
    mount.mkdir()
    (bucket / "from-a-job").write_text("read")
    with shunter.start(
        *tool("gcsfuse"), "--foreground", "b", mount, stdout=None, stderr=None
    ) as daemon:
        try:
            wait_for(lambda: mount.is_mount() or daemon.poll() is not None)
            assert (mount / "from-a-job").read_text() == "read"
            (mount / "run").mkdir()
            (mount / "run/new").write_bytes(LARGE * 2)
            (mount / "run/new").rename(mount / "run/checkpoint")
            with (mount / "run/checkpoint").open("ab") as file:
                file.write(b"more")
            (mount / "from-a-job").unlink()
            assert [path.name for path in mount.rglob("*")] == ["run", "checkpoint"]
            assert (mount / "run/checkpoint").read_bytes() == LARGE * 2 + b"more"
        finally:
            daemon.terminate()
    assert names(shunter) == ["run/", "run/checkpoint"]
    assert (bucket / "run/checkpoint").read_bytes() == LARGE * 2 + b"more"


def test_gsutil_compresses_on_the_way_or_for_keeping(shunter, bucket, tool):
    # The large one goes as a resumable upload.
    texts = {"small.csv": b"1,2\n" * 100, "large.csv": LARGE[: 5 * 2**20].hex().encode()}
    for name, text in texts.items():
        (shunter.work / name).write_bytes(text)
    shunter(*tool("gsutil"), "cp", "-J", *texts, "gs://b")
    assert {name: (bucket / name).read_bytes() for name in texts} == texts
    shunter(*tool("gsutil"), "cp", "-Z", "small.csv", "gs://b/kept")
    # gsutil marks it no-transform.
    assert gzip.decompress(fetch(shunter, "kept", "alt=media").content) == texts["small.csv"]


def test_gcloud_signs_urls_with_a_key_file_and_by_impersonation(shunter, bucket, tool):
    (bucket / "x").write_text("secret")
    # To read a key gcloud needs `cryptography`, which the Python of conda-forge's gcloud lacks.
    gcloud = (
        "exec",
        "--",
        "python3",
        Path(tool("gcloud")[-1]).resolve().parents[1] / "lib/gcloud.py",
    )
    shunter(
        *gcloud, "iam", "service-accounts", "keys", "create", "key.json", "--iam-account", ACCOUNT
    )
    with session_of(shunter, token=False) as stranger:
        for signer in ("--private-key-file=key.json", f"--impersonate-service-account={ACCOUNT}"):
            signed = shunter(
                *gcloud, "storage", "sign-url", "gs://b/x", signer, "--format=value(signed_url)"
            )
            assert stranger.get(signed.stdout.strip()).text == "secret"
