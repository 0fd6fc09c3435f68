"""Stands in for Google's prebuilt scikit-learn and XGBoost servers where no image can be run."""

import json
import os
import pickle
import sys
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

FILES = ("model.joblib", "model.pkl", "model.bst")


def load(path: Path) -> Any:  # noqa: ANN401
    if path.suffix == ".bst":
        import xgboost

        return xgboost.Booster(model_file=path)
    if path.suffix == ".joblib":
        import joblib

        return joblib.load(path)
    return pickle.loads(path.read_bytes())


def predictor() -> Callable[[Any], Any]:
    uri = os.environ["AIP_STORAGE_URI"]
    folder = Path("/gcs/" + uri.removeprefix("gs://"))
    path = next((folder / name for name in FILES if (folder / name).is_file()), None)
    if path is None:
        sys.exit(f"The model's folder has none of {', '.join(FILES)}.")
    try:
        import numpy

        model = load(path)
    except ImportError as error:
        sys.exit(f"{error}. Install it for {sys.executable}, which serves the model.")
    if type(model).__name__ != "Booster":
        return lambda instances: numpy.asarray(model.predict(instances)).tolist()
    import xgboost

    return lambda instances: model.predict(
        xgboost.DMatrix(numpy.asarray(instances, dtype=float), feature_names=model.feature_names)
    ).tolist()


class Handler(BaseHTTPRequestHandler):
    def answer(self, status: int, value: object) -> None:
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        self.answer(200, {})

    def do_POST(self) -> None:
        try:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.answer(200, {"predictions": predict(request["instances"])})
        except Exception as error:
            self.answer(400, {"error": f"Prediction failed: {type(error).__name__}: {error}"})

    def log_message(self, format: str, *args: object) -> None:
        pass


predict = predictor()
ThreadingHTTPServer(("127.0.0.1", int(os.environ["AIP_HTTP_PORT"])), Handler).serve_forever()
