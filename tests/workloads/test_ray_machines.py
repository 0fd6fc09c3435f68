"""Machines of a service on Ray that join, drain, leave, crash and are cut off."""

import json
import re
import shlex
import subprocess
import time

import pytest
from boxes import RAY, running_boxes
from contract import HOLD, hold, kept, put, release
from harness import processes_with, python, signal_all, wait_for
from remote_contract import Gate

# It says that a step is done only once the step's file is closed, and carries on from the last.
STEPS = """
    echo "started on $(hostname)"; echo $RANK > /gcs/out/start-$(hostname)-$(date +%s%N)
    step=$(ls /gcs/out | grep -c "^step-$RANK-")
    until test -e /gcs/out/go; do
        step=$((step + 1))
        /bin/echo $step > /gcs/out/step-$RANK-$step && echo "done $RANK $step"
        sleep 0.2
    done
"""
GROUPS_BY_SDK = """
    from google.cloud import aiplatform
    from google.cloud.aiplatform.persistent_resource import PersistentResource
    aiplatform.init(staging_bucket="gs://out")
    print(sorted(group.name for group in PersistentResource.list()))
    big = PersistentResource("big").gca_resource
    print(big.state.name, [(p.id, p.machine_spec.accelerator_count) for p in big.resource_pools])
    task = {"image_uri": "host", "command": ["sh", "-c", "hostname > /gcs/out/where"]}
    pool = {"machine_spec": {"machine_type": "n1-standard-4"}, "replica_count": 1}
    specs = [{**pool, "container_spec": task}]
    aiplatform.CustomJob("on-big", specs, persistent_resource_id="big").submit()
"""
# What a client that has no keys gets from a port: in the clear, and then in TLS.
KNOCK = """
import socket, ssl, sys
address = (sys.argv[1], int(sys.argv[2]))
def answer(connection, request):
    try:
        connection.sendall(request)
        return connection.recv(12).decode("latin-1")
    except (ConnectionError, ssl.SSLError):
        return ""
post = b"POST /get_or_create_runtime_env HTTP/1.1\\r\\nHost: x\\r\\nContent-Length: 0\\r\\n\\r\\n"
plain = answer(socket.create_connection(address, 30), post)
if plain.startswith("HTTP"):
    sys.exit(print(plain))
context = ssl.create_default_context()
context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
context.set_alpn_protocols(["h2"])
try:
    secure = context.wrap_socket(socket.create_connection(address, 30))
    preface = b"PRI * HTTP/2.0\\r\\n\\r\\nSM\\r\\n\\r\\n"
    print("answers" if answer(secure, preface) else "refuses")
except (ConnectionError, ssl.SSLError):
    print("refuses")
"""
T4 = {"machineType": "n1-standard-4", "acceleratorType": "NVIDIA_TESLA_T4", "acceleratorCount": 1}


@pytest.fixture
def service():
    """Jobs run on box1 and box2, each of which has two made-up GPUs."""
    with running_boxes(3) as boxes:
        service = boxes.service(listen=":8443", stopGrace="5s", ray={"lostAfter": "20s"})
        service.join(1, "--gpus=3,5")
        service.join(2, "--gpus=0,1", "--group=big")
        service("machines", "drain", "box0")
        yield service


def steps(service, job):
    return [line for line in service.output(job) if line.startswith("done")]


def await_more_steps(service, job):
    before = len(steps(service, job))
    wait_for(lambda: len(steps(service, job)) > before + 6)


def starts(service):
    return sorted(file.name.split("-")[1] for file in service.state.glob("buckets/out/start-*"))


def check_nothing_is_lost(service, job, seen):
    """`seen` is what the log had before the trouble."""
    done = steps(service, job)
    assert set(seen) <= set(done)
    assert len(set(done)) == len(done)
    for _, rank, step in map(str.split, done):
        assert (service.state / f"buckets/out/step-{rank}-{step}").read_text() == f"{step}\n"


def test_a_short_cut_and_a_killed_service_cost_nothing(service):
    job = hold(service, 1, STEPS)
    await_more_steps(service, job)
    head = (service.state / "ray/node.pid").read_text()
    service.boxes.control("link", 1, "down")
    time.sleep(3)
    seen = steps(service, job)
    service.kill_service()
    service.boxes.control("link", 1, "up")
    await_more_steps(service, job)
    assert "restarting" not in release(service, job)
    assert starts(service) == ["box1", "box2"]
    check_nothing_is_lost(service, job, seen)
    for rank in "01":
        own = [int(line.split()[2]) for line in steps(service, job) if line.split()[1] == rank]
        assert own == list(range(1, len(own) + 1))
    assert (service.state / "ray/node.pid").read_text() == head


