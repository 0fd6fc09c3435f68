"""The Kubernetes executor, on a real cluster of one node, and at the end of two."""

import json
import re
import time

import pytest
from contract import HOLD, MEET, Contract, failure, hold, kept, put, reducers, release
from deployed import Deployed
from engines import BASE, check_unusual_state_path, derive_image, running_bed, services_in
from harness import python, wait_for, write_files
from registries import LOGIN, OPEN, WITH_PASSWORD, WITH_TOKEN, Registries, version_run
from remote_contract import Gate, give_gcsfuse

SMALL = [{"cpus": 0, "memoryGb": 1}]


def gpus(count):
    accelerator = {"acceleratorType": "NVIDIA_TESLA_T4", "acceleratorCount": count}
    return {"machineType": "n1-standard-4", **accelerator}


@pytest.fixture(scope="module")
def bed():
    with running_bed("kubernetes") as made:
        yield made


@pytest.fixture(scope="module")
def registries(bed):
    return Registries(bed)


@pytest.fixture
def make(bed, folder):
    with services_in(folder, bed, BASE, {"executor": "kubernetes"}) as maker:
        yield maker


@pytest.fixture
def service(make):
    return make()


@pytest.fixture
def leftovers(bed):
    return lambda: bed("kubectl", "get", "jobs,pods,services", "-l", "shunter/attempt").stdout


@pytest.fixture
def objects(bed):
    """Applies objects, and deletes them after the test."""
    applied = []

    def apply(*items):
        applied.append(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
        bed("kubectl", "apply", "-f-", input=applied[-1])

    yield apply
    for text in reversed(applied):
        bed("kubectl", "delete", "-f-", "--ignore-not-found", "--wait=false", input=text)


def items(bed, kind, label="shunter/attempt"):
    listing = bed("kubectl", "get", kind, "-l", label, "-ojson").stdout
    return json.loads(listing)["items"]


def only_pod(bed, job):
    """By its label, since an earlier test's pods may still be ending."""
    (pod,) = items(bed, "pods", f"shunter/attempt=j{job.split('/')[-1]}-1")
    return pod


def test_an_nfs_mount_is_a_volume_of_the_pod(service, bed):
    share = {"server": "127.0.0.1", "path": "/exports/data", "mountPoint": "data"}
    job = service.submit({**service.pool("true"), "nfsMounts": [share]})
    wait_for(lambda: items(bed, "pods", f"shunter/attempt=j{job.split('/')[-1]}-1"))
    spec = only_pod(bed, job)["spec"]
    (volume,) = (volume for volume in spec["volumes"] if "nfs" in volume)
    assert volume["nfs"] == {"server": "127.0.0.1", "path": "/exports/data"}
    mount = {"name": volume["name"], "mountPath": "/mnt/nfs/data"}
    assert mount in spec["containers"][0]["volumeMounts"]
    service("jobs", "cancel", job)


def gpu_holder(count):
    container = {
        "name": "holder",
        "image": BASE,
        "imagePullPolicy": "Never",
        "command": ["sleep", "600"],
        "resources": {"limits": {"nvidia.com/gpu": count}},
    }
    spec = {"containers": [container], "terminationGracePeriodSeconds": 0}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "holder"}, "spec": spec}


def definition(group, version, kind):
    """A kind of object with no controller behind it."""
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    served = {"name": version, "served": True, "storage": True}
    plural = kind.lower() + "s"
    approval = {"api-approved.kubernetes.io": "unapproved, for a test"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}", "annotations": approval},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [served | {"schema": {"openAPIV3Schema": schema}}],
        },
    }


class TestKubernetes(Contract):
    @pytest.fixture
    def roomy(self, make):
        return make(resources=SMALL)


def test_with_no_volume_a_job_outlasts_the_service_and_leaves_nothing(bed, make):
    """`./dev examples` has the whole contract so, on two nodes."""
    service = give_gcsfuse(make(kubernetes={"hostPath": False}, resources=SMALL))
    gate = Gate()
    job = hold(service, script=f"{gate.script}; seq 50000; echo weights | tee /gcs/out/model last")
    pod = only_pod(bed, job)["spec"]
    assert not [volume for volume in pod["volumes"] if "hostPath" in volume]
    assert "securityContext" not in pod["containers"][0]
    service.kill_service()
    gate.open()
    assert service.wait(job)["state"] == "JOB_STATE_SUCCEEDED"
    assert service.output(job) == ["started", *map(str, range(1, 50001)), "weights"]
    assert (service.state / "buckets/out/model").read_text() == "weights\n"
    assert kept(service, job) == {"workerpool0-0/last": "weights\n"}
    wait_for(lambda: not items(bed, "jobs,pods,secrets"))


