"""NasJobs through the API."""

import json
import math

import pyglove as pg
import pytest
from harness import PARENT, ROOT, wait_for
from nas_jobs import (
    architectures,
    dna_spec,
    metrics_of,
    nas_job,
    second_stage,
    trials_of,
    widths,
)
from tuning_jobs import run, submit

JOBS = f"/v1/{PARENT}/nasJobs"
CONTROLLER = {"multiTrialAlgorithm": "REINFORCEMENT_LEARNING"}
BY_CHECKSUM = 'report "$(echo "$params" | cksum | cut -d" " -f1)"'


def states(job, kind="searchTrials"):
    return [trial["state"] for trial in trials_of(job, kind)]


def refusal(shunter, job, status=400):
    answer = shunter.http("POST", JOBS, job)
    assert answer.status == status, answer.content
    return answer.data["error"]["message"]


def each_kind():
    block = pg.Dict(kernel=pg.oneof([3, 5, 7]), gate=pg.oneof([None, pg.floatv(0.0, 1.0)]))
    return pg.Dict(
        width=pg.oneof([32, 64], name="channels", hints={"unit": 8}),
        blocks=[pg.oneof([block, "skip", pg.oneof([True, False])]) for _ in range(2)],
        inputs=pg.manyof(2, [0, 1, 2, 3], sorted=True),
        order=pg.permutate(["a", "b", "c"]),
        bag=pg.manyof(3, [1, 2, 3], distinct=False, sorted=True),
        ops=pg.manyof(
            2, [pg.Dict(rate=pg.floatv(0.1, 1.0)), [pg.oneof([1, 2])], 0], distinct=False
        ),
        rate=pg.floatv(1e-5, 1.0, scale="log"),
        decay=pg.floatv(0.5, 0.999, scale="rlog"),
        fixed=pg.floatv(2.0, 2.0),
        odd=pg.oneof(
            [1e-5, 2.0, 1e22, 10**30, math.inf, 'a "$(HOME)" é\\', "x\ny", list(range(99))]
        ),
        **{"a.b": pg.oneof([1, 2])},
    )


SPACES = {
    "each kind": (each_kind, 40, 40),
    "a bare choice": (lambda: pg.oneof([1, pg.oneof([2, 3])]), 5, 3),
    "bare picks": (lambda: pg.manyof(2, [1, 2, 3]), 8, 6),
    "a bare float": (lambda: pg.floatv(0.0, 1.0), 9, 9),
}


@pytest.mark.parametrize("name", SPACES)
def test_pyglove_decodes_every_architecture_and_none_comes_twice(shunter, name):
    make, trials, expected = SPACES[name]
    script = f'mkdir -p "$out"; printf %s "$params" > "$out/given"; {BY_CHECKSUM}'
    # The first has its defaults written out, and the others as Google's client sends them.
    template = pg.template(make())
    spec = template.dna_spec()
    space = spec.to_json_str(hide_default_values=name != "each kind")
    job = run(shunter, nas_job(script, trials, 4, space, **CONTROLLER))
    found = architectures(shunter, job["name"])
    assert len({json.dumps(one) for one in found.values()}) == len(found) == expected
    for trial, listed in found.items():
        given = json.loads((shunter.bucket("out") / f"first/nas/search/{trial}/given").read_text())
        # What pg.materialize does, without making the template again.
        dna = pg.DNA.from_parameters(dict(given), spec)
        assert pg.is_deterministic(template.decode(dna))
        assert given == listed == dna.parameters(use_literal_values=True)


def test_a_grid_over_pyglove_0_1s_json_is_pygloves_own_sweep(shunter):
    space = pg.Dict(
        block=pg.oneof([pg.Dict(kernel=pg.oneof([3, 5.5])), "skip"]),
        inputs=pg.manyof(2, [0, 1, 2], sorted=True),
    )
    written = (ROOT / "tests/data/pyglove-0.1.0.json").read_text()
    job = run(shunter, nas_job("report 1", 20, 3, written))
    swept = [dna.parameters(use_literal_values=True) for dna in pg.dna_spec(space).iter_dna()]
    assert architectures(shunter, job["name"]) == dict(enumerate(swept, 1))
    assert "after 9 trials: every point of its space has been tried" in shunter.log(job["name"])


def test_a_trial_gets_vertexs_flags_and_variables_and_keeps_every_metric(shunter):
    line = {"score": "0.5", "global_step": "7", "model_flops": "12.0", "note": "text"}
    line |= {"key_0": "top_1", "value_0": "0.25"}
    script = f"""
        echo "$@" "$CLOUD_ML_TRIAL_ID $CLOUD_ML_HP_METRIC_TAG $AIP_MODEL_DIR"
        echo '{json.dumps(line)}' > "$CLOUD_ML_HP_METRIC_FILE"; report 3 0 memory
    """
    job = run(shunter, nas_job(script, trials=1, parallel=5, failures=5))
    assert shunter.output(job["name"]) == [
        '--nas_params_str={"width": "0/2 (1)"} --job-dir=gs://out/first/nas/search/1 '
        "1 score gs://out/first/nas/search/1/model/"
    ]
    [trial] = trials_of(job)
    assert metrics_of(trial) == {"score": 0.5, "model_flops": 12, "top_1": 0.25, "memory": 3}
    assert trial["finalMeasurement"]["stepCount"] == "7"


