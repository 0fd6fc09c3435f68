"""`check`, `run` and `jobs` with compiled pipelines."""

import json
import signal

import pytest
from harness import UNTIL_GO, pool, wait_for
from kfp import compiler, dsl
from pipeline_runs import once, read, shell, write
from terminals import Terminal


@dsl.pipeline(name="steps")
def steps(text: str, last: str = 'printf %s "$1"', count: int = 1) -> str:
    data = write(text=text).outputs["data"]
    return shell(script=last, x=read(data=data).outputs["out"]).outputs["out"]


@dsl.pipeline(name="loop")
def loop(items: list):
    with dsl.ParallelFor(items, parallelism=1) as item:
        shell(script=item)


@pytest.fixture
def compiled(shunter):
    def compile_to_file(pipeline):
        file = shunter.work / f"{pipeline.name}.yaml"
        compiler.Compiler().compile(pipeline, str(file))
        return file

    return compile_to_file


def test_mistakes_are_found_with_no_service(shunter, compiled):
    file = compiled(steps)
    assert "a run needs --param text=... (a string)" in shunter("check", file).stderr
    for words, error in [
        (["--param", "count=many"], '--param count must be an integer, but is "many".'),
        (["--param", "count=9007199254740993"], "which the API would round"),
        (["--param", "txt=a"], 'no parameter "txt". Did you mean "text"?'),
        (["--workers", "2"], "--workers is for jobs"),
    ]:
        for command in ("check", "run"):
            assert error in shunter(command, file, *words, status=2).stderr
    assert "The pipeline needs --param text=" in shunter("run", file, status=2).stderr
    job = shunter.job_file(pool("true"))
    assert "--no-cache is for a compiled" in shunter("run", job, "--no-cache", status=2).stderr

    request = shunter("run", file, "--param", "text=007", "--param", "count=007", "--dry-run")
    assert json.loads(request.stdout)["runtimeConfig"] == {
        "gcsOutputDirectory": "gs://local-bucket/pipelines",
        "parameterValues": {"text": "007", "count": 7},
    }

    text = file.read_text().replace("producerTask: write", "producerTask: wrote")
    file.write_text(text)
    line = text[: text.index("producerTask: wrote")].count("\n") - 2
    assert shunter("run", file, status=2).stderr.startswith(
        f'{file}:{line}: error: root.dag.tasks.read.inputs.artifacts.data names "wrote"'
    )
    assert not shunter.state.exists()


def test_a_run_is_followed_and_the_jobs_commands_know_it(shunter, compiled):
    words = ("run", compiled(steps), "--param", "text=hello")
    first = shunter(*words, "--experiment", "trials")
    assert first.stdout.split() == ["result", "Output=hello"]
    assert "write: succeeded in" in first.stderr
    (row,) = shunter("experiments", "compare", "trials", "--csv").stdout.splitlines()[1:]
    assert "hello" in row
    assert "3 cached" in shunter(*words, "--name", "again").stderr

    listed = shunter.json("jobs", "list")
    assert [job["displayName"] for job in listed] == ["again", "steps"]
    assert len(shunter.json("jobs", "list", "--tasks")) == 5
    assert shunter.json("jobs", "list", "--filter", "state=JOB_STATE_FAILED") == []
    described = " ".join(shunter("jobs", "describe", "again").stdout.split())
    assert "parameter text=hello result Output=hello tasks 3 cached" in described

    shunter("jobs", "download", "again", "got")
    assert (shunter.work / "got/write/data/file").read_text() == "hello"
    exported = shunter.work / "exported.json"
    exported.write_text(shunter("jobs", "describe", "steps", "--export").stdout)
    assert "3 succeeded" in shunter("run", exported, "--no-cache", "--name", "third").stderr
    shunter("jobs", "delete", "again", listed[1]["name"])
    assert [job["displayName"] for job in shunter.json("jobs", "list")] == ["third"]


def test_a_failed_run_names_its_task_and_is_resumed(shunter, compiled):
    last = 'last=echo "no go for $1" >&2; test -e "$HOME/go"; printf done'
    words = ("--param", "text=a", "--param", last, "--no-cache")
    failed = shunter("run", compiled(steps), *words, status=1).stderr
    assert "The first task to fail was shell." in failed
    assert failed.count("no go for a") == 1
    assert "fail was shell" in shunter("jobs", "wait", "steps", status=1).stderr
    assert "no go for a" in shunter("jobs", "logs", "steps", "--task", "shell").stdout
    assert "[shell] [workerpool0-0] no go for a" in shunter.log("steps")
    assert "no go" not in shunter("jobs", "logs", "steps", "--task", "read").stdout
    unknown = shunter("jobs", "logs", "steps", "--task", "shel", status=2)
    assert 'Did you mean "shell"?' in unknown.stderr

    (shunter.work.parent / "go").touch()
    resumed = shunter("jobs", "retry", "steps", "--resume", "--follow")
    assert "2 cached, 1 succeeded" in resumed.stderr
    assert "Output=done" in resumed.stdout


def test_a_terminal_shows_a_tree_and_an_interrupt_cancels(shunter, compiled):
    items = json.dumps(["true", UNTIL_GO, *["true"] * 98])
    terminal = Terminal(shunter, "run", compiled(loop), "--param", f"items={items}")
    terminal.until("[1] shell")
    terminal.until("1 succeeded, 98 to come")
    terminal.process.send_signal(signal.SIGINT)
    terminal.until("was cancelled.")
    assert terminal.process.wait() == 1
    assert shunter.job("loop")["state"] == "PIPELINE_STATE_CANCELLED"


def test_following_outlasts_the_service(shunter, compiled):
    with shunter.start("run", compiled(once), "--param", f"script={UNTIL_GO}") as follower:
        wait_for(lambda: "shell: running" in follower.stderr.readline())
        shunter.kill_service()
        (shunter.work.parent / "go").touch()
        assert "1 succeeded" in follower.stderr.read()
    assert follower.returncode == 0


def test_a_run_goes_to_vertex_once_after_a_question(shunter, compiled, vertex, google):
    words = ("run", compiled(once), "--param", "script=echo broken >&2; false")
    shown = vertex(*words, input="no\n", status=1).stderr
    assert "gs://paid-shunter-europe-west4/pipelines" in shown
    assert not google.seen("pipelineJobs")

    google.inject("pipelineJobId=", google.lose_answer)
    failed = vertex(*words, "--yes", status=1).stderr
    assert "The first task to fail was shell." in failed
    assert "broken\n" in failed.split("The first task")[1]
    assert len(google.shunter.json("jobs", "list", "--all")) == 1
    assert not shunter.state.exists()
