"""The Slurm executor, on a real cluster of four nodes, as an ordinary user."""

import base64
import json
import re
import shutil
import subprocess
import time

import pytest
from contract import HOLD, MEET, SYSTEM_ROOTS_ONLY, Contract, failure, hold, put, reducers, release
from engines import CACHE, check_unusual_state_path, running_bed, services_in
from harness import python, wait_for, write_files
from registries import LOGIN, OPEN, WITH_PASSWORD, Registries, version_run
from remote_contract import give_gcsfuse

IMAGE = "example.org/trainer:1"
# An srun with pyxis, whose image is the machine's files with the folder `etc` laid over its own.
PYXIS = """#!/usr/bin/python3
import os, pathlib, sys
here = pathlib.Path(__file__).parent
words = [word for word in sys.argv[1:] if "-container-" not in word]
if words == ["--help"]:
    print("--container-image")
    sys.exit()
program = next(i for i, word in enumerate(words) if not word.startswith("--"))
buckets = next(word for word in sys.argv if "-mounts=" in word).split("=")[1].split(":")[0]
root = ["bwrap", "--dev-bind", "/dev", "/dev", "--proc", "/proc", "--bind", here / "etc", "/etc"]
for folder in ("/bin", "/lib", "/lib64", "/tmp", "/usr"):
    root += ["--bind-try", folder, folder]
root += ["--bind", buckets, "/gcs", "--ro-bind", "/etc/hosts", "/etc/hosts"]
os.execv("/usr/bin/srun", ["srun", *words[:program], *root, *words[program:]])
"""
# The two files as enroot and pyxis leave them, for an image whose ENTRYPOINT is `echo entry`.
ENROOT_FILES = {
    "etc/rc": """
        if [ -s /etc/rc.local ]; then . /etc/rc.local; fi
        if [ $# -gt 0 ]; then exec echo entry "$@"; else exec echo entry default; fi
    """,
    "etc/rc.local": 'exec "$@"',
}


def machine(name="n1-standard-4", gpus=0):
    accelerator = {"acceleratorType": "NVIDIA_TESLA_T4", "acceleratorCount": gpus} if gpus else {}
    return {"machineType": name, **accelerator}


@pytest.fixture(scope="module")
def bed():
    with running_bed("slurm") as made:
        yield made


@pytest.fixture
def make(bed, folder):
    config = {"executor": "slurm", "slurm": {"poll": "1s"}}
    with services_in(folder, bed, "host", config, user="trainer") as maker:
        yield maker


@pytest.fixture
def service(make):
    return make()


@pytest.fixture
def leftovers(bed):
    return lambda: bed("squeue", "--noheader").stdout


@pytest.fixture
def full(bed):
    """Takes the whole cluster. Calling it gives it back."""
    job = bed(
        "sbatch", "--parsable", "-N4", "--exclusive", "-o/dev/null", "--wrap=sleep 600"
    ).stdout
    wait_for(lambda: "RUNNING" in bed("squeue", "-o%T", "-j", job.strip()).stdout)
    yield lambda: bed("scancel", job.strip())
    bed("scancel", job.strip())


def queue(bed, fields):
    return sorted(bed("squeue", "--noheader", "--user=trainer", "-o", fields).stdout.splitlines())


class TestSlurm(Contract):
    pass


def test_nodes_need_no_folder_of_the_services(bed, folder):
    config = {"executor": "slurm", "slurm": {"poll": "1s", "scratch": str(folder / "scratch")}}
    # As root, since other users may not be allowed /dev/fuse here.
    with services_in(folder, bed, "host", config) as make:
        service = give_gcsfuse(make())
        put(service, "word")
        for node in bed.processes("slurmd -D"):
            hide = ["mount", "-t", "tmpfs", "none", service.state]
            subprocess.run(["nsenter", "--mount", f"--target={node}", *hide], check=True)
        meet = f"test ! -e '{service.state}/token' && python3 -c '{python(MEET)[2]}'"
        service.run(service.pool(meet), service.pool(meet, 2))
        assert (service.state / "buckets/out/heard").read_text() == "1 2"
        wait_for(lambda: not any((folder / "scratch/replicas").iterdir()))
        assert "slurm.scratch" in failure(service, service.pool("true", imageUri=IMAGE))


