"""The Metadata service, the runs that jobs get, and `shunter experiments`."""

import csv
import io
import json
from urllib.parse import quote

import pytest
import yaml
from harness import PARENT, ROOT, pool, wait_for
from tracking import STORE, call, make_context, make_experiment

RUNS = {
    "slow": ({"rate": 0.25, "note": "=cmd()", "depth": 3}, {"accuracy": 0.75}, [(1, 2), (9, 0.5)]),
    "fast": ({"rate": 0.5, "note": 'a,"b"\nc', "depth": 3}, {"accuracy": 0.875}, [(1, "NaN")]),
    "new": ({"depth": 3}, {}, []),
}


def test_the_sdk_logs_from_a_shell_and_from_a_job(shunter):
    program = ROOT / "tests/support/programs/experiments_sdk.py"
    assert shunter("exec", "--", "python3", program).stdout.endswith("passed\n")


def ids(resources):
    return sorted(one["name"].split("/")[-1] for one in resources)


def listed(shunter, kind, wanted=""):
    return ids(call(shunter, "GET", f"{STORE}/{kind}?filter={quote(wanted)}").get(kind, []))


@pytest.fixture
def lineage(shunter):
    """raw -> clean -> data -> train -> model, with the last three in the context `run`."""
    for name in ("raw", "data", "model"):
        call(shunter, "POST", f"{STORE}/artifacts?artifactId={name}", {"displayName": name})
    for name, source, result in [("clean", "raw", "data"), ("train", "data", "model")]:
        call(shunter, "POST", f"{STORE}/executions?executionId={name}", {})
        ends = [(source, "INPUT"), (result, "OUTPUT")]
        events = [{"artifact": f"{STORE}/artifacts/{end}", "type": kind} for end, kind in ends]
        call(shunter, "POST", f"{STORE}/executions/{name}:addExecutionEvents", {"events": events})
    members = {
        "artifacts": [f"{STORE}/artifacts/data", f"{STORE}/artifacts/model"],
        "executions": [f"{STORE}/executions/train"],
    }
    context = make_context(shunter, "run")
    call(shunter, "POST", f"{context}:addContextArtifactsAndExecutions", members)

    def query(path):
        graph = call(shunter, "GET", f"{STORE}/{path}")
        return ids(graph.get("artifacts", []) + graph.get("executions", [])), len(
            graph.get("events", [])
        )

    return query


def test_lineage_is_followed_by_hops_and_by_context(shunter, lineage):
    model = "artifacts/model:queryArtifactLineageSubgraph"
    assert lineage(model) == (["clean", "data", "model", "raw", "train"], 4)
    assert lineage(f"{model}?maxHops=2") == (["data", "model", "train"], 2)
    assert lineage(f"{model}?filter=display_name!%3Draw") == (
        ["clean", "data", "model", "train"],
        3,
    )
    assert lineage("contexts/run:queryContextLineageSubgraph") == (["data", "model", "train"], 2)
    assert listed(shunter, "artifacts", f'NOT in_context("{STORE}/contexts/run")') == ["raw"]


