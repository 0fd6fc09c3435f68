"""Runs clang-tidy on each unit of the build, unless it has passed before with the same content.

A unit is mostly all the files of one folder. Files that are named are checked each by itself.

Usage: tidy.py BUILD_FOLDER [FILE...]
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCES = [ROOT / "src", ROOT / "tests"]
TIDY = "clang-tidy-22"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "shunter" / "tidy"
INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)


def clang_flags(command: str) -> list[str]:
    """The flags that matter to a parse, without g++'s warnings and precompiled header."""
    words = shlex.split(command)
    flags = [word for word in words if word.startswith(("-I", "-D", "-std="))]
    for flag, value in zip(words, words[1:], strict=False):
        if flag == "-isystem":
            flags += [flag, value]
    return flags


@functools.cache
def direct_includes(file: Path) -> list[Path]:
    # A unit names its files by their whole paths.
    names = (name.replace(".pb.h", ".proto") for name in INCLUDE.findall(file.read_text()))
    paths = ((folder / name).resolve() for name in names for folder in SOURCES)
    return [path for path in paths if path.exists()]


def with_includes(file: Path) -> list[Path]:
    found = {file}
    pending = [file]
    while pending:
        new = set(direct_includes(pending.pop())) - found
        found |= new
        pending += new
    return sorted(found)


@functools.cache
def toolchain() -> bytes:
    """Stands for all that is outside src/: the checks, the tool and the libraries' headers."""
    packages = "dpkg-query --show 'lib*-dev' '*json3-dev' 2>/dev/null"
    versions = subprocess.check_output(f"{TIDY} --version; {packages}; true", shell=True)
    settings = [ROOT / ".clang-tidy", ROOT / "cmake/GoogleProtos.cmake"]
    return versions + b"".join(file.read_bytes() for file in settings)


def check(file: Path, flags: list[str]) -> bool:
    key = hashlib.sha256(toolchain() + " ".join(flags).replace(str(ROOT), "").encode())
    for part in with_includes(file):
        key.update((bytes(part) + b"\0" + part.read_bytes()).replace(bytes(ROOT), b""))
    mark = CACHE / key.hexdigest()
    if mark.exists():
        return True
    run = subprocess.run(
        [TIDY, "--quiet", f"--config-file={ROOT}/.clang-tidy", file, "--", *flags],
        capture_output=True,
        text=True,
    )
    if run.returncode == 0:
        mark.touch()
    else:
        print(run.stdout or run.stderr, end="", flush=True)
    return run.returncode == 0


def main(build_folder: str, *names: str) -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    database = json.loads(Path(build_folder, "compile_commands.json").read_text())
    flags = {Path(entry["file"]).resolve(): clang_flags(entry["command"]) for entry in database}
    ours = {file for top in SOURCES for kind in ("*.cc", "*.h") for file in top.rglob(kind)}
    parts = {unit: with_includes(unit) for unit in flags if unit.exists()}
    units = [unit for unit in parts if ours.intersection(parts[unit])]
    units = [unit for unit in units if not unit.name.startswith("cmake_pch")]
    flags = {part: flags[unit] for unit in units for part in parts[unit]}
    files = [Path(name).resolve() for name in names]
    strays = sorted(set(files or ours) - set(flags))
    for file in strays:
        print(f"{file}: error: no target builds this file")
    if strays:
        return 1
    # The largest come first, so that both cores are busy to the end.
    files = files or sorted(units, key=lambda unit: -len(parts[unit]))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda file: check(file, flags[file]), files))
    print(f"clang-tidy: {sum(results)} of {len(results)} units are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
