"""`--target vertex`, against a second shunter that stands in for Google."""

import json
import os
import signal

import pytest
from harness import pool, wait_for, write_files
from stand_in import error
from tuning_jobs import tuning_job

CREATE = "POST europe-west4-aiplatform.googleapis.com/v1/projects/paid/locations/europe-west4/"
PLACE = ("--project", "paid", "--region", "europe-west4")
TRAINER = {
    "code/train.py": "import sys; print('read', open(sys.argv[1]).read())",
    "settings.txt": "the settings",
}
RUN_CODE = ("run", "code", "--stage", "settings.txt", "--yes", "--", "settings.txt")


def jobs_at(google):
    return google.shunter.json(*PLACE, "jobs", "list")


def test_it_shows_the_job_and_asks_before_anything_is_uploaded(vertex, google, shunter):
    write_files(shunter.work, TRAINER)
    assert "Add --yes" in vertex("submit", "code", "--accelerator", "a100:2", status=2).stderr
    shown = vertex("submit", "code", "--accelerator", "a100:2", input="no\n", status=1).stderr
    assert "1 x a2-highgpu-2g with 2 NVIDIA_TESLA_A100" in shown
    assert "gs://paid-shunter-europe-west4" in shown
    assert (jobs_at(google), google.shunter.json("storage", "ls")) == ([], [])

    submitted = vertex("submit", "code", input="y\n")
    (job,) = jobs_at(google)
    assert submitted.stdout.strip() == job["name"]
    number = job["name"].split("/")[-1]
    assert f"/agent-platform/locations/europe-west4/training/{number}?" in submitted.stderr
    assert not shunter.state.exists()


def test_a_dry_run_prints_the_request_that_is_sent_and_calls_nobody(vertex, google, shunter):
    file = shunter.job_file(pool("true"))
    dry = vertex("submit", file, "--dry-run")
    assert google.requests == []
    assert CREATE.replace(" ", " https://") + "customJobs\n" in dry.stderr
    vertex("submit", file, "--yes")
    shown, sent = json.loads(dry.stdout), json.loads(google.seen(CREATE)[0].body)
    assert shown["labels"].pop("shunter_submission") != sent["labels"].pop("shunter_submission")
    assert shown == sent


def test_every_fault_at_once_makes_exactly_one_job(vertex, google, shunter):
    write_files(shunter.work, TRAINER)
    noise = os.urandom(9 << 20)
    (shunter.work / "code/noise").write_bytes(noise)
    busy, down = (lambda _: error(429, "RESOURCE_EXHAUSTED")), (lambda _: error(503, "UNAVAILABLE"))
    google.inject("oauth2", down)
    google.inject("uploadType=resumable&name", busy)
    google.inject("PUT storage", google.cut_upload, down, google.expire_tokens, google.lose_answer)
    google.inject(CREATE, busy, google.expire_tokens, google.lose_answer)
    google.inject("customJobs?filter", down, busy)
    google.inject("logging", busy, google.expire_tokens, lambda _: None)

    run = vertex(*RUN_CODE)
    assert run.stdout.count("read the settings") == 1
    assert (len(jobs_at(google)), google.faults) == (1, [])
    ranges = [request.headers["content-range"] for request in google.seen("PUT storage")]
    assert any(text.startswith(f"bytes {256 << 10}-") and "/*" in text for text in ranges)
    (installed,) = google.shunter.state.glob("environments/*/lib/*/site-packages/*/noise")
    assert installed.read_bytes() == noise


def test_a_create_that_did_nothing_is_sent_again(vertex, google, shunter):
    google.inject(CREATE, lambda _: error(503, "UNAVAILABLE"))
    vertex("submit", shunter.job_file(pool("true")), "--yes")
    assert (len(google.seen(CREATE)), len(jobs_at(google))) == (2, 1)


def test_a_create_that_arrives_after_its_retry_is_cancelled(vertex, google, shunter):
    held = []

    def release_first(request):
        answer = google.answer_well(request)
        google.answer_well(held[0])
        return answer

    google.inject(CREATE, held.append, release_first)
    kept = vertex("submit", shunter.job_file(pool("sleep 300")), "--yes")
    (twin,) = {job["name"] for job in jobs_at(google)} - {kept.stdout.strip()}
    assert f"made {twin} too. It is cancelled" in kept.stderr
    wait_for(lambda: google.shunter.state_of(twin) == "CANCELLED")
    vertex("jobs", "cancel", kept.stdout.strip())


def test_a_create_is_not_repeated_if_its_fate_cannot_be_learnt(vertex, google, shunter):
    google.inject(CREATE, google.lose_answer)
    google.inject("customJobs?filter", lambda _: error(403, "PERMISSION_DENIED"))
    said = vertex("submit", shunter.job_file(pool("true")), "--yes", status=1).stderr
    search = said.split("--filter ")[1].split("`")[0]
    assert len(json.loads(vertex("--json", "jobs", "list", "--filter", search).stdout)) == 1
    assert len(google.seen(CREATE)) == 1


