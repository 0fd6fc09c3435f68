"""A Debian 12 that has only what debootstrap's minimal variant installs, and one ordinary user."""

import os
import shutil
import subprocess
import textwrap
from pathlib import Path

from harness import ROOT

PRISTINE = ROOT / "build/clean-root"
# So that apt, pip and npm reach their registries as they do on this machine.
SITE_FILES = ["/etc/resolv.conf", "/etc/hosts", "/etc/pip.conf"]
SITE_ROOTS = "/etc/ssl/certs/ca-certificates.crt"
# In a chroot nobody can make a user namespace, so the root is changed for good.
ENTER = """
    mount --rbind "$0" "$0" && cd "$0"
    mount -t proc proc proc && mount --rbind /dev dev && mount -t tmpfs tmpfs dev/shm
    mkdir -p old && pivot_root . old && umount -l /old
    exec "$@"
"""


def debian_mirror():
    listing = ["apt-get", "indextargets", "--format", "$(REPO_URI)"]
    wanted = ["Origin: Debian", "Codename: bookworm"]
    return subprocess.check_output([*listing, *wanted], text=True).split()[0]


class CleanRoot:
    def __init__(self, folder):
        if not (PRISTINE / "complete").exists():
            shutil.rmtree(PRISTINE, ignore_errors=True)
            command = ["debootstrap", "--variant=minbase", "bookworm", PRISTINE, debian_mirror()]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            (PRISTINE / "complete").touch()
        self.path = folder / "root"
        subprocess.run(["cp", "-a", PRISTINE, self.path], check=True)
        for file in filter(os.path.exists, SITE_FILES):
            shutil.copyfile(file, self.path / file[1:])
        shutil.copyfile(SITE_ROOTS, self.path / "etc/site-roots.pem")
        (self.path / "etc/dpkg/dpkg.cfg.d/quick").write_text("force-unsafe-io\n")
        self.as_root("useradd --create-home --uid 1000 stranger; apt-get update -qq")
        self.home = self.path / "home/stranger"

    def _run(self, wrapper, script, status, offline):
        variables = dict.fromkeys(["PIP_CERT", "NODE_EXTRA_CA_CERTS"], "/etc/site-roots.pem")
        variables |= {k: v for k, v in os.environ.items() if k.lower().endswith("_proxy")}
        variables |= {"PATH": "/usr/sbin:/usr/bin", "DEBIAN_FRONTEND": "noninteractive"}
        apart = ["unshare", "--mount", "--pid", "--fork", "--kill-child"]
        if offline:
            apart += ["--net", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]
        inside = [*wrapper, "bash", "-euo", "pipefail", "-c", textwrap.dedent(script)]
        run = subprocess.run(
            [*apart, "sh", "-ec", ENTER, self.path, *inside],
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert run.returncode == status, run.stdout[-6000:]
        return run.stdout

    def as_root(self, script):
        return self._run([], script, status=0, offline=False)

    def as_user(self, script, status=0, offline=True):
        """Every process that it starts ends with it."""
        user = ["setpriv", "--reuid=1000", "--regid=1000", "--clear-groups"]
        home = ["env", "--chdir=/home/stranger", "HOME=/home/stranger", "PATH=/usr/bin"]
        return self._run([*user, *home], script, status, offline)

    def install(self, *packages):
        self.as_root(f"apt-get install -y -qq --no-install-recommends {' '.join(packages)}")

    def give(self, source: Path, name=None):
        """Copies a file or a folder into the user's home."""
        target = self.home / (name or source.name)
        subprocess.run(["cp", "-r", source, target], check=True)
        subprocess.run(["chown", "-R", "1000:1000", target], check=True)
        return f"/home/stranger/{target.name}"
