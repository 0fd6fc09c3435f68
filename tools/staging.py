"""Builds the program, and lays it out below a prefix as a wheel or a .deb installs it."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONDA = ROOT / "build/conda-forge"
# ./dev installs conda-forge's toolchain for the packages, and on any system but Debian 12.
IS_PORTABLE = (CONDA / "installed").exists()
BUILD = ROOT / ("build/portable" if IS_PORTABLE else "build")
PROGRAM = BUILD / "shunter"
TOOLS = f"{CONDA}/bin:{os.environ['PATH']}" if IS_PORTABLE else os.environ["PATH"]
ENVIRONMENT = {**os.environ, "PATH": TOOLS}
STRIP = CONDA / "bin/x86_64-conda-linux-gnu-strip" if IS_PORTABLE else Path("strip")
PRINTED_FILES = {
    "share/man/man1/shunter.1": ["manual"],
    "share/bash-completion/completions/shunter": ["completion", "bash"],
    "share/zsh/site-functions/_shunter": ["completion", "zsh"],
    "share/fish/vendor_completions.d/shunter.fish": ["completion", "fish"],
}
GLIBC = re.compile(r"(libc|libm|libdl|librt|libpthread|libresolv|libutil)\.so|ld-linux")
# Their code is inside the program, or inside a file that it embeds.
BUILT_IN_PACKAGES = {
    "cli11",
    "eigen",
    "fmt",
    "libabseil-static",
    "libarchive",
    "libboost-headers",
    "libhwy",
    "libnl",
    "nettle",
    "nlohmann_json",
    "sysroot_linux-64",
    "tomlplusplus",
    "utfcpp",
}


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, env=ENVIRONMENT, text=True)


def write(file: Path, text: str, mode: int = 0o644) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(mode)


def build_program() -> str:
    """Returns what this machine lacks to build it, or "" once it is built."""
    tools = () if IS_PORTABLE else ("cmake", "ninja", "c++", "npm")
    if missing := [tool for tool in tools if not shutil.which(tool)]:
        return f"there was no {' or '.join(missing)}"
    if not (BUILD / "build.ninja").exists():
        configure = ["cmake", "--preset", "portable" if IS_PORTABLE else "release"]
        run = subprocess.run(configure, cwd=ROOT, env=ENVIRONMENT, capture_output=True, text=True)
        if run.returncode != 0:
            return f"CMake said:\n{run.stderr.strip()}\n"
    subprocess.run(["cmake", "--build", BUILD, "--target", "shunter"], env=ENVIRONMENT, check=True)
    return ""


def stage_forwarder(prefix: Path, obstacle: str) -> None:
    """Jobs' images install the Python package alone, and that must need no compiler.

    The script that stands in for the program hands over to a real one, or says why there is none.
    """
    complaint = (
        f"shunter: pip installed only the Python package, since {obstacle}. Install the wheel or "
        "the .deb, or run `./dev tools` in the checkout and install again."
    )
    script = f"""#!/bin/sh
IFS=:
for folder in $PATH; do
  if [ "$(head -c 4 "$folder/shunter" 2>/dev/null | tail -c 3)" = ELF ]; then
    exec "$folder/shunter" "$@"
  fi
done
printf '%s\\n' {shlex.quote(complaint)} >&2
exit 127
"""
    write(prefix / "bin/shunter", script, 0o755)


def stage_program(prefix: Path) -> None:
    (prefix / "bin").mkdir(parents=True)
    subprocess.run([STRIP, "-o", prefix / "bin/shunter", PROGRAM], check=True)
    for name, words in PRINTED_FILES.items():
        write(prefix / name, output_of(PROGRAM, *words))


def stage_licences(prefix: Path, libraries: list[Path]) -> None:
    """Those of what is built in, and of the packages that these libraries come from."""
    folder = prefix / "share/doc/shunter/licenses"
    files = {str(library.resolve().relative_to(CONDA)) for library in libraries}
    for record in ROOT.glob("build/conda-forge*/conda-meta/*.json"):
        package = json.loads(record.read_text())
        if package["name"] not in BUILT_IN_PACKAGES and files.isdisjoint(package["files"]):
            continue
        own = folder / f"{package['name']}-{package['version']}"
        write(own / "ORIGIN", f"conda-forge's {record.stem}, under {package['license']}.\n")
        # Most packages keep the text among their metadata, which stays in conda's cache.
        metadata = Path(package["link"]["source"], "info")
        if not metadata.is_dir():
            raise SystemExit(f"{metadata} is gone. Remove {CONDA}, and run `./dev tools`.")
        if (metadata / "licenses").is_dir():
            shutil.copytree(metadata / "licenses", own, dirs_exist_ok=True)
        for name in package["files"]:
            if name.startswith("share/licenses/"):
                shutil.copy(record.parent.parent / name, own)
    web = ROOT / "web"
    listing = output_of("npm", "--prefix", web, "ls", "--omit=dev", "--all", "--parseable")
    for module in map(Path, listing.splitlines()[1:]):
        for text in module.glob("LICENSE*"):
            write(folder / f"npm-{module.name}", text.read_text())


def without_conda_paths(library: bytes) -> bytes:
    """conda writes its prefix into OpenSSL, libcurl and libfuse, which look there for settings,
    roots and fusermount3. On another machine anyone might own that path, so it becomes one of the
    same length that only root can make.
    """
    old = bytes(CONDA)
    return library.replace(old, b"/usr/lib/shunter".ljust(len(old), b"/"))


def carry_libraries(prefix: Path) -> str:
    """Adds every library but glibc's. Returns the tag of the platforms that it then runs on."""
    folder = prefix / "lib/shunter"
    folder.mkdir(parents=True)
    needed = re.findall(r"(\S+) => (/\S+)", output_of("ldd", PROGRAM))
    libraries = {name: Path(path) for name, path in needed if not GLIBC.match(name)}
    for name, path in libraries.items():
        (folder / name).write_bytes(without_conda_paths(path.read_bytes()))
    subprocess.run([STRIP, "--strip-unneeded", *folder.iterdir()], check=True)
    # Unlike a RUNPATH, an RPATH also holds for the libraries' own needs, and comes before the
    # LD_LIBRARY_PATH of a conda environment.
    rpath = ["--force-rpath", "--set-rpath", "$ORIGIN/../lib/shunter"]
    subprocess.run(["patchelf", *rpath, prefix / "bin/shunter"], env=ENVIRONMENT, check=True)
    stage_licences(prefix, list(libraries.values()))
    return "manylinux_2_28_x86_64"
