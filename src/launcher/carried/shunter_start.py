"""Lays a packaged folder out in a job's working folder, so that relative paths work as at home.

Python imports this as it starts. It acts only in the `python3 -m MODULE` that a replica runs.
"""

import os
import sys

CODE = os.path.join(os.path.dirname(__file__), "shunter_code")


def module_being_run() -> str:
    with open("/proc/self/cmdline", "rb") as file:
        words = os.fsdecode(file.read()).split("\0")
    return words[words.index("-m") + 1] if "-m" in words[1:3] else ""


def is_library(folder: str) -> bool:
    """Many modules and nothing else: no job writes there, and one link is quicker than many."""
    names = os.listdir(folder)
    return len(names) > 32 and all(name.endswith((".py", "__pycache__")) for name in names)


def lay_out(source: str, target: str) -> None:
    """Jobs share the installed files, so each gets copies of those that it might write to."""
    for entry in os.scandir(source):
        path = os.path.join(target, entry.name)
        try:
            is_code = entry.name.endswith((".py", "__pycache__"))
            if is_code or (entry.is_dir() and is_library(entry.path)):
                os.symlink(entry.path, path)
            elif entry.is_dir():
                os.mkdir(path)
                lay_out(entry.path, path)
            else:
                copy = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, entry.stat().st_mode)
                with open(copy, "wb") as writer, open(entry.path, "rb") as reader:
                    while os.sendfile(writer.fileno(), reader.fileno(), None, 1 << 30):
                        pass
        except FileExistsError:
            continue  # The image's own, or from before a restart.


def start() -> None:
    module = module_being_run()
    if module in ("", "pip", "venv", "ensurepip"):
        return
    os.environ["SHUNTER_CODE"] = CODE
    # A module in a package may import its neighbours as a script does.
    sys.path.append(os.path.join(CODE, *module.split(".")[:-1]))
    if "SHUNTER_WORKDIR" not in os.environ:
        try:
            lay_out(CODE, ".")
        except OSError as error:
            print(f"shunter: the job's files are only in {CODE}: {error}", file=sys.stderr)


if "CLOUD_ML_JOB_ID" in os.environ and "SHUNTER_CODE" not in os.environ:
    start()
