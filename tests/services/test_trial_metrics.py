"""A trial's metric from its output, and from its event files."""

import json

import pytest
from harness import PARENT, pool, python, wait_for, write_files
from tuning_jobs import PRELUDE, finals, scores, states, tuning_job

GRID = ["--tune", "x=int(1,3)", "--maximize", "acc", "--algorithm", "grid"]
PRINTED = [*GRID, "--metric", r"acc=val_acc[:=] ?(\S+)"]
# TensorBoard's own writer, which starts much sooner than PyTorch's if it finds no TensorFlow.
WRITER = r"""
import os, sys, time
sys.modules["tensorflow"] = None
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.event_file_writer import EventFileWriter

x = int(sys.argv[-1].rpartition("=")[2])

def log(folder, tag, *values):
    writer = EventFileWriter(folder)
    for step, value in enumerate(values, 1):
        summary = {"value": [{"tag": tag, "simple_value": value}]}
        writer.add_event(Event(step=step, wall_time=time.time(), summary=summary))
    writer.close()
"""


def command(script):
    return ["--", "sh", "-c", PRELUDE + script, "trial"]


def curve(trial):
    steps = [int(one.get("stepCount", 0)) for one in trial.get("measurements", [])]
    return list(zip(steps, scores(trial.get("measurements", [])), strict=True))


def test_values_are_found_through_colours_returns_and_punctuation(shunter):
    script = r"""
        echo 'val_acc: pending'
        printf '\033[1mval_acc\033[0m: \033[32m0.25\033[0m, loss: 7\r'
        printf 'val_acc: 0.25\r\n\377 val_acc: tensor(5e-1)\n'
        printf 'val_acc: 9%s%%' $x"""
    trial = shunter.json("run", *PRINTED, "--trials", 1, *command(script))["trials"][0]
    assert curve(trial) == [(1, 0.25), (2, 0.25), (3, 0.5), (4, 91)]


def test_a_progress_bar_that_is_drawn_again_is_no_new_measurement(shunter):
    program = """
        from tqdm import tqdm
        with tqdm(total=30, mininterval=0, colour="green") as bar:
            for epoch in (1, 2, 3):
                bar.set_postfix(val_acc=epoch / 4)
                for batch in range(10):
                    bar.update()
    """
    trial = shunter.json("run", *PRINTED, "--trials", 1, "--", *python(program))["trials"][0]
    assert curve(trial) == [(1, 0.25), (2, 0.5), (3, 0.75)]


def test_a_group_names_the_step_and_the_lowest_rank_that_prints_counts(shunter):
    script = """
        test $RANK = 2 || await 2
        test $RANK = 0 || echo epoch 10 acc $RANK; echo epoch 20 loss $((RANK + 5))
        test $RANK = 0 && await 1; touch "$HOME/$RANK" """
    patterns = [f"--metric={id}=epoch (?P<step>\\d+) {id} (.*)" for id in ("acc", "loss")]
    flags = [*GRID, "--minimize", "loss", *patterns, "--workers", 3, "--trials", 1]
    final = shunter.json("run", *flags, *command(script))["trials"][0]["finalMeasurement"]
    assert {one["metricId"]: one["value"] for one in final["metrics"]} == {"acc": 1, "loss": 5}


def test_printed_values_stop_a_losing_trial_early(shunter):
    script = """
        for step in $(seq $((x == 7 ? 20 : 30))); do
          echo val_acc: $((x == 7 ? step : 1000 + 9 * step + x))
        done
        test $x != 7 || sleep 60"""
    flags = [*PRINTED[2:], "--tune", "x=int(1,7)", "--early-stopping", "median"]
    trial = shunter.json("run", *flags, *command(script))["trials"][6]
    assert (trial["state"], shunter.state_of(trial["customJob"])) == ("SUCCEEDED", "CANCELLED")


def test_each_line_counts_once_through_a_crash(shunter):
    script = "echo val_acc: 1; echo val_acc: 1; await go; echo val_acc: 1; echo val_acc: 2"
    name = shunter("submit", *PRINTED, "--trials", 1, *command(script)).stdout.strip()
    wait_for(lambda: len(curve(shunter.job(name).get("trials", [{}])[0])) == 2)
    shunter.kill_service()
    (shunter.work.parent / "go").touch()
    assert curve(shunter.wait(name)["trials"][0]) == [(1, 1), (2, 1), (3, 1), (4, 2)]


