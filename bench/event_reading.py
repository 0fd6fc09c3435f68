"""A million scalars, read by shunter and by TensorBoard's two loaders."""

import random
import re
import struct
import subprocess
import time
from pathlib import Path
from typing import Any

import google_crc32c
import tensorboard_data_server
from measuring import Figure, Service
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.util.tensor_util import make_ndarray

PARENT = "/v1/projects/local-project/locations/us-central1"
COUNT = 1_000_000
Curves = dict[str, list[tuple[int, float]]]


def checksum(data: bytes) -> bytes:
    crc = google_crc32c.value(data)
    return struct.pack("<I", (((crc >> 15) | (crc << 17)) + 0xA282EAD8) & 0xFFFFFFFF)


def write_events(file: Path, tags: int, as_tensors: bool) -> None:
    """An event for each value, encoded as TensorFlow 2 does it or as PyTorch does."""
    chance = random.Random(0)
    event = Event()
    value = event.summary.value.add()
    if as_tensors:
        value.metadata.plugin_data.plugin_name = "scalars"
        value.tensor.dtype = 1
        value.tensor.tensor_shape.SetInParent()
    with file.open("wb") as stream:
        for index in range(COUNT):
            event.step, event.wall_time = index // tags, 1.7e9 + index / 1000
            value.tag = f"train/metric_{index % tags}"
            number = 1000 / (1000 + event.step) + chance.gauss(0, 0.02)
            if as_tensors:
                value.tensor.tensor_content = struct.pack("<f", number)
            else:
                value.simple_value = number
            data = event.SerializeToString()
            length = struct.pack("<Q", len(data))
            stream.write(length + checksum(length) + data + checksum(data))


def submit(service: Service, command: list[str], image: str = "host", **spec: Any) -> str:  # noqa: ANN401
    pool = {
        "machineSpec": {"machineType": "n1-standard-4"},
        "replicaCount": 1,
        "containerSpec": {"imageUri": image, "command": command},
    }
    body = {"displayName": "bench", "jobSpec": {"workerPoolSpecs": [pool], **spec}}
    return str(service.post(f"{PARENT}/customJobs", body)["name"]).split("/")[-1]


def unread_copy(file: Path) -> dict[str, Any]:
    """A job's output folder, in the file's bucket, that holds it and has never been read."""
    folder = file.parent / f"job-{time.monotonic_ns()}"
    (folder / "logs").mkdir(parents=True)
    (folder / "logs/events.out.tfevents.1").hardlink_to(file)
    return {"baseOutputDirectory": {"outputUriPrefix": f"gs://{file.parent.name}/{folder.name}"}}


def by_python(file: Path) -> tuple[float, Curves]:
    start = time.perf_counter()
    loader = EventAccumulator(str(file), size_guidance={"tensors": 0})
    loader.Reload()
    seconds = time.perf_counter() - start
    return seconds, {
        tag: [(one.step, make_ndarray(one.tensor_proto).item()) for one in loader.Tensors(tag)]
        for tag in loader.Tags()["tensors"]
    }


def by_rust(folder: Path) -> float:
    """By its own clock, which leaves out its start."""
    flags = ["--reload=once", "--port=0", "--samples-per-plugin=scalars=all", "--checksum", "-v"]
    command = [tensorboard_data_server.server_binary(), f"--logdir={folder}", *flags]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
    ) as server:
        for line in server.stderr or []:
            if found := re.search(r"Finished load cycle \(([\d.]+)(m?)s\)", line):
                server.terminate()
                return float(found[1]) / (1000 if found[2] else 1)
    raise RuntimeError("The data server ended before it had loaded.")


def by_console(service: Service, file: Path) -> float:
    job = submit(service, ["true"], **unread_copy(file))
    service.json("jobs", "wait", job)
    start = time.perf_counter()
    page = service.call("GET", f"/shunter/v1/console/curves?job={job}", {})
    seconds = time.perf_counter() - start
    if sum(line["count"] for chart in page["charts"] for line in chart["lines"]) != COUNT:
        raise RuntimeError("The console has not read every point.")
    return seconds


def into_tensorboard(service: Service, file: Path) -> tuple[float, str]:
    """Returns the name of the run too."""
    board = PARENT.removeprefix("/v1/") + "/tensorboards/1"
    start = time.perf_counter()
    job = submit(service, ["true"], tensorboard=board, serviceAccount="a@b.c", **unread_copy(file))
    while True:
        runs = service.call("GET", f"{PARENT}/metadataStores/default/contexts", {})["contexts"]
        if (
            runs[0]["name"].endswith(f"{job}-default")
            and runs[0]["metadata"]["_state"] == "COMPLETE"
        ):
            return time.perf_counter() - start, f"{board}/experiments/{job}/runs/default"
        time.sleep(0.01)


def stored(service: Service, run: str) -> Curves:
    curves = {}
    for series in service.call("GET", f"/v1/{run}/timeSeries", {})["tensorboardTimeSeries"]:
        path = f"/v1/{series['name']}:read?maxDataPoints=-1&prettyPrint=false"
        points = service.call("GET", path, {})["timeSeriesData"]["values"]
        curves[series["displayName"]] = [
            (int(point.get("step", 0)), point["scalar"].get("value", 0)) for point in points
        ]
    return curves


def measure(service: Service, bucket: Path, rounds: int) -> list[Figure]:
    figures = []
    for writer in ("PyTorch", "TensorFlow"):
        file = bucket / f"{writer}.tfevents"
        write_events(file, tags=10, as_tensors=writer == "TensorFlow")
        seconds, expected = by_python(file)
        uploads = [into_tensorboard(service, file) for _ in range(3)]
        if stored(service, uploads[0][1]) != expected:
            raise RuntimeError("shunter and TensorBoard read different values.")
        alone = bucket / unread_copy(file)["baseOutputDirectory"]["outputUriPrefix"].split("/")[-1]

        def rates(times: list[float]) -> list[float]:
            return [COUNT / 1e6 / one for one in times]

        python = Figure(
            f"{writer}'s encoding: TensorBoard's Python loader", rates([seconds]), "M/s"
        )
        rust = rates([by_rust(alone) for _ in range(rounds)])
        console = rates([by_console(service, file) for _ in range(rounds)])
        figures += [
            python,
            Figure("Its Rust loader", rust, "M/s", python),
            Figure("shunter, to the console's curves", console, "M/s", python, at_least=10),
            Figure(
                "shunter, into a Tensorboard on disk",
                rates([one[0] for one in uploads]),
                "M/s",
                python,
                at_least=10,
            ),
        ]
    return figures
