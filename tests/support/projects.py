"""Users' projects, and the packages and indexes that they need."""

import functools
import hashlib
import http.server
import subprocess
import threading
import zipfile

from harness import ROOT

LOCK_TOOLS = ROOT / "build/lock-tools/bin"


def printed(run):
    """The last line of a job of one replica."""
    return run.stdout.splitlines()[-1].removeprefix("[workerpool0-0] ")


def git(folder, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *identity, *words], cwd=folder, text=True).strip()


def commit(folder):
    git(folder, "init", "-q")
    git(folder, "add", "--force", ".")
    git(folder, "commit", "-qm", "Work")
    return git(folder, "rev-parse", "HEAD")


def write_wheel(folder, name, program, version="1", requires=()):
    """A wheel of one module, whose `main` is also a command."""
    folder.mkdir(parents=True, exist_ok=True)
    path, info = folder / f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    facts = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {r}" for r in requires)]
    files = {
        f"{name}.py": program,
        f"{info}/METADATA": "\n".join(["Metadata-Version: 2.1", *facts, ""]),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
    }
    with zipfile.ZipFile(path, "w") as wheel:
        for member, text in files.items():
            wheel.writestr(member, text)
        wheel.writestr(f"{info}/RECORD", "".join(f"{member},,\n" for member in files))
    return path


class QuietFiles(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Index:
    """A package index on loopback."""

    def __init__(self, folder):
        self.folder = folder
        handler = functools.partial(QuietFiles, directory=folder)
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.05,)).start()

    def publish(self, name, version, requires=(), program=None):
        """Returns the wheel's hash. Unless told otherwise, its module knows only its VERSION."""
        folder = self.folder / name
        path = write_wheel(folder, name, program or f"VERSION = {version!r}", version, requires)
        hashes = {w.name: hashlib.sha256(w.read_bytes()).hexdigest() for w in folder.glob("*.whl")}
        links = [f'<a href="{file}#sha256={hashed}">{file}</a>' for file, hashed in hashes.items()]
        (folder / "index.html").write_text("<!DOCTYPE html>\n" + "\n".join(links))
        return "sha256:" + hashes[path.name]

    def close(self):
        self.server.shutdown()
        self.server.server_close()
