"""The Tensorboard service, and a job's event files on their way into it."""

import base64
import json
import random
from urllib.parse import quote

import pytest
import tuning_jobs
from event_files import append, scalars
from harness import PARENT, pool, wait_for
from tracking import (
    STORE,
    call,
    make_board,
    make_board_run,
    make_series,
    pairs,
    read_scalars,
    write,
    write_scalars,
)

HOLD = "until test -e /gcs/out/go; do sleep 0.05; done"


@pytest.fixture
def run(shunter):
    return make_board_run(shunter, make_board(shunter))


def test_a_step_keeps_its_last_value_however_the_writes_come(shunter, run):
    series = make_series(shunter, run, "loss")
    chance, expected = random.Random(1), {}
    for _ in range(12):
        points = [
            (chance.randrange(-5, 4000), chance.random()) for _ in range(chance.randrange(900))
        ]
        write_scalars(shunter, series, points)
        expected.update(points)
    assert read_scalars(shunter, series) == sorted(expected.items())
    assert int(call(shunter, "GET", series)["metadata"]["maxStep"]) == max(expected)


def test_reads_sample_filter_and_page(shunter, run):
    series = make_series(shunter, run, "loss")
    points = [(step, step / 2) for step in range(3001)]
    write_scalars(shunter, series, points)
    assert read_scalars(shunter, series, "maxDataPoints=4") == points[::1000]
    assert read_scalars(shunter, series, "maxDataPoints=1") == points[-1:]
    assert len(read_scalars(shunter, series, "")) == 1000
    assert read_scalars(shunter, series, "filter=" + quote("step>=2999")) == points[-2:]

    exported, request = [], {"orderBy": "step desc", "pageSize": 1100}
    while request.get("pageToken") != "":
        page = call(shunter, "POST", f"{series}:exportTensorboardTimeSeries", request)
        exported += pairs(page["timeSeriesDataPoints"])
        request["pageToken"] = page.get("nextPageToken", "")
    assert exported == points[::-1]


def test_blobs_that_come_with_their_bytes_are_kept_until_their_run_is_deleted(shunter, run):
    series = make_series(shunter, run, "picture", "BLOB_SEQUENCE")
    data = base64.b64encode(bytes(range(256))).decode()
    write(shunter, series, [{"step": 1, "blobs": {"values": [{"data": data}]}}])
    (blob,) = call(shunter, "GET", f"{series}:read")["timeSeriesData"]["values"][0]["blobs"][
        "values"
    ]
    assert call(shunter, "GET", f"{series}:readBlobData?blobIds={blob['id']}") == [
        {"blobs": [{"id": blob["id"], "data": data}]}
    ]
    assert "not the id" in call(shunter, "GET", f"{series}:readBlobData?blobIds=..%2Fx", status=400)
    board = run.split("/experiments/")[0]
    assert int(call(shunter, "GET", f"{board}:readSize")["storageSizeByte"]) > 256

    call(shunter, "DELETE", run)
    call(shunter, "GET", series, status=404)
    assert call(shunter, "GET", f"{board}:readSize") == {}


def test_bad_writes_are_refused_whole(shunter, run):
    series = make_series(shunter, run, "loss")
    good = {"step": 1, "scalar": {"value": 1}}
    assert "type SCALAR" in write(shunter, series, [good, {"step": 2, "tensor": {}}], status=400)
    assert "5000 points" in write(shunter, series, [good] * 5001, status=400)
    write(shunter, f"{run}/timeSeries/other", [good], status=404)
    assert read_scalars(shunter, series) == []
    again = {"displayName": "loss", "valueType": "SCALAR"}
    assert "already exist" in call(shunter, "POST", f"{run}/timeSeries", again, status=400)
    runs = run.rpartition("/")[0]
    assert "letters, digits" in call(shunter, "POST", f"{runs}?tensorboardRunId=a%2Fb", {}, 400)
    call(shunter, "POST", f"{runs}?tensorboardRunId=run", {}, status=409)
    call(shunter, "POST", f"{PARENT}/tensorboards/9/experiments", {}, status=404)


