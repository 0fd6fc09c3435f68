"""Gives a packaged job a working folder laid out like its user's, and keeps what it writes there.

Python imports this as it starts. It acts only in the `python3 -m MODULE` that a replica runs. A
shunter service does most of this itself, and says so in SHUNTER_CODE_COPY and SHUNTER_CODE_LIST.
"""

import os
import sys

SITE = os.path.dirname(__file__)
CODE = os.path.join(SITE, "shunter_code")


def module_being_run() -> str:
    with open("/proc/self/cmdline", "rb") as file:
        words = os.fsdecode(file.read()).split("\0")
    return words[words.index("-m") + 1] if "-m" in words[1:3] else ""


def start() -> None:
    module = module_being_run()
    if module in ("", "pip", "venv", "ensurepip"):
        return
    os.environ["SHUNTER_CODE"] = CODE
    if "SHUNTER_CODE_COPY" not in os.environ:
        import shunter_files

        os.environ["SHUNTER_CODE_COPY"] = shunter_files.prepare(CODE, module.split(".")[0])
    # A module in a package may import its neighbours as a script does.
    sys.path.append(os.path.join(os.environ["SHUNTER_CODE_COPY"], *module.split(".")[:-1]))


if "CLOUD_ML_JOB_ID" in os.environ and "SHUNTER_CODE" not in os.environ:
    start()
if "SHUNTER_CODE_COPY" in os.environ:
    sys.path[:] = [os.environ["SHUNTER_CODE_COPY"] if path == CODE else path for path in sys.path]
