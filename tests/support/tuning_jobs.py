"""Tuning jobs for tests, whose trials are mostly shell scripts."""

import json

from harness import pool

# The first parameter is $x. `report VALUE [STEP [TAG]]` adds a line to the metric file.
PRELUDE = r"""
x=${1#*=}
report() {
  echo "{\"${3:-score}\": \"$1\", \"global_step\": \"${2:-0}\"}" >> "$CLOUD_ML_HP_METRIC_FILE"
}
await() { until test -e "$HOME/$1"; do sleep 0.02; done; }
"""


def trial_pool(script, replicas=1):
    return pool(["sh", "-c", PRELUDE + script, "trial"], replicas)


def tuning_job(*pools, trials=3, parallel=1, study=None, spec=None, **more):
    """By default a grid over x = 1, 2, ..., so that x is the trial's id."""
    x = {"parameterId": "x", "integerValueSpec": {"minValue": 1, "maxValue": max(trials, 2)}}
    search = {
        "metrics": [{"metricId": "score", "goal": "MAXIMIZE"}],
        "parameters": [x],
        "algorithm": "GRID_SEARCH",
    }
    pools = [trial_pool(one) if isinstance(one, str) else one for one in pools]
    return {
        "displayName": "tuning",
        "maxTrialCount": trials,
        "parallelTrialCount": parallel,
        "studySpec": search | (study or {}),
        "trialJobSpec": {"workerPoolSpecs": pools, **(spec or {})},
        **more,
    }


def submit(shunter, job):
    return shunter("submit", "-", input=json.dumps(job)).stdout.strip()


def run(shunter, job, status=0):
    return json.loads(shunter("--json", "run", "-", input=json.dumps(job), status=status).stdout)


def states(job):
    return [trial["state"] for trial in job.get("trials", [])]


def scores(measurements):
    return [one["metrics"][0].get("value", 0) for one in measurements]


def finals(job):
    return scores(
        trial["finalMeasurement"] for trial in job["trials"] if "finalMeasurement" in trial
    )
