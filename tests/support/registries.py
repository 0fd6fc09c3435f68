"""Docker's real registry inside a bed, and images for it that need no builder."""

import contextlib
import functools
import hashlib
import io
import json
import platform
import tarfile
from pathlib import Path

from engines import CACHE

# Three registries that share their images.
OPEN = "127.0.0.1:5001"
WITH_PASSWORD = "127.0.0.1:5002"
# Like Docker Hub, this one asks for a token, and sends for its blobs elsewhere.
WITH_TOKEN = "127.0.0.1:5003"
LOGIN = {"username": "ada", "password": "open sesame"}
HTPASSWD = "ada:$2b$04$ZR3kF1FQsz1dYCnwO0B45.whEr94TTUbUX0lqOrbbHpxe6DiRxc36\n"
FILE_SERVER = """
import http.server
class Handler(http.server.SimpleHTTPRequestHandler):
    def do_POST(self):
        self.send_error(405)
http.server.test(Handler, port=5004, bind="127.0.0.1")
"""
OCI = "application/vnd.oci.image"
ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]


class Registries:
    def __init__(self, bed):
        self.bed = bed
        self.folder = Path(bed.folder, "registries")
        self.folder.mkdir()
        (self.folder / "htpasswd").write_text(HTPASSWD)
        (self.folder / "token").write_text('{"token": "granted"}')
        files = "http://127.0.0.1:5004"
        bed.daemon("env", "-C", self.folder, "python3", "-c", FILE_SERVER)
        self.start(OPEN)
        htpasswd = {"realm": "bed", "path": f"{self.folder}/htpasswd"}
        self.start(WITH_PASSWORD, auth={"htpasswd": htpasswd})
        self.start(
            WITH_TOKEN,
            auth={"silly": {"realm": f"{files}/token", "service": "bed"}},
            middleware={"storage": [{"name": "redirect", "options": {"baseurl": files}}]},
        )

    def start(self, address, **more):
        storage = {"filesystem": {"rootdirectory": str(self.folder)}}
        self.bed.start_registry(address, storage=storage, **more)

    def curl(self, *words, **options):
        return self.bed("curl", "--noproxy", "*", "-sSf", *words, **options).stdout

    def put_blob(self, content, kind):
        digest = "sha256:" + hashlib.sha256(content).hexdigest()
        (self.folder / "blob").write_bytes(content)
        uploads = f"{OPEN}/v2/trainer/blobs/uploads/"
        location = self.curl("-XPOST", "-w", "%header{location}", uploads)
        self.curl("-T", self.folder / "blob", f"{location}&digest={digest}")
        return {"mediaType": f"{OCI}.{kind}", "digest": digest, "size": len(content)}

    def put_manifest(self, kind, tag=None, **fields):
        kind = f"{OCI}.{kind}.v1+json"
        text = json.dumps({"schemaVersion": 2, "mediaType": kind, **fields})
        digest = "sha256:" + hashlib.sha256(text.encode()).hexdigest()
        url = f"{OPEN}/v2/trainer/manifests/{tag or digest}"
        self.curl("-XPUT", "-H", f"Content-Type: {kind}", "--data-binary", text, url)
        return {"mediaType": kind, "digest": digest, "size": len(text)}

    @functools.cached_property
    def base_layer(self):
        with tarfile.open(CACHE / "base.tar") as base:
            return self.put_blob(base.extractfile("layer.tar").read(), "layer.v1.tar")

    def push(self, tag, version="", created="2020-01-01T00:00:00Z", **settings):
        """Makes trainer:TAG: the base image with `settings`, and with `version` in /version."""
        added = io.BytesIO()
        with tarfile.open(fileobj=added, mode="w") as archive:
            member = tarfile.TarInfo("version")
            member.size = len(version)
            archive.addfile(member, io.BytesIO(version.encode()))
        layers = [self.base_layer, self.put_blob(added.getvalue(), "layer.v1.tar")]

        def build(architecture, own):
            where = {"os": "linux", "architecture": architecture}
            rootfs = {"type": "layers", "diff_ids": [layer["digest"] for layer in layers]}
            own = {"Env": ["PATH=/usr/local/bin:/usr/sbin:/usr/bin"], **own}
            config = json.dumps(where | {"created": created, "rootfs": rootfs, "config": own})
            blob = self.put_blob(config.encode(), "config.v1+json")
            return self.put_manifest("manifest", config=blob, layers=layers) | {"platform": where}

        builds = [build("s390x", {"Entrypoint": ["false"]}), build(ARCHITECTURE, settings)]
        self.put_manifest("index", tag, manifests=builds)

    @contextlib.contextmanager
    def outage(self):
        """Ends the open registry for a while."""
        with self.bed.outage(self.bed.registry_command(OPEN)):
            yield
        self.bed.await_port(OPEN)


def version_run(service, image):
    """What /version holds in the image that a new job runs, and what the service said."""
    run = service.run(service.pool("cat /version; echo", imageUri=image))
    return run.stdout.split()[-1], run.stderr