def test_unlike_pools_are_one_allocation_and_large_machines_are_capped(bed, service):
    put(service, "word")
    script = 'echo "$RANK $(uname -n) gpus=$CUDA_VISIBLE_DEVICES $(env | grep -c ^SLURM)"; ' + HOLD
    job = service.submit(
        service.pool(script, 1, machine("n1-highmem-32")), service.pool(script, 2, machine(gpus=2))
    )
    service.await_log(job, "started", 3)
    assert queue(bed, "%D %c %m %b") == ["1 8 28800M N/A", "2 4 15G gres:gpu:t4:2"]
    assert len({line.split("+")[0] for line in queue(bed, "%i")}) == 1
    log = release(service, job)
    assert "n1-highmem-32 has 32 CPUs and 208 GiB" in log
    lines = sorted(line for line in service.output(job) if line != "started")
    assert lines == ["0 n1 gpus= 0", "1 n3 gpus=0,1 0", "2 n4 gpus=0,1 0"]


def test_rules_account_and_qos_reach_slurm(bed, make):
    bed("sacctmgr", "-i", "add", "qos", "long", status=None)
    rule = {"accelerator": "*T4", "cpus": 2, "memoryGb": 1, "partition": "gpu", "gres": "gpu"}
    site = {"account": "lab", "qos": "long", "options": ["--comment=a b"]}
    service = make(resources=[rule], slurm=site)
    put(service, "word")
    job = service.submit(service.pool(HOLD, 1, machine(gpus=1)), scheduling={"timeout": "3000s"})
    service.await_log(job, "started")
    assert queue(bed, "%P %c %m %b %a %q %l %k") == ["gpu 2 1G gres:gpu:1 lab long 1:00:00 a b"]
    release(service, job)
    wait_for(lambda: "COMPLETED" in bed("sacct", "-anXP", "--accounts=lab", "-ostate").stdout)


def test_more_replicas_than_nodes_share_them(service):
    script = 'echo "$(uname -n)"; sleep 1'
    run = service.run(service.pool(script), service.pool(script, 5), reducers(2))
    assert sorted(re.findall(r"] (n\d)\n", run.stdout)) == ["n1", "n1", "n2", "n2", "n3", "n3"]


@pytest.mark.parametrize(
    ("config", "pools", "cause"),
    [
        ({}, [(1, machine(gpus=4))], "asks for gpu:4, which no node has"),
        ({}, [(1, machine(gpus=2)), (2, machine(gpus=2))], "3 replicas like workerpool0-0 do not"),
        ({"slurm": {"partition": "gpus"}}, [(1, machine())], 'no partition "gpus". It has all'),
        ({"resources": [{"cpus": 64}]}, [(1, machine())], "asks for 64 CPUs and 15360 MiB"),
        ({"slurm": {"options": ["-Cnone"]}}, [(1, machine())], "Invalid feature specification"),
    ],
)
def test_an_impossible_request_is_told(make, config, pools, cause):
    service = make(**config)
    assert cause in failure(service, *(service.pool("true", *pool) for pool in pools))


def test_the_reason_for_pending_is_shown(service, full):
    job = service.submit(service.pool("true"))
    wait_for(lambda: "is pending: Resources" in service("jobs", "describe", job).stdout)
    full()
    assert service.wait(job)["state"] == "JOB_STATE_SUCCEEDED"


def test_preemption_restarts_a_job_even_if_it_exits_cleanly(bed, service):
    job = hold(service, 1, "trap 'echo saved; exit 0' TERM; " + HOLD)
    bed("srun", "--partition=urgent", "-N4", "--exclusive", "true")
    service.await_log(job, "started", 4)
    log = release(service, job)
    assert "was preempted; restarting the whole job (preemption 1 of 6)" in log
    assert "saved" in log


def test_a_failed_node_restarts_the_job(bed, service):
    job = hold(service)
    (node,) = queue(bed, "%N")
    bed("scontrol", "update", f"nodename={node}", "state=down", "reason=test")
    service.await_log(job, "started", 2)
    bed("scontrol", "update", f"nodename={node}", "state=resume", status=None)
    assert "(retry 1 of 3). A node of Slurm job" in release(service, job)
    wait_for(lambda: bed("sinfo", "-hp", "all", "-o", "%t %D").stdout == "idle 4\n")