def test_boards_are_updated_ordered_and_have_one_default(shunter):
    first, second = (make_board(shunter, displayName=name, isDefault=True) for name in "ba")
    make_board_run(shunter, first)
    listed = call(shunter, "GET", f"{PARENT}/tensorboards?orderBy=display_name%20desc&pageSize=1")
    assert [(one["name"], one["runCount"]) for one in listed["tensorboards"]] == [(first, 1)]
    rest = f"orderBy=display_name%20desc&pageToken={listed['nextPageToken']}"
    assert (
        call(shunter, "GET", f"{PARENT}/tensorboards?{rest}")["tensorboards"][0]["name"] == second
    )
    defaults = call(shunter, "GET", f"{PARENT}/tensorboards?filter=is_default%3Dtrue")
    assert [one["name"] for one in defaults["tensorboards"]] == [second]

    change = {"displayName": "ignored", "description": "new"}
    board = call(shunter, "PATCH", f"{first}?updateMask=description", change)["response"]
    assert (board["displayName"], board["description"]) == ("b", "new")
    assert "cannot be changed" in call(shunter, "PATCH", f"{first}?updateMask=runCount", {}, 400)
    assert "displayName" in call(
        shunter, "GET", f"{PARENT}/tensorboards?orderBy=displaynam", None, 400
    )


def board_spec(board):
    output = {"outputUriPrefix": "gs://out/job"}
    return {"tensorboard": board, "serviceAccount": "a@b.c", "baseOutputDirectory": output}


def uploaded(shunter, experiment):
    """The points of each run's only series, by the run's display name."""
    found = {}
    for run in call(shunter, "GET", f"{experiment}/runs").get("tensorboardRuns", []):
        (series,) = call(shunter, "GET", f"{run['name']}/timeSeries")["tensorboardTimeSeries"]
        found[run["displayName"]] = read_scalars(shunter, series["name"])
    return found


def test_event_files_are_read_as_they_grow_across_restarts_of_both_sides(shunter):
    logs = shunter.bucket("out") / "job/logs"
    # It does not exist, as in a job file that was written for Google's service.
    board = f"{PARENT}/tensorboards/123"
    job = shunter.submit(pool(HOLD), **board_spec(board))
    experiment = f"{board}/experiments/{job.split('/')[-1]}"
    whole = scalars("loss", [(step, step) for step in range(1, 7)])
    cut = len(whole) // 2 + 9
    append(logs, whole[:cut])
    wait_for(lambda: uploaded(shunter, experiment) == {"default": [(1, 1), (2, 2), (3, 3)]})

    shunter.kill_service()
    append(logs, whole[cut:])
    # The trainer goes on from its checkpoint at step 3.
    append(logs, scalars("loss", [(4, 40), (5, 50)]), "events.out.tfevents.2")
    append(logs / "a_b", scalars("loss", [(1, 1)]))
    append(logs / "a/b", scalars("loss", [(1, 2)]))
    append(logs / "junk", b"this is no event file at all")
    (logs.parent.parent / "go").touch()
    shunter.wait(job)
    context = f"{STORE}/contexts/{job.split('/')[-1]}-default"
    wait_for(lambda: call(shunter, "GET", context)["metadata"]["_state"] == "COMPLETE")
    assert uploaded(shunter, experiment) == {
        "default": [(1, 1), (2, 2), (3, 3), (4, 40), (5, 50)],
        "a_b": [(1, 1)],
        "a/b": [(1, 2)],
    }


def test_the_trials_of_a_search_are_runs_of_one_experiment(shunter):
    append(shunter.bucket("out") / "given", scalars("loss", [(1, 0.5)]))
    board = make_board(shunter)
    script = "mkdir -p /gcs/out/job/$x; cp -r /gcs/out/given /gcs/out/job/$x/logs; report $x"
    job = tuning_jobs.run(shunter, tuning_jobs.tuning_job(script, trials=2, spec=board_spec(board)))
    experiment = f"{board}/experiments/{job['name'].split('/')[-1]}"
    expected = {"trial-1": [(1, 0.5)], "trial-2": [(1, 0.5)]}
    wait_for(lambda: uploaded(shunter, experiment) == expected)


def test_a_job_outlives_its_tensorboard(shunter):
    logs = shunter.bucket("out") / "job/logs"
    board = make_board(shunter)
    job = shunter.submit(pool(HOLD), **board_spec(board))
    call(shunter, "DELETE", board)
    append(logs, scalars("loss", [(1, 1)]))
    (logs.parent.parent / "go").touch()
    assert shunter.wait(job)["state"] == "JOB_STATE_SUCCEEDED"
    call(shunter, "GET", board, status=404)
    assert json.loads(shunter("--json", "experiments", "list").stdout)[0]["runs"] == 0
