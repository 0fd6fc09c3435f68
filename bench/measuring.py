"""A service to measure, and a figure with its baseline and target."""

import http.client
import json
import math
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Words = list[str | Path]


def rounded(number: float) -> str:
    return f"{float(f'{number:.3g}'):,g}"


@dataclass
class Figure:
    name: str
    samples: list[float]
    unit: str
    baseline: "Figure | None" = None
    # On the ratio to the baseline, or without one on the median itself.
    at_most: float | None = None
    at_least: float | None = None

    def median(self) -> float:
        return statistics.median(self.samples)

    def judged(self) -> float:
        return self.median() / (self.baseline.median() if self.baseline else 1)

    def met(self) -> bool:
        return (
            (self.at_least or -math.inf)
            <= self.judged()
            <= (math.inf if self.at_most is None else self.at_most)
        )

    def row(self) -> str:
        suffix = "×" if self.baseline else f" {self.unit}"
        target = ""
        if (bound := self.at_least or self.at_most) is not None:
            target = f"{'≥' if self.at_least else '≤'} {bound:g}{suffix}, "
            target += "met" if self.met() else "MISSED"
        ends = (min(self.samples), max(self.samples)) if self.samples[1:] else ()
        spread = " to ".join(map(rounded, ends))
        ratio = f"{self.judged():.2f}×" if self.baseline else ""
        median = f"{rounded(self.median())} {self.unit}"
        return f"| {self.name} | {median} | {spread} | {ratio} | {target} |"


def print_table(figures: list[Figure]) -> bool:
    """Returns whether every target was met."""
    print("| Measure | Median | Range | Against the baseline | Target |\n|---|---|---|---|---|")
    for figure in figures:
        print(figure.row())
    return all(figure.met() for figure in figures)


def seconds_of(*commands: Words) -> float:
    start = time.perf_counter()
    for command in commands:
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


class Service:
    def __init__(self, program: Path, state: Path) -> None:
        self.program = program
        self.state = state
        self.command: Words = [program, "--state", state]

    def __enter__(self) -> "Service":
        variables = self.json("env")
        self.url: str = variables["SHUNTER_URL"]
        self.token: str = variables["SHUNTER_TOKEN"]
        self.connection = http.client.HTTPConnection(self.url.removeprefix("http://"))
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        seconds_of([*self.command, "stop"])

    def json(self, *words: str) -> Any:  # noqa: ANN401
        return json.loads(
            subprocess.check_output([*self.command, "--json", *words], stderr=subprocess.DEVNULL)
        )

    def post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        return self.call("POST", path, body)

    def call(self, method: str, path: str, body: dict[str, Any]) -> dict[str, Any]:
        headers = {"Authorization": f"Bearer {self.token}"}
        self.connection.request(method, path, json.dumps(body).encode(), headers)
        answer: dict[str, Any] = json.load(self.connection.getresponse())
        # A job that has failed has an error too.
        if "error" in answer and "name" not in answer:
            raise RuntimeError(answer)
        return answer

    def use_grpc(self) -> None:
        """The service starts gRPC on first use, and its memory should count."""
        method = "google.cloud.aiplatform.v1.JobService/GetCustomJob"
        options = [
            "--http2-prior-knowledge",
            "-H",
            "Content-Type: application/grpc",
            "-H",
            "TE: trailers",
        ]
        seconds_of(["curl", "--noproxy", "*", *options, "--data", "", f"{self.url}/{method}"])

    def memory(self, field: str) -> float:
        status = Path(f"/proc/{self.json('status')['pid']}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) * 1024 / 1e6