def test_scancel_ends_the_job(bed, service):
    job = hold(service)
    bed("scancel", "--user=trainer")
    assert "cancelled from outside shunter" in service.wait(job)["error"]["message"]
    assert service.output(job).count("started") == 1


def test_an_outage_is_told_and_neither_fails_nor_repeats_a_job(bed, service):
    running = hold(service)
    with bed.outage("slurmctld"):
        waiting = service.submit(service.pool("echo once"))
        service.await_log(waiting, "Unable to contact slurm controller")
        assert release(service, running).count("started") == 1
    assert service.wait(waiting)["state"] == "JOB_STATE_SUCCEEDED"
    assert service.output(waiting) == ["once"]


def test_an_image_runs_in_apptainer(make):
    service = make(images=[{"match": IMAGE, "image": f"docker-archive:{CACHE}/base.tar"}])
    put(service, "word", "hello")
    script = 'echo "$(cat /gcs/out/word) $(test -e /usr/bin/sbatch || echo inside)"; sleep 1'
    run = service.run(*[service.pool(script, imageUri=IMAGE)] * 2, reducers(1))
    assert run.stdout.count("hello inside") == 2
    assert "Pulling" in run.stderr
    # The image has no ENTRYPOINT, so its arguments are the command.
    run = service.run(service.pool([], imageUri=IMAGE, args=["echo", "$HOME `a` b"]))
    assert run.stdout.endswith("$HOME `a` b\n")
    assert "Pulling" not in run.stderr
    # The image is read-only.
    run = service.run(service.pool(python(SYSTEM_ROOTS_ONLY), imageUri=IMAGE))
    assert run.stdout.endswith("trusted\n")
    assert "cannot pull the image" in failure(service, service.pool("true", imageUri="localhost/x"))


def test_latest_is_fetched_again_when_it_changes(bed, service):
    registries = Registries(bed)
    image = f"{OPEN}/trainer"
    registries.push("latest", "first")
    assert version_run(service, image)[0] == "first"
    digest = service.pool("echo $SHUNTER_IMAGE_DIGEST", imageUri=image)
    before = service.run(digest)
    assert "Pulling" not in before.stderr
    registries.push("latest", "second")
    assert version_run(service, image)[0] == "second"
    assert service.run(digest).stdout.split()[-1] != before.stdout.split()[-1]
    with registries.outage():
        version, said = version_run(service, image)
    assert (version, "cannot be pulled, so its last copy" in said) == ("second", True)

    auth = base64.b64encode(":".join(LOGIN.values()).encode()).decode()
    logins = json.dumps({"auths": {WITH_PASSWORD: {"auth": auth}}})
    write_files(service.work.parent, {".docker/config.json": logins})
    first, second = (version_run(service, f"{WITH_PASSWORD}/trainer") for _ in range(2))
    assert (first[0], "Pulling" in second[1]) == ("second", False)


def test_an_archive_is_read_again_when_it_changes(make, folder):
    shutil.copy(CACHE / "base.tar", folder)
    service = make(images=[{"match": IMAGE, "image": f"docker-archive:{folder}/base.tar"}])
    for _ in range(2):
        assert "Pulling" in service.run(service.pool("true", imageUri=IMAGE)).stderr
        (folder / "base.tar").touch()


def test_a_colon_and_a_comma_in_the_state_path(make):
    images = [{"match": IMAGE, "image": f"docker-archive:{CACHE}/base.tar"}]
    check_unusual_state_path(lambda **more: make(images=images, **more), imageUri=IMAGE)


def test_a_job_that_names_no_machine_and_no_timeout_has_neither_limit(bed, service):
    put(service, "word")
    job = service("submit", "--", "sh", "-c", HOLD).stdout.strip()
    service.await_log(job, "started")
    # Slurm's backfill scheduler turns no limit into a year.
    assert queue(bed, "%m %l") in (["28800M UNLIMITED"], ["28800M 365-00:00:00"])
    release(service, job)