def test_details_are_best_first_in_pages_and_go_with_the_job(shunter):
    script = "test $width != 2 && report $width && report $((width / 5)) 0 cost"
    name = run(shunter, nas_job(script, 5, 5, failures=2, limits="cost=0.5"))["name"]

    def page(query):
        answer = shunter.http("GET", f"/v1/{name}/nasTrialDetails?{query}").data
        ids = [one["searchTrial"]["id"] for one in answer.get("nasTrialDetails", [])]
        return ids, answer.get("nextPageToken")

    first, token = page("pageSize=3")
    assert (first, page(f"pageSize=3&pageToken={token}")) == (["4", "3", "1"], (["5"], None))
    # Google's client asks so once it has enough.
    nothing, token = page(f"pageSize=0&pageToken={token}")
    assert (nothing, page(f"pageToken={token}")) == ([], (["5"], None))
    failed = shunter.http("GET", f"/v1beta1/{name}/nasTrialDetails/2").data
    assert (failed["parameters"], failed["searchTrial"]["state"]) == (
        '{"width": "1/5 (2)"}',
        "INFEASIBLE",
    )
    assert shunter.http("GET", JOBS).data["nasJobs"] == [shunter.http("GET", f"/v1/{name}").data]
    assert [job["name"] for job in shunter.json("jobs", "list")] == [name]
    shunter("jobs", "delete", name)
    assert shunter.json("jobs", "list", "--trials") == []
    assert shunter.http("GET", f"/v1/{name}/nasTrialDetails").status == 404


def test_the_second_stage_retrains_each_leader_once_through_a_crash(shunter):
    # After three trials 2 and 3 lead, and after six 5 and 2. 6 is over the limit.
    search = "set -- 0 1 8 7 2 9 10; shift $width; report $1; report $((width / 6)) 0 cost"
    train = second_stage('echo "$out"; await go; report $((width * 100))', top=2, every=3)
    job = nas_job(
        f"test $width = 4 && await go; {search}", 6, limits="cost=0", trainTrialSpec=train
    )
    name = submit(shunter, job)
    shunter.await_log(name, "/gcs/out/first/nas/train/", count=2)
    shunter.kill_service()
    (shunter.work.parent / "go").touch()
    job = shunter.wait(name)
    assert (job["state"], states(job)) == ("JOB_STATE_SUCCEEDED", ["SUCCEEDED"] * 6)
    trained = {one["id"]: metrics_of(one)["score"] for one in trials_of(job, "trainTrials")}
    assert trained == {"2": 200, "3": 300, "5": 500}
    assert "[trial train-5 workerpool0-0] /gcs/out/first/nas/train/5\n" in shunter.log(name)
    details = shunter.http("GET", f"/v1/{name}/nasTrialDetails").data["nasTrialDetails"]
    assert [one.get("trainTrial", {}).get("id") for one in details[:4]] == ["5", "2", "3", None]
    assert shunter.json("trials", name) == details
    assert len(shunter.json("jobs", "list", "--trials")) == 10


def test_a_job_fails_with_the_cause_and_keeps_its_finished_trials(shunter):
    job = run(
        shunter, nas_job("report 1 0 $(test $width = 1 || echo acc)", 5, failures=2), status=1
    )
    assert states(job) == ["SUCCEEDED", "INFEASIBLE", "INFEASIBLE"]
    assert (
        'It did not report "score". The tags that it reported are "acc"' in job["error"]["message"]
    )
    assert list(architectures(shunter, job["name"])) == [1]

    train = second_stage("exit 3", top=1, every=2)
    job = run(shunter, nas_job("report 1", 2, trainTrialSpec=train), status=1)
    assert job["error"]["message"].startswith("No second-stage trial succeeded.")

    unmeasured = """echo '{"score": "1", "model_flops": "0.0"}' > "$CLOUD_ML_HP_METRIC_FILE" """
    job = run(shunter, nas_job(unmeasured, limits="model_flops=5"), status=1)
    assert 'It did not report "model_flops"' in job["error"]["message"]


