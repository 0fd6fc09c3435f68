"""Pipelines beside their bare commands and kfp.local."""

import contextlib
import json
import os
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from google.protobuf import json_format
from kfp import dsl, local
from measuring import Figure, Service, Words, seconds_of

RUNS = "/v1/projects/bench/locations/us-central1/pipelineJobs"
ENDED = {f"PIPELINE_STATE_{state}" for state in ("SUCCEEDED", "FAILED", "CANCELLED")}
WIDTH = os.cpu_count() or 1
CHAIN = 20
CACHED = 100
# kfp's decorators have no types.
Pipeline = Any


def increment(x: int) -> int:
    return x + 1


def nothing(x: int) -> dsl.ContainerSpec:
    return dsl.ContainerSpec("host", ["true"], [x])


STEP = dsl.component(increment, base_image="host", install_kfp_package=False)
EMPTY = dsl.container_component(nothing)


def chain(length: int, cache: bool) -> Pipeline:
    def steps() -> None:
        value = 0
        for _ in range(length):
            value = STEP(x=value).set_caching_options(cache).output

    return dsl.pipeline(steps)


def loop(component: Pipeline, count: int) -> Pipeline:
    def steps() -> None:
        with dsl.ParallelFor(list(range(count)), parallelism=WIDTH) as item:
            component(x=item).set_caching_options(False)

    return dsl.pipeline(steps)


def bare_command(folder: Path) -> Words:
    """What a task of STEP runs. xargs puts a number in place of NUMBER."""
    container = STEP.component_spec.implementation.container
    outputs = {
        "parameters": {"Output": {"outputFile": f"{folder}/NUMBER/Output"}},
        "outputFile": f"{folder}/NUMBER/executor_output.json",
    }
    given = json.dumps({"inputs": {"parameterValues": {"x": 1}}, "outputs": outputs})
    return [*container.command, "--executor_input", given, "--function_to_execute", "increment"]


def seconds_in_xargs(command: Words, count: int, width: int, folder: Path) -> float:
    (folder / "numbers").write_text("".join(f"{number}\n" for number in range(count)))
    return seconds_of(["xargs", "-a", folder / "numbers", f"-P{width}", "-INUMBER", *command])


def seconds_in_shunter(service: Service, pipeline: Pipeline, expected: dict[str, int]) -> float:
    """From the request to its end, following every task as `shunter run` does."""
    job = {
        "pipelineSpec": json_format.MessageToDict(pipeline.pipeline_spec),
        "runtimeConfig": {"gcsOutputDirectory": "gs://bench/root"},
    }
    start = time.perf_counter()
    request = {"name": service.post(RUNS, job)["name"]}
    states: dict[str, str] = {}
    while True:
        news = service.post("/shunter/v1/pipelineJobs:watch", request)
        request |= {"cursor": news["cursor"], "state": news["job"]["state"]}
        states |= {t["id"]: t["state"] for t in news["tasks"] if t["kind"] == "CONTAINER"}
        if request["state"] in ENDED and not news["more"]:
            break
    seconds = time.perf_counter() - start
    if Counter(states.values()) != expected:
        raise RuntimeError(Counter(states.values()), news["job"])
    return seconds


def seconds_in_kfp_local(pipeline: Pipeline, folder: Path) -> float:
    # Its default makes a virtual environment for each task, which takes seconds.
    runner = local.SubprocessRunner(use_venv=False)
    local.init(runner, pipeline_root=str(folder / "kfp"), enable_caching=True)
    with (
        open(os.devnull, "w") as nowhere,
        contextlib.redirect_stdout(nowhere),
        contextlib.redirect_stderr(nowhere),
    ):
        start = time.perf_counter()
        pipeline()
        return time.perf_counter() - start


def in_turns(rounds: int, *samplers: Callable[[], float]) -> list[list[float]]:
    """Each round takes one sample of each, so that a change in the machine's speed hits all."""
    samples = [[sample() for sample in samplers] for _ in range(rounds)]
    return [list(column) for column in zip(*samples, strict=True)]


def measure_chain(service: Service, folder: Path, rounds: int) -> list[Figure]:
    pipeline = chain(CHAIN, cache=False)
    bare, ours, theirs = in_turns(
        rounds,
        lambda: seconds_in_xargs(bare_command(folder), CHAIN, 1, folder),
        lambda: seconds_in_shunter(service, pipeline, {"SUCCEEDED": CHAIN}),
        lambda: seconds_in_kfp_local(pipeline, folder),
    )

    def added(times: list[float]) -> list[float]:
        return [1000 * (one - base) / CHAIN for one, base in zip(times, bare, strict=True)]

    return [
        Figure("Baseline: a Python component's command", [1000 * s / CHAIN for s in bare], "ms"),
        Figure(f"In a chain of {CHAIN}, shunter adds to each", added(ours), "ms", at_most=30),
        Figure("kfp.local adds", added(theirs), "ms"),
    ]


def measure_cache(service: Service, folder: Path, rounds: int) -> list[Figure]:
    pipeline = chain(CACHED, cache=True)
    seconds_in_shunter(service, pipeline, {"SUCCEEDED": CACHED})
    seconds_in_kfp_local(pipeline, folder)
    ours, theirs = in_turns(
        rounds,
        lambda: seconds_in_shunter(service, pipeline, {"SKIPPED": CACHED}),
        lambda: seconds_in_kfp_local(pipeline, folder),
    )
    return [
        Figure(f"A cached chain of {CACHED}, in shunter", ours, "s", at_most=1),
        Figure("In kfp.local", theirs, "s"),
    ]


def measure_loop(service: Service, folder: Path, count: int) -> list[Figure]:
    pipeline = loop(STEP, count)
    xargs = Figure(
        f"Baseline: {count:,} of that command, by `xargs -P{WIDTH}`",
        [seconds_in_xargs(bare_command(folder), count, WIDTH, folder)],
        "s",
    )
    ours = seconds_in_shunter(service, pipeline, {"SUCCEEDED": count})
    return [
        xargs,
        Figure("As a loop of the same width, in shunter", [ours], "s", xargs, at_most=1.1),
        Figure("In kfp.local", [seconds_in_kfp_local(pipeline, folder)], "s", xargs),
    ]


def measure_growth(service: Service, folder: Path, count: int) -> list[Figure]:
    def per_task(size: int) -> list[float]:
        return [1000 * seconds_in_shunter(service, loop(EMPTY, size), {"SUCCEEDED": size}) / size]

    bare = [1000 * seconds_in_xargs(["true"], count, WIDTH, folder) / count]
    small = Figure(f"In a loop of {count:,}, in shunter", per_task(count), "ms")
    return [
        Figure(f"Baseline: each `true`, by `xargs -P{WIDTH}`", bare, "ms"),
        small,
        Figure(f"In a loop of {10 * count:,}", per_task(10 * count), "ms", small, at_most=1.25),
    ]


def measure(service: Service, folder: Path, rounds: int, count: int) -> list[Figure]:
    """The service was started with find_kfp() in force."""
    return [
        *measure_chain(service, folder, rounds),
        *measure_cache(service, folder, rounds),
        *measure_loop(service, folder, count),
        *measure_growth(service, folder, count),
    ]


def find_kfp() -> None:
    """Makes `python3` this Python, for all three ways of running a component."""
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
