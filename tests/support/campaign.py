"""Clients that keep working while the service is killed. Each remembers what was acknowledged.

A request whose answer was lost may or may not have taken effect, and the audits allow both.
"""

import hashlib
import http.client
import json
import random
import time
import urllib.parse
from collections import Counter
from datetime import datetime, timedelta

import pipeline_runs
import tuning_jobs
from harness import ENDED, PARENT, pool, processes_with, signal_all, wait_for
from kfp import dsl

LINES = 300
MINUTE = timedelta(minutes=1)
# A token is an attempt's own.
NOTE_RUN = 'echo "$CLOUD_ML_JOB_ID $RANK $SHUNTER_TOKEN" >> "$HOME/runs"'
PRINT = f"seq 1 100; sleep 0.1; seq 101 200; sleep 0.1; seq 201 {LINES}"
# Each run adds a line, so a file that a retry did not find is too short.
KEEP = 'echo "$CLOUD_ML_JOB_ID $RANK" >> kept'
ALL_LINES = [str(number) for number in range(1, LINES + 1)]
OBJECTS = "/storage/v1/b/campaign/o"


class Client:
    def __init__(self, shunter, seed):
        self.shunter = shunter
        self.chance = random.Random(seed)
        self.counts = Counter()

    def once(self, *request):
        """None if the service died first."""
        try:
            response = self.shunter.http(*request)
        except (OSError, http.client.HTTPException) as error:
            if not isinstance(error, ConnectionRefusedError):
                self.counts["requests cut off"] += 1
            time.sleep(0.01)
            return None
        assert response.status < 500, response.content
        return response

    def answer(self, *request):
        """For requests that can be repeated."""
        deadline = time.monotonic() + 120
        while not (response := self.once(*request)):
            assert time.monotonic() < deadline, request
        return response

    # The name by which the helpers for pipelines call a service.
    http = answer

    def get(self, name):
        response = self.answer("GET", f"/v1/{name}")
        assert response.status == 200, f"{name} was lost"
        return response.data

    def create(self, collection, body):
        while not (response := self.once("POST", f"/v1/{collection}", body)):
            pass
        assert response.status == 200, response.content
        return response.data["name"]

    def create_job(self, *pools, name="job"):
        body = {"displayName": name, "jobSpec": {"workerPoolSpecs": pools}}
        return self.create(f"{PARENT}/customJobs", body)

    def check_kept(self, name, replicas=1, runs=1, search=None):
        """Each replica's file holds its own lines, once for each time that it ran."""
        job = name.split("/")[-1]
        folder = "/".join(["workdir", *([search.split("/")[-1]] if search else []), job])
        for rank in range(replicas):
            path = f"{folder}/workerpool{min(rank, 1)}-{max(rank - 1, 0)}/kept".replace("/", "%2F")
            found = self.answer("GET", f"/storage/v1/b/local-bucket/o/{path}?alt=media")
            assert found.content.decode() == f"{job} {rank}\n" * runs, name
            self.counts["kept files"] += 1

    def follow(self, name, enough=lambda lines: False):
        """The job and its replicas' lines, read as they come, as `shunter run` does."""
        request, lines = {"name": name, "lines": True}, []
        deadline = time.monotonic() + 120
        while True:
            assert time.monotonic() < deadline, f"{name} is stuck"
            news = self.answer("POST", "/shunter/v1/jobs:watch", request).data
            assert "job" in news, news
            lines += [line for line in news.get("lines", []) if line["task"] != "service"]
            request |= {"cursor": news["cursor"], "state": news["job"]["state"]}
            if enough(lines) or (news["job"]["state"] in ENDED and not news.get("more")):
                return news["job"], lines


class Trainer(Client):
    """Runs jobs of one or three replicas to their end, and deletes some."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.kept, self.deleted = {}, {}

    def step(self):
        workers = self.chance.choice([0, 2])
        done = '"$HOME/done-$CLOUD_ML_JOB_ID"'
        wait = f"touch {done}; until test $(wc -l < {done}) = {workers}; do sleep 0.02; done"
        pools = [pool(f"{NOTE_RUN}; {KEEP}; {PRINT}; {wait}")]
        pools += [pool(f"{NOTE_RUN}; {KEEP}; {PRINT}; echo >> {done}", workers)] if workers else []
        name = self.create_job(*pools)
        self.check(name, 1 + workers)
        self.counts.update({"jobs": 1, "log lines": LINES * (1 + workers)})
        if self.chance.random() < 0.2:
            assert self.answer("DELETE", f"/v1/{name}").status in (200, 404)
            self.deleted[name] = 1 + workers
        else:
            self.kept[name] = 1 + workers

    def check(self, name, replicas):
        job, lines = self.follow(name)
        assert job["state"] == "JOB_STATE_SUCCEEDED", job
        tasks = {line["task"] for line in lines}
        assert len(tasks) == replicas
        for task in tasks:
            assert [line["text"] for line in lines if line["task"] == task] == ALL_LINES

    def audit(self):
        for name, replicas in self.kept.items():
            self.check(name, replicas)
        for name in self.deleted:
            assert self.answer("GET", f"/v1/{name}").status == 404
        for name, replicas in (self.kept | self.deleted).items():
            self.check_kept(name, replicas)


class Saboteur(Client):
    """Kills a job's agent, sees the job start again, and cancels it."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.cancelled = []

    def step(self):
        # One whose creation was not acknowledged is left to end by itself.
        wait = 'until test -e "$HOME/over"; do sleep 0.5; done'
        name = self.create_job(pool(f"{NOTE_RUN}; {KEEP}; echo up; {wait}"), name="victim")
        self.follow(name, lambda lines: len(lines) == 1)
        job_id = name.split("/")[-1]
        signal_all(processes_with(f"agent {self.shunter.state}/attempts/j{job_id}-"))
        self.follow(name, lambda lines: len(lines) == 2)
        assert self.answer("POST", f"/v1/{name}:cancel").status == 200
        self.cancelled.append(name)
        self.counts["agents killed"] += 1
        time.sleep(1)

    def audit(self):
        for name in self.cancelled:
            job, lines = self.follow(name)
            assert (job["state"], len(lines)) == ("JOB_STATE_CANCELLED", 2)
            self.check_kept(name, runs=2)


