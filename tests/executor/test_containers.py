"""The container executor, on real podman and docker. docker's service is not root's."""

import json
import os

import pytest
from contract import HOLD, MEET, Contract, failure, hold, put, release
from engines import (
    BASE,
    REGISTRY,
    check_unusual_state_path,
    rootless_service,
    running_bed,
    services_in,
)
from gpus import install_cards
from harness import python, signal_all, wait_for, write_files
from registries import OPEN, Registries, version_run

ENTRY = "localhost/entry:1"
PREBUILT = "us-docker.pkg.dev/vertex-ai/training/tf-cpu.2-17.py310:latest"
T4 = {"machineType": "n1-standard-4", "acceleratorType": "NVIDIA_TESLA_T4", "acceleratorCount": 1}


@pytest.fixture(scope="module")
def bed(tmp_path_factory):
    with running_bed("containers") as made:
        made.start_registry()
        folder = tmp_path_factory.mktemp("image")
        dockerfile = f"""
            FROM {BASE}
            ENV FROM_IMAGE=yes LD_LIBRARY_PATH=/image/lib
            WORKDIR /root
            USER 1234
            ENTRYPOINT ["sh", "-c", "touch mine && echo entry $PWD $FROM_IMAGE \\"$@\\"", "sh"]
            CMD ["default"]
        """
        write_files(folder, {"Dockerfile": dockerfile})
        made("docker", "build", "-t", ENTRY, folder)
        made("podman", "build", "--layers=false", "-t", ENTRY, folder)
        yield made


@pytest.fixture(scope="module")
def registries(bed):
    return Registries(bed)


@pytest.fixture(params=["podman", "docker"])
def engine(request):
    return request.param


@pytest.fixture
def make(bed, folder, engine):
    user = {"user": 4321, "groups": ["docker"]} if engine == "docker" else {}
    config = {"executor": "container", "container": {"engine": engine}}
    with services_in(folder, bed, BASE, config, **user) as maker:
        yield maker


@pytest.fixture
def service(make):
    return make()


@pytest.fixture
def leftovers(bed, engine):
    ours = ["--quiet", "--filter", "label=shunter.attempt"]
    return lambda: (
        bed(engine, "ps", "--all", *ours).stdout + bed(engine, "network", "ls", *ours).stdout
    )


only_podman = pytest.mark.parametrize("engine", ["podman"])
only_docker = pytest.mark.parametrize("engine", ["docker"])


class TestContainers(Contract):
    pass


def test_command_and_arguments_follow_vertexs_rules(service):
    def said(**container):
        return service.run(service.pool([], imageUri=ENTRY, **container)).stdout.strip()

    assert said().endswith("entry /root yes default")
    assert said(args=["a", "$(RANK)"]).endswith("entry /root yes a 0")
    assert said(command=["echo", "own"]).endswith("own")
    assert said(command=["echo", "own"], args=["b"]).endswith("own b")


def test_a_replica_has_vertexs_name_much_shared_memory_and_the_images_paths(service):
    script = 'echo "$(uname -n) $MASTER_PORT $LD_LIBRARY_PATH $PATH $(df -BM /dev/shm | tail -n 1)"'
    first = service.pool(script, imageUri=ENTRY)
    name, port, libraries, path, _, size, *_ = (
        service.run(first, service.pool("true")).stdout.strip().split()[1:]
    )
    assert name.startswith("cmle-training-workerpool0-")
    assert (port, libraries, path) == ("2222", "/image/lib", "/usr/local/bin:/usr/sbin:/usr/bin")
    assert int(size.removesuffix("M")) > 1000


def test_an_image_is_pulled_once_and_a_missing_one_is_named(bed, service, engine):
    image = f"{REGISTRY}/pulled-by-{engine}:1"
    bed("sh", "-c", 'tar -hC /usr/bin -c catatonit | docker import - "$0"', image)
    bed("docker", "push", image)
    bed("docker", "rmi", image)
    # One static program is all that this image has.
    bare = service.pool(["/catatonit", "--version"], imageUri=image)
    first, second = (service.run(bare).stderr for _ in range(2))
    assert f"Pulling {image}" in first
    assert "blob" in first or "Digest" in first
    assert "Pulling" not in second
    message = failure(service, service.pool("true", imageUri=f"{REGISTRY}/absent:1"))
    assert f"does not have the image {REGISTRY}/absent:1" in message
    assert "manifest unknown" in message


