"""The commands of examples/project/README.md, as they are written there."""

import re
import shlex
import shutil
import signal

import pytest
from harness import ROOT

EXAMPLE = ROOT / "examples/project"
RUN, DISTRIBUTE, TUNE, RESUME = (
    [shlex.split(line)[1:] for line in block.splitlines()]
    for block in re.findall(r"```sh\n(.*?)```", (EXAMPLE / "README.md").read_text(), re.S)
)


@pytest.fixture(autouse=True)
def _in_the_project(shunter):
    shutil.copytree(EXAMPLE, shunter.work, dirs_exist_ok=True)


def last_accuracy(run, ranks=1):
    return float(re.findall(rf"on {ranks} ranks, val_acc: (\S+)", run.stdout)[-1])


def test_it_runs_and_is_distributed(shunter):
    assert last_accuracy(shunter(*RUN[0])) > 0.9
    shunter(*RUN[1])
    assert (shunter.work / "trained/workdir/workerpool0-0/checkpoints/last.pt").exists()
    assert last_accuracy(shunter(*DISTRIBUTE[0]), ranks=2) > 0.9


def test_it_is_tuned(shunter):
    *_, again = (shunter(*words) for words in TUNE)
    trials = shunter.json("trials", "search")
    values = [trial["finalMeasurement"]["metrics"][0]["value"] for trial in trials]
    assert len(values) == 4
    assert len(set(values)) > 1
    assert last_accuracy(again) == max(values) > 0.9


def test_it_is_resumed(shunter):
    with shunter.start(*RESUME[0]) as first:
        next(line for line in first.stdout if "epoch 3 " in line)
        first.send_signal(signal.SIGINT)
        first.communicate()
    second = shunter(*RESUME[1])
    done = int(re.search(r"resuming after epoch (\d+)", second.stdout)[1])
    assert re.findall(r"epoch (\d+) on", second.stdout) == [str(n) for n in range(done + 1, 81)]
    assert 3 <= done < 80
