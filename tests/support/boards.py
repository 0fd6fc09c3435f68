"""The real TensorBoard, under `shunter tensorboard`."""

import contextlib
import gzip
import json
import urllib.error
import urllib.request
from urllib.parse import urlencode

from ranks import free_port


@contextlib.contextmanager
def tensorboard(service, reference):
    port = free_port()

    def get(path, method="GET", **query):
        url = f"{get.url}/data/plugin/{path}?{urlencode(query)}"
        try:
            body = urllib.request.urlopen(urllib.request.Request(url, method=method)).read()
        except urllib.error.URLError:
            assert process.poll() is None, process.stderr.read()
            return None
        return json.loads(gzip.decompress(body) if body.startswith(b"\x1f\x8b") else body)

    get.url = f"http://127.0.0.1:{port}"
    with service.start(
        "tensorboard", reference, "--", "--host=127.0.0.1", f"--port={port}"
    ) as process:
        try:
            yield get
        finally:
            process.terminate()
    assert process.returncode == 0