def test_filters_take_patterns_and_follow_edges(shunter, lineage):
    train, data = f"{STORE}/executions/train", f"{STORE}/artifacts/data"
    raw_data = """with_artifact('*', "display_name=raw")"""
    for kind, wanted, found in [
        ("artifacts", 'display_name="*a*"', "data raw"),
        ("artifacts", 'display_name!="*a*"', "model"),
        ("artifacts", 'display_name="da"', ""),
        ("artifacts", f'name="{data}"', "data"),
        ("artifacts", f'with_execution("{train}")', "data model"),
        ("artifacts", f'with_execution("{train}", "input=true")', "data"),
        ("artifacts", 'with_execution("*", "input=false") AND display_name!=data', "model"),
        ("artifacts", 'with_execution("*", "event_time<2020-01-01")', ""),
        ("artifacts", f'with_execution("*", {json.dumps(raw_data)})', "data raw"),
        ("artifacts", f'NOT with_execution("{STORE}/executions/tr*")', "raw"),
        ("executions", f'with_artifact("{data}")', "clean train"),
        ("executions", """with_artifact("*","display_name='mod*'")""", "train"),
        ("executions", f'with_artifact("{STORE}/artifacts/none")', ""),
        ("contexts", f'with_execution("{train}")', "run"),
        ("contexts", f'with_artifact("{data}") OR display_name=none', "run"),
        ("contexts", raw_data, ""),
    ]:
        assert listed(shunter, kind, wanted) == found.split(), wanted

    deep = "name:*"
    for _ in range(6):
        deep = f'with_artifact("*", {json.dumps(deep)})'
    for wanted, message in [
        (deep, "over 5 deep"),
        ('with_artifact("data")', "does not start with projects/"),
        ('with_artifact("*", "input=maybe")', "true or false"),
        ('with_artifact("*", "urii=a")', 'Did you mean "uri"'),
    ]:
        path = f"{STORE}/executions?filter={quote(wanted)}"
        assert message in call(shunter, "GET", path, status=400)


def test_the_system_schemas_are_listed_beside_ones_own(shunter):
    system = listed(shunter, "metadataSchemas", 'schema_title="system*" OR schema_title="google*"')
    assert {"system-html-v0-0-1", "google-vertex-model-v0-0-1"} <= set(system)
    own = {"schema": "title: own.Table\ntype: object\n", "schemaType": "ARTIFACT_TYPE"}
    call(shunter, "POST", f"{STORE}/metadataSchemas?metadataSchemaId=table", own)
    assert listed(shunter, "metadataSchemas") == sorted([*system, "table"])
    assert listed(shunter, "metadataSchemas", 'schema_title="own.Table"') == ["table"]
    dataset = call(shunter, "GET", f"{STORE}/metadataSchemas/system-dataset-v0-0-1")
    assert yaml.safe_load(dataset["schema"])["properties"]["payload_format"] == {"type": "string"}


def test_an_id_that_is_used_again_has_none_of_its_old_edges(shunter, lineage):
    purge = f"{STORE}/artifacts:purge"
    asked = call(shunter, "POST", purge, {"filter": "display_name=data"})["response"]
    assert (asked["purgeCount"], len(listed(shunter, "artifacts"))) == ("1", 3)
    call(shunter, "POST", purge, {"filter": "display_name=data", "force": True})
    call(shunter, "POST", f"{STORE}/artifacts?artifactId=data", {})
    assert lineage("artifacts/model:queryArtifactLineageSubgraph") == (["model", "train"], 1)
    assert listed(shunter, "artifacts", f'in_context("{STORE}/contexts/run")') == ["model"]
    assert "needs a filter" in call(shunter, "POST", purge, {"force": True}, status=400)


def test_contexts_form_a_tree_with_no_circles(shunter):
    top, middle, leaf = (make_context(shunter, name) for name in ("top", "middle", "leaf"))
    for parent, child in [(top, middle), (middle, leaf)]:
        call(shunter, "POST", f"{parent}:addContextChildren", {"childContexts": [child]})
    circle = {"childContexts": [top]}
    assert "own ancestor" in call(shunter, "POST", f"{leaf}:addContextChildren", circle, status=400)
    assert listed(shunter, "contexts", f'child_contexts:"{leaf}"') == ["middle"]

    stale = call(shunter, "GET", leaf)
    assert call(shunter, "PATCH", leaf, {"description": "new"})["parentContexts"] == [middle]
    assert "does not match" in call(shunter, "PATCH", leaf, stale, status=409)
    call(shunter, "DELETE", top)
    assert "parentContexts" not in call(shunter, "GET", middle)
    call(shunter, "DELETE", f"{middle}?force=true")
    assert listed(shunter, "contexts") == []


