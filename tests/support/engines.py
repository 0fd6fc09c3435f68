"""Real engines from beds/, and a service that runs inside one."""

import contextlib
import hashlib
import io
import json
import os
import shutil
import signal
import subprocess
import tarfile
import tempfile
from pathlib import Path

from contract import put
from harness import PARENT, ROOT, Shunter, pool, processes_with, require, wait_for

BASE = "localhost/shunter-base:latest"
ROOTLESS = 4322
REGISTRY = "127.0.0.1:5000"
CACHE = Path(os.environ.get("SHUNTER_TESTBED_CACHE", "/var/cache/shunter-testbeds"))


class Bed:
    def __init__(self, name, folder):
        self.script = str(ROOT / f"tests/beds/{name}.sh")
        self.folder = folder
        self.state = f"{folder}/bed"
        self.prefix = [self.script, "exec", self.state]

    def __call__(self, *words, status=0, **options):
        command = [*self.prefix, *map(str, words)]
        run = subprocess.run(command, capture_output=True, text=True, **options)
        assert status in (None, run.returncode), run.stdout + run.stderr
        return run

    def extend(self):
        """Adds what only some tests need: a rootless podman, or a second node."""
        os.chmod(self.folder, 0o755)
        subprocess.run([self.script, "extend", self.state], check=True)

    def daemon(self, *words):
        self("sh", "-c", 'setsid -f "$@" </dev/null >/dev/null 2>&1', "sh", *words)

    def registry_command(self, address):
        return f"{CACHE}/registry/usr/bin/docker-registry serve {self.folder}/{address}.yaml"

    def start_registry(self, address=REGISTRY, **more):
        settings = {"version": "0.1", "storage": {"inmemory": {}}, "http": {"addr": address}}
        Path(self.folder, f"{address}.yaml").write_text(json.dumps(settings | more))
        self.daemon(*self.registry_command(address).split())
        self.await_port(address)

    def await_port(self, address):
        wait_for(lambda: self("curl", "--noproxy", "*", address, status=None).returncode == 0)

    def processes(self, text):
        """The ids, as seen from outside, of this bed's processes whose command line has `text`."""
        own = os.readlink(f"/proc/{Path(self.state, 'pid').read_text().strip()}/ns/pid")
        found = []
        for pid in processes_with(text):
            with contextlib.suppress(OSError):
                found += [pid] * (os.readlink(f"/proc/{pid}/ns/pid") == own)
        return found

    @contextlib.contextmanager
    def outage(self, program):
        """Ends the daemon whose command line begins so, and starts it again afterwards."""
        start = program.replace(" ", "\0") + "\0"
        words = {pid: Path(f"/proc/{pid}/cmdline").read_text() for pid in self.processes(program)}
        (pid,) = (pid for pid, line in words.items() if line.startswith(start))
        os.kill(pid, signal.SIGKILL if program == "kube-apiserver" else signal.SIGTERM)
        wait_for(lambda: pid not in self.processes(program))
        try:
            yield
        finally:
            self.daemon(*words[pid].split("\0")[:-1])


@contextlib.contextmanager
def running_bed(name):
    require(
        name in os.environ.get("SHUNTER_TEST_BEDS", "").split(),
        f"the {name} bed needs root, cgroup v1, micromamba and ./dev test",
    )
    bed = Bed(name, tempfile.mkdtemp(prefix="shunter-bed-"))
    try:
        subprocess.run([bed.script, "up", bed.state], check=True)
        yield bed
    finally:
        subprocess.run([bed.script, "down", bed.state], check=True)
        shutil.rmtree(bed.folder)


def derive_image(bed, name, settings, files=None):
    """Gives the Kubernetes bed the base image with other settings, and `files` by path."""
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w", dereference=True) as added:
        for path, source in (files or {}).items():
            added.add(source, path.lstrip("/"))
    archive = Path(bed.folder, "derived.tar")
    with tarfile.open(CACHE / "base.tar") as base, tarfile.open(archive, "w") as derived:
        config = json.load(base.extractfile("config.json"))
        config["config"] = {"Env": config["config"]["Env"], **settings}
        config["rootfs"]["diff_ids"].append(
            "sha256:" + hashlib.sha256(layer.getvalue()).hexdigest()
        )
        layers = ["layer.tar", "added.tar"]
        manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": layers}]
        derived.addfile(base.getmember("layer.tar"), base.extractfile("layer.tar"))
        for file, content in {
            "added.tar": layer.getvalue(),
            "config.json": json.dumps(config).encode(),
            "manifest.json": json.dumps(manifest).encode(),
        }.items():
            member = tarfile.TarInfo(file)
            member.size = len(content)
            derived.addfile(member, io.BytesIO(content))
    bed("ctr", "-n", "k8s.io", "images", "import", archive)
    archive.unlink()


