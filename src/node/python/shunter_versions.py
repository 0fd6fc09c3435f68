"""Prints the version of this Python and those of its packages, as a requirements file.

A job waits for this as it starts, so it reads only the names of folders.
"""

import os
import sys

versions = {}  # type: dict[str, str]
for site in filter(os.path.isdir, sys.path):
    for entry in os.listdir(site):
        name, _, version = entry.rpartition(".")[0].partition("-")
        if entry.endswith("-info") and version and not name.startswith("shunter_"):
            name = name.replace("_", "-").replace(".", "-").lower()
            # Python imports from the first folder that has a package.
            versions.setdefault(name, version.split("-")[0])
print("# Python", sys.version.split()[0])
for name in sorted(versions):
    print(f"{name}=={versions[name]}")
