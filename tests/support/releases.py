"""Records what a release stores and answers, for test_releases.py to hold later versions to.

At a release: ./dev python tests/support/releases.py build/shunter NAME. Recordings never change.

A step is a command or a request. `{name}` in it stands for the resource that an earlier step made.
"""

import json
import re
import shutil
import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from harness import PARENT, ROOT, Shunter, pool, wait_for
from nas_jobs import nas_job
from tuning_jobs import tuning_job

RECORDINGS = ROOT / "tests/data/releases"
# The rest is secret, or of the machine that made it.
KEPT = re.compile(r"state(/shunter\.db|/(attempts|buckets|logs|tokens)(?!.*/scratch)(/.*)?)?")
V1 = f"/v1/{PARENT}"
STORE = f"{V1}/metadataStores/default"
SAVE = "folder=/gcs/${AIP_MODEL_DIR#gs://}; mkdir -p $folder; echo weights > $folder/weights"


def command(*words, given=None, makes=None):
    return {"command": words, "input": json.dumps(given) if given else "text\n", "makes": makes}


def request(method, path, body=None, makes=None):
    return {"request": [method, path, body], "makes": makes}


def custom_job(name, *pools, **spec):
    spec = {
        "workerPoolSpecs": pools,
        "baseOutputDirectory": {"outputUriPrefix": "gs://out"},
        **spec,
    }
    return {"displayName": name, "labels": {"team": "é"}, "jobSpec": spec}


PIPELINE = {
    "displayName": "piped",
    "trainingTaskDefinition": "gs://google-cloud-aiplatform/schema/trainingjob/definition/"
    "custom_task_1.0.0.yaml",
    "trainingTaskInputs": custom_job("", pool(SAVE))["jobSpec"],
    "modelToUpload": {"displayName": "model"},
}
LEGACY = {
    "jobId": "old",
    "trainingInput": {
        "region": "us-central1",
        "masterConfig": {"imageUri": "host", "containerCommand": ["echo", "legacy"]},
    },
}
STUDY = {"displayName": "study", "studySpec": tuning_job("")["studySpec"]}
RESULT = {"finalMeasurement": {"metrics": [{"metricId": "score", "value": 0.5}]}}
SERIES = {"displayName": "loss", "valueType": "SCALAR"}
POINTS = [{"step": step, "scalar": {"value": 1 / step}} for step in (1, 2, 4)]
WRITES = [
    command("storage", "cp", "-", "gs://data/a folder/ü.txt"),
    request("POST", "/upload/storage/v1/b/data/o?uploadType=media&name=sent", "bytes"),
    request("PATCH", "/storage/v1/b/data/o/sent", {"metadata": {"k": "v"}}),
    command("check", "-", given=custom_job("good", pool("true"))),
    command("check", "-", given={"workerPoolSpec": []}),
    command("convert", "-", given=LEGACY),
    command("run", "-", given=custom_job("pair", pool("echo $RANK"), pool("true")), makes="pair"),
    command("run", "-", given=custom_job("bad", pool("echo oops >&2; exit 3")), makes="bad"),
    request("POST", f"{V1}/customJobs", custom_job("long", pool("sleep 600")), makes="long"),
    command("jobs", "cancel", "{long}"),
    command("run", "--name=gone", "--", "true", makes="gone"),
    request("DELETE", "/v1/{gone}", makes="operation"),
    command("run", "-", given=tuning_job("echo trial $x; report $x"), makes="tuning"),
    command("run", "-", given=nas_job("report $width"), makes="nas"),
    command("run", "-", given=PIPELINE, makes="pipeline"),
    command("run", "-", given=LEGACY),
    request("POST", f"{V1}/studies", STUDY, makes="study"),
    request("POST", "/v1/{study}/trials:suggest", {"suggestionCount": 2, "clientId": "me"}),
    request("POST", "/v1/{study}/trials/1:complete", RESULT),
    request("POST", f"{V1}/tensorboards", {"displayName": "board"}, makes="board"),
    request("POST", "/v1/{board}/experiments?tensorboardExperimentId=e", {}, makes="e"),
    request("POST", "/v1/{e}/runs?tensorboardRunId=r", {"displayName": "r"}, makes="run"),
    request("POST", "/v1/{run}/timeSeries?tensorboardTimeSeriesId=1", SERIES, makes="series"),
    request(
        "POST",
        "/v1/{run}:write",
        {"timeSeriesData": [{"tensorboardTimeSeriesId": "1", "values": POINTS}]},
    ),
    request("POST", f"{STORE}/contexts?contextId=e", {"schemaTitle": "system.Experiment"}),
    request("POST", f"{STORE}/artifacts?artifactId=a", {"metadata": {"rate": 0.5}}),
    command("tokens", "create", "colleague"),
    command("status"),
    command("env"),
]
READS = [
    command("jobs", "list", "--all", "--trials"),
    command("jobs", "list", "--filter=state=JOB_STATE_FAILED"),
    command("jobs", "describe", "{tuning}"),
    command("jobs", "logs", "{bad}"),
    command("jobs", "wait", "{bad}"),
    command("trials", "{tuning}"),
    command("trials", "{nas}"),
    command("storage", "ls", "-r", "-l", "gs://data"),
    command("storage", "cat", "gs://data/a folder/ü.txt"),
    command("experiments", "list"),
    command("tokens", "list"),
    request("GET", "/storage/v1/b/data/o/sent"),
    request("GET", "/storage/v1/b/out/o/model%2Fweights?alt=media"),
    request("GET", "/v1/{pair}"),
    request("GET", "/v1/{gone}"),
    request("GET", "/v1/{operation}"),
    request("GET", "/v1/{pipeline}"),
    request("GET", f"{V1}/models"),
    request("GET", "/v1/projects/local-project/jobs/old"),
    request("GET", "/v1/{study}/trials"),
    request("GET", "/v1/{series}:read"),
    request("GET", f"{STORE}/artifacts/a"),
    request(
        "POST",
        "/v2/entries:list",
        {"resourceNames": ["projects/local-project"], "filter": "severity>=ERROR"},
    ),
    request("POST", "/shunter/v1/jobs:watch", {"name": "{bad}", "lines": True}),
    request("GET", "/healthz"),
]