def test_a_gang_is_indexed_jobs_behind_a_headless_service(bed, service):
    put(service, "word")
    script = "getent hosts $(uname -n); df -BM /dev/shm | tail -n 1; " + HOLD
    job = service.submit(service.pool(script), service.pool(script, 2, gpus(2)))
    service.await_log(job, "started", 3)
    (headless,) = items(bed, "services")
    assert headless["spec"]["clusterIP"] == "None"
    first, second = (one["spec"] for one in items(bed, "jobs"))
    assert (first["completionMode"], first["completions"], second["parallelism"]) == (
        "Indexed",
        1,
        2,
    )
    limits = second["template"]["spec"]["containers"][0]["resources"]["limits"]
    assert limits == {"memory": "15Gi", "nvidia.com/gpu": "2"}
    log = release(service, job)
    assert log.count(f".{headless['metadata']['name']}.default.svc") == 3
    sizes = [line.split()[1] for line in service.output(job) if line.endswith("/dev/shm")]
    assert min(int(size.removesuffix("M")) for size in sizes) > 1000


def test_a_pod_gets_nvidias_runtime_and_driver_or_fails_before_its_code(bed, make, folder):
    template = folder / "pod.yaml"
    template.write_text("spec: {}")
    service = make(kubernetes={"podTemplate": str(template)}, resources=SMALL)
    own = [{"name": "LD_LIBRARY_PATH", "value": "/own"}]
    pool = service.pool('echo "$LD_LIBRARY_PATH"', 1, gpus(1), env=own)
    assert service.run(pool).stdout.endswith(" /own:/usr/local/nvidia/lib64\n")
    template.write_text("spec: {runtimeClassName: null}")
    run = service.run(service.pool("echo ran"), pool, status=1)
    assert re.search("/dev/nvidiactl is missing.*RuntimeClass `nvidia`", run.stderr)
    assert run.stdout == ""


def test_a_large_machine_is_capped_and_a_tpu_is_asked_for(bed, service):
    put(service, "word")
    job = service.submit(
        service.pool(HOLD, 1, {"machineType": "ct6e-standard-4t", "tpuTopology": "2x2"})
    )
    service.await_log(job, "started")
    pod = only_pod(bed, job)
    assert pod["spec"]["containers"][0]["resources"]["limits"]["google.com/tpu"] == "4"
    assert "ct6e-standard-4t has 90 CPUs" in release(service, job)


@pytest.mark.parametrize("registry", [OPEN, WITH_TOKEN])
def test_the_images_entry_point_is_run(service, registries, registry):
    def said(**container):
        pool = service.pool([], imageUri=f"{registry}/trainer:entry", **container)
        return service.run(pool).stdout.strip()

    entry = ["sh", "-c", 'echo entry $PWD $(cat /version) $RANK "$@"', "sh"]
    registries.push("entry", "one", Entrypoint=entry, Cmd=["default"], WorkingDir="/root")
    assert said().endswith("entry /root one 0 default")
    assert said(args=["$$a", "$(MASTER_PORT)"]).endswith("entry /root one 0 $$a 2222")
    # The node has the first build, whose entry point is another.
    registries.push("entry", "two", Entrypoint=["/sbin/ldconfig"])
    assert "--verbose" in said(args=["--help"])


def test_an_entry_point_that_cannot_be_read_never_runs(bed, service, registries):
    derive_image(bed, "localhost/entry:1", {"Entrypoint": ["touch", "/gcs/out/ran"]})
    registries.push("private", Entrypoint=["touch", "/gcs/out/ran"])
    put(service, "word")
    for image in ("localhost/entry:1", f"{WITH_PASSWORD}/trainer:private", f"{OPEN}/absent:1"):
        assert "containerSpec.command" in failure(service, service.pool([], imageUri=image))
    assert not (service.state / "buckets/out/ran").exists()


