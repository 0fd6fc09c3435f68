"""Builds the wheel and the .deb into build/dist. Both carry every library but glibc's."""

import gzip
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from staging import PROGRAM, ROOT, carry_libraries, output_of, stage_program, write

DIST = ROOT / "build/dist"


def build_wheel() -> Path:
    # setuptools would pack whatever an earlier build left there.
    shutil.rmtree(ROOT / "build/lib", ignore_errors=True)
    command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir"]
    subprocess.run([*command, str(DIST), str(ROOT)], check=True)
    [wheel] = DIST.glob("*manylinux*.whl")
    return wheel


def stage_documents(usr: Path) -> None:
    manual = usr / "share/man/man1/shunter.1"
    manual.with_suffix(".1.gz").write_bytes(gzip.compress(manual.read_bytes(), mtime=0))
    manual.unlink()
    # Where Debian's zsh looks.
    (usr / "share/zsh/site-functions").rename(usr / "share/zsh/vendor-completions")
    shutil.copytree(ROOT / "docs", usr / "share/doc/shunter/docs")
    shutil.copyfile(ROOT / "README.md", usr / "share/doc/shunter/README.md")
    shutil.copyfile(ROOT / "LICENSE", usr / "share/doc/shunter/copyright")


def build_deb(wheel: Path, root: Path) -> None:
    usr = root / "usr"
    stage_program(usr)
    carry_libraries(usr)
    stage_documents(usr)
    unit = output_of(usr / "bin/shunter", "systemd-unit").replace(str(root), "")
    write(usr / "lib/systemd/user/shunter.service", unit)
    with zipfile.ZipFile(wheel) as archive:
        python = [name for name in archive.namelist() if ".data/" not in name]
        # Without a RECORD, pip leaves the package to dpkg.
        python = [name for name in python if not name.endswith("/RECORD")]
        archive.extractall(usr / "lib/python3/dist-packages", python)

    fields = {
        "Package": "shunter",
        "Version": output_of(PROGRAM, "--version").split()[1],
        "Architecture": output_of("dpkg", "--print-architecture").strip(),
        "Maintainer": "The shunter project <root@localhost>",
        "Installed-Size": output_of("du", "-sk", root).split()[0],
        "Depends": "libc6 (>= 2.28), bubblewrap, ca-certificates, tzdata",
        "Recommends": "fuse3, python3-numpy, python3-pip, python3-venv, slirp4netns",
        "Section": "science",
        "Priority": "optional",
        "Description": "runs Vertex AI training jobs on your own machines\n"
        " A training service that Google's SDK, gcloud and gsutil talk to, with a\n"
        " launcher, hyperparameter tuning and a reduction server.",
    }
    write(root / "DEBIAN/control", "".join(f"{key}: {text}\n" for key, text in fields.items()))
    # Python leaves these beside the modules, and dpkg would then leave the folder.
    caches = "find /usr/lib/python3/dist-packages/shunter -name __pycache__ -prune"
    write(root / "DEBIAN/prerm", f"#!/bin/sh\nset -e\n{caches} -exec rm -r {{}} +\n", 0o755)
    subprocess.run(["chmod", "-R", "u+rwX,go=rX", root], check=True)
    subprocess.run(["dpkg-deb", "--root-owner-group", "--build", root, DIST], check=True)


def main() -> None:
    shutil.rmtree(DIST, ignore_errors=True)
    wheel = build_wheel()
    with tempfile.TemporaryDirectory() as name:
        build_deb(wheel, Path(name).resolve())
    for file in sorted(DIST.iterdir()):
        print(f"{file.relative_to(ROOT)}: {file.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
