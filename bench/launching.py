"""From a folder of code to its first instruction, and packaging against tar."""

import os
import random
import shutil
import subprocess
import sys
import sysconfig
import time
from collections import defaultdict
from pathlib import Path

from measuring import Figure, Service, Words, seconds_of

FILE_COUNT = 10_000
STAMP = "import time; print('at', time.time_ns())\n"


def make_tree(folder: Path, count: int, longest: int, ending: str = "py") -> None:
    """Real source text: files of Python's own library, cut to `longest`, and each made distinct."""
    library = Path(sysconfig.get_path("stdlib"))
    sources = sorted(path for path in library.rglob("*.py") if "site-packages" not in path.parts)
    chance = random.Random(0)
    for number in range(count):
        path = folder / f"part{number % 100}" / f"file{number}.{ending}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"# %d\n" % number + chance.choice(sources).read_bytes()[:longest])
    (folder / "train.py").write_text(STAMP)


def ms_to_user_code(command: Words) -> float:
    variables = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    start = time.time_ns()
    run = subprocess.run(command, env=variables, capture_output=True, text=True, check=True)
    return (int(run.stdout.split()[-1]) - start) / 1e6


def measure_second_run(
    service: Service, folder: Path, rounds: int
) -> tuple[list[float], list[float]]:
    """Returns the bare interpreter's times, and what shunter adds to each."""
    ours: Words = [*service.command, "run", folder]
    ms_to_user_code(ours)
    bare, extra = [], []
    for _ in range(rounds):
        bare.append(ms_to_user_code(["python3", folder / "train.py"]))
        extra.append(ms_to_user_code(ours) - bare[-1])
    shutil.rmtree(folder)
    return bare, extra


def measure_packaging(service: Service, folder: Path, longest: int, rounds: int) -> list[Figure]:
    make_tree(folder, FILE_COUNT, longest)
    size = sum(path.stat().st_size for path in folder.rglob("*.py"))
    # The image cannot run here, so the job ends once it is submitted, and installs nothing.
    ours: Words = [*service.command, "submit", folder, "--image", "example.org/none"]
    times = defaultdict(list)
    for number in range(rounds):
        (folder / "train.py").write_text(f"# {number}")
        times["tar"].append(1000 * seconds_of(["tar", "czf", f"{folder}.tgz", "-C", folder, "."]))
        start = time.perf_counter()
        said = subprocess.run(ours, capture_output=True, text=True).stderr
        times["ours"].append(1000 * (time.perf_counter() - start))
        if "Uploading" not in said or "cannot run the image" not in said:
            raise RuntimeError(said)
    shutil.rmtree(folder)
    tar = Figure(
        f"Baseline: `tar czf` of {FILE_COUNT:,} files of {size / 1e6:.0f} MB", times["tar"], "ms"
    )
    return [
        tar,
        Figure("Packaging, uploading and submitting them", times["ours"], "ms", tar, at_most=1),
    ]


def measure(service: Service, folder: Path, rounds: int) -> list[Figure]:
    code = folder / "code"
    figures = []
    for count, ending in ((200, "py"), (FILE_COUNT, "py"), (FILE_COUNT, "txt")):
        make_tree(code, count, 4096, ending)
        bare, extra = measure_second_run(service, code, rounds)
        name = f"A second `run DIR` adds, with {count:,} `.{ending}` files"
        figures.append(Figure(name, extra, "ms", at_most=300))
    return [
        Figure("Baseline: `python3 train.py`, to user code", bare, "ms"),
        *figures,
        *measure_packaging(service, code, 100, rounds),
        *measure_packaging(service, code, 8192, rounds),
    ]
