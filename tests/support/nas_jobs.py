"""NAS jobs for tests, whose trials are shell scripts."""

import json

import pyglove as pg
from tuning_jobs import trial_pool

# $params is the architecture, $out the trial's folder, and $width the literal of that decision.
PRELUDE = r"""
for word; do case $word in
  --nas_params_str=*) params=${word#*=} ;;
  --job-dir=*) out=/gcs/${word#*=gs://} ;;
  --bonus=*) bonus=${word#*=} ;;
esac; done
width=${params#*\(}; width=${width%%\)*}
"""


def dna_spec(space):
    return pg.dna_spec(space).to_json_str(hide_default_values=True)


def widths(count):
    return dna_spec(pg.Dict(width=pg.oneof(list(range(1, count + 1)))))


def stage(script, folder):
    return {
        "workerPoolSpecs": [trial_pool(PRELUDE + script)],
        "baseOutputDirectory": {"outputUriPrefix": f"gs://out/{folder}"},
    }


def nas_job(script, trials=3, parallel=1, space=None, failures=0, limits=None, **algorithm):
    """By default a grid over the widths 1, 2, ..., so that the width is the trial's id."""
    search = {
        "searchTrialJobSpec": stage(script, "first/nas/search"),
        "maxTrialCount": trials,
        "maxParallelTrialCount": parallel,
        "maxFailedTrialCount": failures,
    }
    if limits:
        container = search["searchTrialJobSpec"]["workerPoolSpecs"][0]["containerSpec"]
        container["env"] = [{"name": "SHUNTER_NAS_LIMITS", "value": limits}]
    algorithm = {
        "multiTrialAlgorithm": "GRID_SEARCH",
        "metric": {"metricId": "score", "goal": "MAXIMIZE"},
        "searchTrialSpec": search,
        **algorithm,
    }
    return {
        "displayName": "nas",
        "nasJobSpec": {
            "searchSpaceSpec": space or widths(max(trials, 2)),
            "multiTrialAlgorithmSpec": algorithm,
        },
    }


def second_stage(script, top, every):
    spec = stage(script, "first/nas/train")
    return {"trainTrialJobSpec": spec, "maxParallelTrialCount": top, "frequency": every}


def trials_of(job, kind="searchTrials"):
    return job["nasJobOutput"]["multiTrialJobOutput"].get(kind, [])


def metrics_of(trial):
    metrics = trial["finalMeasurement"]["metrics"]
    return {metric["metricId"]: metric.get("value", 0) for metric in metrics}


def architectures(shunter, job):
    """Of the trials that succeeded, by id."""
    details = shunter.json("trials", job)
    return {int(one["searchTrial"]["id"]): json.loads(one["parameters"]) for one in details}