@pytest.mark.parametrize("trouble", ["cut", "crash"])
def test_a_lost_machine_is_named_and_its_job_is_retried_and_it_comes_back(service, trouble):
    boxes = service.boxes
    job = hold(service, 1, STEPS)
    await_more_steps(service, job)
    seen = steps(service, job)
    boxes.control(*(["link", 1, "down"] if trouble == "cut" else ["crash", 1]))
    service.await_log(job, "started", 4, seconds=120)
    assert service.machines() == {"box0": "drained", "box1": "lost", "box2": "ready"}
    assert "The machine box1 is lost." in service.log(job)

    if trouble == "cut":
        boxes.control("link", 1, "up")
    else:
        boxes.shell(1, "shunter join")
    service.await_machine("box1", "ready")
    assert "(retry 1 of 3)" in release(service, job)
    assert starts(service) == ["box1", "box2", "box2", "box2"]
    check_nothing_is_lost(service, job, seen)
    wait_for(lambda: not processes_with(f"{boxes.folder}/home/.local/state/shunter/ray/work/"))


def test_a_machine_drains_and_leaves_while_jobs_run(service):
    boxes = service.boxes
    script = f"trap 'hostname > saved; exit 1' TERM; cat saved; {HOLD} & wait"
    service("machines", "drain", "box2")
    job = hold(service, script=script)
    assert "has 1 replica left" in service("machines", "drain", "box1").stderr
    waiting = service.submit(service.pool("hostname"))
    assert "waits for machines" in service("jobs", "describe", waiting).stdout
    assert service.machines() == {"box0": "drained", "box1": "draining", "box2": "drained"}
    service("machines", "resume", "box2")
    service.wait(waiting)
    assert service.output(waiting) == ["box2"]

    assert "Replicas are running here" in boxes.shell(1, "shunter leave", status=1).stderr
    boxes.shell(1, "shunter leave --now")
    service.await_log(job, "started", 2)
    log = release(service, job)
    assert "The machine box1 has left." in log
    assert "preemption 1 of" in log
    assert kept(service, job) == {"workerpool0-0/saved": "box1\n"}
    assert "box1" not in service.machines()
    assert not (boxes.home(1) / ".local/state/shunter/ray/keys.json").exists()


def test_gpus_are_handed_out_once_and_a_gang_starts_whole(service):
    put(service, "word")
    assert len(service.json("status")["gpus"]) == 4
    show = service.pool(f"echo $(hostname):$CUDA_VISIBLE_DEVICES; {HOLD}", machine=T4)
    first = service.submit(show, {**show, "replicaCount": 2})
    service.await_log(first, "started", 3)
    second = service.submit(show, show)
    without = service.run(service.pool("echo [$CUDA_VISIBLE_DEVICES]"))
    assert without.stdout.endswith("[]\n")
    assert service.output(second) == []
    release(service, first)
    given = {line for line in service.output(first) if ":" in line}
    assert len(given) == 3
    assert given < {"box1:3", "box1:5", "box2:0", "box2:1"}
    assert release(service, second).count("started") == 2


def test_groups_are_persistent_resources(service):
    put(service, "word")
    said = service.python(GROUPS_BY_SDK).stdout.splitlines()
    assert said[:2] == ["['big', 'default']", "RUNNING [('box2', 2)]"]
    assert service.wait("on-big")["state"] == "JOB_STATE_SUCCEEDED"
    assert (service.state / "buckets/out/where").read_text() == "box2\n"
    assert "no effect" not in service.log("on-big")
    refused = service.run(service.pool("true"), persistentResourceId="bog", status=2)
    assert "Choose big or default" in refused.stderr


def test_the_head_stays_for_live_jobs_and_machines_return_to_the_next(service):
    gate = Gate()
    job = hold(service, script=gate.script)
    service("stop")
    assert processes_with(f"{service.state}/ray/ray_node.py")
    gate.open()
    assert service.wait(job)["state"] == "JOB_STATE_SUCCEEDED"
    service("stop")
    wait_for(lambda: not processes_with(f"{service.state}/"))
    assert service.machines()["box0"] == "drained"
    for name in ("box1", "box2"):
        service.await_machine(name, "ready")
    service.run(service.pool("true"), service.pool("true"))


def test_a_head_that_dies_starts_again_and_its_job_is_retried(service):
    job = hold(service)
    keeper = (service.state / "ray/node.pid").read_text()
    signal_all(processes_with(f"gcs_server --log_dir=/proc/{keeper}/"))
    service.await_log(job, "started", 2, seconds=200)
    assert "Ray's head has started again." in release(service, job)


def test_joining_takes_a_join_token_and_a_name_that_is_free(service):
    boxes = service.boxes
    line = service("machines", "add").stdout.strip()
    assert "already joined" in boxes.shell(1, line, status=1).stderr
    boxes.shell(1, "shunter leave")
    assert "already called box2" in boxes.shell(1, line + " --name=box2", status=1).stderr
    wrong = re.sub(r"join\.\d+", "join.9000000000", line)
    assert "not a join token" in boxes.shell(1, wrong, status=1).stderr
    member = service("tokens", "create", "ada").stdout.strip()
    for verb in ("join", "invite"):
        url = f"https://10.77.0.1:8443/shunter/v1/machines:{verb}"
        post = f"curl -ks -d {{}} -H 'Authorization: Bearer {member}' {url}"
        assert json.loads(boxes.shell(1, post).stdout)["error"]["code"] in (401, 403)


