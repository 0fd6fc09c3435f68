"""Page tokens skip and repeat nothing while items come and go."""

import dataclasses
import functools
import itertools
import random
import time
from collections.abc import Callable
from urllib.parse import urlencode

import pytest
import tuning_jobs
from harness import PARENT, pool, wait_for
from nas_jobs import nas_job
from objects import OBJECTS, fetch, upload
from other_jobs import SAVE, legacy, pipeline
from tracking import STORE, call, make_board, make_board_run, make_series, write

ORDERS = ["", "create_time", "create_time desc", "display_name desc, create_time", "update_time"]
STUDY = {
    "metrics": [{"metricId": "loss", "goal": "MINIMIZE"}],
    "parameters": [{"parameterId": "x", "doubleValueSpec": {"minValue": 0, "maxValue": 1}}],
}
JOBS = {
    "customJobs": {"jobSpec": {"workerPoolSpecs": [pool("true")]}},
    "hyperparameterTuningJobs": tuning_jobs.tuning_job("report 1", trials=1),
    "nasJobs": nas_job("report 1", trials=1),
}


@dataclasses.dataclass
class Collection:
    # From a token and a size to the page's items and the next token.
    page: Callable
    # Takes a word that is new, and returns the item.
    add: Callable
    remove: Callable | None = None
    change: Callable = lambda item, word: None


def check_pages(collection, seed, count=12, between_pages=lambda: None):
    """Items that stay throughout come once, and no item comes twice or after its removal."""
    chance, numbers = random.Random(seed), itertools.count()

    def word():
        return f"{chance.choice('abc')}{seed}x{next(numbers)}"

    present = [collection.add(word()) for _ in range(count)]
    staying, listed, token = set(present), [], ""
    before = set(collection.page("", 1000)[0])
    while token is not None:
        items, token = collection.page(token, chance.randint(1, 3))
        assert set(items) <= set(present) | (before - set(listed))
        listed += items
        assert len(listed) == len(set(listed))
        going = chance.randint(0, 2) if collection.remove else 0
        for gone in chance.sample(present, min(len(present), going)):
            collection.remove(gone)
            present.remove(gone)
            staying.discard(gone)
            before.discard(gone)
        present += [collection.add(word()) for _ in range(chance.randint(0, 1))]
        if present:
            collection.change(chance.choice(present), word())
        between_pages()
    assert staying <= set(listed)


def pages_of(shunter, path, size_name="pageSize", **query):
    def page(token, size):
        words = urlencode({**query, size_name: size, "pageToken": token})
        answer = shunter.http("GET", f"{path}?{words}")
        assert answer.status == 200, answer.content
        items = next((value for value in answer.data.values() if isinstance(value, list)), [])
        return [item.get("jobId") or item["name"] for item in items], answer.data.get(
            "nextPageToken"
        )

    return page


def resources(shunter, path, order="", id_name="", body=None):
    def add(word):
        fields = {"displayName": word} | (body or {})
        made = call(shunter, "POST", f"{path}?{id_name}={word}" if id_name else path, fields)
        return made.get("response", made)["name"]

    page = pages_of(shunter, f"/v1/{path}", **({"orderBy": order} if order else {}))
    return Collection(page, add, lambda name: call(shunter, "DELETE", name))


def tracked(shunter, kind):
    """The path of a kind of resource whose lists take orderBy, and the name of its id."""
    if kind in ("contexts", "artifacts", "executions"):
        return f"{STORE}/{kind}", f"{kind[:-1]}Id"
    board = make_board(shunter)
    run = make_board_run(shunter, board)
    return {
        "tensorboards": (f"{PARENT}/tensorboards", ""),
        "experiments": (f"{board}/experiments", "tensorboardExperimentId"),
        "runs": (f"{board}/experiments/one/runs", "tensorboardRunId"),
        "timeSeries": (f"{run}/timeSeries", ""),
    }[kind]


@pytest.mark.parametrize(
    "kind",
    ["contexts", "artifacts", "executions", "tensorboards", "experiments", "runs", "timeSeries"],
)
def test_ordered_lists_even_while_their_keys_change(shunter, kind):
    path, id_name = tracked(shunter, kind)
    body = {"valueType": "SCALAR"} if kind == "timeSeries" else {}
    for seed, order in enumerate([*ORDERS, "update_time desc"]):
        collection = resources(shunter, path, order, id_name, body)
        collection.change = lambda name, word: call(
            shunter, "PATCH", f"{name}?updateMask=displayName", {"displayName": word}
        )
        check_pages(collection, seed)


