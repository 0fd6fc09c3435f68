"""The longest time for which odd or large data keeps the console from answering a key."""

import io
import json
import random
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from event_reading import PARENT, submit
from measuring import Figure, Service
from pages import WATCHER, load
from playwright.sync_api import Page, sync_playwright
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter


def job_with(service: Service, folder: Path, runs: Iterable[dict[str, list[float]]]) -> str:
    for number, curves in enumerate(runs):
        content = io.BytesIO()
        writer = RecordWriter(content)
        for tag, values in curves.items():
            for step, value in enumerate(values):
                event = Event(step=step, summary={"value": [{"tag": tag, "simple_value": value}]})
                writer.write(event.SerializeToString())
        (folder / f"run-{number}").mkdir(parents=True)
        (folder / f"run-{number}/events.out.tfevents.1").write_bytes(content.getvalue())
    output = {"outputUriPrefix": f"gs://{folder.parent.name}/{folder.name}"}
    return submit(service, ["true"], baseOutputDirectory=output)


def curve_views(service: Service, bucket: Path, chance: random.Random) -> dict[str, str]:
    odd = {
        "zero": [0.0] * 100,
        "falling": [1e-3 * 0.9**step for step in range(2000)],
        "gaps": [float("nan"), 1.0] * 500,
        "extremes": [3e38, -3e38, 1e-45, float("inf")] * 250,
    }

    def noise(tags: int, points: int) -> list[dict[str, list[float]]]:
        return [
            {f"tag-{tag}": [chance.random() for _ in range(points)] for tag in range(tags)}
            for _ in range(24)
        ]

    jobs = {
        "Curves of zeros, NaN and extremes": job_with(service, bucket / "odd", [odd]),
        "A chart of 24 runs of noise": job_with(service, bucket / "one", noise(1, 2000)),
        "Twelve such charts": job_with(service, bucket / "twelve", noise(12, 450)),
    }
    return {name: f"jobs/{job}/curves?log=1" for name, job in jobs.items()}


def made_up_answers(chance: random.Random) -> dict[str, dict[str, Any]]:
    """Running so many would take an hour."""

    def cells(count: int) -> dict[str, float]:
        return {f"p{number}": 10 ** chance.uniform(-9, 9) for number in range(count)}

    trial = {"state": "SUCCEEDED", "overLimit": False, "step": 1, "started": 1, "ended": 2}
    trials = [
        {**trial, "id": str(number), "job": "", "parameters": cells(10), "metrics": cells(2)}
        for number in range(1, 5001)
    ]
    runs = [
        {"id": f"r{number}", "name": f"r{number}", "state": "COMPLETE", "created": number}
        | {"parameters": cells(50), "metrics": cells(10)}
        for number in range(2000)
    ]
    return {
        "trials": {
            "limit": len(trials),
            "objectives": [{"id": "p0", "minimize": True}],
            "parameters": [{"id": name, "log": False} for name in cells(10)],
            "trials": trials,
            "best": [],
        },
        "experiment": {"name": "e", "id": "e", "runCount": len(runs), "runs": runs},
    }


def small_search(service: Service) -> str:
    pool = {
        "machineSpec": {"machineType": "n1-standard-4"},
        "replicaCount": 1,
        "containerSpec": {"imageUri": "host", "command": ["true"]},
    }
    study = {
        "metrics": [{"metricId": "p0", "goal": "MINIMIZE"}],
        "parameters": [{"parameterId": "p", "doubleValueSpec": {"minValue": 0, "maxValue": 1}}],
    }
    job = {"displayName": "bench", "maxTrialCount": 1, "parallelTrialCount": 1, "studySpec": study}
    made = service.post(
        f"{PARENT}/hyperparameterTuningJobs", job | {"trialJobSpec": {"workerPoolSpecs": [pool]}}
    )
    return str(made["name"]).split("/")[-1]


def longest_task(page: Page, address: str, selector: str, text: str = "") -> float:
    """In milliseconds of the page's own thread, which other work on the machine hardly changes."""
    browser = page.context.browser
    assert browser
    browser.start_tracing(page=page, categories=["disabled-by-default-devtools.timeline"])
    load(page, address, selector, text)
    page.wait_for_timeout(1500)
    events = json.loads(browser.stop_tracing())["traceEvents"]
    threads = {one["tid"] for one in events if one["args"].get("name") == "CrRendererMain"}
    tasks = [one for one in events if one["name"] == "RunTask" and one["tid"] in threads]
    return float(max(task.get("tdur", 0) for task in tasks)) / 1000


def measure(service: Service, bucket: Path, rounds: int) -> list[Figure]:
    chance = random.Random(0)
    views = {name: (path, "canvas") for name, path in curve_views(service, bucket, chance).items()}
    wide = submit(service, ["sh", "-c", "for i in $(seq 300); do printf '%0200000d\\n' 0; done"])
    service.json("jobs", "wait", wide)
    (bucket / "many").mkdir()
    for number in range(10_000):
        (bucket / f"many/checkpoint-{number}").touch()
    (bucket / "line.txt").write_text("word " * 1_000_000)
    (bucket / "wide.csv").write_text(("0.123," * 200 + "\n") * 2000)
    files = f"buckets/{bucket.name}"
    views |= {
        "5,000 trials": (f"jobs/{small_search(service)}", "polyline"),
        "2,000 runs of 60 values": ("experiments/p/r/e", "tbody tr"),
        "A search in log lines of 200 kB": (f"jobs/{wide}/logs?search=0", "mark"),
        "A folder of 10,000 files": (f"{files}/many", "tbody tr"),
        "A file that is one line of 5 MB": (f"{files}?file=line.txt", "pre"),
        "A CSV file of 200 columns": (f"{files}?file=wide.csv", "tbody tr"),
    }
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.add_init_script(WATCHER)
        # The service would push the real answers in place of those that are made up.
        page.route_web_socket("**/console/socket", lambda _: None)
        answers = {name: json.dumps(body) for name, body in made_up_answers(chance).items()}
        for name in answers:
            page.route(
                f"**/v1/console/{name}?*",
                lambda route: route.fulfill(
                    body=answers[route.request.url.split("?")[0].split("/")[-1]]
                ),
            )
        load(page, service.json("console")["url"], "h1", "Jobs")
        figures = [
            Figure(
                f"Longest task: {name}",
                [longest_task(page, f"{service.url}/console/{path}", sign) for _ in range(rounds)],
                "ms",
                at_most=200,
            )
            for name, (path, sign) in views.items()
        ]
        browser.close()
    return figures