def test_latest_follows_its_registry_and_another_tag_does_not(service, registries, engine):
    image = f"{OPEN}/trainer"
    for tag in ("latest", engine):
        registries.push(tag, "first")
        assert version_run(service, f"{image}:{tag}")[0] == "first"
        registries.push(tag, "second", created="2021-01-01T00:00:00Z")
    assert version_run(service, f"{image}:{engine}")[0] == "first"
    assert version_run(service, image)[0] == "second"
    registries.push("latest", "rolled-back")
    assert version_run(service, f"{image}:latest")[0] == "rolled-back"
    with registries.outage():
        version, said = version_run(service, image)
    assert (version, "cannot be pulled, so the copy" in said) == ("rolled-back", True)


@pytest.mark.parametrize("image", ["built-here", f"{OPEN}/unpushed", f"{OPEN}/trainer"])
def test_an_image_that_was_built_here_runs(bed, service, registries, engine, folder, image):
    registries.push("latest", "pushed")
    write_files(
        folder, {"image/Dockerfile": f"FROM {BASE}\nCOPY version /", "image/version": "own"}
    )
    bed(engine, "build", *["--layers=false"] * (engine == "podman"), "-t", image, folder / "image")
    try:
        assert [version_run(service, image)[0] for _ in range(2)] == ["own", "own"]
        built = bed(engine, "inspect", "--format={{.Id}}", image).stdout.strip().split(":")[-1]
        told = service.run(service.pool("echo $SHUNTER_IMAGE_DIGEST", imageUri=image)).stdout
        assert told.split()[-1] == f"sha256:{built}"
    finally:
        wait_for(lambda: bed(engine, "rmi", image, status=None).returncode == 0)


def put_before_podman(service, folder, script):
    write_files(folder, {"bin/podman": f'#!/bin/sh\n{script}\nexec /usr/bin/podman "$@"'})
    (folder / "bin/podman").chmod(0o755)
    service.environment["PATH"] = f"{folder}/bin:{service.environment['PATH']}"


@only_podman
@pytest.mark.parametrize("fault", ["sleep 7", "echo database is locked >&2; exit 125"])
def test_a_slow_or_failing_engine_is_not_taken_for_a_missing_image(bed, make, folder, fault):
    image = PREBUILT.replace("2-17", "2-16")
    bed("podman", "tag", BASE, image)
    once = f'if [ "$1" = image ] && mkdir "$0.once" 2>/dev/null; then {fault}; fi'
    service = make(executor="auto")
    put_before_podman(service, folder, once)
    service.run(service.pool("test ! -e /usr/bin/podman", imageUri=image))
    assert (folder / "bin/podman.once").exists()


@only_podman
@pytest.mark.parametrize("words", ["rm --force", "network rm"])
def test_a_removal_that_is_refused_once_is_repeated(service, folder, leftovers, words):
    refuse = 'mkdir "$0.once" 2>/dev/null && echo container state improper >&2 && exit 2'
    put_before_podman(service, folder, f'[ "$1 $2" = "{words}" ] && {refuse}')
    job = service.wait(service.submit(service.pool("true"), service.pool("true")))["name"]
    wait_for(lambda: not any(service.state.glob("attempts/*")))
    assert (folder / "bin/podman.once").exists()
    assert (leftovers(), "cannot remove" in service.log(job)) == ("", False)
    assert not any(service.state.glob("contexts/*"))


@only_podman
def test_a_removal_that_is_always_refused_is_given_up_and_told(bed, service, folder):
    put_before_podman(service, folder, '[ "$1" = rm ] && echo the disk is bad >&2 && exit 2')
    job = service.wait(service.submit(service.pool("true")))["name"]
    try:
        service.await_log(job, "cannot remove the job's containers. the disk is bad")
        wait_for(lambda: not any(service.state.glob("attempts/*")))
        assert not any(service.state.glob("contexts/*"))
    finally:
        bed("podman", "rm", "--force", f"shunter-j{job.split('/')[-1]}-1-workerpool0-0")