@pytest.mark.parametrize("holder", ["template", "account"])
def test_pull_secrets_open_the_registry(make, registries, objects, folder, holder):
    registries.push(holder, holder, Entrypoint=["sh", "-c", "echo $(cat /version) $RANK"])
    logins = {".dockerconfigjson": json.dumps({"auths": {WITH_PASSWORD: LOGIN}})}
    named = {"apiVersion": "v1", "metadata": {"name": holder}}
    spec = {"imagePullSecrets": [{"name": holder}]}
    secret = {"kind": "Secret", "type": "kubernetes.io/dockerconfigjson", "stringData": logins}
    objects(named | secret, named | spec | {"kind": "ServiceAccount"})
    template = {"spec": spec if holder == "template" else {"serviceAccountName": holder}}
    (folder / "pod.yaml").write_text(json.dumps(template))
    service = make(kubernetes={"podTemplate": str(folder / "pod.yaml")})
    pool = service.pool([], imageUri=f"{WITH_PASSWORD}/trainer:{holder}")
    assert service.run(pool).stdout.endswith(f"{holder} 0\n")


def test_latest_follows_its_registry_and_an_image_of_the_node_alone_runs(bed, service, registries):
    for version in ("first", "second"):
        registries.push("latest", version)
        assert version_run(service, f"{OPEN}/trainer")[0] == version
    derive_image(bed, f"{OPEN}/unpushed:latest", {})
    said = service.run(service.pool("true", imageUri=f"{OPEN}/unpushed")).stderr
    assert "cannot be pulled, so a node's own copy runs" in said
    message = failure(service, service.pool("true", imageUri=f"{OPEN}/absent"))
    assert f"does not have the image {OPEN}/absent" in message


def test_packages_are_installed_for_the_build_that_really_runs(bed, service):
    write_files(service.work, {"train.py": "import os; print(os.environ['SHUNTER_IMAGE_DIGEST'])"})
    digests = []
    for build in ("1", "2"):
        derive_image(bed, "localhost/rebuilt:1", {"Labels": {"build": build}})
        run = service("run", "train.py", "--image", "localhost/rebuilt:1")
        digests.append(run.stdout.split()[-1])
    assert digests[0] != digests[1]
    assert all(digest.startswith("sha256:") for digest in digests)


@pytest.mark.parametrize("change", ["context", "namespace", "kubeconfig"])
def test_a_job_is_followed_in_the_context_that_has_it(bed, make, folder, leftovers, change):
    config = json.loads(bed("kubectl", "config", "view", "--raw", "--flatten", "-ojson").stdout)
    file = folder / "kubeconfig"
    file.write_text(json.dumps(config))
    service = make(resources=SMALL)
    service.command[-1:-1] = ["env", f"KUBECONFIG={file}:{folder}/next"]
    job = hold(service)
    service("stop")
    (own,) = config["contexts"]
    other = {"name": "other", "context": own["context"] | {"namespace": "kube-public"}}
    if change == "namespace":
        own["context"] = other["context"]
    else:
        config |= {"contexts": [own, other], "current-context": "other"}
    if change == "kubeconfig":
        file.unlink()
        file = folder / "next"
    file.write_text(json.dumps(config))
    later = hold(service)
    assert "pod/" in bed("kubectl", "get", "pods", "-nkube-public", "-oname").stdout
    # Longer than the service gives a missing Job to appear.
    time.sleep(4)
    for name in (job, later):
        assert release(service, name).count("started") == 1
    if change == "kubeconfig":
        assert "submitted in another context" in service.log(job)
        bed("kubectl", "delete", "jobs", "-l", "shunter/attempt")
    wait_for(lambda: not leftovers())


def test_a_colon_and_a_comma_in_the_state_path(make):
    check_unusual_state_path(make)


def test_a_job_that_names_no_machine_has_no_memory_limit(bed, service):
    put(service, "word")
    job = service("submit", "--image", BASE, "--", "sh", "-c", HOLD).stdout.strip()
    service.await_log(job, "started")
    resources = only_pod(bed, job)["spec"]["containers"][0]["resources"]
    assert ("memory" in resources["requests"], "limits" in resources) == (True, False)
    release(service, job)


