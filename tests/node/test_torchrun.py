"""--torchrun, and the groups that real frameworks form, here and at a stand-in for Vertex."""

import json
import re

import pytest
from harness import pool, processes_with, python, wait_for, write_files

PLACE = """
    import os, sys
    names = "RANK WORLD_SIZE LOCAL_RANK LOCAL_WORLD_SIZE GROUP_RANK GROUP_WORLD_SIZE"
    print("place", *(os.environ[name] for name in names.split()), *sys.argv[1:])
"""
TWO_BY_TWO = [f"{rank} 4 {rank % 2} 2 {rank // 2} 2" for rank in range(4)]
# Each prints its rank, the size of its group, and the sum of 1 + rank over the group.
FRAMEWORKS = {
    "lightning": """
        import lightning, torch

        class Model(lightning.LightningModule):
            def __init__(self):
                super().__init__()
                self.layer = torch.nn.Linear(1, 1)

            def training_step(self, batch):
                total = self.all_gather(torch.tensor(1 + self.global_rank)).sum()
                size = self.trainer.world_size
                print("\\nplace", self.global_rank, size, int(total))
                return self.layer(batch).sum()

            def configure_optimizers(self):
                return torch.optim.SGD(self.parameters(), lr=0.1)

        trainer = lightning.Trainer(num_nodes=2, max_steps=1)
        trainer.fit(Model(), torch.utils.data.DataLoader(torch.ones(8, 1)))
    """,
    "accelerate": """
        import accelerate, torch
        group = accelerate.Accelerator()
        total = group.reduce(torch.tensor(1 + group.process_index), "sum")
        print("place", group.process_index, group.num_processes, int(total))
        group.end_training()
    """,
    "jax": """
        import jax
        from jax.experimental import multihost_utils
        jax.distributed.initialize()
        total = multihost_utils.process_allgather(1 + jax.process_index()).sum()
        print("place", jax.process_index(), jax.process_count(), int(total))
    """,
}


def places(run):
    return sorted(re.findall(r"\] place (.*)", run.stdout))


def gpus(count):
    kind = {"acceleratorType": "NVIDIA_TESLA_T4", "acceleratorCount": count}
    return {"machineType": "n1-standard-8", **kind}


@pytest.mark.parametrize(
    ("framework", "flags", "size"),
    [
        ("lightning", "", 2),
        ("accelerate", "", 2),
        ("jax", "", 2),
        ("jax", "--accelerator=2 --torchrun", 4),
    ],
)
def test_a_framework_forms_its_group_with_an_unchanged_script(shunter, framework, flags, size):
    write_files(shunter.work, {"code/train.py": FRAMEWORKS[framework]})
    run = shunter("run", "code/train.py", "--workers=2", "--timeout=3m", *flags.split())
    assert places(run) == [f"{rank} {size} {size * (size + 1) // 2}" for rank in range(size)]


@pytest.mark.parametrize("code", ["code/train.py", "code -m train", "-- python3 code/train.py"])
def test_accelerate_is_refused_where_each_replica_would_train_alone(shunter, code):
    def plan(flags, status=0):
        return shunter("submit", "--dry-run", *flags.split(), *code.split(), status=status)

    write_files(shunter.work, {"code/train.py": FRAMEWORKS["accelerate"]})
    assert "Add --torchrun" in plan("--workers=2 --accelerator=2", status=2).stderr
    plan("--workers=2 --accelerator=2 --torchrun")
    plan("--workers=2 --accelerator=2 --env=LOCAL_RANK=0")
    plan("--workers=2 --accelerator=1")
    write_files(shunter.work, {"code/train.py": FRAMEWORKS["lightning"]})
    plan("--workers=2 --accelerator=2")


@pytest.mark.parametrize(
    ("statement", "status"),
    [
        ("import os, lib.loop as loop", 2),
        ("def main():\n    from lib import (  # Why (not)\n        loop,\n    )", 2),
        ("from lib.relative import *", 2),
        ("from lib.hugging import Mine", 2),
        ("from lib import own  # import lib.loop", 0),
    ],
)
def test_accelerate_is_found_in_the_modules_that_a_script_imports(shunter, statement, status):
    modules = {
        "__init__": "",
        "loop": "from . import relative\n" + FRAMEWORKS["accelerate"],
        "relative": "from .loop import *",
        "hugging": "from transformers import (\n    Trainer,\n)\nclass Mine(Trainer): pass",
        "own": "from transformers import AutoModel\nclass Trainer(object): pass",
    }
    write_files(shunter.work / "code/src/lib", {f"{n}.py": text for n, text in modules.items()})
    write_files(shunter.work, {"code/train.py": statement})
    words = ["--dry-run", "code", "-m", "train", "--workers=2", "--accelerator=2"]
    assert ("Add --torchrun" in shunter("submit", *words, status=status).stderr) == bool(status)


def test_the_same_script_forms_its_group_at_vertex(vertex, shunter):
    write_files(shunter.work, {"code/train.py": FRAMEWORKS["jax"]})
    run = vertex("--json", "run", "code/train.py", "--workers=2", "--timeout=3m", "--yes")
    assert sorted(re.findall(r"\] place (.*)", run.stderr)) == ["0 2 3", "1 2 3"]
    assert "shunter_launch" not in json.loads(run.stdout)["labels"]


