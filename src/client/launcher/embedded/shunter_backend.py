"""Builds the wheel of a package that shunter made: all that is in `files`, as it is.

It needs nothing but Python, so such a package installs with no network and no setuptools.
"""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import os
import subprocess
import sys
import zipfile

WHEEL = "Wheel-Version: 1.0\nGenerator: shunter\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def install_lock() -> None:
    """A package's metadata has no place for hashes, so on Vertex the build installs the pins."""
    # pip sets these to hide the environment from a build.
    hiding = ("PYTHONPATH", "PYTHONNOUSERSITE")
    environment = {name: value for name, value in os.environ.items() if name not in hiding}
    status = subprocess.call([sys.executable, "files/shunter_lock.py"], env=environment)
    if status != 0:
        sys.exit(status)


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    with open("PKG-INFO", "rb") as file:
        metadata = file.read()
    name = metadata.split(b"\nName: ")[1].split()[0].decode()
    version = metadata.split(b"\nVersion: ")[1].split()[0].decode().replace("-", "_")
    if name == "shunter_lock" and "SHUNTER_INSTALLS_LOCK" not in os.environ:
        install_lock()
    info = f"{name}-{version}.dist-info"
    wheel_name = f"{name}-{version}-py3-none-any.whl"
    record = io.StringIO()
    rows = csv.writer(record)

    with zipfile.ZipFile(os.path.join(wheel_directory, wheel_name), "w") as wheel:

        def add(path: str, content: bytes, mode: int = 0o100644) -> None:
            entry = zipfile.ZipInfo(path)
            entry.external_attr = mode << 16
            wheel.writestr(entry, content)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
            rows.writerow([path, "sha256=" + digest.decode(), len(content)])

        for folder, _, names in os.walk("files"):
            for path in (os.path.join(folder, each) for each in names):
                place = os.path.relpath(path, "files")
                if place == "entry_points.txt":
                    place = f"{info}/{place}"
                with open(path, "rb") as file:
                    add(place, file.read(), os.stat(path).st_mode)
        add(f"{info}/METADATA", metadata)
        add(f"{info}/WHEEL", WHEEL.encode())
        rows.writerow([f"{info}/RECORD", "", ""])
        wheel.writestr(f"{info}/RECORD", record.getvalue())
    return wheel_name