class Tuner(Client):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.jobs = []

    def step(self):
        script = f"{NOTE_RUN}; {KEEP}; report 0 1; sleep 0.05; report $x 2"
        body = tuning_jobs.tuning_job(script, trials=6, parallel=2)
        self.jobs.append(self.create(f"{PARENT}/hyperparameterTuningJobs", body))
        while self.get(self.jobs[-1])["state"] not in ENDED:
            time.sleep(0.1)
        self.counts["trials"] += 6

    def audit(self):
        for job in map(self.get, self.jobs):
            assert job["state"] == "JOB_STATE_SUCCEEDED", job
            assert tuning_jobs.finals(job) == [1, 2, 3, 4, 5, 6]
            assert all(len(trial["measurements"]) == 2 for trial in job["trials"])
            for trial in job["trials"]:
                self.check_kept(trial["customJob"], search=job["name"])


# A try fails if it is its task's first, and the task's input is "flaky".
NOTE_TASK = """echo "$run $1" >> "$HOME/tasks"; printf %s "$run $1"
    test $1 != flaky || test $(grep -cx "$run $1" "$HOME/tasks") = 2"""


@dsl.pipeline(name="campaign")
def fan_out_and_in(run: str):
    def step(name):
        return pipeline_runs.shell(script=f"run={run}; {NOTE_TASK}", x=name)

    with dsl.ExitHandler(step("exit")):
        data = pipeline_runs.write(text=run).after(step("first"))
        with dsl.ParallelFor(["a", "b", "flaky"], parallelism=2) as item:
            each = step(item).set_retry(1).after(data)
        pipeline_runs.show(items=dsl.Collected(each.output))
        pipeline_runs.read(data=data.output)


class Plumber(Client):
    """Runs a pipeline with a loop, a retry and an exit handler, and then again from its cache."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.runs = []

    def run_to_its_end(self, job_id, key):
        request = pipeline_runs.request_for(fan_out_and_in, run=key)
        made = self.answer("POST", f"{pipeline_runs.RUNS}?pipelineJobId={job_id}", request)
        assert made.status in (200, 409), made.content
        self.counts["pipeline jobs"] += 1
        return pipeline_runs.Run(self, name=f"{PARENT}/pipelineJobs/{job_id}").wait()

    def step(self):
        key = f"run-{len(self.runs)}"
        self.runs.append((self.run_to_its_end(key, key), self.run_to_its_end(f"{key}-again", key)))

    def audit(self):
        ran = Counter((self.shunter.work.parent / "tasks").read_text().splitlines())
        for run, again in self.runs:
            tries = {"first": 1, "a": 1, "b": 1, "flaky": 2, "exit": 1}
            assert {name: ran.pop(f"{run.id} {name}", 0) for name in tries} == tries
            assert Counter(run.states.values()) == {"SUCCEEDED": 8}, run.job
            assert Counter(again.states.values()) == {"SKIPPED": 8}, again.job
            for one in (run, again):
                assert one.state == "SUCCEEDED"
                assert one.output("exit-handler-1.read") == run.id
                items = [f"{run.id} {item}" for item in ("a", "b", "flaky")]
                assert one.output("exit-handler-1.show") == items
                # What it pieced together from the changes is what is stored.
                assert one.records == pipeline_runs.Run(self, name=one.name).wait().records
            query = urllib.parse.urlencode({"filter": f"labels.shunter_pipeline_job={run.id}"})
            assert len(self.get(f"{PARENT}/customJobs?{query}")["customJobs"]) == 9
        assert not ran


class Timekeeper(Client):
    """Has a pipeline run every minute. Its pauses are caught up, so no minute is left out."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.path, self.first = None, None

    def step(self):
        if not self.path:
            body = pipeline_runs.schedule_of(pipeline_runs.clock, "@yearly", allowQueueing=True)
            self.path = f"/v1/{self.create(f'{PARENT}/schedules', body)}"
            # One whose creation was not acknowledged stays yearly.
            self.answer("POST", f"{self.path}:pause", {})
            changed = self.answer("PATCH", self.path, {"cron": "* * * * *"}).data
            self.first = datetime.fromisoformat(changed["nextRunTime"])
        assert self.answer("POST", f"{self.path}:pause", {}).status == 200
        time.sleep(self.chance.random())
        # It refuses a repeat of a request that took effect.
        assert self.answer("POST", f"{self.path}:resume", {"catchUp": True}).status in (200, 400)
        time.sleep(self.chance.random())

    def audit(self):
        def caught_up():
            schedule = self.answer("GET", self.path).data
            return datetime.fromisoformat(schedule["nextRunTime"]).timestamp() > time.time()

        wait_for(caught_up)
        self.answer("POST", f"{self.path}:pause", {})
        schedule = self.answer("GET", self.path).data
        runs = pipeline_runs.runs_of(self, schedule["name"])
        outputs = [pipeline_runs.Run(self, name=run["name"]).wait().output("shell") for run in runs]
        minutes = (datetime.fromisoformat(schedule["nextRunTime"]) - self.first) // MINUTE
        assert int(schedule.get("startedRunCount", 0)) == minutes
        assert sorted(datetime.fromisoformat(output.strip()) for output in outputs) == [
            self.first + number * MINUTE for number in range(minutes)
        ]
        self.counts["scheduled runs"] += minutes


