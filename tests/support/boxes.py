"""The plain machines of beds/machines.sh, with real Ray, and services on the first of them."""

import contextlib
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import PROGRAM, ROOT, Shunter, pool, require, wait_for

RAY = ROOT / "build/ray/bin"
SCRIPT = str(ROOT / "tests/beds/machines.sh")


class Boxes:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="shunter boxes "))
        self.services = []
        self.count = 0

    def control(self, verb, *words):
        subprocess.run([SCRIPT, verb, self.folder, *map(str, words)], check=True)

    def prefix(self, box):
        return [SCRIPT, "exec", str(self.folder), str(box)]

    def shell(self, box, line, status=0):
        """Runs a command as the user of a machine other than the first."""
        variables = {
            "PATH": os.pathsep.join([str(Path(PROGRAM).parent), str(RAY), "/usr/bin", "/bin"]),
            "HOME": str(self.folder / "home"),
            "LANG": "C.UTF-8",
            "PIP_NO_INDEX": "1",
            "HF_TOKEN": "the-token-of-whoever-joined",
        }
        command = [*self.prefix(box), "sh", "-c", 'mkdir -p "$HOME" && cd && ' + line]
        run = subprocess.run(command, env=variables, capture_output=True, text=True)
        assert status in (None, run.returncode), run.stdout + run.stderr
        return run

    def home(self, box):
        """Where the test sees that user's home."""
        return self.folder / f"disks/{box}/home"

    def service(self, **config):
        self.count += 1
        own = self.folder / f"service-{self.count}"
        own.mkdir()
        self.services.append(OnRay(own, self, config))
        return self.services[-1]

    def close_services(self, keep=0):
        while len(self.services) > keep:
            self.services.pop().close()


class OnRay(Shunter):
    def __init__(self, folder, boxes, config):
        super().__init__(folder, {"executor": "ray", **config}, boxes.prefix(0))
        self.boxes = boxes
        self.pool = pool
        # Only this machine has gcsfuse.
        software = [self.environment["PATH"], str(RAY), os.environ["SHUNTER_TEST_MINIO"]]
        self.environment["PATH"] = os.pathsep.join(software)

    def join(self, box, *flags):
        line = self("machines", "add").stdout.strip()
        return self.boxes.shell(box, f"{line} {shlex.join(flags)}")

    def machines(self):
        return {machine["name"]: machine["state"] for machine in self.json("machines")}

    def await_machine(self, name, state, seconds=120):
        wait_for(lambda: self.machines().get(name) == state, seconds)

    def close(self):
        self.end_attempts()
        super().close()


@contextlib.contextmanager
def running_boxes(count):
    require(os.geteuid() == 0 and Path("/dev/fuse").exists(), "needs root and FUSE")
    require((RAY / "ray").exists(), "needs Ray, which ./dev test installs")
    require(os.environ.get("SHUNTER_TEST_MINIO"), "needs gcsfuse, which ./dev test installs")
    boxes = Boxes()
    try:
        boxes.control("up", count)
        yield boxes
        boxes.close_services()
    finally:
        boxes.control("down")
        shutil.rmtree(boxes.folder)