def test_an_ordered_list_goes_on_after_a_restart_and_among_equals(shunter):
    def restart():
        shunter("stop")
        shunter("jobs", "list")

    collection = resources(shunter, f"{STORE}/contexts", "description desc", "contextId")
    check_pages(collection, 1, between_pages=restart)


@pytest.mark.parametrize("order", ["", "display_name desc"])
def test_the_children_of_one_context_among_others(shunter, order):
    contexts = resources(shunter, f"{STORE}/contexts", id_name="contextId")
    parent = contexts.add("parent")

    def add(word):
        contexts.add("stranger" + word)
        child = contexts.add(word)
        call(shunter, "POST", f"{parent}:addContextChildren", {"childContexts": [child]})
        return child

    wanted = f'parent_contexts:"{parent}" AND NOT displayName="none"'
    page = pages_of(shunter, f"/v1/{STORE}/contexts", filter=wanted, orderBy=order)
    check_pages(Collection(page, add, contexts.remove), 1)
    assert not [name for name in page("", 1000)[0] if "stranger" in name or name == parent]


def test_a_large_folder_shows_what_came_and_went_between_its_pages(shunter, bucket):
    names = [f"{number:04}" for number in range(0, 3000, 2)]
    for name in names:
        (bucket / name).touch()
    # The service keeps only a listing that is older than the file system's tick.
    time.sleep(0.05)
    page = pages_of(shunter, OBJECTS, size_name="maxResults")
    first, token = page("", 500)
    second, token = page(token, 500)
    (bucket / "2001").touch()
    (bucket / "2002").unlink()
    third, token = page(token, 1000)
    assert first + second + third == ["2001" if name == "2002" else name for name in names]


def test_studies_trials_and_operations(shunter):
    studies = resources(shunter, f"{PARENT}/studies", body={"studySpec": STUDY})
    check_pages(studies, 1)
    trials = f"{studies.add('own')}/trials"
    trial = {"parameters": [{"parameterId": "x", "value": 0.5}]}
    collection = resources(shunter, trials)
    collection.add = lambda _: call(shunter, "POST", trials, trial)["name"]
    check_pages(collection, 2)
    board = make_board(shunter)
    operations = resources(shunter, f"{board}/operations")
    operations.add = lambda word: call(
        shunter, "PATCH", f"{board}?updateMask=displayName", {"displayName": word}
    )["name"]
    check_pages(operations, 3)


@pytest.mark.parametrize("kind", JOBS)
def test_jobs(shunter, kind):
    collection = resources(shunter, f"{PARENT}/{kind}", body=JOBS[kind])
    delete = collection.remove
    collection.remove = lambda name: (shunter.wait(name), delete(name))
    check_pages(collection, 1, count=8)


@pytest.mark.parametrize("kind", ["trainingPipelines", "models"])
def test_pipelines_and_their_models(shunter, kind):
    output = {"baseOutputDirectory": {"outputUriPrefix": "gs://out"}}
    body = pipeline("custom", {"workerPoolSpecs": [pool(SAVE)], **output})

    def add(_):
        name = call(shunter, "POST", f"{PARENT}/trainingPipelines", body)["name"]
        model = wait_for(lambda: call(shunter, "GET", name)["modelToUpload"].get("name"))
        return model if kind == "models" else name

    collection = resources(shunter, f"{PARENT}/{kind}", "create_time" if kind == "models" else "")
    collection.add = add
    check_pages(collection, 1, count=8)


def test_legacy_jobs(shunter):
    path = "/v1/projects/local-project/jobs"

    def add(word):
        return shunter.http("POST", path, legacy("true", job_id=word)).data["jobId"]

    check_pages(Collection(pages_of(shunter, path), add), 1, count=8)


