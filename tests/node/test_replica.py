"""What a replica sees."""

import json
import os
import re
import shutil
import subprocess

import pytest
from harness import PROGRAM, pool, processes_with, python, require, wait_for

REPORT = python("""
    import json, os, pathlib, socket, sys, time
    folder = pathlib.Path("/gcs/out/seen")
    folder.mkdir(exist_ok=True)
    seen = {"args": sys.argv[1:], "host": socket.gethostname(), **os.environ}
    (folder.parent / os.environ["RANK"]).write_text(json.dumps(seen))
    (folder.parent / os.environ["RANK"]).rename(folder / os.environ["RANK"])
    while len(os.listdir(folder)) < int(os.environ["WORLD_SIZE"]):
        time.sleep(0.02)
""")
OUTPUT = {"baseOutputDirectory": {"outputUriPrefix": "gs://out/run"}}

# Every replica listens on its own address and port; the primary then calls each worker.
MEET = python("""
    import json, os, socket, time
    spec = json.loads(os.environ["CLUSTER_SPEC"])
    def split(address):
        return address.split(":")[0], int(address.split(":")[1])
    own = spec["cluster"][spec["task"]["type"]][spec["task"]["index"]]
    server = socket.create_server(("", split(own)[1]))
    if os.environ["RANK"] != "0":
        server.accept()[0].sendall("{CLOUD_ML_JOB_ID} {RANK}".format(**os.environ).encode())
        time.sleep(600)
    while os.path.exists(os.environ["HOME"] + "/hold"):
        time.sleep(0.02)
    for address in spec["cluster"]["workerpool1"]:
        while (peer := socket.socket()).connect_ex(split(address)):
            time.sleep(0.02)
        print(peer.recv(99).decode(), address)
""")


def reports(shunter):
    return [
        json.loads(file.read_text()) for file in sorted(shunter.state.glob("buckets/out/seen/*"))
    ]


def test_each_replica_of_a_large_job_gets_the_whole_cluster_and_its_own_place(make_shunter):
    shunter = make_shunter(config={"maxReplicas": 120})
    keep = "cd /gcs/out; printenv CLUSTER_SPEC TF_CONFIG no_proxy > $RANK; echo >> done"
    wait = "until test $(wc -l < done) = 120; do sleep 0.1; done"
    shunter.run(pool(f"{keep}; {wait}"), pool(keep, 119), **OUTPUT)
    for rank in range(1, 120):
        spec, tf, direct = (shunter.state / f"buckets/out/{rank}").read_text().splitlines()
        spec, tf = json.loads(spec), json.loads(tf)
        assert spec["task"]["index"] == tf["task"]["index"] == rank - 1
        assert spec["cluster"]["workerpool1"] == tf["cluster"]["worker"]
        hosts = {address.split(":")[0] for address in tf["cluster"]["worker"]}
        assert len(hosts & set(direct.split(","))) == 119


def test_four_pools_get_vertexs_variables(shunter):
    job = shunter.submit(*[pool(REPORT, count) for count in (1, 2, 1, 1)], **OUTPUT)
    shunter("jobs", "wait", job)
    seen = reports(shunter)
    hosts = [replica["host"] for replica in seen]
    addresses = [f"{host}:2222" for host in hosts]
    assert re.fullmatch(r"cmle-training-workerpool1-[0-9a-f]{10}-1", hosts[2])
    places = [
        (0, "chief", 0),
        (1, "worker", 0),
        (1, "worker", 1),
        (2, "ps", 0),
        (3, "evaluator", 0),
    ]
    for rank, (replica, (number, role, index)) in enumerate(zip(seen, places, strict=True)):
        cluster, tf = json.loads(replica["CLUSTER_SPEC"]), json.loads(replica["TF_CONFIG"])
        pools = [addresses[:1], addresses[1:3], addresses[3:4], addresses[4:]]
        assert cluster["cluster"] == {f"workerpool{n}": pools[n] for n in range(4)}
        assert cluster["task"] == {"type": f"workerpool{number}", "index": index}
        assert tf["cluster"] == {"chief": pools[0], "worker": pools[1], "ps": pools[2]}
        assert (tf["task"]["type"], tf["task"]["index"], tf["environment"]) == (
            role,
            index,
            "cloud",
        )
        assert json.loads(cluster["job"]) == tf["job"]
        expected = {
            "RANK": str(rank),
            "WORLD_SIZE": "5",
            "MASTER_ADDR": hosts[0],
            "MASTER_PORT": "2222",
            "AIP_MODEL_DIR": "gs://out/run/model/",
            "AIP_CHECKPOINT_DIR": "gs://out/run/checkpoints/",
            "AIP_TENSORBOARD_LOG_DIR": "gs://out/run/logs/",
            "CLOUD_ML_PROJECT_ID": job.split("/")[1],
            "CLOUD_ML_JOB_ID": job.split("/")[-1],
            "CLOUD_ML_REGION": "us-central1",
        }
        assert {name: replica[name] for name in expected} == expected
        assert not {"LOCAL_RANK", "NODE_RANK", "CLOUD_ML_TRIAL_ID"} & set(replica)