def parsed(text):
    for form in (text, "[" + ",".join(text.splitlines()) + "]"):
        try:
            return json.loads(form)
        except ValueError:
            continue
    return text


def perform(shunter, step, names):
    """Returns the status and the answer."""
    text = json.dumps(step, ensure_ascii=False)
    step = json.loads(re.sub(r"(?<!\$)\{(\w+)\}", lambda word: names.get(word[1], word[0]), text))
    if "command" in step:
        # A job that is cancelled sooner has no startTime.
        if step["command"][:2] == ["jobs", "cancel"]:
            wait_for(lambda: shunter.state_of(step["command"][2]) == "RUNNING")
        run = shunter("--json", *step["command"], input=step["input"], status=None)
        status, answer = run.returncode, parsed(run.stdout)
    else:
        response = shunter.http(*step["request"])
        status, answer = response.status, parsed(response.content.decode())
    if step["makes"] and isinstance(answer, dict) and "name" in answer:
        made = answer.get("response", {}).get("name", answer["name"])
        names[step["makes"]] = made
    return status, answer


def shape_of(answer):
    if isinstance(answer, dict):
        return {key: shape_of(value) for key, value in answer.items()}
    if isinstance(answer, list):
        return [shape_of(item) for item in answer[:1]]
    return "number" if type(answer) in (int, float) else type(answer).__name__


def interface_of(shunter, words=()):
    """Every command, with its flags."""
    text = shunter(*words, "--help").stdout
    found = {" ".join(words): sorted(set(re.findall(r"(?<=[ ,])--?[a-z][\w-]*", text)))}
    for name in re.findall(r"^  ([a-z][\w-]*)", text.partition("\nCommands:")[2], re.M):
        found |= interface_of(shunter, (*words, name))
    return found


def is_unknown(shunter, step, status):
    """Whether this release lacks what the step needs."""
    if "request" in step:
        return status == 501
    return status == 2 and step["command"][0] != "check"


def record(shunter, folder):
    names, writes, reads = {}, [], []
    for steps, kept, summary in ((WRITES, writes, shape_of), (READS, reads, lambda same: same)):
        for step in steps:
            status, answer = perform(shunter, step, names)
            needs = re.findall(r"(?<!\$)\{(\w+)\}", json.dumps(step))
            if is_unknown(shunter, step, status) or not set(needs) <= set(names):
                print("left out:", step.get("command") or step["request"][:2])
            else:
                kept.append({**step, "status": status, "answer": summary(answer)})
    recording = {"interface": interface_of(shunter), "names": names, "writes": writes}

    # In a project of their own, which the reads above do not list.
    elsewhere = "/v1/projects/unfinished/locations/us-central1/customJobs"
    wait = "test -e /gcs/out/go || sleep 600"
    body = custom_job("live", pool(f"echo started; {wait}"), pool(wait))
    live = [shunter.http("POST", elsewhere, body).data["name"] for _ in range(2)]
    wait_for(lambda: shunter.output(live[0]))
    shunter("stop")
    with closing(sqlite3.connect(shunter.state / "shunter.db")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def anonymous(entry):
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        return entry if KEPT.fullmatch(entry.name) else None

    folder.mkdir(parents=True)
    with tarfile.open(folder / "state.tar.xz", "w:xz") as archive:
        archive.add(shunter.state, "state", filter=anonymous)
    recording |= {"reads": reads, "running": live[0], "queued": live[1]}
    (folder / "recording.json").write_text(json.dumps(recording, ensure_ascii=False) + "\n")
    shunter("jobs", "cancel", *reversed(live))


def main(program, name):
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copy(program, folder)
        shunter = Shunter(Path(folder), {"maxReplicas": 2}, program=copy)
        shunter.environment["PATH"] = "/usr/bin:/bin"
        try:
            record(shunter, RECORDINGS / name)
        finally:
            shunter.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