@pytest.mark.parametrize(
    ("script", "message"),
    [("echo accuracy 1", "matched no line"), ("echo val_acc: 1,000", 'captured "1,000"')],
)
def test_a_pattern_that_finds_no_value_ends_the_search_and_says_why(shunter, script, message):
    job = json.loads(shunter("--json", "run", *PRINTED, *command(script), status=1).stdout)
    assert (states(job), message in job["error"]["message"]) == (["INFEASIBLE"], True)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("acc", "Write NAME=REGEX"),
        ("acc=acc: .*", "in parentheses"),
        ("acc=(?<=acc )(.*)", "without lookaround"),
        ("ac=(.*)", 'Did you mean "acc"?'),
    ],
)
def test_a_bad_pattern_is_refused_as_a_flag_and_by_the_service(shunter, pattern, message):
    assert message in shunter("run", *GRID, "--metric", pattern, "--", "true", status=2).stderr
    replica = pool("true", env=[{"name": "SHUNTER_METRICS", "value": pattern}])
    job = tuning_job(replica, study={"metrics": [{"metricId": "acc"}]})
    refusal = shunter.http("POST", f"/v1/{PARENT}/hyperparameterTuningJobs", job)
    assert message in refusal.data["error"]["message"]


def test_parallel_trials_in_one_folder_each_get_their_own_events(shunter):
    program = """
        import pathlib, sys, time
        sys.modules["tensorflow"] = None
        from torch.utils.tensorboard import SummaryWriter
        x = int(sys.argv[1].removeprefix("--x="))
        pathlib.Path(f"ready{x}").touch()
        while len(list(pathlib.Path().glob("ready*"))) < 2:
            time.sleep(0.01)
        with SummaryWriter() as writer:
            for step in (1, 2):
                writer.add_scalar("loss", 9, step)
                writer.add_scalar("acc", x * step, step)
    """
    job = shunter.json("run", *GRID, "--trials", 2, "--parallel", 2, "--", *python(program))
    assert [curve(trial) for trial in job["trials"]] == [[(1, 1), (2, 2)], [(1, 2), (2, 4)]]


@pytest.mark.parametrize(
    ("place", "flags"),
    [
        ("'runs/a'", []),
        ("os.environ['AIP_TENSORBOARD_LOG_DIR'].replace('gs://', '/gcs/')", []),
        ("sys.argv[2]", ["--logdir", "/gcs/local-bucket/every-trial"]),
    ],
    ids=["working folder", "output", "flag"],
)
def test_a_packaged_script_may_write_events_anywhere_usual(shunter, place, flags):
    write_files(shunter.work, {"code/train.py": f"{WRITER}\nlog({place}, 'acc', 7, x)"})
    job = shunter.json("run", "code", *GRID, "--trials", 2, "--parallel", 2, "--", *flags)
    assert [curve(trial) for trial in job["trials"]] == [[(1, 7), (2, 1)], [(1, 7), (2, 2)]]


@pytest.mark.parametrize(("metric", "value"), [("Top_1", 2), ("train/Top_1", 3)])
def test_the_validation_run_counts_unless_another_is_named(shunter, metric, value):
    program = f"{WRITER}\nlog('logs/validation', 'Top 1', 2); log('logs/train', 'Top 1', 3)"
    flags = ["--tune", "x=int(1,2)", "--maximize", metric, "--trials", 1]
    assert finals(shunter.json("run", *flags, "--", *python(program))) == [value]


def test_events_show_while_a_trial_runs_and_never_once_trials_use_their_metric_file(shunter):
    program = WRITER + (
        "log('runs', 'acc', 5)\n"
        "while not os.path.exists('go'): time.sleep(0.02)\n"
        "if x == 1: open(os.environ['CLOUD_ML_HP_METRIC_FILE'], 'w').write('{\"acc\": 6}')"
    )
    name = shunter("submit", *GRID, "--trials", 2, "--", *python(program)).stdout.strip()
    wait_for(lambda: curve(shunter.job(name).get("trials", [{}])[0]) == [(1, 5)])
    (shunter.work / "go").touch()
    assert [curve(trial) for trial in shunter.wait(name)["trials"]] == [[(0, 6)], []]


def test_a_wrong_tag_is_told_with_those_that_the_event_files_have(shunter):
    program = f"{WRITER}\nlog('runs', 'val/acc', 1)"
    said = shunter("run", *GRID, "--", *python(program), status=1).stderr
    assert 'The tags that it reported are "val/acc"' in said