def test_a_replica_gets_what_the_frameworks_need_for_its_number_of_gpus(make_shunter):
    shunter = make_shunter(config={"gpus": ["0", "1", "2"]})
    script = 'echo "place $NODE_RANK:$LOCAL_RANK:$JAX_LOCAL_DEVICE_IDS:$ACCELERATE_USE_CPU"'
    file = shunter.job_file(pool(script, machine=gpus(1)), pool(script, machine=gpus(2)))
    assert places(shunter("run", file, "--workers=2")) == ["0:0::", "1::0,1:"]
    assert places(shunter("run", file, "--workers=2", "--env=NODE_RANK=7"))[0] == "7:0::"
    # With LOCAL_RANK, Lightning would not start the processes of `devices=2` on CPUs.
    on_cpus = shunter("run", file, "--workers=2", "--accelerator=0")
    assert places(on_cpus) == ["0:::true", "1:::true"]


@pytest.mark.parametrize(
    ("target", "how"),
    [
        ("shunter", "code/pkg/train.py --"),
        ("shunter", "code -m pkg.train --"),
        ("shunter", "command"),
        ("vertex", "code/pkg/train.py --"),
        ("vertex", "command"),
    ],
)
def test_each_gpu_gets_a_process(request, shunter, target, how):
    write_files(shunter.work, {"code/pkg/train.py": PLACE, "code/pkg/__init__.py": ""})
    words = ["--image=host", "--", *python(PLACE)] if how == "command" else how.split()
    flags = ["--workers=2", "--accelerator=t4:2", "--torchrun", "--yes"]
    run = request.getfixturevalue(target)("run", *flags, *words, "-m", "--n=a b")
    assert places(run) == [f"{place} -m --n=a b" for place in TWO_BY_TWO]


def test_ranks_follow_the_gpus_that_each_replica_was_dealt(make_shunter):
    shunter = make_shunter(config={"gpus": ["0", "1", "2"]})
    file = shunter.job_file(*(pool(python(PLACE), machine=gpus(count)) for count in (1, 4)))
    run = shunter("run", file, "--torchrun")
    assert places(run) == ["0 3 0 1 0 2", "1 3 0 2 1 2", "2 3 1 2 1 2"]


def test_a_trials_parameters_reach_every_process(shunter):
    report = "\n    print('{\"m\": 1}', file=open(os.environ['CLOUD_ML_HP_METRIC_FILE'], 'a'))"
    write_files(shunter.work, {"code/train.py": PLACE + report})
    search = ["--tune=size=choice(8)", "--maximize=m", "--trials=1"]
    run = shunter("run", "code/train.py", "--accelerator=2", "--torchrun", *search)
    assert places(run) == ["0 2 0 2 0 1 --size 8", "1 2 1 2 0 1 --size 8"]


def test_lines_stay_whole(shunter):
    program = """
        import os
        for _ in range(200 * 50):
            os.write(1, os.environ["RANK"].encode() + b"\\n" * (_ % 50 == 49))
        os.write(2, b"last " + os.environ["RANK"].encode())
    """
    shunter("run", "--name=loud", "--accelerator=3", "--torchrun", "--", *python(program))
    expected = [line for rank in "012" for line in [rank * 50] * 200 + [f"last {rank}"]]
    assert sorted(shunter.output("loud")) == sorted(expected)


# A shell wraps the trainer, which counts its signals and takes a moment to save.
SAVER = """
    import os, pathlib, signal, sys, time
    rank, signals = os.environ["RANK"], []
    signal.signal(signal.SIGTERM, lambda *_: signals.append(1))
    pathlib.Path(sys.argv[1], "ready" + rank).touch()
    while not signals:
        time.sleep(0.01)
        if rank == "1" and pathlib.Path(sys.argv[1], "fail").exists():
            sys.exit(7)
    time.sleep(0.3)
    print("saved", rank, "after", len(signals))
"""


def start_savers(shunter):
    command = ["sh", "-c", '"$@"; exit', "sh", *python(SAVER), shunter.work]
    job = shunter("submit", "--accelerator=3", "--torchrun", "--", *command).stdout.strip()
    wait_for(lambda: len(list(shunter.work.glob("ready?"))) == 3)
    return job


def test_one_failure_ends_the_rest_and_is_named(shunter):
    job = start_savers(shunter)
    (shunter.work / "fail").touch()
    message = shunter.wait(job)["error"]["message"]
    assert "status of 7" in message
    assert message.endswith("rank 1 was the first to fail, with status 7.")
    assert sorted(shunter.output(job))[:2] == ["saved 0 after 1", "saved 2 after 1"]
    assert not processes_with(str(shunter.work))


def test_a_stop_reaches_each_process_once(shunter):
    job = start_savers(shunter)
    shunter("jobs", "cancel", job)
    assert sorted(shunter.output(job)) == [f"saved {rank} after 1" for rank in range(3)]


def test_a_signal_to_the_launcher_alone_is_passed_on(shunter):
    script = """
        trap 'echo "got $RANK"; exit' USR1
        touch ready$RANK
        until test -e ready0 -a -e ready1; do sleep 0.01; done
        test $RANK = 0 || kill -USR1 $PPID
        while :; do sleep 0.01; done
    """
    shunter("run", "--name=asked", "--accelerator=2", "--torchrun", "--", "sh", "-c", script)
    assert sorted(shunter.output("asked")) == ["got 0", "got 1"]


def test_what_torchrun_cannot_start_is_refused(shunter, vertex):
    file = shunter.job_file({**pool("true"), "containerSpec": {"imageUri": "own"}})
    assert "entry point" in vertex("submit", file, "--torchrun", status=2).stderr
    assert "TPU" in shunter("run", file, "--torchrun", "--accelerator=tpu-v3", status=2).stderr
    missing = shunter("run", "--torchrun", "--accelerator=2", "--", "missing", status=1)
    assert "cannot run missing" in missing.stderr