def test_a_pod_template_and_rules_shape_the_pods(bed, make, folder):
    (folder / "pod.yaml").write_text("""
        metadata: {annotations: {team: "7"}}
        spec:
          containers:
          - name: replica
            env: [{name: SITE, value: north}]
            volumeMounts: [{name: extra, mountPath: /extra}]
          volumes: [{name: extra, emptyDir: {}}]
    """)
    rule = {"machineType": "n1-*", "cpus": 1, "nodeSelector": {"kubernetes.io/hostname": "bed"}}
    service = make(
        kubernetes={"podTemplate": str(folder / "pod.yaml")}, resources=[rule | {"memoryGb": 1}]
    )
    job = hold(service, script="echo $SITE > /extra/a; cat /extra/a; " + HOLD)
    pod = only_pod(bed, job)
    assert pod["metadata"]["annotations"]["team"] == "7"
    assert pod["spec"]["nodeSelector"] == rule["nodeSelector"]
    assert pod["spec"]["containers"][0]["resources"]["requests"] == {"cpu": "1", "memory": "1Gi"}
    assert "north" in release(service, job)
    (folder / "pod.yaml").write_text("spec: {nodeSelecter: {a: b}}")
    assert 'unknown field "spec.template.spec.nodeSelecter"' in failure(
        service, service.pool("true")
    )


def test_what_cannot_run_is_told_with_its_cause(make):
    service = make()
    assert "needs an image" in failure(service, service.pool("true", imageUri="host"))
    two = [service.pool("true", 1, gpus(4))] * 2
    assert "2 replicas with 4 nvidia.com/gpu each, and the cluster has room for 1" in failure(
        service, *two
    )
    message = failure(service, service.pool("true", imageUri="localhost/absent:1"))
    assert "does not have the image localhost/absent:1" in message
    small = make(resources=[{"cpus": 0, "memoryGb": 0.125}])
    assert "ran out of memory" in failure(small, small.pool(["python3", "-c", "b'x' * 2**29"]))


def test_nothing_runs_until_the_whole_gang_can(bed, make, objects):
    objects(gpu_holder(2))
    bed("kubectl", "wait", "--for=condition=Ready", "pod/holder")
    service = make(kubernetes={"startDeadline": "3s"})
    pools = [service.pool("echo ran; sleep 0.5", 1, gpus(2))] * 2
    jobs = [service.submit(*pools, scheduling={"disableRetries": True}) for _ in range(2)]
    service.await_log(jobs[0], "Insufficient nvidia.com/gpu")
    service.await_log(jobs[1], "waits for an earlier one")
    service.await_log(jobs[0], "Only 1 of its 2 pods had a node")
    assert service.output(jobs[0]) == []
    bed("kubectl", "delete", "pod/holder")
    for job in jobs:
        assert service.wait(job)["state"] == "JOB_STATE_SUCCEEDED"
        assert service.output(job) == ["ran"] * 2


def test_an_eviction_restarts_the_job_and_a_deleted_job_ends_it(bed, make):
    service = make(resources=SMALL)
    job = hold(service, script="trap 'exit 0' TERM; " + HOLD)
    name = only_pod(bed, job)["metadata"]["name"]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    path = f"/api/v1/namespaces/default/pods/{name}/eviction"
    bed("kubectl", "create", "--raw", path, "-f-", input=json.dumps(eviction))
    service.await_log(job, "started", 2)
    assert "restarting the whole job (preemption 1 of 6)" in service.log(job)
    bed("kubectl", "delete", "jobs", "-l", "shunter/attempt")
    assert "deleted from outside shunter" in service.wait(job)["error"]["message"]
    assert service.output(job).count("started") == 2


def test_an_outage_is_told_and_neither_fails_nor_repeats_a_job(bed, make):
    service = make(resources=SMALL)
    running = hold(service)
    with bed.outage("kube-apiserver"):
        waiting = service.submit(service.pool("echo once"))
        for job in (running, waiting):
            service.await_log(job, "Kubernetes does not answer")
    assert service.wait(waiting)["state"] == "JOB_STATE_SUCCEEDED"
    assert service.output(waiting) == ["once"]
    assert release(service, running).count("started") == 1


