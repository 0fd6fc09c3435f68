"""What a member's job is given by podman, docker, Slurm, Apptainer and Kubernetes."""

import pytest
from contract import package_pool
from engines import BASE, CACHE, running_bed, services_in
from teams import team_of

IMAGE = "example.org/trainer:1"
# The bed, the service's configuration, its user, and the image.
ENGINES = {
    "podman": (
        "containers",
        {"executor": "container", "container": {"engine": "podman"}},
        None,
        BASE,
    ),
    "docker": (
        "containers",
        {"executor": "container", "container": {"engine": "docker"}},
        None,
        BASE,
    ),
    "slurm": ("slurm", {"executor": "slurm", "slurm": {"poll": "1s"}}, "trainer", "host"),
    "apptainer": (
        "slurm",
        {
            "executor": "slurm",
            "slurm": {"poll": "1s"},
            "images": [{"match": IMAGE, "image": f"docker-archive:{CACHE}/base.tar"}],
        },
        "trainer",
        IMAGE,
    ),
    "kubernetes": ("kubernetes", {"executor": "kubernetes"}, None, BASE),
}


@pytest.mark.parametrize("engine", ENGINES)
def test_a_members_job_has_its_own_files_and_the_shared_buckets(folder, engine):
    name, config, user, image = ENGINES[engine]
    with running_bed(name) as bed, services_in(folder, bed, image, config, user=user) as make:
        owner = make()
        with team_of(owner) as member:
            ada, bob = member("ada"), member("bob")
            bob("storage", "cp", "-", "gs://bobs/word", input="mine")
            bob("storage", "private", "gs://bobs")
            ada("storage", "cp", "-", "gs://out/word", input="hello")
            script = f"""
                cat /gcs/out/word; echo
                for path in '{owner.state}/token' '{owner.work}' /gcs/bobs; do
                  if test -e "$path"; then echo "sees $path"; fi
                done
                for path in /gcs/new '{owner.state}'/attempts/*/order.json; do
                  if touch "$path" 2>/dev/null; then echo "writes $path"; fi
                done
                if grep -qs 'serv[e].--listen' /proc/[0-9]*/cmdline; then echo "sees others"; fi
                touch /tmp/own /gcs/out/$RANK
                until test -e /gcs/out/1; do sleep 0.05; done
            """
            job = ada.submit(ada.pool(script), ada.pool(script))
            assert ada.wait(job)["state"] == "JOB_STATE_SUCCEEDED", ada.log(job)
            assert ada.output(job) == ["hello"] * 2
            assert "from a package" in ada.run(package_pool(ada, "print('from a package')")).stdout
            assert [cache.name[:7] for cache in owner.state.glob("environments/*")] == ["member-"]
            if image != "host":
                archive = ada.pool("true", imageUri=f"docker-archive:{CACHE}/base.tar")
                assert "names a file" in ada.run(archive, status=1).stderr