def test_a_lone_replica_has_no_tf_config_and_none_of_the_shells_other_variables(shunter):
    shunter.bucket("out")
    tpu = {"machineType": "cloud-tpu", "acceleratorType": "TPU_V3", "acceleratorCount": 8}
    shunter("run", shunter.job_file(pool(REPORT, machine=tpu)), env={"PRIVATE_KEY": "x"})
    [replica] = reports(shunter)
    assert not {"TF_CONFIG", "AIP_MODEL_DIR", "PRIVATE_KEY"} & set(replica)
    assert json.loads(replica["TPU_CONFIG"])["tpu_node_name"] == replica["TPU_NODE_NAME"]


def test_reducers_and_skipped_pools_are_left_out_of_the_cluster(shunter):
    file = shunter.job_file(pool(REPORT), {}, {}, pool(REPORT), **OUTPUT)
    shunter("run", file, "--reducers", 2)
    primary, evaluator = reports(shunter)
    assert primary["WORLD_SIZE"] == "2"
    assert list(json.loads(evaluator["TF_CONFIG"])["cluster"]) == ["chief"]


def test_arguments_and_values_arrive_untouched_but_for_references(shunter):
    args = ["$HOME", "a b", "'\"", "", "é\n", "$(SPLITS)", "$$(RANK)", "--at=$(MASTER_ADDR)"]
    env = [
        {"name": "SPLITS", "value": "['train', 'dev']"},
        {"name": "TAG", "value": "r$(RANK)$(NO)"},
    ]
    shunter.run(pool(REPORT, args=args, env=env), **OUTPUT)
    [replica] = reports(shunter)
    assert replica["args"] == [*args[:5], "['train', 'dev']", "$(RANK)", "--at=127.0.0.1"]
    assert (replica["SPLITS"], replica["TAG"]) == ("['train', 'dev']", "r0$(NO)")


@pytest.mark.parametrize("network", ["auto", "host"])
def test_two_distributed_jobs_run_at_once_and_each_meets_its_own_peers(shunter, network):
    hold = shunter.work.parent / "hold"
    hold.touch()
    file = shunter.job_file(pool(MEET), pool(MEET, 2))
    jobs = [shunter("submit", file, "--network", network).stdout.strip() for _ in range(2)]
    wait_for(lambda: all(shunter.state_of(job) == "RUNNING" for job in jobs))
    hold.unlink()
    shunter("jobs", "wait", *jobs)
    for job in jobs:
        ids, ranks, addresses = zip(*map(str.split, shunter.output(job)), strict=True)
        assert (set(ids), ranks) == ({job.split("/")[-1]}, ("1", "2"))
        pattern = r"cmle-training-.*:2222" if network == "auto" else r"127\.0\.0\.1:2\d{4}"
        assert all(re.fullmatch(pattern, address) for address in addresses)


def test_shared_memory_is_large_and_the_replicas_own(shunter, folder):
    name = folder.name.split()[-1]
    out = shunter.run(pool(f"touch /dev/shm/{name}; df -m --output=size /dev/shm | tail -1")).stdout
    assert int(out.split()[-1]) > 64
    assert not os.path.exists(f"/dev/shm/{name}")


def test_a_bucket_made_during_a_job_appears_in_it(shunter):
    job = shunter.submit(pool("until test -e /gcs/late/x; do sleep 0.02; done; cat /gcs/late/x"))
    wait_for(lambda: shunter.state_of(job) == "RUNNING")
    shunter("storage", "cp", "-", "gs://late/x", input="hello")
    shunter("jobs", "wait", job)
    assert shunter.output(job) == ["hello"]


def test_a_job_runs_the_software_of_the_shell_that_submitted_it(shunter):
    shunter("jobs", "list")
    (shunter.work / "only-here").write_text("#!/bin/sh\necho found\n")
    (shunter.work / "only-here").chmod(0o755)
    path = {"PATH": f"{shunter.work}:{shunter.environment['PATH']}"}
    assert "found" in shunter("run", "--", "only-here", env=path).stdout
    assert "no such program on PATH" in shunter("run", "--", "only-here", status=1).stderr