@pytest.mark.parametrize("way", ["plugin", "files"])
def test_a_kubeconfig_as_clouds_and_people_write_it(bed, make, folder, way):
    config = json.loads(bed("kubectl", "config", "view", "--raw", "--flatten", "-ojson").stdout)
    token = config["users"][0]["user"].pop("token")
    if way == "plugin":
        answer = json.dumps({"status": {"token": token}})
        plugin = {
            "command": "sh",
            "args": ["-c", 'echo "$A"'],
            "env": [{"name": "A", "value": answer}],
        }
        config["users"][0]["user"] = {"exec": plugin}
    else:
        (folder / "token").write_text(token + "\n")
        config["users"][0]["user"] = {"tokenFile": "token"}
    config["current-context"] = "gone"
    (folder / "kubeconfig").write_text(json.dumps(config))
    wrong = make(kubernetes={"kubeconfig": str(folder / "kubeconfig")})
    assert 'no context "gone". It has: bed' in wrong("serve", status=1).stderr
    service = make(kubernetes={"kubeconfig": str(folder / "kubeconfig"), "context": "bed"})
    assert "Kubernetes at https://10.96.0.1, namespace default; 1 node" in service("doctor").stdout


def test_kueue_is_given_whole_gangs(bed, make, objects):
    """Kueue itself is not here, so the test admits the job in its place."""
    objects(
        definition("kueue.x-k8s.io", "v1beta1", "LocalQueue"),
        definition("jobset.x-k8s.io", "v1alpha2", "JobSet"),
    )
    bed("kubectl", "wait", "--for=condition=Established", "crd", "--all")
    queue = {"apiVersion": "kueue.x-k8s.io/v1beta1", "kind": "LocalQueue"}
    objects(queue | {"metadata": {"name": "research"}})
    service = make(resources=SMALL)
    job = service.submit(service.pool("echo ran"))
    service.await_log(job, "waits for Kueue")
    (held,) = items(bed, "jobs")
    assert held["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] == "research"
    bed("kubectl", "patch", "job", held["metadata"]["name"], "-p", '{"spec": {"suspend": false}}')
    assert service.wait(job)["state"] == "JOB_STATE_SUCCEEDED"

    job = service.submit(service.pool("true"), service.pool("true", 2), reducers(1))
    (whole,) = wait_for(lambda: items(bed, "jobsets"))
    assert whole["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] == "research"
    parts = whole["spec"]["replicatedJobs"]
    assert [part["template"]["spec"]["completions"] for part in parts] == [3, 1]
    service("jobs", "cancel", job)
    wait_for(lambda: not items(bed, "jobsets"))


def test_the_deployed_service_runs_a_job_and_is_replaced_under_it(bed, make, objects, folder):
    Deployed(bed, objects, folder).run_a_job_through_a_replacement(make())


def test_calls_do_not_grow_with_the_queue(bed, make, objects):
    # A quota of no pods keeps the jobs queued without 200 pods for the bed to carry.
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "none"}}
    objects(quota | {"spec": {"hard": {"pods": "0"}}})
    service = make()
    first = service.submit(service.pool("true"))
    service.await_log(first, "exceeded quota")
    service.submit_many(199, service.pool("true"))
    wait_for(lambda: len(items(bed, "jobs")) == 200)
    time.sleep(3)
    before = service.metric("shunter_engine_calls_total")
    time.sleep(4)
    # Each of three watches may be renewed.
    assert service.metric("shunter_engine_calls_total") - before <= 3
    assert service.metric('shunter_jobs{state="pending"}') == 200


def test_pods_without_gpus_are_sized_for_the_small_node_and_meet_the_large_one(bed, make):
    """It comes last, since the node stays. `./dev examples` has the whole contract on two."""
    bed.extend()
    bed("kubectl", "taint", "node", "bed", "nvidia.com/gpu=present:NoSchedule")
    service = make(kubernetes={"hostPath": True})
    put(service, "word")
    large = {"machineType": "n1-highcpu-96"}
    service.run(service.pool(python(MEET), 1, gpus(1)), service.pool(python(MEET), 2, large))
    assert (service.state / "buckets/out/heard").read_text() == "1 2"
