"""Serves the model as Vertex asks of a container: an instance is an image's 64 pixels."""

import json
import os
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np

MODEL = dict(np.load(os.environ["AIP_STORAGE_URI"].replace("gs://", "/gcs/", 1) + "/model.npz"))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.answer({})

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        scores = np.tanh(np.array(request["instances"]) @ MODEL["projection"]) @ MODEL["weights"]
        self.answer({"predictions": scores.argmax(axis=1).tolist()})

    def answer(self, body: dict[str, list[int]]) -> None:
        content = json.dumps(body).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)


if __name__ == "__main__":
    HTTPServer(("", int(os.environ["AIP_HTTP_PORT"])), Handler).serve_forever()
