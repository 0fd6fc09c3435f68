"""Installs the versions that shunter_lock.txt pins, and checks their hashes.

The pins are complete, so nothing is resolved. uv installs them if it is on PATH, and otherwise pip.
"""

from __future__ import annotations

import ast
import os
import re
import shutil
import subprocess
import sys
import tempfile

PINS = os.path.join(os.path.dirname(os.path.abspath(__file__)), "shunter_lock.txt")
PIP = [sys.executable, "-m", "pip"]


def is_present(pin: str) -> bool:
    """pip sees the machine's packages behind a job's environment, but uv does not."""
    from importlib import metadata

    exact = re.match(r"([\w.-]+)==([^\s;]+)", pin)
    if not exact:
        return False
    try:
        version = metadata.version(exact[1])
    except metadata.PackageNotFoundError:
        return False
    # As for pip, the build 2.4.0+cu121 is a 2.4.0.
    return exact[2] in (version, version.partition("+")[0])


def pip_settings() -> dict[str, str]:
    listed = subprocess.check_output([*PIP, "config", "list"], text=True).splitlines()
    settings = {}
    for section in ("global.", "install.", ":env:."):
        for key, _, value in (line.partition("=") for line in listed):
            if key.startswith(section):
                settings[key[len(section) :]] = ast.literal_eval(value)
    return settings


def uv_command(uv: str, environment: dict[str, str]) -> list[str]:
    """uv reads none of pip's settings. They go in variables, since a URL may hold a password."""
    settings = pip_settings()
    for name, variable, separator in (
        ("index-url", "UV_INDEX_URL", " "),
        ("extra-index-url", "UV_EXTRA_INDEX_URL", " "),
        ("find-links", "UV_FIND_LINKS", ","),
        ("trusted-host", "UV_INSECURE_HOST", " "),
    ):
        words = environment.get(variable, "").split() + settings.get(name, "").split()
        if words:
            environment[variable] = separator.join(words[:1] if name == "index-url" else words)
    command = [uv, "pip", "install", "--python", sys.executable, "--compile-bytecode"]
    if settings.get("no-index", "0").lower() not in ("0", "no", "false", "off"):
        command.append("--no-index")
    # Like pip, it is to look in every index. The pins say which file is the right one.
    return [*command, "--index-strategy", "unsafe-first-match"]


def install() -> int:
    with open(PINS, encoding="utf-8") as file:
        pins = file.read().splitlines()
    environment = {name: value for name, value in os.environ.items() if name != "PIP_CONSTRAINT"}
    command = [*PIP, "install"]
    uv = shutil.which("uv")
    if uv and sys.prefix != sys.base_prefix and sys.version_info >= (3, 8):  # noqa: UP036
        pins = [pin for pin in pins if not is_present(pin)]
        command = uv_command(uv, environment)
    # pip takes either only pins with hashes or only pins without, such as git's commits.
    for has_hashes in (True, False):
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".txt") as part:
            lines = [pin + "\n" for pin in pins if (" --hash=" in pin) == has_hashes]
            part.writelines(lines)
            part.flush()
            if lines and subprocess.call([*command, "--no-deps", "-r", part.name], env=environment):
                return 1
    return 0


if __name__ == "__main__":
    sys.exit(install())
