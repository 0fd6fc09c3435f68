"""Builds the program, and lays it out below a prefix as a wheel or a .deb installs it."""

import platform
import re
import shlex
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = ROOT / "build/shunter"
PRINTED_FILES = {
    "share/man/man1/shunter.1": ["manual"],
    "share/bash-completion/completions/shunter": ["completion", "bash"],
    "share/zsh/site-functions/_shunter": ["completion", "zsh"],
    "share/fish/vendor_completions.d/shunter.fish": ["completion", "fish"],
}
GLIBC = re.compile(r"(libc|libm|libdl|librt|libpthread|libresolv|libutil)\.so|ld-linux")
# Their code is inside the program.
BUILT_IN_PACKAGES = [
    "libabsl-dev",
    "libarchive-dev",
    "libboost1.81-dev",
    "libc-ares-dev",
    "libc6-dev",
    "libcli11-dev",
    "libcpp-jwt-dev",
    "libeigen3-dev",
    "libfmt-dev",
    "libgrpc++-dev",
    "libhwy-dev",
    "libinih-dev",
    "libnl-3-dev",
    "libprotobuf-dev",
    "libpugixml-dev",
    "libre2-dev",
    "libssl-dev",
    "libtomlplusplus-dev",
    "libutfcpp-dev",
    "libyaml-cpp-dev",
    "nettle-dev",
    "nlohmann-json3-dev",
]


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def write(file: Path, text: str, mode: int = 0o644) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(mode)


def build_program() -> str:
    """Returns what this machine lacks to build it, or "" once it is built."""
    if missing := [tool for tool in ("cmake", "ninja", "c++", "npm") if not shutil.which(tool)]:
        return f"there was no {' or '.join(missing)}"
    if not (ROOT / "build/build.ninja").exists():
        configure = ["cmake", "--preset", "release"]
        run = subprocess.run(configure, cwd=ROOT, capture_output=True, text=True)
        if run.returncode != 0:
            return f"CMake said:\n{run.stderr.strip()}\n"
    subprocess.run(["cmake", "--build", "build", "--target", "shunter"], cwd=ROOT, check=True)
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
    subprocess.run(["strip", "-o", prefix / "bin/shunter", PROGRAM], check=True)
    for name, words in PRINTED_FILES.items():
        write(prefix / name, output_of(PROGRAM, *words))


def stage_licences(prefix: Path, packages: list[str]) -> None:
    """Debian's copyright files name each library's authors, terms and source."""
    folder = prefix / "share/doc/shunter/licenses"
    for package in packages:
        terms = Path("/usr/share/doc", package, "copyright").read_text()
        version = output_of("dpkg-query", "--show", "--showformat=${Version}", package)
        write(folder / package, f"From Debian's package {package} {version}.\n\n{terms}")
    for text in Path("/usr/share/common-licenses").iterdir():
        write(folder / "common" / text.name, text.read_text())
    web = ROOT / "web"
    listing = output_of("npm", "--prefix", web, "ls", "--omit=dev", "--all", "--parseable")
    for module in map(Path, listing.splitlines()[1:]):
        for text in module.glob("LICENSE*"):
            write(folder / f"npm-{module.name}", text.read_text())


def package_of(library: Path) -> str:
    real = library.resolve()
    # dpkg knows a file by the path that its package gave it, which may lack /usr.
    found = subprocess.run(
        ["dpkg-query", "--search", real, str(real).removeprefix("/usr")],
        capture_output=True,
        text=True,
    )
    return found.stdout.split(":")[0]


def carry_libraries(prefix: Path) -> str:
    """Adds every library but glibc's. Returns the tag of the platforms that it then runs on."""
    folder = prefix / "lib/shunter"
    folder.mkdir(parents=True)
    needed = re.findall(r"(\S+) => (/\S+)", output_of("ldd", PROGRAM))
    libraries = {name: Path(path) for name, path in needed if not GLIBC.match(name)}
    for name, path in libraries.items():
        shutil.copyfile(path, folder / name)
    # Unlike a RUNPATH, an RPATH also holds for the libraries' own needs, and comes before the
    # LD_LIBRARY_PATH of a conda environment.
    rpath = ["--force-rpath", "--set-rpath", "$ORIGIN/../lib/shunter"]
    subprocess.run(["patchelf", *rpath, prefix / "bin/shunter"], check=True)
    stage_licences(prefix, BUILT_IN_PACKAGES + [package_of(path) for path in libraries.values()])
    return f"manylinux_{platform.libc_ver()[1].replace('.', '_')}_{platform.machine()}"