def test_an_ordinary_user_joins_in_the_foreground_and_a_lost_machine_is_forgotten(service):
    boxes = service.boxes
    boxes.control("crash", 2)
    boxes.shell(1, "shunter leave")
    # As on most machines, where all users may open it.
    fuse = "mknod -m 666 /dev/shm/fuse c 10 229 && mount --bind /dev/shm/fuse /dev/fuse"
    boxes.shell(1, f"{fuse} && chown -R nobody . && chmod 1777 /tmp")
    join = service("machines", "add").stdout.strip()
    line = shlex.quote(f"echo $$ > pid; exec env {join} --foreground")
    user = "setpriv --reuid=nobody --regid=nogroup --clear-groups"
    boxes.shell(1, f"setsid -f {user} sh -c {line} </dev/null >/tmp/join.log 2>&1")
    service.await_machine("box1", "ready")
    service.await_machine("box2", "lost")
    service("machines", "forget", "box2")
    assert service.machines() == {"box0": "drained", "box1": "ready"}

    put(service, "word")
    service.run(service.pool("id -un > /gcs/out/user"))
    assert (service.state / "buckets/out/user").read_text() == "nobody\n"
    boxes.shell(1, "kill $(cat pid)")
    wait_for(lambda: "box1" not in service.machines())


def test_a_members_job_has_neither_rays_keys_nor_those_of_whoever_joined(service):
    service("machines", "resume", "box0")
    member = service("tokens", "create", "ada").stdout.strip()
    fingerprint = service.json("status")["fingerprint"]
    service("login", "https://10.77.0.1:8443", "--fingerprint", fingerprint, input=member)
    folders = [service.state / "ray", service.boxes.folder / "home/.local/state/shunter/ray"]
    look = """
        import os, socket, sys
        files = [f"{folder}/{name}" for folder in sys.argv[1:] for name in ("token", "keys.json")]
        names = [name for name in os.environ if name.startswith(("RAY_", "HF_", "SHUNTER_TICKET"))]
        print(socket.gethostname(), [file for file in files if os.access(file, os.R_OK)], names)
    """
    pool = service.pool(python(look), args=list(map(str, folders)))
    job = service.job_file(pool, {**pool, "replicaCount": 2})
    said = service("--target=10.77.0.1", "run", job).stdout
    assert sorted(re.findall(r"box\d .*", said)) == [f"box{box} [] []" for box in range(3)]


def test_a_stored_secret_is_masked_in_a_log_that_comes_from_another_machine(service):
    script = """
        url=https://secretmanager.googleapis.com/v1/projects/local-project/secrets
        call() { curl -sf -H "Authorization: Bearer $SHUNTER_TOKEN" "$@"; }
        call -o /dev/null -d {} "$url?secretId=key"
        call -o /dev/null -d '{"payload": {"data": "d2FsbnV0Nw=="}}' $url/key:addVersion
        echo "it is $(call $url/key/versions/1:access | grep -o 'd2F[^"]*' | base64 -d)."
    """
    assert "it is *******." in service.run(service.pool(script)).stdout


def test_no_port_of_rays_answers_without_its_keys(service):
    boxes = service.boxes
    job = hold(service, 1)
    answers = {}
    for box in range(3):
        listing = subprocess.check_output([*boxes.prefix(box), "ss", "-Hltnp"], text=True)
        for port, program in re.findall(r':(\d+) .*users:\(\("([^"]+)"', listing):
            if not program.startswith(("shunter", "gcsfuse")):
                knock = [*boxes.prefix(0), "python3", "-c", KNOCK, f"10.77.0.{box + 1}", port]
                answers[program, box, port] = subprocess.check_output(knock, text=True).strip()
    programs = {program[:11] for program, _, _ in answers}
    assert programs >= {"gcs_server", "raylet", "ray::Replic", "ray::Runtim"}
    assert set(answers.values()) == {"refuses", "HTTP/1.1 401"}, answers
    # That process would ask the clouds' metadata servers, and report to Ray's makers.
    logs = [file.name for file in service.state.glob("ray/session/session_2*/logs/*")]
    assert "gcs_server.out" in logs
    assert "dashboard.log" not in logs

    # The token is checked too, and not only the certificate.
    keys = service.state / "ray"
    variables = {
        "RAY_USE_TLS": "1",
        "RAY_TLS_CA_CERT": keys / "authority.pem",
        "RAY_TLS_SERVER_CERT": keys / "certificate.pem",
        "RAY_TLS_SERVER_KEY": keys / "certificate.key",
        "RAY_AUTH_MODE": "token",
    }
    head = json.loads((keys / "node.json").read_text())["head"]
    ask = f"import ray; ray._raylet.GcsClient(address={head!r}).internal_kv_get(b'a', timeout=30)"
    for token, status in (((keys / "token").read_text(), 0), ("wrong", 1)):
        environment = {**service.environment, **variables, "RAY_AUTH_TOKEN": token}
        command = [*boxes.prefix(0), RAY / "python", "-c", ask]
        run = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert run.returncode == status, run.stderr
    assert "Authentication" in run.stderr
    release(service, job)
