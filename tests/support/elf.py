"""What ELF files need of the machine that they run on."""

import re
import subprocess

# glibc 2.28 has these, and so has every later one.
GLIBC = {
    "ld-linux-x86-64.so.2",
    "libc.so.6",
    "libdl.so.2",
    "libm.so.6",
    "libpthread.so.0",
    "libresolv.so.2",
    "librt.so.1",
    "libutil.so.1",
}
# The start of the header of a 64-bit program or library for x86-64.
HEADER = re.compile(rb"\x7fELF\x02\x01\x01[\x00\x03]\x00{8}[\x02\x03]\x00\x3e\x00\x01\x00{3}")


def unpack_embedded(program, folder):
    """Writes out each ELF file that lies inside `program`, at any depth."""
    content = program.read_bytes()
    files = []
    for found in HEADER.finditer(content, 1):
        files.append(folder / f"{program.name}-at-{found.start()}")
        files[-1].write_bytes(content[found.start() :])
    return files


def needs_beyond_glibc_2_28(file, carried=()):
    """Libraries, versions and search paths. The libraries named in `carried` come with it."""
    command = ["readelf", "--wide", "--dynamic", "--version-info", file]
    listing = subprocess.check_output(command, text=True)
    libraries = set(re.findall(r"\(NEEDED\).*\[(.+)\]", listing)) - GLIBC - set(carried)
    needed = listing.partition("Version needs section")[2]
    versions = {
        version
        for version in re.findall(r"Name: (GLIBC_\S+)", needed)
        if not re.fullmatch(r"GLIBC_2\.(1?\d|2[0-8])(\.\d+)?", version)
    }
    paths = ":".join(re.findall(r"\(R(?:UN)?PATH\).*\[(.+)\]", listing)).split(":")
    return libraries | versions | {path for path in paths if path.startswith("/")}
