"""Fresh systems, each with one ordinary user."""

import os
import shutil
import subprocess
import textwrap
from pathlib import Path

from harness import ROOT, require

PRISTINE = ROOT / "build/clean-roots"
# So that apt, pip, npm and micromamba reach their registries as they do on this machine.
SITE_FILES = ["/etc/resolv.conf", "/etc/hosts", "/etc/pip.conf"]
SITE_ROOTS = "/etc/ssl/certs/ca-certificates.crt"
ROOTS_VARIABLES = ["MAMBA_SSL_VERIFY", "NODE_EXTRA_CA_CERTS", "PIP_CERT"]
# In a chroot nobody can make a user namespace, so the root is changed for good.
ENTER = """
    mount --rbind "$0" "$0" && cd "$0"
    mount -t proc proc proc && mount --rbind /dev dev && mount -t tmpfs tmpfs dev/shm
    mkdir -p old && pivot_root . old && umount -l /old
    exec "$@"
"""
OLD_GLIBC_PACKAGES = [
    "sysroot_linux-64=2.28",
    "bash",
    "bubblewrap",
    "coreutils",
    "findutils",
    "grep",
    "libstdcxx",
    "libzlib",
    "sed",
    "util-linux",
]
LAY_OUT_OLD_GLIBC = """
    mkdir -p dev proc etc/pki/tls/certs home/stranger && mkdir -m 1777 tmp
    chown 1000:1000 home/stranger && chmod 755 . && ln -s usr/bin bin && ln -sf bash usr/bin/sh
    sysroot=usr/x86_64-conda-linux-gnu/sysroot
    mv $sysroot/lib64 lib64 && cp $sysroot/usr/bin/ldd usr/bin
    mkdir usr/lib64 && mv $sysroot/usr/lib64/gconv usr/lib64 && rm -r $sysroot
    # NumPy's wheel expects these of the system.
    ln -s /usr/lib/libstdc++.so.6 /usr/lib/libgcc_s.so.1 /usr/lib/libz.so.1 lib64
    cp "$0" etc/pki/tls/certs/ca-bundle.crt
    printf '%s\\n' root:x:0:0::/:/bin/sh stranger:x:1000:1000::/home/stranger:/bin/sh >etc/passwd
    printf '%s\\n' root:x:0: stranger:x:1000: >etc/group
    echo 'hosts: files dns' >etc/nsswitch.conf
"""


def debian_mirror():
    listing = ["apt-get", "indextargets", "--format", "$(REPO_URI)"]
    wanted = ["Origin: Debian", "Codename: bookworm"]
    return subprocess.check_output([*listing, *wanted], text=True).split()[0]


class CleanRoot:
    def __init__(self, pristine, folder):
        self.path = folder / "root"
        subprocess.run(["cp", "-a", pristine, self.path], check=True)
        for file in filter(os.path.exists, SITE_FILES):
            shutil.copyfile(file, self.path / file[1:])
        shutil.copyfile(SITE_ROOTS, self.path / "etc/site-roots.pem")
        self.home = self.path / "home/stranger"

    def _run(self, wrapper, script, status, offline):
        variables = dict.fromkeys(ROOTS_VARIABLES, "/etc/site-roots.pem")
        variables |= {k: v for k, v in os.environ.items() if k.lower().endswith("_proxy")}
        # It is part of ccache's key.
        variables |= {k: v for k, v in os.environ.items() if k == "LANG" or k.startswith("LC_")}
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
        user = ["chroot", "--userspec=1000:1000", "--groups=", "/"]
        home = ["env", "--chdir=/home/stranger", "HOME=/home/stranger", "PATH=/usr/bin"]
        return self._run([*user, *home], script, status, offline)

    def give(self, source: Path, name=None):
        """Copies a file or a folder into the user's home."""
        target = self.home / (name or source.name)
        subprocess.run(["cp", "-r", source, target], check=True)
        subprocess.run(["chown", "-R", "1000:1000", target], check=True)
        return f"/home/stranger/{target.name}"

    def give_checkout(self):
        """What git has or would add, as a repository of its own.

        It has this checkout's path, since ccache takes a precompiled header only from the same one.
        """
        copy = self.path / ROOT.relative_to("/")
        copy.mkdir(parents=True)
        for above in ROOT.parents:
            subprocess.run(["chmod", "a+rx", self.path / above.relative_to("/")], check=True)
        script = """
            git ls-files -z --cached --others --exclude-standard |
              tar --null --ignore-failed-read -T - -c | tar -x -C "$0"
            cd "$0" && git init -q && git add -A
            git -c user.name=t -c user.email=t@t commit -qm t
            chown -R 1000:1000 .
        """
        subprocess.run(["sh", "-ec", script, copy], cwd=ROOT, check=True)
        return str(ROOT)

    def give_compiler_cache(self):
        """This machine's, if it has one, saves most of a build."""
        ask = [ROOT / "build/conda-forge/bin/ccache", "--get-config", "cache_dir"]
        if (cache := Path(subprocess.check_output(ask, text=True).strip())).is_dir():
            self.give(cache, ".ccache")


class DebianRoot(CleanRoot):
    """Only what debootstrap's minimal variant installs."""

    def __init__(self, folder, suite="bookworm"):
        require(os.geteuid() == 0, "a clean root needs root")
        pristine = PRISTINE / suite
        if not (pristine / "complete").exists():
            shutil.rmtree(pristine, ignore_errors=True)
            command = ["debootstrap", "--variant=minbase", suite, pristine, debian_mirror()]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            (pristine / "complete").touch()
        super().__init__(pristine, folder)
        (self.path / "etc/dpkg/dpkg.cfg.d/quick").write_text("force-unsafe-io\n")
        self.as_root("useradd --create-home --uid 1000 stranger; apt-get update -qq")

    def install(self, *packages):
        self.as_root(f"apt-get install -y -qq --no-install-recommends {' '.join(packages)}")


class OldGlibcRoot(CleanRoot):
    """The nearest thing to RHEL 8 that conda-forge has: its glibc 2.28 and a few programs, with
    RHEL's place for the trusted roots. There is no package manager, and no other C library.
    """

    def __init__(self, folder, *packages):
        require(os.geteuid() == 0, "a clean root needs root")
        pristine = folder / "pristine"
        create = ["micromamba", "create", "--quiet", "--yes", "--override-channels"]
        place = ["--prefix", pristine / "usr", "--relocate-prefix", "/usr"]
        wanted = ["--channel", "conda-forge", *OLD_GLIBC_PACKAGES, *packages]
        environment = {**os.environ, "CONDA_OVERRIDE_GLIBC": "2.28"}
        subprocess.run([*create, *place, *wanted], env=environment, check=True)
        subprocess.run(["sh", "-ec", LAY_OUT_OLD_GLIBC, SITE_ROOTS], cwd=pristine, check=True)
        super().__init__(pristine, folder)
