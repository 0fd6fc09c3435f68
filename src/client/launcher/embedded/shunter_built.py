"""Puts what the build of a project has made, such as compiled extensions, beside its sources.

The job then runs from its sources, as after an editable install, so a path from `__file__` to the
project's other files holds.
"""

from __future__ import annotations

import filecmp
import os
import shutil

SITE = os.path.dirname(os.path.abspath(__file__))
CODE = os.path.join(SITE, "shunter_code")
DEEPEST_PACKAGE = 3


def files_below(folder: str) -> set[str]:
    return {
        os.path.relpath(os.path.join(top, name), folder)
        for top, _, names in os.walk(folder)
        for name in names
        if not name.endswith(".pyc")
    }


def is_built_from(built: str, source: str) -> bool:
    """Every build system has its own way to say so, and a build may rewrite a few modules."""
    modules = [name for name in files_below(source) & files_below(built) if name.endswith(".py")]
    same, different, _ = filecmp.cmpfiles(source, built, modules, shallow=False)
    return len(same) > 0 and len(same) >= len(different)


def source_packages() -> list[str]:
    """The folders of the code, from its top, that have an installed counterpart."""
    found: dict[str, str] = {}
    level = ["."]
    for _ in range(DEEPEST_PACKAGE):
        entries = [os.path.join(up, name) for up in level for name in os.listdir(f"{CODE}/{up}")]
        level = []
        for folder in sorted(entry for entry in entries if os.path.isdir(f"{CODE}/{entry}")):
            name = os.path.basename(folder)
            built = os.path.join(SITE, name)
            if os.path.isdir(built) and is_built_from(built, f"{CODE}/{folder}"):
                found.setdefault(name, folder)
            else:
                level.append(folder)
    return list(found.values())


def add_built_files() -> None:
    packages = source_packages()
    for package in packages:
        built, source = os.path.join(SITE, os.path.basename(package)), f"{CODE}/{package}"
        for name in files_below(built) - files_below(source):
            os.makedirs(os.path.dirname(os.path.join(source, name)), exist_ok=True)
            shutil.copy2(os.path.join(built, name), os.path.join(source, name))
    # shunter_start.py puts these folders on the path.
    with open(CODE + ".roots", "w", encoding="utf-8") as file:
        file.writelines(os.path.dirname(package) + "\n" for package in packages)


if __name__ == "__main__":
    add_built_files()
