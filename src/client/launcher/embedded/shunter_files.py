"""Keeps a replica's working folder in the job's output, on Vertex, which would throw it away.

The process that Vertex started stays behind as the trainer's parent. So the files are saved however
the trainer ends, and now and then while it runs, in case the machine is lost.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
import threading
import time
from typing import Iterator, NoReturn  # noqa: UP035 (Vertex has images with Python 3.7)

PARTIAL = ".shunter-partial"
SHORTEST_PAUSE = 30
# A file that has not changed for this many seconds is taken to be whole.
TIME_TO_SETTLE = 2


def files_in(folder: str, below: str = "") -> Iterator[tuple[str, os.stat_result]]:
    # Programs put their caches and their credentials in a home folder's hidden files.
    is_home = os.path.join(folder, below) == os.path.expanduser("~/")
    for entry in os.scandir(os.path.join(folder, below)):
        if entry.name in ("__pycache__", PARTIAL) or (is_home and entry.name.startswith(".")):
            continue
        path, info = os.path.join(below, entry.name), entry.stat(follow_symlinks=False)
        if stat.S_ISDIR(info.st_mode):
            if entry.path != "/gcs" and os.access(entry.path, os.R_OK | os.X_OK):
                yield from files_in(folder, path)
        elif stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode):
            yield path, info


def version_of(info: os.stat_result) -> tuple[int, int, int]:
    return info.st_ino, info.st_size, info.st_ctime_ns


def copy(source: str, target: str, keep_times: bool = True) -> None:
    partial = os.path.join(os.path.dirname(target), PARTIAL)
    os.makedirs(os.path.dirname(target), exist_ok=True)
    with contextlib.suppress(FileNotFoundError):
        os.remove(partial)
    (shutil.copy2 if keep_times else shutil.copyfile)(source, partial, follow_symlinks=False)
    os.replace(partial, target)


def lay_out(code: str, top: str, folder: str) -> None:
    """Copies the code, and the installed package that holds the module if the code does not."""
    places = [(code, folder)]
    if os.path.exists(os.path.join(os.path.dirname(code), "shunter_built.py")):
        import shunter_built

        shunter_built.add_built_files()
    elif not any(os.path.exists(os.path.join(code, name)) for name in (top, top + ".py")):
        places.append((os.path.join(os.path.dirname(code), top), os.path.join(folder, top)))
    for source, target in places:
        for path, _ in files_in(source) if os.path.isdir(source) else ():
            copy(os.path.join(source, path), os.path.join(target, path))


def kept_folder() -> str:
    """Where a shunter service would keep this replica's files."""
    output = os.environ["AIP_MODEL_DIR"].replace("gs://", "/gcs/", 1).rstrip("/").rpartition("/")[0]
    task = json.loads(os.environ.get("CLUSTER_SPEC", "{}")).get("task", {})
    replica = f"{task.get('type', 'workerpool0')}-{task.get('index', 0)}"
    job = os.environ.get("SHUNTER_RESUME") or os.environ["CLOUD_ML_JOB_ID"]
    return os.path.join(output, "workdir", job, replica)


def record_versions(kept: str) -> None:
    """Lists the installed packages beside the job's kept files, as a service does by its log."""
    if os.path.basename(kept) != "workerpool0-0":
        return
    folder = os.path.dirname(os.path.dirname(kept))
    os.makedirs(folder, exist_ok=True)
    lister = os.path.join(os.path.dirname(__file__), "shunter_versions.py")
    with open(os.path.join(folder, os.environ["CLOUD_ML_JOB_ID"] + ".versions"), "w") as file:
        subprocess.call([sys.executable, lister], stdout=file)


class Saver:
    def __init__(self, folder: str, kept: str) -> None:
        self.folder, self.kept = folder, kept
        # The files that are in the output, and the version of each file that needs no saving.
        self.saved = {path for path, _ in files_in(kept)} if os.path.isdir(kept) else set()
        for path in self.saved:
            copy(os.path.join(kept, path), os.path.join(folder, path))
        self.versions = {path: version_of(info) for path, info in files_in(folder)}

    def save(self, live: bool) -> None:
        # Found before the copy and deleted after it, so the output always has a whole checkpoint.
        deleted = {path for path in self.saved if not os.path.lexists(f"{self.folder}/{path}")}
        for path, info in files_in(self.folder):
            if self.versions.get(path) == version_of(info):
                continue
            grows = path not in self.saved or info.st_size > self.versions[path][1]
            if live and not grows and time.time() - info.st_mtime < TIME_TO_SETTLE:
                continue
            source = os.path.join(self.folder, path)
            if live and stat.S_ISREG(info.st_mode):
                # Until its pages are clean, a write to a mapped file does not change its time.
                with open(source, "rb") as file:
                    os.fdatasync(file)
            copy(source, os.path.join(self.kept, path), keep_times=False)
            self.versions[path] = version_of(info)
            self.saved.add(path)
            deleted.discard(path)
        for path in deleted:
            self.saved.remove(path)
            with contextlib.suppress(FileNotFoundError):
                os.remove(os.path.join(self.kept, path))

    def save_until(self, ended: threading.Event) -> None:
        pause: float = SHORTEST_PAUSE
        while not ended.wait(pause):
            start = time.monotonic()
            with contextlib.suppress(OSError):  # The last save meets a lasting error again.
                self.save(live=True)
            pause = max(SHORTEST_PAUSE, 20 * (time.monotonic() - start))


def supervise(trainer: int, saver: Saver) -> NoReturn:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2):
        signal.signal(number, lambda received, _: pass_on(received, trainer))
    ended = threading.Event()
    saving = threading.Thread(target=saver.save_until, args=(ended,))
    saving.start()
    status = os.waitpid(trainer, 0)[1]
    code = 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
    ended.set()
    saving.join()
    try:
        saver.save(live=False)
    except OSError as error:
        print(f"shunter: cannot save the working folder: {error}", file=sys.stderr, flush=True)
        code = code or 1
    os._exit(code)


def pass_on(number: int, trainer: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(trainer, number)


def prepare(code: str, top: str) -> str:
    """Returns, in the trainer's process, the folder that holds its code."""
    # The root of an image is no place for a project's `bin` or `lib`.
    if os.getcwd() == "/" or not os.access(".", os.W_OK):
        own = os.path.join(tempfile.gettempdir(), "shunter-" + os.environ["CLOUD_ML_JOB_ID"])
        os.makedirs(own, exist_ok=True)
        os.chdir(own)
    folder = os.getcwd()
    try:
        if "SHUNTER_CODE_LIST" in os.environ:
            with open(os.environ["SHUNTER_CODE_LIST"], "a") as listed:
                print(code, os.path.dirname(code), sep="\n", file=listed)
        lay_out(code, top, folder)
        if "SHUNTER_CODE_LIST" in os.environ or "AIP_MODEL_DIR" not in os.environ:
            return folder
        saver = Saver(folder, kept_folder())
        record_versions(saver.kept)
    except OSError as error:
        # Python would only print an exception from here, and train without the job's files.
        print(f"shunter: cannot prepare the working folder: {error}", file=sys.stderr, flush=True)
        os._exit(1)
    trainer = os.fork()
    if trainer != 0:
        supervise(trainer, saver)
    return folder
