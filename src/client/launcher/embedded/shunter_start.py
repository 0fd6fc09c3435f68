"""Makes a packaged job run as it does in its user's project, and keeps what it writes there.

Python imports this as it starts. The first `python3 -m MODULE` of a replica gets the working
folder ready; a shunter service does most of that itself, and says so in SHUNTER_CODE_COPY and
SHUNTER_CODE_LIST. Every later Python imports from that folder.
"""

from __future__ import annotations

import os
import sys

SITE = os.path.dirname(__file__)
CODE = os.path.join(SITE, "shunter_code")


def command_line() -> tuple[list[str], str, list[str]]:
    """The words before `-m`, the module, and its arguments. Without `-m` the module is empty."""
    with open("/proc/self/cmdline", "rb") as file:
        words = os.fsdecode(file.read()).split("\0")[:-1]
    if "-m" not in words[1:-1][:2]:
        return words, "", []
    at = words.index("-m")
    return words[:at], words[at + 1], words[at + 2 :]


def start(module: str) -> None:
    os.environ["SHUNTER_CODE"] = CODE
    if "SHUNTER_CODE_COPY" not in os.environ:
        import shunter_files

        os.environ["SHUNTER_CODE_COPY"] = shunter_files.prepare(CODE, module.split(".")[0])
    if "SHUNTER_START_FOLDER" in os.environ:
        folder = os.path.join(os.environ["SHUNTER_CODE_COPY"], os.environ["SHUNTER_START_FOLDER"])
        os.makedirs(folder, exist_ok=True)
        os.chdir(folder)
        os.environ["PWD"] = folder


def package_folders() -> list[str]:
    """Those that an editable install of the project would put on the path."""
    folders = ["."]
    if os.path.isdir(CODE + "/src") and not os.path.exists(CODE + "/src/__init__.py"):
        folders.insert(0, "src")
    if os.path.exists(CODE + ".roots"):
        with open(CODE + ".roots", encoding="utf-8") as file:
            folders = file.read().splitlines() + folders
    return folders


def import_from(copy: str, module: str) -> None:
    def within(folders: list[str]) -> list[str]:
        return [os.path.normpath(os.path.join(copy, folder)) for folder in folders if folder]

    # The job's code comes before any installed copy of it, and after the standard library.
    others = [path for path in sys.path if path != CODE]
    sites = [at for at, path in enumerate(others) if path.endswith("-packages") or path == SITE]
    at = min(sites, default=len(others))
    own = within(package_folders())
    first = within(os.environ.get("SHUNTER_IMPORT_PATH", "").split(":"))
    # A module in a package may import its neighbours as a script does.
    beside = [os.path.join(folder, *module.split(".")[:-1]) for folder in first + own]
    last = list(filter(os.path.isdir, beside))[:1]
    sys.path[:] = dict.fromkeys(first + others[:at] + own + others[at:] + last)


def run_script() -> None:
    """Vertex can only run modules, and a script finds other imports than a module does."""
    python, module, arguments = command_line()
    script = os.environ.get("SHUNTER_SCRIPT", "")
    if script and module == script[:-3].replace(".", "_").replace("/", "."):
        path = os.path.join(os.environ.get("SHUNTER_CODE_COPY", CODE), script)
        os.execv(sys.executable, [sys.executable, *python[1:], path, *arguments])


def main() -> None:
    module = command_line()[1]
    is_tool = module in ("", "pip", "venv", "ensurepip", "shunter_built", "shunter_lock")
    if "CLOUD_ML_JOB_ID" in os.environ and "SHUNTER_CODE" not in os.environ and not is_tool:
        start(module)
    if "SHUNTER_CODE_COPY" in os.environ:
        import_from(os.environ["SHUNTER_CODE_COPY"], "" if is_tool else module)


main()
