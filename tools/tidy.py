"""Runs clang-tidy on every C++ file, except those that passed before with the same content.

Usage: tidy.py BUILD_FOLDER [--new | FILE...]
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
SOURCES = ROOT / "src"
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
    names = (name.replace(".pb.h", ".proto") for name in INCLUDE.findall(file.read_text()))
    return [SOURCES / name for name in names if (SOURCES / name).exists()]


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
        key.update(bytes(part.relative_to(ROOT)) + b"\0" + part.read_bytes())
    mark = CACHE / key.hexdigest()
    if mark.exists():
        return True
    run = subprocess.run([TIDY, "--quiet", file, "--", *flags], capture_output=True, text=True)
    if run.returncode == 0:
        mark.touch()
    else:
        print(run.stdout or run.stderr, end="", flush=True)
    return run.returncode == 0


def new_code(files: list[Path]) -> list[Path]:
    """Those that have changed since the last release, and one that includes each such header."""
    release = (ROOT / ".ci/last-release").read_text().strip()
    commands = [["diff", "--name-only", release], ["ls-files", "--others", "--exclude-standard"]]
    runs = [
        subprocess.run(["git", *words], cwd=ROOT, capture_output=True, text=True)
        for words in commands
    ]
    changed = {ROOT / name for run in runs for name in run.stdout.splitlines()}
    if any(run.returncode != 0 for run in runs) or ROOT / ".clang-tidy" in changed:
        return files
    chosen: list[Path] = []
    for file in sorted(files, key=lambda file: file not in changed):
        if parts := changed.intersection(with_includes(file)):
            chosen.append(file)
            changed -= parts
    return chosen


def main(build_folder: str, *names: str) -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    database = json.loads(Path(build_folder, "compile_commands.json").read_text())
    flags = {Path(entry["file"]).resolve(): clang_flags(entry["command"]) for entry in database}
    only_new = names == ("--new",)
    names = () if only_new else names
    files = [Path(name).resolve() for name in names] or sorted(SOURCES.rglob("*.cc"))
    reached = {part for file in files for part in with_includes(file)}
    strays = [file for file in files if file not in flags]
    if not names:
        strays += sorted(set(SOURCES.rglob("*.h")) - reached)
    for file in strays:
        print(f"{file}: error: no target builds this file")
    if strays:
        return 1
    files = new_code(files) if only_new else files
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda file: check(file, flags[file]), files))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