@pytest.fixture(params=["up", "down"])
def other_daemon(request, bed):
    address = "unix:///run/other.sock"
    if request.param == "up":
        places = [f"--data-root={bed.folder}/other", "--exec-root=/run/other", "-p/run/other.pid"]
        apart = ["--containerd-namespace=other", "--bridge=bed0", "--iptables=false"]
        containerd = "--containerd=/run/containerd/containerd.sock"
        bed.daemon("dockerd", f"-H{address}", containerd, "--oom-score-adjust=0", *places, *apart)
        wait_for(lambda: bed("docker", f"-H{address}", "info", status=None).returncode == 0)
    yield address
    signal_all(bed.processes(f"dockerd -H{address}"))


@only_docker
def test_a_job_is_followed_on_the_daemon_that_has_it(service, leftovers, other_daemon):
    job = hold(service)
    service("stop")
    service.command[-1:-1] = ["env", f"DOCKER_HOST={other_daemon}"]
    wait_for(lambda: service.metric("shunter_engine_calls_total") >= 2)
    log = release(service, job)
    assert (log.count("started"), "does not answer" in log) == (1, False)
    wait_for(lambda: not leftovers() and not any(service.state.glob("contexts/*")))


@only_podman
@pytest.mark.parametrize("text", ["", '{"a'])
def test_a_damaged_record_fails_its_job_alone(service, leftovers, text):
    damaged, sound = hold(service), hold(service)
    file = service.damage(f"contexts/j{damaged.split('/')[-1]}-*", text)
    assert f"{file} is damaged" in service.wait(damaged)["error"]["message"]
    assert service.output(damaged).count("started") == 1
    assert release(service, sound).count("started") == 1
    wait_for(lambda: not leftovers())


def test_a_colon_and_a_comma_in_the_state_path(make):
    check_unusual_state_path(make)


def test_only_a_machine_that_the_user_names_limits_memory(bed, service, engine):
    put(service, "word")
    for flags, limit in (([], 0), (["--machine-type", "n1-highcpu-16"], 14746 << 20)):
        job = service("submit", "--image", BASE, *flags, "--", "sh", "-c", HOLD).stdout.strip()
        service.await_log(job, "started")
        container = f"shunter-j{job.split('/')[-1]}-1-workerpool0-0"
        given = bed(engine, "inspect", "--format={{.HostConfig.Memory}}", container).stdout
        fits = limit < os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
        assert int(given) == limit * fits


def test_running_out_of_memory_is_named(make):
    service = make(resources=[{"machineType": "n1-*", "memoryGb": 0.125}])
    assert "ran out of memory" in failure(service, service.pool(python("x = b'x' * 2**29")))


def test_a_missing_program_is_named(service):
    assert 'Cannot run "trian"' in failure(service, service.pool(["trian"]))


def test_a_container_killed_from_outside_restarts_the_job(bed, service, engine):
    job = hold(service)
    bed(engine, "kill", bed(engine, "ps", "-q", "--filter=label=shunter.attempt").stdout.strip())
    service.await_log(job, "started", 2)
    assert "Its container was stopped from outside" in release(service, job)


@only_podman
def test_each_replica_gets_its_own_gpu(make):
    service = make(gpus=["0", "1"], container={})
    script = 'echo "gpu $RANK:$BED_GPU_0:$BED_GPU_1"; sleep 0.5'
    out = service.run(service.pool(script, 1, T4), service.pool(script, 1, T4)).stdout
    assert sorted(line.split()[-1] for line in out.splitlines()) == ["0:1:", "1::1"]


@only_podman
def test_a_container_that_gets_no_device_for_its_gpu_fails_before_its_code(service):
    install_cards(service, ["Tesla T4"])
    run = service.run(service.pool("echo ran", 1, T4), status=1)
    assert "/dev/nvidiactl is missing. Install NVIDIA's Container Toolkit" in run.stderr
    assert run.stdout == ""