def test_objects_and_buckets(shunter, bucket):
    def add_object(word):
        return upload(shunter, "/".join(word[:2]) + word, b"").data["name"]

    def add_bucket(word):
        return shunter.bucket(word).name

    page = functools.partial(pages_of, shunter, size_name="maxResults")
    for seed in range(3):
        objects = Collection(
            page(OBJECTS), add_object, lambda name: fetch(shunter, name, "", "DELETE")
        )
        check_pages(objects, seed)
    path = "/storage/v1/b"
    buckets = Collection(page(path), add_bucket, lambda b: shunter.http("DELETE", f"{path}/{b}"))
    check_pages(buckets, 3)


@pytest.mark.parametrize("order", ["", "step desc", "wall_time", "wall_time desc"])
def test_points_that_are_written_during_an_export(shunter, order):
    series = make_series(shunter, make_board_run(shunter, make_board(shunter)), "loss")
    chance = random.Random(1)
    steps = chance.sample(range(1, 1000), 200)

    def add(_):
        moment = f"2026-01-01T00:00:0{chance.randrange(4)}Z"
        write(shunter, series, [{"step": steps[-1], "wallTime": moment, "scalar": {"value": 1}}])
        return str(steps.pop())

    def page(token, size):
        request = {"orderBy": order, "pageSize": size, "pageToken": token}
        answer = call(shunter, "POST", f"{series}:exportTensorboardTimeSeries", request)
        return [point["step"] for point in answer["timeSeriesDataPoints"]], answer.get(
            "nextPageToken"
        )

    check_pages(Collection(page, add), 1, count=30)


@pytest.mark.parametrize("order", ["timestamp asc", "timestamp desc"])
def test_log_entries_of_jobs_that_come_and_go(shunter, order):
    jobs = {}

    def add(word):
        jobs[word] = shunter.submit(pool(f"echo {word}"))
        shunter.wait(jobs[word])
        return word

    def page(token, size):
        request = {
            # Naming a project twice must not double its entries.
            "resourceNames": ["projects/local-project"] * 2,
            "filter": 'resource.labels.task_name="workerpool0-0"',
            "orderBy": order,
            "pageSize": size,
            "pageToken": token,
        }
        answer = shunter.http("POST", "/v2/entries:list", request).data
        return [one["textPayload"] for one in answer.get("entries", [])], answer.get(
            "nextPageToken"
        )

    check_pages(Collection(page, add, lambda word: call(shunter, "DELETE", jobs[word])), 1, count=8)


def test_pages_of_many_log_files_have_each_line_once_and_those_that_come_meanwhile(shunter):
    _, project, *_, job = shunter.wait(shunter.submit(pool("true")))["name"].split("/")
    folder = shunter.state / "logs" / project / job
    for file in folder.iterdir():
        file.unlink()
    for replica in range(40):
        lines = [f"{10**18 + step * 40 + replica} o {step * 40 + replica}\n" for step in range(5)]
        (folder / f"j{job}-1.workerpool1-{replica}.log").write_text("".join(lines))
    request = {"resourceNames": [f"projects/{project}"], "pageSize": 7, "pageToken": ""}
    request["filter"] = f'resource.labels.job_id="{job}"'
    texts = []
    while request["pageToken"] is not None:
        page = shunter.http("POST", "/v2/entries:list", request).data
        assert shunter.http("POST", "/v2/entries:list", request).data == page
        texts += [entry["textPayload"] for entry in page["entries"]]
        request["pageToken"] = page.get("nextPageToken")
        if len(texts) == 70:
            (folder / f"j{job}-2.workerpool0-0.log").write_text(f"{time.time_ns()} o late\n")
    assert texts == [*map(str, range(200)), "late"]


def test_the_consoles_list_follows_new_ended_and_deleted_jobs(shunter):
    def counts(**query):
        page = shunter.http("GET", "/shunter/v1/console/jobs?" + urlencode(query)).data
        assert len(page["jobs"]) == page["total"]
        return page["counts"]

    first = shunter.wait(shunter.submit(pool("true")))["name"]
    assert counts() == counts(search=first.split("/")[-1]) == {"succeeded": 1}
    second = shunter.submit(pool("sleep 600"))
    assert counts() == {"succeeded": 1, "active": 1}
    shunter("jobs", "cancel", second)
    assert counts(state="cancelled") == {"succeeded": 1, "cancelled": 1}
    shunter("jobs", "delete", "--yes", first)
    assert counts() == {"cancelled": 1}
    assert counts(search=first.split("/")[-1]) == {}
