"""A power loss: an ext4 of the test's own is shut down, and only what reached its disk is kept."""

import fcntl
import os
import struct
import subprocess
from pathlib import Path

import pytest
import tuning_jobs
from campaign import Scientist, Uploader
from harness import UNTIL_GO, pool, require, wait_for, write_files

EXT4_IOC_SHUTDOWN = 0x8004587D
WITHOUT_FLUSHING = struct.pack("I", 2)


class Disk:
    def __init__(self, place):
        self.place, self.image = place, place.with_suffix(".img")
        place.mkdir()
        with self.image.open("wb") as image:
            image.truncate(256 << 20)
        subprocess.run(["/sbin/mkfs.ext4", "-q", "-b", "4096", self.image], check=True)
        self.mount()

    def mount(self):
        subprocess.run(["mount", "-o", "loop", self.image, self.place], check=True)

    def unmount(self):
        subprocess.run(["umount", "--lazy", self.place], check=True)

    def lose_power(self):
        """At the worst moment: the journal has the names of new files, and not their content."""
        assert self.place.is_mount(), "this would shut down the machine's own file system"
        with (self.place / "commit").open("wb") as file:
            os.fsync(file.fileno())
            fcntl.ioctl(file, EXT4_IOC_SHUTDOWN, WITHOUT_FLUSHING)
        self.unmount()
        # Other tests' sandboxes may still hold the dead mount, and with it the old image.
        copy = self.image.with_suffix(".copy")
        subprocess.run(["cp", self.image, copy], check=True)
        copy.replace(self.image)
        self.mount()


@pytest.fixture
def make_disk(folder):
    require(os.geteuid() == 0, "mounting needs root")
    if not Path("/dev/loop-control").exists():
        pytest.skip("this kernel has no loop devices")
    made = []

    def make(place):
        made.append(Disk(place))
        return made[-1]

    yield make
    for disk in made:
        disk.unmount()


def lose_power(shunter, *disks):
    shunter.kill_everything()
    for disk in disks:
        disk.lose_power()
    shunter("jobs", "list")


def test_what_was_acknowledged_is_kept_and_running_jobs_follow_their_policy(make_disk, shunter):
    disk = make_disk(shunter.state)
    shunter.bucket("campaign")
    script = f"echo started; {UNTIL_GO}; echo done"
    retried = shunter.submit(pool(script), pool(script))
    fragile = shunter.submit(pool(script), scheduling={"disableRetries": True})
    trial = "test $x = 1 || { echo started; await go; }; report $x"
    search = tuning_jobs.submit(shunter, tuning_jobs.tuning_job(trial, trials=3, parallel=2))
    wait_for(lambda: shunter.output(search) == ["started"] * 2)
    wait_for(lambda: {shunter.state_of(retried), shunter.state_of(fragile)} == {"RUNNING"})
    clients = [Uploader(shunter, 1), Scientist(shunter, 2)]
    for client in clients * 8:
        client.step()
    last = shunter.submit(pool(script))

    lose_power(shunter, disk)
    for client in clients:
        client.audit()
    (shunter.work.parent / "go").touch()
    shunter("jobs", "wait", retried, search, last)
    assert shunter.output(last)[-2:] == ["started", "done"]
    assert "was lost" in shunter.wait(fragile)["error"]["message"]
    assert tuning_jobs.finals(shunter.job(search)) == [1, 2, 3]


@pytest.mark.parametrize("modules", [0, 200])
def test_an_installed_package_is_whole(make_disk, shunter, modules):
    disk = make_disk(shunter.state)
    write_files(shunter.work, {f"code/unused{i}.py": "" for i in range(modules)})
    write_files(shunter.work, {"code/train.py": "print('trained')"})
    assert shunter("run", "code/train.py").stdout.endswith("] trained\n")
    lose_power(shunter, disk)
    assert shunter("run", "code/train.py").stdout == "[workerpool0-0] trained\n"


def test_a_job_that_has_succeeded_has_its_output_and_log(make_disk, folder, make_shunter):
    linked = make_disk(folder / "linked")
    shunter = make_shunter(config={"buckets": [{"name": "far", "folder": str(linked.place)}]})
    disk = make_disk(shunter.state)
    shunter.bucket("near")
    job = shunter.submit(pool("echo weights | tee own /gcs/near/model /gcs/far/model"))
    shunter("jobs", "wait", job)

    lose_power(shunter, disk, linked)
    assert shunter.state_of(job) == "SUCCEEDED"
    assert shunter.output(job) == ["weights"]
    assert next(shunter.state.glob("buckets/*/workdir/*/*/own")).read_text() == "weights\n"
    for bucket in ("near", "far"):
        assert shunter("storage", "cat", f"gs://{bucket}/model").stdout == "weights\n"