def test_logs_come_in_pages_once_each_and_late_ones_are_not_lost(vertex, google, shunter):
    def hide_one(request):
        status, _, body = google.answer_well(request)
        page = json.loads(body)
        page["entries"] = [e for e in page.get("entries", []) if e.get("textPayload") != "7"]
        return status, {}, json.dumps(page).encode()

    name = vertex("submit", shunter.job_file(pool("seq 2500; sleep 5")), "--yes").stdout.strip()
    wait_for(lambda: len(google.shunter.output(name)) == 2500)
    google.inject("logging", hide_one)
    lines = vertex("jobs", "logs", name, "--follow", "--replica=workerpool0-0").stdout.split()[1::2]
    assert sorted(map(int, lines)) == list(range(1, 2501))
    assert lines[-1] == "7"
    assert len(google.seen("logging")) < 20
    # The service may note the job's start only after its quick output.
    last_two = google.shunter("jobs", "logs", name).stdout.splitlines()[-2:]
    assert last_two[1] == "[service] Job completed successfully."
    assert vertex("jobs", "logs", name, "--tail=2").stdout.splitlines() == last_two


def test_a_run_goes_on_without_leave_to_read_logs_and_ctrl_c_cancels(vertex, google, shunter):
    google.inject("logging", *[lambda _: error(403, "PERMISSION_DENIED")] * 9)
    file = shunter.job_file(pool("sleep 300"))
    with shunter.start("--target=vertex", "run", file, "--yes", env=vertex.variables) as run:
        next(line for line in run.stderr if "The log cannot be read" in line)
        run.send_signal(signal.SIGINT)
        assert "was cancelled" in run.communicate()[1]
    assert jobs_at(google)[0]["state"] == "JOB_STATE_CANCELLED"


def test_tuning_lists_and_storage_use_the_same_commands(vertex, google, shunter):
    file = shunter.work / "tuning.json"
    file.write_text(json.dumps(tuning_job("echo I am $x; report $x")))
    assert "Best: trial" in vertex("run", file, "--yes", "--name=search").stderr
    assert "I am 1" not in vertex("jobs", "logs", "search", "--trial=2").stdout
    assert vertex("trials", "search").stdout == google.shunter(*PLACE, "trials", "search").stdout

    folder = google.shunter.bucket("data")
    write_files(folder, {f"many/{number:04}": "" for number in range(1100)})
    assert len(vertex("storage", "ls", "gs://data/many").stdout.split()) == 1100
    (folder / "large").write_bytes(os.urandom(3 << 20))
    google.inject("alt=media", google.cut_download, google.cut_download)
    vertex("storage", "cp", "gs://data/large", "copy")
    assert (shunter.work / "copy").read_bytes() == (folder / "large").read_bytes()
    vertex("storage", "cp", "-", "gs://data/empty")
    assert (folder / "empty").read_bytes() == b""
    assert "does not exist" in vertex("storage", "cp", "copy", "gs://typo/", status=1).stderr


@pytest.mark.parametrize("image", [(), ("--image", "example.org/own:1")])
def test_an_export_runs_on_the_other_target_in_either_direction(vertex, google, shunter, image):
    write_files(shunter.work, TRAINER)
    for source, destination, name in ((shunter, vertex, "a"), (vertex, shunter, "b")):
        source(RUN_CODE[0], f"--name={name}", *image, *RUN_CODE[1:])
        (shunter.work / "job.yaml").write_text(source("jobs", "describe", name, "--export").stdout)
        assert destination("run", "job.yaml", "--yes").stdout.endswith("read the settings\n")
    assert "local-bucket" not in json.dumps(jobs_at(google))


def test_a_legacy_file_goes_as_a_vertex_job_and_a_pipeline_as_itself(vertex, google, shunter):
    command = {"imageUri": "host", "containerCommand": ["echo"]}
    legacy = {"region": "asia-east1", "jobDir": "gs://out/x", "masterConfig": command}
    definition = "gs://google-cloud-aiplatform/schema/trainingjob/definition/custom_task_1.0.0.yaml"
    pipeline = {
        "trainingTaskDefinition": definition,
        "trainingTaskInputs": {"workerPoolSpecs": [pool("echo piped")]},
    }
    write_files(
        shunter.work, {"a": json.dumps({"trainingInput": legacy}), "b": json.dumps(pipeline)}
    )
    assert "--job-dir gs://out/x" in vertex("run", "a", "--yes").stdout
    assert len(google.seen("POST asia-east1-aiplatform")) == 1
    google.inject(CREATE + "trainingPipelines", google.lose_answer)
    assert "piped" in vertex("run", "b", "--yes").stdout
    assert len(jobs_at(google)) == 1
