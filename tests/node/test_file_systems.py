"""Where a replica's file systems differ from the machine's: shares, and /gcs on Vertex."""

import os
import subprocess

import pytest
from harness import pool, require

SHARE = {"server": "10.0.0.2", "path": "/exports/data", "mountPoint": "data"}
OUTPUT = {"baseOutputDirectory": {"outputUriPrefix": "gs://b/run"}}


@pytest.fixture
def mounting(make_shunter, folder):
    """Gives a service on a machine that has `source` mounted, and the mount's folder. A tmpfs
    stands in for the server."""
    require(os.geteuid() == 0, "mounting needs root")
    place = folder / "the mount"
    place.mkdir()

    def mount(source):
        subprocess.run(["mount", "-t", "tmpfs", source, place], check=True)
        (place / "data").mkdir()
        return make_shunter(), place

    yield mount
    subprocess.run(["umount", "--lazy", place], check=True)


def test_a_share_that_the_machine_has_mounted_is_where_vertex_puts_it(mounting):
    shunter, place = mounting("10.0.0.2:/exports")
    (place / "data/input").write_text("rows")
    whole = {**SHARE, "path": "/exports/", "mountPoint": "/mnt/nfs/all/of it"}
    script = "cp /mnt/nfs/data/input '/mnt/nfs/all/of it/output'"
    run = shunter.run({**pool(script), "nfsMounts": [SHARE, whole]})
    assert (place / "output").read_text() == "rows"
    assert "nfsMounts" not in run.stderr
    assert not os.path.exists("/mnt/nfs/all")


def test_so_is_a_lustre_file_system(mounting):
    shunter, place = mounting("10.0.0.3@tcp:/scratch")
    share = {"instanceIp": "10.0.0.3", "filesystem": "scratch", "mountPoint": "fast"}
    shunter.run({**pool("touch /mnt/lustre/fast/made"), "lustreMounts": [share]})
    assert (place / "made").exists()


@pytest.mark.parametrize(
    ("source", "share"),
    [
        ("10.0.0.20:/exports", SHARE),
        ("10.0.0.2:/exports/dat", SHARE),
        ("10.0.0.2:/exports/data", {**SHARE, "path": "/exports/data/.."}),
        ("a-disk", {**SHARE, "server": "a-disk", "path": "/"}),
    ],
)
def test_any_other_share_is_refused_before_there_is_a_job(mounting, source, share):
    shunter, _ = mounting(source)
    said = shunter.run({**pool("true"), "nfsMounts": [share]}, status=2).stderr
    assert "this machine does not have that share" in said
    assert shunter.json("jobs", "list") == []


@pytest.mark.parametrize("wrong", [{"mountPoint": "../../etc"}, {"path": "exports"}])
def test_check_finds_a_wrong_share(shunter, wrong):
    file = shunter.job_file({**pool("true"), "nfsMounts": [{**SHARE, **wrong}]})
    assert f"nfsMounts[0].{next(iter(wrong))} is" in shunter("check", file, status=2).stderr


@pytest.mark.parametrize(
    "script",
    [
        "cd /gcs; cd b; mkdir x; touch x/a; ln x/a x/last",
        "touch /gcs/b/old/deep/a; ln /gcs/b/old/deep/a /gcs/b/old/deep/last",
        'cd /gcs; cd "${AIP_CHECKPOINT_DIR#gs://}"; touch a; ln a last',
    ],
)
def test_a_hard_link_in_a_bucket_is_said_to_fail_on_vertex(shunter, bucket, script):
    for old in ("old/deep", "run/checkpoints"):
        (bucket / old).mkdir(parents=True)
    assert "hard link" in shunter.run(pool(script), **OUTPUT).stderr


def test_older_links_and_those_of_the_working_folder_are_not(shunter, bucket):
    (bucket / "a").touch()
    (bucket / "b").hardlink_to(bucket / "a")
    script = "touch /gcs/b/new weights; ln weights last; ln -s new /gcs/b/soft"
    # Its second attempt finds the working files that the first one kept.
    script = f"test -e weights && exit; {script}; kill -SEGV $$"
    assert "hard link" not in shunter.run(pool(script), **OUTPUT).stderr
