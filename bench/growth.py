"""The service's CPU time for a piece of work, at one size and at ten times that."""

import os
import time
import urllib.parse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import history
from latency import JOBS
from measuring import Figure, Service, seconds_of

PLACE = JOBS.removesuffix("/customJobs")
FILTERS = {
    "a label that half have": "labels.team=a",
    "a part of the name, 1 in 5": 'displayName:"-model-1"',
    "that and a label, 1 in 10": 'displayName:"-model-1" AND labels.team=a',
}
Costs = dict[str, float]


def cpu_seconds(service: Service, work: Callable[[], object]) -> float:
    """Short work is repeated, since the kernel counts in hundredths of a second."""
    stat = Path(f"/proc/{service.json('status')['pid']}/stat")

    def used() -> float:
        ticks = stat.read_text().rpartition(")")[2].split()[11:13]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    start, rounds = used(), 0
    while used() - start < 0.5:
        work()
        rounds += 1
    return (used() - start) / rounds


def read_pages(ask: Callable[[str], dict[str, Any]]) -> None:
    token = ask("").get("nextPageToken")
    while token:
        token = ask(token).get("nextPageToken")


def list_costs(service: Service, count: int) -> Costs:
    def page(condition: str, token: str) -> dict[str, Any]:
        terms = urllib.parse.urlencode(
            {"filter": condition, "readMask": "name", "pageToken": token}
        )
        return service.call("GET", f"{JOBS}?{terms}", {})

    def console() -> None:
        for offset in range(0, count, 200):
            service.call("GET", f"/shunter/v1/console/jobs?limit=200&offset={offset}", {})

    history.fill(service, count)
    with service:
        costs = {
            f"All pages of jobs, {name}": cpu_seconds(
                service, partial(read_pages, partial(page, condition))
            )
            for name, condition in FILTERS.items()
        }
        return costs | {"All pages of the console's list": cpu_seconds(service, console)}


def run_study(service: Service, algorithm: str, count: int) -> None:
    spec = {
        "algorithm": algorithm,
        "metrics": [{"metricId": "loss", "goal": "MINIMIZE"}],
        "parameters": [
            {"parameterId": name, "integerValueSpec": {"minValue": 0, "maxValue": 999}}
            for name in "xy"
        ],
    }
    study = {"displayName": f"s{time.time_ns()}", "studySpec": spec}
    name = service.post(f"{PLACE}/studies", study)["name"]
    for _ in range(count):
        asked = service.post(f"/v1/{name}/trials:suggest", {"suggestionCount": 1, "clientId": "a"})
        [trial] = asked["response"]["trials"]
        loss = sum((parameter["value"] - 300) ** 2 for parameter in trial["parameters"])
        result = {"finalMeasurement": {"metrics": [{"metricId": "loss", "value": loss}]}}
        service.post(f"/v1/{trial['name']}:complete", result)


def study_costs(service: Service, count: int) -> Costs:
    with service:
        return {
            f"A study's trials, by {algorithm}": cpu_seconds(
                service, partial(run_study, service, algorithm, count)
            )
            for algorithm in ("ALGORITHM_UNSPECIFIED", "RANDOM_SEARCH", "GRID_SEARCH")
        }


def log_costs(service: Service, count: int) -> Costs:
    trial = """seq 50; echo '{"loss": 1}' > "$CLOUD_ML_HP_METRIC_FILE\""""
    flags = ["--tune=x=linear(0,1)", "--minimize=loss", "--algorithm=random", "--parallel=8"]
    with service:
        name = service.json("run", *flags, f"--trials={count}", "--quiet", "--", "sh", "-c", trial)[
            "name"
        ]
        # A listing reads the last seconds of a log afresh for each page.
        time.sleep(6)
        request = {
            "resourceNames": ["/".join(name.split("/")[:2])],
            "filter": f'resource.labels.job_id="{name.split("/")[-1]}"',
            "pageSize": 1000,
        }

        def page(token: str) -> dict[str, Any]:
            return service.post("/v2/entries:list", {**request, "pageToken": token})

        logs = [*service.command, "jobs", "logs", name]
        return {
            "A search's log, by `jobs logs`": cpu_seconds(service, partial(seconds_of, logs)),
            "A search's log, by Cloud Logging": cpu_seconds(service, partial(read_pages, page)),
        }


def measure(service: Service, _folder: Path, _size: int) -> list[Figure]:
    figures = []
    for costs_of, count in [(list_costs, 10_000), (study_costs, 500), (log_costs, 200)]:
        small, large = (
            costs_of(Service(service.program, service.state / str(size)), size)
            for size in (count, 10 * count)
        )
        for name, cost in small.items():
            baseline = Figure(f"{name}: {count:,}", [cost], "s")
            figures += [baseline, Figure("Ten times as many", [large[name]], "s", baseline, 14)]
    return figures