def test_a_jobs_run_ends_as_the_job_does(shunter):
    spec = {"experiment": f"{STORE}/contexts/new", "experimentRun": f"{STORE}/contexts/new-first"}
    job = shunter.submit(pool("echo $AIP_EXPERIMENT_RUN_NAME; exit 3"), **spec)
    wait_for(lambda: shunter.json("experiments", "compare", "new")[0]["state"] == "FAILED")
    assert shunter.output(job) == ["first"]
    assert "no effect" not in shunter.log(job)


def test_a_job_may_give_short_names(shunter):
    alone = shunter.submit(pool("true"), experiment="short")
    named = shunter.submit(pool("true"), experiment="short", experimentRun="first")
    output = {"serviceAccount": "a@b.c", "baseOutputDirectory": {"outputUriPrefix": "gs://out"}}
    shown = shunter.submit(pool("echo $AIP_TENSORBOARD_RESOURCE_NAME"), tensorboard="7", **output)
    for job in (alone, named, shown):
        shunter.wait(job)
    runs = [run["run_name"] for run in shunter.json("experiments", "compare", "short")]
    assert sorted(runs) == ["first", "job-" + alone.split("/")[-1]]
    assert shunter.output(shown) == [call(shunter, "GET", f"{PARENT}/tensorboards/7")["name"]]


def test_names_under_which_nothing_could_be_recorded_are_refused(shunter):
    elsewhere = STORE.replace("default", "other") + "/contexts/e-r"
    for fields, message in [
        ({"experiment": "no name"}, "REGION/metadataStores/default/contexts/ID"),
        ({"experiment": f"{PARENT}/experiments/e"}, "REGION/metadataStores/default/contexts/ID"),
        ({"experiment": "e" * 120}, "too long"),
        ({"experiment": "e", "experimentRun": "a b"}, "experimentRun is neither"),
        ({"experimentRun": "first"}, "needs experiment"),
        ({"experiment": f"{STORE}/contexts/e", "experimentRun": elsewhere}, "not a run of"),
        ({"tensorboard": "tensorboards/1", "serviceAccount": "a@b.c"}, "REGION/tensorboards/ID"),
    ]:
        job = {"displayName": "j", "jobSpec": {"workerPoolSpecs": [pool("true")], **fields}}
        assert message in call(shunter, "POST", f"{PARENT}/customJobs", job, status=400)


def test_runs_are_compared_as_a_table_as_csv_and_as_json(shunter):
    make_experiment(shunter, "rates", RUNS, "Learning rates")
    (experiment,) = shunter.json("experiments", "list")
    assert (experiment["experiment"], experiment["runs"]) == ("rates", 3)

    compare = ["experiments", "compare", "rates"]
    slow, fast, new = shunter.json(*compare)
    assert (slow["param.rate"], slow["time_series_metric.loss"]) == (0.25, 0.5)
    assert (fast["param.note"], fast["time_series_metric.loss"]) == ('a,"b"\nc', "NaN")
    assert new == {"run_name": "new", "state": "COMPLETE", "param.depth": 3}

    text = shunter(*compare, "--csv", "--differing", "--sort", "metric.accuracy:desc").stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["param.note"] for row in rows] == ['a,"b"\nc', "'=cmd()", ""]
    assert "param.depth" not in rows[0]

    table = shunter(*compare, "fast").stdout.splitlines()
    assert [line.split()[0] for line in table] == ["run_name", "fast"]
    assert 'Did you mean "fast"' in shunter(*compare, "fsat", status=1).stderr
    assert "metric.accuracy" in shunter(*compare, "--sort=metric.acuracy", status=2).stderr
    assert "experiments list" in shunter("experiments", "compare", "a/b c", status=1).stderr


def test_experiments_at_google_are_compared_alike(google, vertex):
    assert "No experiments" in vertex("experiments", "list").stderr
    make_experiment(google.shunter, "rates", RUNS)
    place = ["--project=local-project", "--region=us-central1"]
    assert "0.875" in vertex(*place, "experiments", "compare", "rates").stdout