class Scientist(Client):
    """Asks a Vizier study for trials, and completes them."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.study, self.results = None, {}

    def step(self):
        if len(self.results) % 20 == 0:
            spec = {
                "metrics": [{"metricId": "loss", "goal": "MINIMIZE"}],
                "parameters": [{"parameterId": "x", "doubleValueSpec": {"maxValue": 1}}],
            }
            body = {"displayName": f"study_{len(self.results)}", "studySpec": spec}
            # A repeat is refused if the first took effect, since display names are unique.
            assert self.answer("POST", f"/v1/{PARENT}/studies", body).status in (200, 409)
            lookup = {"displayName": body["displayName"]}
            self.study = self.answer("POST", f"/v1/{PARENT}/studies:lookup", lookup).data["name"]
        ask = {"suggestionCount": 1, "clientId": "me"}
        operation = self.answer("POST", f"/v1/{self.study}/trials:suggest", ask).data
        [trial] = operation["response"]["trials"]
        assert trial["name"] not in self.results
        result = [{"metricId": "loss", "value": self.chance.random()}]
        self.answer(
            "POST", f"/v1/{trial['name']}:complete", {"finalMeasurement": {"metrics": result}}
        )
        self.results[trial["name"]] = (trial["parameters"], result)
        self.counts["Vizier trials"] += 1
        time.sleep(0.1)

    def audit(self):
        for name, told in self.results.items():
            trial = self.get(name)
            assert (trial["parameters"], trial["finalMeasurement"]["metrics"]) == told


class Uploader(Client):
    """Writes objects at once and in parts, often over earlier ones."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.digests = {}

    def step(self):
        name = f"folder/{self.chance.randrange(40)}"
        content = self.chance.randbytes(self.chance.randrange(1, 2_000_000))
        digest = hashlib.sha256(content).digest()
        send = self.chance.choice([self.send_whole, self.send_in_parts])
        while not send(name, content):
            assert self.digest_of(name) in (self.digests.get(name), digest), f"{name} is torn"
        self.digests[name] = digest
        self.counts["uploads"] += 1
        time.sleep(0.05)

    def send_whole(self, name, content):
        response = self.once("POST", f"/upload{OBJECTS}?uploadType=media&name={name}", content)
        assert not response or response.status == 200, response.content
        return response

    def send_in_parts(self, name, content):
        begun = self.answer("POST", f"/upload{OBJECTS}?uploadType=resumable", {"name": name})
        session = "{0.path}?{0.query}".format(urllib.parse.urlsplit(begun.getheader("Location")))
        stored = 0
        while True:
            part = content[stored : stored + 2**18]
            span = f"{stored}-{stored + len(part) - 1}" if part else "*"
            response = self.once(
                "PUT", session, part, {"Content-Range": f"bytes {span}/{len(content)}"}
            ) or self.answer("PUT", session, b"", {"Content-Range": f"bytes */{len(content)}"})
            if response.status == 200:
                return True
            assert response.status == 308, response.content
            reached = int(response.getheader("Range", "=0--1").split("-", 1)[1]) + 1
            assert reached >= stored, "acknowledged bytes were lost"
            stored = reached

    def digest_of(self, name):
        path = f"{OBJECTS}/{urllib.parse.quote(name, safe='')}?alt=media"
        response = self.answer("GET", path)
        return hashlib.sha256(response.content).digest() if response.status == 200 else None

    def audit(self):
        listed = json.loads(self.answer("GET", OBJECTS).content)["items"]
        assert {item["name"]: self.digest_of(item["name"]) for item in listed} == self.digests
