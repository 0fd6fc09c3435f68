"""A bucket that is an rclone mount of a real S3 server, MinIO, as docs/storage.md sets it up."""

import os
import subprocess

import pytest
from harness import pool, require, wait_for
from ranks import free_port

PROGRAMS = os.environ.get("SHUNTER_TEST_MINIO")


@pytest.fixture
def store(folder):
    """Runs rclone against the server, whose bucket `data` is mounted at store.mount."""
    require(PROGRAMS and os.access("/dev/fuse", os.W_OK), "needs MinIO, rclone and /dev/fuse")
    address = f"127.0.0.1:{free_port()}"
    remote = {
        "TYPE": "s3",
        "PROVIDER": "Minio",
        "ENDPOINT": f"http://{address}",
        "ACCESS_KEY_ID": "tester",
        "SECRET_ACCESS_KEY": "not-a-secret",
    }
    variables = {
        "PATH": f"{os.environ['PATH']}:{PROGRAMS}",
        "HOME": str(folder),
        "MINIO_ROOT_USER": remote["ACCESS_KEY_ID"],
        "MINIO_ROOT_PASSWORD": remote["SECRET_ACCESS_KEY"],
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
        **{f"RCLONE_CONFIG_S3_{name}": value for name, value in remote.items()},
    }

    def rclone(*words, input=None):
        return subprocess.run(
            ["rclone", *words], env=variables, input=input, capture_output=True, text=True
        )

    rclone.mount = folder / "mount"
    rclone.mount.mkdir()
    serve = ["minio", "server", "--quiet", f"--address={address}", folder / "disk"]
    options = ["--vfs-cache-mode=writes", "--vfs-write-back=1s", "--dir-cache-time=1s"]
    daemons = [subprocess.Popen(serve, env=variables)]
    try:
        wait_for(lambda: rclone("mkdir", "s3:data", "--low-level-retries=1").returncode == 0)
        daemons.append(
            subprocess.Popen(["rclone", "mount", "s3:data", rclone.mount, *options], env=variables)
        )
        wait_for(rclone.mount.is_mount)
        yield rclone
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait()


def test_jobs_and_clients_share_objects_with_the_store(store, make_shunter):
    shunter = make_shunter(config={"buckets": [{"name": "data", "folder": str(store.mount)}]})
    store("rcat", "s3:data/in/rows", input="from the store")
    wait_for(lambda: shunter("storage", "cat", "gs://data/in/rows", status=None).stdout)
    shunter.run(pool("cd /gcs/data; mkdir out; cp in/rows out/model; echo ', more' >> out/model"))
    shunter.python("""
        from google.cloud import storage
        bucket = storage.Client().bucket("data")
        assert bucket.blob("out/model").download_as_text() == "from the store, more\\n"
        large = bucket.blob("api/large", chunk_size=2**18)
        large.upload_from_string("x" * 2**20)
        assert len(large.download_as_bytes()) == 2**20
        bucket.blob("api/small").upload_from_string("first")
        bucket.blob("api/small").upload_from_string("second")
        bucket.copy_blob(bucket.blob("api/small"), bucket, "api/copy")
        bucket.blob("in/rows").delete()
        names = [blob.name for blob in bucket.list_blobs()]
        assert names == ["api/copy", "api/large", "api/small", "out/model"], names
    """)
    expected = ["api/copy;6", "api/large;1048576", "api/small;6", "out/model;21"]
    wait_for(
        lambda: (
            sorted(store("lsf", "-R", "--files-only", "-Fps", "s3:data").stdout.split()) == expected
        )
    )
    assert store("cat", "s3:data/api/copy").stdout == "second"
