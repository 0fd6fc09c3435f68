"""Experiments and Tensorboards through REST, laid out as the SDK does."""

from harness import PARENT

STORE = f"{PARENT}/metadataStores/default"


def call(shunter, method, path, body=None, status=200):
    response = shunter.http(method, f"/v1/{path}", body)
    assert response.status == status, response.content
    return response.data if status == 200 else response.data["error"]["message"]


def make_board(shunter, **fields):
    body = {"displayName": "board", **fields}
    return call(shunter, "POST", f"{PARENT}/tensorboards", body)["response"]["name"]


def make_board_run(shunter, board, experiment="one", run="run"):
    shunter.http("POST", f"/v1/{board}/experiments?tensorboardExperimentId={experiment}", {})
    path = f"{board}/experiments/{experiment}/runs?tensorboardRunId={run}"
    return call(shunter, "POST", path, {"displayName": run})["name"]


def make_series(shunter, run, tag, kind="SCALAR"):
    return call(shunter, "POST", f"{run}/timeSeries", {"displayName": tag, "valueType": kind})[
        "name"
    ]


def write(shunter, series, values, status=200):
    run, _, series_id = series.rpartition("/timeSeries/")
    data = {"tensorboardTimeSeriesId": series_id, "values": values}
    return call(shunter, "POST", f"{run}:write", {"timeSeriesData": [data]}, status)


def write_scalars(shunter, series, points):
    write(shunter, series, [{"step": step, "scalar": {"value": value}} for step, value in points])


def pairs(values):
    return [(int(point.get("step", 0)), point["scalar"].get("value", 0)) for point in values]


def read_scalars(shunter, series, query="maxDataPoints=-1"):
    return pairs(call(shunter, "GET", f"{series}:read?{query}")["timeSeriesData"].get("values", []))


def make_context(shunter, name, **fields):
    return call(shunter, "POST", f"{STORE}/contexts?contextId={name}", fields)["name"]


def make_experiment(shunter, name, runs, description=""):
    """`runs` gives each name its parameters, its metrics, and the points of a series `loss`."""
    board = make_board(shunter)
    experiment = make_context(
        shunter, name, schemaTitle="system.Experiment", description=description
    )
    for run, (parameters, metrics, points) in runs.items():
        metadata = {"_params": parameters, "_metrics": metrics, "_state": "COMPLETE"}
        fields = {"displayName": run, "schemaTitle": "system.ExperimentRun", "metadata": metadata}
        context = make_context(shunter, f"{name}-{run}", **fields)
        call(shunter, "POST", f"{experiment}:addContextChildren", {"childContexts": [context]})
        board_run = make_board_run(shunter, board, name, run)
        link = {"metadata": {"resourceName": board_run}}
        call(shunter, "POST", f"{STORE}/artifacts?artifactId={name}-{run}-tb-run", link)
        write_scalars(shunter, make_series(shunter, board_run, "loss"), points)
    return experiment