@only_podman
def test_a_gpu_that_podman_cannot_name_is_asked_of_docker_or_explained(bed, make):
    edits = {"env": ["BED_GPU_2=1"], "additionalGids": [44]}
    devices = [{"name": "2", "containerEdits": edits}]
    newer = {"cdiVersion": "0.7.0", "kind": "nvidia.com/gpu", "devices": devices}
    bed("tee", "/etc/cdi/newer.json", input=json.dumps(newer))
    try:
        service = make(gpus=["2"], container={})
        # The bed's docker has no GPUs either, and these are its words.
        assert "could not select device driver" in failure(service, service.pool("true", 1, T4))
        bed("podman", "tag", BASE, "only-in-podman")
        message = failure(service, service.pool("true", 1, T4, imageUri="only-in-podman"))
        assert "no-additional-gids-for-device-nodes" in message
    finally:
        bed("rm", "/etc/cdi/newer.json")


def test_replicas_meet_on_rootless_podman(bed, folder):
    """`./dev examples` holds it to the whole contract."""
    bed.extend()
    with rootless_service(folder, bed) as service:
        put(service, "word")
        service.run(service.pool(python(MEET)), service.pool(python(MEET), 2))
        assert (service.state / "buckets/out/heard").stat().st_uid == service.state.stat().st_uid


@only_docker
def test_docker_says_why_it_has_no_gpu(make):
    service = make(gpus=["0"])
    assert "could not select device driver" in failure(service, service.pool("true", 1, T4))


@only_docker
def test_an_outage_is_told_and_neither_fails_nor_repeats_a_job(bed, service):
    running = hold(service)
    # docker stops a container whose start it has not finished reporting.
    wait_for(lambda: any(service.state.glob("attempts/*/submitted")))
    with bed.outage("dockerd"):
        waiting = service.submit(service.pool("true"))
        for job in (running, waiting):
            service.await_log(job, "Cannot connect to the Docker daemon")
        assert "docker" in service.json("status")["outages"]
        assert service.metric("shunter_engine_up") == 0
    assert service.wait(waiting)["state"] == "JOB_STATE_SUCCEEDED"
    assert release(service, running).count("started") == 1


@only_podman
def test_containers_are_chosen_for_images_and_processes_for_the_rest(bed, make):
    service = make(executor="auto", container={})
    where = "test -e /usr/bin/podman && echo host || { test -e /.dockerenv && echo docker; }"

    def place(image):
        return service.run(service.pool(where + " || echo podman", imageUri=image)).stdout.split()[
            -1
        ]

    bed("docker", "tag", BASE, "only-in-docker")
    places = [place(image) for image in (BASE, "only-in-docker", "host", PREBUILT)]
    assert places == ["podman", "docker", "host", "host"]
    bed("podman", "tag", BASE, PREBUILT)
    wait_for(lambda: place(PREBUILT) == "podman")
    mixed = failure(service, service.pool("true"), service.pool("true", imageUri="host"))
    assert "Give both an image, or neither" in mixed


@only_podman
def test_a_job_outlasts_a_change_of_executor(service):
    job = hold(service)
    service("stop")
    (service.work.parent / "config.yaml").write_text(json.dumps({"executor": "process"}))
    assert release(service, job).count("started") == 1


@only_podman
def test_linked_buckets_and_stray_output(make, folder):
    (folder / "data, raw").mkdir()
    service = make(buckets=[{"name": "data", "folder": str(folder / "data, raw")}])
    put(service, "word")
    said = service.run(service.pool("echo 1 > /gcs/data/a; mkdir -p gs://out; echo 2 > gs://out/b"))
    assert (folder / "data, raw/a").read_text() == "1\n"
    assert "Write to /gcs/out/" in said.stderr
    assert next(service.state.glob("buckets/*/workdir/*/*/gs:/out/b")).read_text() == "2\n"


def test_a_share_of_the_machine_is_in_the_container(service, bed):
    place = service.work / "share"
    place.mkdir()
    bed("mount", "-t", "tmpfs", "10.0.0.2:/exports", place)
    try:
        share = {"server": "10.0.0.2", "path": "/exports", "mountPoint": "data"}
        service.run({**service.pool("echo rows > /mnt/nfs/data/made"), "nfsMounts": [share]})
        assert bed("cat", place / "made").stdout == "rows\n"
    finally:
        bed("umount", "--lazy", place)


@pytest.mark.parametrize("engine", ["podman"])
def test_a_program_that_gives_up_root_starts_without_complaint(service):
    script = (
        "import subprocess; subprocess.run(['echo', 'started'], user=65534, cwd='/', check=True)"
    )
    assert service.run(service.pool(python(script))).stdout == "[workerpool0-0] started\n"