class InBed(Shunter):
    """`user` is a name in the bed, or a number, or None for root."""

    def __init__(self, folder, bed, image, config, user=None, groups=()):
        become = []
        if user:
            kept = f"--groups={','.join(groups)}" if groups else "--clear-groups"
            become = ["setpriv", f"--reuid={user}", f"--regid={user}", kept]
        super().__init__(folder, config, [*bed.prefix, *become])
        self.bed = bed
        self.image = image
        self.environment["SHUNTER_TESTBED_CACHE"] = str(CACHE)
        if user:
            folder.parent.chmod(0o755)
            bed("chown", "-R", f"{user}:{user}", folder)

    def pool(self, script, replicas=1, machine=None, **container):
        return pool(script, replicas, machine, **{"imageUri": self.image, **container})

    def submit_many(self, count, *pools):
        job = json.dumps({"displayName": "many", "jobSpec": {"workerPoolSpecs": pools}})
        post = 'curl -sf -H "Authorization: Bearer $SHUNTER_TOKEN" -d "$0" "$SHUNTER_URL/$1"'
        self("exec", "--", "sh", "-c", post, job, f"v1/{PARENT}/customJobs#[1-{count}]")

    def metric(self, name):
        fetch = 'curl -sf -H "Authorization: Bearer $SHUNTER_TOKEN" "$SHUNTER_URL/metrics"'
        lines = self("exec", "--", "sh", "-c", fetch).stdout.splitlines()
        return sum(int(line.split()[-1]) for line in lines if line.startswith(name))

    def kill_service(self):
        (pid,) = processes_with(f"--state {self.state}")
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not processes_with(f"--state {self.state}"))

    def damage(self, pattern, text):
        """Overwrites one file of the state folder while the service is away, and returns it."""
        self.kill_service()
        (file,) = self.state.glob(pattern)
        file.write_text(text)
        return file

    def close(self):
        self.end_attempts()
        super().close()


@contextlib.contextmanager
def services_in(folder, bed, image, config, **options):
    """Gives a function that makes services, and takes changes to `config` as keywords."""
    made = []

    def make(folder_name="in-bed", **more):
        own = folder / f"{folder_name}-{len(made)}"
        own.mkdir()
        made.append(InBed(own, bed, image, config | more, **options))
        return made[-1]

    try:
        yield make
    finally:
        for service in made:
            service.close()


@contextlib.contextmanager
def rootless_service(folder, bed):
    """In the extended containers bed. Its `podman` runs that program as the service's user."""
    config = {"executor": "container", "container": {"engine": "podman"}}
    with services_in(folder, bed, BASE, config, user=ROOTLESS) as make:
        service = make()
        service.environment["XDG_RUNTIME_DIR"] = f"/run/user/{ROOTLESS}"
        become = service.command[len(bed.prefix) : -1]
        service.podman = lambda *words: bed(
            *become, "podman", *words, env=service.environment, cwd="/"
        )
        yield service


def spread_over_nodes(folder):
    """The settings that put each job's pods on both nodes of the extended Kubernetes bed."""
    rule = {
        "maxSkew": 1,
        "topologyKey": "kubernetes.io/hostname",
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {},
        "matchLabelKeys": ["shunter/attempt"],
    }
    (folder / "spread.json").write_text(json.dumps({"spec": {"topologySpreadConstraints": [rule]}}))
    return {"hostPath": True, "podTemplate": str(folder / "spread.json")}


def check_unusual_state_path(make, **container):
    service = make(folder_name="a:b,c")
    put(service, "word", "hello")
    pool = service.pool("cat /gcs/out/word; echo; touch /gcs/out/$RANK", **container)
    assert service.run(pool).stdout.split()[-1] == "hello"
    assert (service.state / "buckets/out/0").exists()
