"""Lists and start-up with a long history of jobs."""

import random
import sqlite3
import time
import urllib.parse
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from latency import JOBS
from load import job_of
from measuring import Figure, Service, seconds_of

FIRST_SECOND = 1_700_000_000
SUCCEEDED, FAILED = 4, 5
# Each has over 100 matches among 100,000 jobs, but for the last.
FILTERS = {
    "a label that half have": "labels.team=a",
    "a label that 1 in 500 has": "labels.owner=u7",
    "a state and a label, 1 in 400": "state=JOB_STATE_FAILED AND labels.team=b",
    "the oldest hour": 'createTime<"2023-11-14T23:13:20Z"',
    "a part of the name, 1 in 500": 'displayName:"-model-123-"',
    "no match": "labels.owner=nobody",
}


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    content = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(content)) + content


def clones(collection: str, body: bytes, count: int) -> Iterator[tuple[str, str, bytes]]:
    """In a protocol buffer, a field that comes again replaces the earlier one."""
    chance = random.Random(1)
    for number in range(count):
        name = f"{collection}/{chance.getrandbits(62)}"
        labels = {"team": chance.choice("ab"), "owner": f"u{chance.randrange(500)}"}
        changes = [
            field(1, name),
            field(2, f"train-model-{chance.randrange(500)}-{number}"),
            field(5, FAILED if chance.random() < 0.005 else SUCCEEDED),
            field(6, field(1, FIRST_SECOND + 30 * number)),
            *(field(11, field(1, key) + field(2, value)) for key, value in labels.items()),
        ]
        yield name, collection, body + b"".join(changes)


def fill(service: Service, count: int) -> None:
    """With copies of a job that has run, in format 1, so that the service builds its own index."""
    with service:
        name = service.post(JOBS, job_of("true"))["name"]
        seconds_of([*service.command, "jobs", "wait", name])
    with closing(sqlite3.connect(service.state / "shunter.db")) as database, database:
        database.executescript(
            "DROP TABLE terms; DROP INDEX resources_by_kind; PRAGMA user_version = 1"
        )
        select = "SELECT collection, body FROM resources WHERE name = ?"
        collection, body = database.execute(select, [name]).fetchone()
        insert = "INSERT INTO resources (name, collection, body) VALUES (?, ?, ?)"
        database.executemany(insert, clones(collection, body, count - 1))


def page_times(service: Service, condition: str, expected: int) -> list[float]:
    path = f"{JOBS}?pageSize=100&filter={urllib.parse.quote(condition)}"
    samples = []
    for _ in range(21):
        start = time.perf_counter()
        page = service.call("GET", path, {})
        samples.append(1e3 * (time.perf_counter() - start))
        if len(page.get("customJobs", [])) != expected:
            raise RuntimeError(f"{condition}: not {expected} jobs")
    return samples


def measure(service: Service, _folder: Path, count: int) -> list[Figure]:
    fill(service, count)
    judged = count <= 100_000
    first_page = [*service.command, "jobs", "list", "--limit=1"]
    figures = [Figure(f"{count:,} jobs: upgrading from format 1", [seconds_of(first_page)], "s")]
    starts = []
    for _ in range(7):
        service.stop()
        starts.append(seconds_of(first_page))
    figures.append(Figure("Start-up and `jobs list`", starts, "s", at_most=1 if judged else None))
    with service:
        for name, condition in FILTERS.items():
            samples = page_times(service, condition, 0 if name == "no match" else 100)
            figures.append(
                Figure(f"A page of 100: {name}", samples, "ms", at_most=20 if judged else None)
            )
        figures.append(Figure("The service's peak", [service.memory("VmHWM")], "MB"))
    return figures