def test_a_resumed_job_repeats_only_what_was_cancelled(shunter):
    script = "test $width = 3 && await go; report $width"
    first = submit(shunter, nas_job(script, 3, space=widths(5)))
    wait_for(lambda: states(shunter.job(first)) == ["SUCCEEDED", "SUCCEEDED", "ACTIVE"])

    def resuming(name):
        """As Google's client writes it."""
        spec = shunter.http("GET", f"/v1/{name}").data["nasJobSpec"]
        spec.pop("resumeNasJobId", None)
        spec |= {"searchSpaceSpec": None, "resume_nas_job_id": name.split("/")[-1]}
        spec["multiTrialAlgorithmSpec"] |= {"multiTrialAlgorithm": None, "metric": None}
        spec["multiTrialAlgorithmSpec"]["searchTrialSpec"]["maxTrialCount"] = 2
        return {"displayName": "again", "nasJobSpec": spec}

    def widths_after(name):
        resumed = shunter.wait(shunter.http("POST", JOBS, resuming(name)).data["name"])["name"]
        shunter("jobs", "delete", name)
        return resumed, sorted(one["width"] for one in architectures(shunter, resumed).values())

    assert "has not ended" in refusal(shunter, resuming(first))
    shunter("jobs", "cancel", first)
    assert shunter.job(first)["error"] == {"code": 1, "message": "CANCELED"}
    (shunter.work.parent / "go").touch()
    other = resuming(first)
    other["nasJobSpec"]["searchSpaceSpec"] = widths(6)
    assert "must keep its searchSpaceSpec" in refusal(shunter, other)
    second, found = widths_after(first)
    assert found == ["2/5 (3)", "3/5 (4)"]
    assert widths_after(second)[1] == ["4/5 (5)"]
    assert "no such NAS job" in refusal(shunter, other, 404)


def test_a_trial_waits_for_the_latency_that_a_calculator_adds(shunter):
    script = 'mkdir -p "$out/saved_model"; report $width 4'
    name = submit(shunter, nas_job(script, 2, 2, limits="latency_ms=15"))

    def trial_jobs():
        return [
            job["state"] for job in shunter.json("jobs", "list", "--trials") if "jobSpec" in job
        ]

    wait_for(lambda: trial_jobs() == ["JOB_STATE_SUCCEEDED"] * 2)
    wait_for(lambda: states(shunter.http("GET", f"/v1beta1/{name}").data) == ["ACTIVE"] * 2)
    for trial in (1, 2):
        file = shunter.bucket("out") / f"first/nas/search/{trial}/saved_model/model_latency.json"
        file.write_text(json.dumps({"latency_ms": 10 * trial, "model_memory": 3}, indent=2))
    job = shunter.wait(name)
    assert metrics_of(trials_of(job)[1]) == {"score": 2, "latency_ms": 20, "model_memory": 3}
    assert [one["searchTrial"]["id"] for one in shunter.json("trials", name, "--best")] == ["1"]


def test_a_vizier_study_of_the_same_choices_gets_the_same_controller(shunter):
    labels = ["a", "b", "c"]
    space = dna_spec(pg.Dict({f"op{i}": pg.oneof(labels) for i in range(6)}))
    job = nas_job(BY_CHECKSUM, 14, space=space, **CONTROLLER) | {"labels": {"shunter_seed": "7"}}
    job = run(shunter, job)
    found = architectures(shunter, job["name"])

    choices = [{"parameterId": key, "categoricalValueSpec": {"values": labels}} for key in found[1]]
    spec = {"metrics": [{"metricId": "score", "goal": "MAXIMIZE"}], "parameters": choices}
    study = shunter.http("POST", f"/v1/{PARENT}/studies", {"displayName": "7", "studySpec": spec})
    ask = f"/v1/{study.data['name']}/trials:suggest", {"suggestionCount": 1, "clientId": "c"}
    for number, ended in enumerate(trials_of(job), 1):
        [trial] = shunter.http("POST", *ask).data["response"]["trials"]
        chosen = [labels[int(value[0])] for value in found[number].values()]
        assert [one["value"] for one in trial["parameters"]] == chosen
        result = {"finalMeasurement": ended["finalMeasurement"]}
        assert shunter.http("POST", f"/v1/{trial['name']}:complete", result).status == 200


def test_mistakes_are_refused_with_their_causes(shunter):
    (shunter.bucket("out") / "taken").touch()
    blocked = second_stage("true", 1, 1)
    blocked["trainTrialJobSpec"]["baseOutputDirectory"]["outputUriPrefix"] = (
        "gs://out/taken/nas/train"
    )
    for changes, cause in [
        ({"space": "width: [1, 2]"}, "searchSpaceSpec is not the JSON of a PyGlove DNASpec"),
        ({"space": pg.to_json_str(pg.Dict(a=pg.oneof([1, 2])))}, "pg.dna_spec(SPACE)"),
        ({"space": pg.geno.space([pg.geno.custom()]).to_json_str()}, "only your own code"),
        ({"space": dna_spec(pg.Dict(x=pg.floatv(0.0, 1.0)))}, '"x", which a grid cannot cover'),
        ({"metric": None}, "metric.metricId is missing"),
        ({"parallel": 0}, "maxParallelTrialCount is 0"),
        ({"limits": "latency>=5"}, "Write METRIC=MOST"),
        ({"trainTrialSpec": second_stage("true", 1, 0)}, "trainTrialSpec.frequency is 0"),
        ({"trainTrialSpec": {"frequency": 1}}, "trainTrialJobSpec.workerPoolSpecs is missing"),
        (
            {"trainTrialSpec": blocked},
            'cannot write to gs://out/taken/nas/train: "taken" is a file',
        ),
    ]:
        assert cause in refusal(shunter, nas_job("true", **changes))
    assert shunter.json("jobs", "list", "--trials") == []
