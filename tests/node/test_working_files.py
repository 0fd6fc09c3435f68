"""What a job leaves in its working folder is kept, is its own, and can be fetched."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from harness import ROOT, UNTIL_GO, pool, wait_for, write_files
from tuning_jobs import PRELUDE

COUNT_RUNS = """
    import os, pathlib, sys
    runs = pathlib.Path(__file__).resolve().parent / "runs.txt"
    with runs.open("a") as file:
        file.write("x")
    print("run", len(runs.read_text()))
    if len(runs.read_text()) < int(sys.argv[1]):
        os.abort()
"""
INSTALLED = {
    "setup.py": "import setuptools; setuptools.setup(name='trainer', packages=['trainer'])",
    "trainer/__init__.py": "",
    "trainer/train.py": COUNT_RUNS,
}
PROJECTS = {
    "script": {"train.py": COUNT_RUNS},
    "package": {"trainer/__init__.py": "", "trainer/train.py": COUNT_RUNS},
    "installed": INSTALLED,
}


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in found}


def downloaded(shunter, job):
    shutil.rmtree(shunter.work / "got", ignore_errors=True)
    shunter("jobs", "download", job, "got")
    return files_in(shunter.work / "got")


def output_of(job):
    return job["jobSpec"]["baseOutputDirectory"]["outputUriPrefix"]


@pytest.fixture(params=["mounts", "no mounts"])
def service(request, make_shunter):
    """Root without this power, as in a container, has neither a sandbox nor overlays."""
    if request.param == "mounts":
        return make_shunter()
    if os.geteuid() != 0:
        pytest.skip("only root can give this power up")
    return make_shunter(wrapper=["setpriv", "--bounding-set=-sys_admin,-setfcap"])


@pytest.mark.parametrize("project", PROJECTS)
def test_a_checkpoint_beside_the_code_is_the_jobs_own_and_is_kept(service, project):
    write_files(service.work / "code", PROJECTS[project])
    first = service("run", "code", "--name", "first", "--", "2")
    assert "run 2" in first.stdout
    assert f"are in {output_of(service.job('first'))}/workdir/" in first.stderr
    assert "run 1" in service("run", "code", "--", "1").stdout
    place = "" if project == "script" else "trainer/"
    assert downloaded(service, "first") == {f"workdir/workerpool0-0/{place}runs.txt": "xx"}
    wait_for(lambda: not any(service.state.glob("workdirs/*")))


def test_changed_code_and_data_are_kept_and_reach_no_other_job(service):
    train = """
        import os, sys
        if sys.argv[1:]:
            for name in ("settings.py", "data/rows.csv", "many/part7.py"):
                open(name, "w").write("VALUE = 22")
            os.remove("data/spare.csv")
        import settings, many.part7
        print(settings.VALUE, many.part7.VALUE, open("data/rows.csv").read(), os.listdir("data"))
    """
    files = {"train.py": train, "settings.py": "VALUE = 1", "data/rows.csv": "a"}
    many = {f"many/part{i}.py": "VALUE = 1" for i in range(40)}
    write_files(service.work / "code", {**files, **many, "data/spare.csv": ""})
    assert "22 22 VALUE = 22 ['rows.csv']" in service("run", "code", "--", "change").stdout
    changed = {name.split("/", 2)[2] for name in downloaded(service, "code")}
    assert changed == {"settings.py", "data/rows.csv", "many/part7.py"}
    second = service("run", "code")
    assert "1 1 a" in second.stdout
    assert "spare.csv" in second.stdout
    assert "working files" not in second.stderr


def test_a_trainer_finds_its_output_folder_empty_and_may_empty_it(shunter):
    script = "echo 1 > early; test -z $(ls /gcs/out/run); rm -rf /gcs/out/run; echo 2 > late"
    output = {"baseOutputDirectory": {"outputUriPrefix": "gs://out/run"}}
    job = shunter.json("run", shunter.job_file(pool(["sh", "-ec", script]), **output))
    assert sorted(downloaded(shunter, job["name"]).values()) == ["1\n", "2\n"]


def test_files_reach_the_output_while_the_job_runs(shunter):
    job = shunter.submit(pool(f"echo 1 > step-1; {UNTIL_GO}; mv step-1 step-2"))
    wait_for(lambda: any(shunter.state.glob("buckets/*/workdir/*/*/step-1")))
    (shunter.work.parent / "go").touch()
    shunter("jobs", "wait", job)
    assert list(downloaded(shunter, job)) == ["workdir/workerpool0-0/step-2"]


def test_files_are_kept_through_a_reboot_and_a_deletion(shunter):
    script = "echo weights > model; echo started; sleep 600"
    job = shunter.submit(pool(script), scheduling={"disableRetries": True})
    shunter.await_log(job, "started")
    shunter.kill_everything()
    assert shunter.wait(job)["state"] == "JOB_STATE_FAILED"
    shunter("jobs", "delete", job, "--yes")
    assert list(files_in(shunter.state / "buckets").values()) == ["weights\n"]


def test_a_retry_starts_afresh_and_resume_carries_on(shunter):
    write_files(shunter.work, {"code/train.py": COUNT_RUNS, "notes.txt": "staged"})
    first = shunter.json("run", "code", "--stage", "notes.txt", "--", "0", "notes.txt")
    fresh = shunter.json("jobs", "retry", first["name"], "-f")
    resumed = shunter.json("jobs", "retry", first["name"], "-f", "--resume")
    again = shunter.json("jobs", "retry", resumed["name"], "-f", "--resume")
    anew = shunter.json("jobs", "retry", again["name"], "-f")
    jobs = [first, fresh, resumed, again, anew]
    assert [shunter.output(job["name"])[-1] for job in jobs] == [f"run {n}" for n in "11231"]
    assert output_of(first) == output_of(resumed) == output_of(again)
    assert len({output_of(job) for job in jobs}) == 3
    arguments = [job["jobSpec"]["workerPoolSpecs"][0]["pythonPackageSpec"]["args"] for job in jobs]
    assert arguments == [arguments[0]] * 5


def test_a_folder_that_the_user_chose_stays_but_is_not_resumed_from(shunter):
    write_files(shunter.work, {"code/train.py": COUNT_RUNS})
    first = shunter.json("run", "code", "--output", "gs://out/mine", "--", "0")
    second = shunter.json("jobs", "retry", first["name"], "-f")
    assert output_of(second) == "gs://out/mine"
    assert downloaded(shunter, second["name"]) == {"workdir/workerpool0-0/runs.txt": "x"}


def test_each_run_of_an_exported_job_has_a_folder_of_its_own(shunter):
    first = shunter.json("run", "--", "true")
    exported = shunter.json("jobs", "describe", first["name"], "--export")
    exported["jobSpec"]["workerPoolSpecs"][0]["containerSpec"]["args"] = [
        output_of(exported) + "/m"
    ]
    (shunter.work / "job.json").write_text(json.dumps(exported))
    runs = [shunter.json("run", "job.json") for _ in range(2)]
    assert len({output_of(job) for job in (first, exported, *runs)}) == 4
    for job in runs:
        assert job["jobSpec"]["workerPoolSpecs"][0]["containerSpec"]["args"] == [
            output_of(job) + "/m"
        ]


def test_a_search_is_downloaded_with_each_trials_files(shunter):
    script = PRELUDE + "echo $x > model; report $x"
    tune = ("--tune", "x=int(1,2)", "--maximize", "score", "--trials", 2)
    job = shunter.json("run", shunter.job_file(pool(["sh", "-c", script, "sh"])), *tune)
    assert sorted(downloaded(shunter, job["name"]).values()) == ["1\n", "2\n"]


def test_downloading_a_job_with_no_output_says_so(shunter):
    job = shunter.json("run", "--", "true")
    assert (
        "has written nothing to gs://" in shunter("jobs", "download", job["name"], status=1).stderr
    )


def test_a_very_deep_folder_is_kept_and_its_attempt_is_cleared(shunter):
    deep = "for i in $(seq 30); do mkdir $0; cd -P $0; done; echo weights > model"
    shunter.run(pool(["bash", "-c", deep, "d" * 200]))
    wait_for(lambda: not any(shunter.state.glob("attempts/*")))
    assert not any(shunter.state.glob("workdirs/*"))
    find = ["find", shunter.state / "buckets", "-name", "model", "-printf", "%s"]
    assert subprocess.check_output(find, text=True) == "8"
    subprocess.run(["rm", "-r", shunter.state / "buckets/local-bucket"], check=True)


def test_a_colon_in_the_state_path(shunter):
    shunter.state = shunter.work.parent / "at 12:30"
    shunter.environment["SHUNTER_STATE"] = str(shunter.state)
    train = "import ctypes, os; ctypes.CDLL('libshunter-reduce.so'); open('model', 'w').write('1')"
    write_files(shunter.work, {"code/train.py": train})
    shunter("run", "code", "--workers", 2, "--reducers", 1)
    assert len(downloaded(shunter, "code")) == 2


@pytest.mark.parametrize("project", PROJECTS)
def test_packaged_code_keeps_its_files_where_no_shunter_runs_it(shunter, folder, project):
    """As on Vertex: the packages are installed, and Python runs the module with only /gcs."""
    site, work, bucket = folder / "site", folder / "container", folder / "bucket"
    files = {name: text for name, text in PROJECTS[project].items() if name != "setup.py"}
    write_files(site if project == "installed" else site / "shunter_code", files)
    for name in ("shunter_start.py", "shunter_files.py"):
        shutil.copy(ROOT / "src/client/launcher/embedded" / name, site)
    shutil.copy(ROOT / "src/node/python/shunter_versions.py", site)
    write_files(site, {"sitecustomize.py": "import shunter_start"})
    variables = {"PYTHONPATH": site, "CLOUD_ML_JOB_ID": "7", "AIP_MODEL_DIR": f"{bucket}/model/"}
    module = "train" if project == "script" else "trainer.train"
    for status in (134, 0):
        work.mkdir()
        run = subprocess.run([sys.executable, "-m", module, "2"], cwd=work, env=variables)
        assert run.returncode == status
        shutil.rmtree(work)
    place = "" if project == "script" else "trainer/"
    kept = files_in(bucket)
    assert kept.pop("workdir/7.versions").startswith("# Python 3.")
    assert kept == {f"workdir/7/workerpool0-0/{place}runs.txt": "xx"}


def test_a_project_that_goes_to_vertex_gets_the_means_to_keep_its_files(vertex, shunter):
    write_files(shunter.work / "code", INSTALLED)
    file = shunter.job_file({"replicaCount": 1, "machineSpec": {"machineType": "n1-standard-4"}})
    job = json.loads(vertex("run", "code", "--config", file, "--yes", "--json", "--", "1").stdout)
    package = job["jobSpec"]["workerPoolSpecs"][0]["pythonPackageSpec"]
    assert "/shunter_code-" in package["packageUris"][-1]
    vertex("jobs", "download", job["name"], "got")
    assert files_in(shunter.work / "got") == {"workdir/workerpool0-0/trainer/runs.txt": "x"}