@pytest.fixture
def unprivileged(make_shunter, folder):
    require(os.geteuid() == 0, "needs root, to become another user")
    folder.chmod(0o755)
    program = shutil.copy(PROGRAM, folder)
    become = ["setpriv", "--reuid=54321", "--regid=54321", "--clear-groups"]
    shunter = make_shunter(wrapper=become, program=program)
    shunter.environment["PATH"] = "/usr/bin:/bin"
    subprocess.run(["chown", "-R", "54321:54321", shunter.work.parent], check=True)
    return shunter


def test_an_ordinary_user_gets_gcs_and_a_private_network(unprivileged):
    shunter = unprivileged
    assert "54321" in shunter.run(pool("id -u | tee /gcs/out/who"), **OUTPUT).stdout
    assert (shunter.state / "buckets/out/who").stat().st_uid == 54321
    assert shunter.run(pool(MEET), pool(MEET, 2)).stdout.count(":2222") == 2
    assert not os.path.exists("/gcs/out")


def test_where_only_bubblewrap_may_have_a_user_namespace_distributed_jobs_run(unprivileged):
    """As under Ubuntu's AppArmor, the agent can enter one, and then cannot write `setgroups`."""
    shunter = unprivileged
    shunter.run(pool("true"), **OUTPUT)
    # The files in /proc of a program that cannot be read are root's.
    (supervisor,) = shunter.state.glob("programs/**/shunter-supervisor*")
    supervisor.chmod(0o111)
    run = shunter.run(pool(MEET), pool(MEET, 2))
    assert run.stdout.count("127.0.0.1:") == 2
    assert re.search("no private network.*setgroups", run.stderr)
    assert "there is no /gcs" not in run.stderr


def test_without_user_namespaces_jobs_still_run_and_say_what_differs(shunter):
    confined = [
        "bwrap",
        "--unshare-user",
        "--disable-userns",
        "--uid",
        "1000",
        "--dev-bind",
        "/",
        "/",
    ]
    shunter.command = [*confined, PROGRAM]
    assert "warning  sandbox" in shunter("doctor").stdout

    run = shunter.run(pool(MEET), pool(MEET, 2))
    assert run.stdout.count("127.0.0.1:") == 2
    assert "no private network" in run.stderr
    run = shunter.run(pool("echo hi > /gcs/out/x; setsid sleep 987654 &"), **OUTPUT)
    assert "there is no /gcs" in run.stderr
    assert (shunter.state / "buckets/out/x").read_text() == "hi\n"
    assert processes_with("sleep 987654") == []


def test_output_to_a_local_gs_folder_gets_a_warning_and_is_kept(shunter):
    script = 'mkdir -p "$AIP_MODEL_DIR" && echo weights > "${AIP_MODEL_DIR}model.txt"'
    from_file = shunter.run(pool(script), **OUTPUT)
    bare = shunter("run", "--output", "gs://out/run", "--", "sh", "-c", script)
    for run in (from_file, bare):
        assert "Write to /gcs/out/run/model/ instead" in run.stderr
    assert not (shunter.work / "gs:").exists()
    assert len(list(shunter.state.glob("buckets/out/run/workdir/*/*/gs:/out/run/model/*"))) == 2


def test_a_gs_folder_that_was_there_before_is_left_alone(shunter):
    (shunter.work / "gs:/mine").mkdir(parents=True)
    assert "warning" not in shunter("run", "--", "true").stderr
    assert (shunter.work / "gs:/mine").is_dir()


def test_images_map_to_the_host_or_an_environment_or_fail_at_once(make_shunter, folder):
    (folder / "venv/bin").mkdir(parents=True)
    shunter = make_shunter(
        config={"images": [{"match": "gcr.io/mine/*", "use": str(folder / "venv")}]}
    )

    def run(image, status=0):
        return shunter.run(pool("echo $VIRTUAL_ENV", imageUri=image), status=status)

    assert str(folder / "venv") in run("gcr.io/mine/trainer:1").stdout
    prebuilt = "us-docker.pkg.dev/vertex-ai/training/tf-cpu.2-17.py310:latest"
    assert "is run as this machine's own software" in run(prebuilt).stderr
    assert "--image host" in run("gcr.io/other/trainer:1", status=1).stderr
