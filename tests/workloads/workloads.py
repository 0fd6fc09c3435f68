"""Runs an example's one command as its user would, on what tools/install_workloads.sh installs."""

import json
import shutil
import socket
import subprocess

from harness import PROGRAM, ROOT, require

EXAMPLES = ROOT / "examples"
GARDEN = ROOT / "build/garden"


def put_first_on_path(shunter, folder):
    shunter.environment["PATH"] = f"{folder}:{shunter.environment['PATH']}"


def programs_of(name):
    folder = ROOT / "build" / name
    require((folder / "installed").exists(), f"./dev examples installs build/{name}")
    # Some have telemetry, and Google's clients in them must not reach Google by any mistake.
    require([name for _, name in socket.if_nameindex()] == ["lo"], "needs a closed network")
    return folder / "bin"


def use_garden(shunter):
    require(any(GARDEN.glob("installed-*")), "./dev examples installs build/garden")
    put_first_on_path(shunter, GARDEN / "bin")


def require_gcloud(shunter):
    require(shutil.which("gsutil", path=shunter.environment["PATH"]), "needs gcloud and gsutil")


def pretrained(name):
    folder = ROOT / "build/models" / name
    require((folder / "complete").exists(), f"./dev examples could not download {name}")
    return folder


def run_script(shunter, example, *words):
    (shunter.work / "shunter").symlink_to(PROGRAM)
    put_first_on_path(shunter, shunter.work)
    wrapper = shunter.command[:-1]
    command = [*wrapper, EXAMPLES / example / "run.sh", *words]
    subprocess.run(command, env=shunter.environment, cwd=shunter.work, check=True)


def read_lines(file):
    return [json.loads(line) for line in file.read_text().splitlines()]