def test_a_job_is_followed_on_the_cluster_that_has_it(bed, service, leftovers):
    other = """
        ClusterName=other
        SlurmctldHost=bed
        SlurmctldPort=7817
        SlurmctldPidFile=/run/other.pid
        StateSaveLocation=/run/other
        NodeName=none NodeAddr=127.0.0.1 Port=7818
        PartitionName=all Nodes=none Default=YES
    """
    bed("sh", "-c", "cat > /etc/slurm/other.conf; chmod 644 /etc/slurm/other.conf", input=other)
    elsewhere = ["env", "SLURM_CONF=/etc/slurm/other.conf"]
    bed.daemon(*elsewhere, "/usr/sbin/slurmctld", "-D")
    wait_for(lambda: bed(*elsewhere, "squeue", status=None).returncode == 0)
    job = hold(service)
    service("stop")
    service.command[-1:-1] = elsewhere
    wait_for(lambda: service.metric("shunter_engine_calls_total") >= 3)
    assert release(service, job).count("started") == 1
    wait_for(lambda: not leftovers())
    bed(*elsewhere, "scontrol", "shutdown", "slurmctld")


def test_a_service_started_on_demand_keeps_to_slurm_and_the_shared_folder(make):
    service = make(executor="")
    shared = service.work / "shared"
    with service.start("serve", "--executor", "slurm", "--shared", shared) as server:
        assert " Serving " in server.stderr.readline()
        service("stop")
    assert service.run(service.pool("uname -n")).stdout.split()[-1].startswith("n")
    assert any(shared.glob("logs/*/*/*.log"))
    assert "Slurm, 4 nodes" in service("doctor").stdout


def test_calls_do_not_grow_with_the_queue(bed, service, full):
    def requests():
        bed("sdiag", "--reset")
        time.sleep(4)
        lines = [line.split() for line in bed("sdiag").stdout.splitlines()]
        return sum(int(words[3].split(":")[1]) for words in lines if words[:1] == ["trainer"])

    service.submit(service.pool("true"))
    few = requests()
    service.submit_many(199, service.pool("true"))
    wait_for(lambda: len(queue(bed, "%i")) == 200)
    assert 0 < requests() <= few + 2


def test_a_count_takes_any_gpus_and_a_card_that_no_node_has_is_refused(service):
    file = service.job_file(service.pool('echo "$RANK $LOCAL_RANK $CUDA_VISIBLE_DEVICES"'))
    service("run", file, "--name=any", "--accelerator=2", "--torchrun")
    assert sorted(service.output("any")) == ["0 0 0,1", "1 1 0,1"]
    refusal = service("run", file, "--accelerator=rtx4090:2", status=1).stderr
    assert "gpu:rtx4090:2, which no node has. The nodes have gpu:2, gpu:t4:2" in refusal


def test_replicas_on_one_node_get_different_gpus(service):
    script = 'echo "$(uname -n) $CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER"; sleep 1'
    # The workers pick the first of their own.
    first = [{"name": "CUDA_VISIBLE_DEVICES", "value": "0"}]
    one = machine(gpus=1)
    run = service.run(service.pool(script, 1, one), service.pool(script, 3, one, env=first))
    seen = sorted(re.findall(r"] (.*) PCI_BUS_ID\n", run.stdout))
    assert seen == ["n3 0", "n3 1", "n4 0", "n4 1"]


def test_no_code_runs_if_one_node_lacks_its_gpus_device(bed, service):
    bed("mv", "/run/n4/dev/nvidiactl", "/run/n4/dev/away")
    try:
        run = service.run(*[service.pool("echo ran", 1, machine(gpus=2))] * 2, status=1)
    finally:
        bed("mv", "/run/n4/dev/away", "/run/n4/dev/nvidiactl")
    assert re.search("could not start. The job cannot use.*/dev/nvidiactl is missing", run.stderr)
    assert run.stdout == ""


def test_pyxis_runs_the_entry_point_and_asks_enroot_for_gpus_where_there_are_some(bed, service):
    site = service.work / "site"
    write_files(site, {"srun": PYXIS, **ENROOT_FILES})
    (site / "srun").chmod(0o755)
    bed("chown", "-R", "trainer", site)
    service.environment["PATH"] = f"{site}:{service.environment['PATH']}"
    image = {"imageUri": "/images/trainer.sqsh"}
    assert service.run(service.pool([], args=["--lr", "a b"], **image)).stdout.endswith(
        "entry --lr a b\n"
    )
    script = 'echo "$RANK $NVIDIA_VISIBLE_DEVICES $NVIDIA_DRIVER_CAPABILITIES"; sleep 1'
    run = service.run(*(service.pool(script, 1, machine(gpus=n), **image) for n in (0, 1)))
    assert "] 0 void " in run.stdout
    assert "] 1 all compute,utility" in run.stdout
