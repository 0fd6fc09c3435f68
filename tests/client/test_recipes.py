"""Each recipe, with a replica that reads what it was given as the real trainer would."""

import json
import re

import pytest
from harness import ROOT, write_files

# T5X turns each --gin.K=V into a binding, and hands those and the files to gin.
T5X = """
    import json, sys
    import gin
    flags = [word.split("=", 1) for word in sys.argv[1:]]
    for path in dict(flags).get("--gin_search_paths", "").split(","):
        gin.add_config_file_search_path(path)
    gin.parse_config_files_and_bindings(
        [value for name, value in flags if name == "--gin_file"],
        [f"{name[6:]} = {value}" for name, value in flags if name.startswith("--gin.")],
    )
    values = {scope: bound["value"] for (scope, _), bound in gin.config._CONFIG.items()}
    print(json.dumps({"program": sys.argv[0], "args": sys.argv[1:], "values": values}))
"""
ECHO = "import json, os, sys; print(json.dumps(sys.argv[1:]))"
T2T = ["--recipe=t2t", "--model=transformer", "--problem=ende", "--data-dir=gs://data/ende"]


def printed(run):
    return json.loads(run.stdout.splitlines()[-1].split("] ", 1)[1])


def pools_of(shunter, *words):
    job = json.loads(shunter("run", "--dry-run", *words).stdout)
    return job.get("jobSpec", job.get("trialJobSpec"))["workerPoolSpecs"]


@pytest.fixture
def t5x(make_shunter, folder):
    """A service on which the image t5x:1 has T5X's entry point, and a gin file of its own."""
    files = {"t5x/t5x/main.py": T5X, "t5x/t5x/infer.py": T5X, "in_image/base.gin": "BASE = 'image'"}
    write_files(folder / "image", files)
    rule = {"match": "t5x:1", "use": "host", "entrypoint": ["python", "./t5x/t5x/main.py"]}
    shunter = make_shunter(config={"images": [{**rule, "workdir": str(folder / "image")}]})
    write_files(
        shunter.work,
        {
            "a/run.gin": "include 'base.gin'\ninclude \"common.gin\"  # beside\nSTEPS = 1\nA = 1",
            "a/common.gin": "include 'searched.gin'\nCOMMON = 'a'",
            "more/searched.gin": "\ufeffSEARCHED = 'é'\r\n",
            "b/run.gin": "STEPS = 2",
        },
    )
    return shunter


def test_t5x_gets_its_gin_files_in_order_and_its_overrides_whole(t5x):
    overrides = {
        "LENGTHS={'inputs': 256, 'targets': 64}": {"inputs": 256, "targets": 64},
        "TASKS=wmt,squad": "wmt,squad",
        'QUOTED="a,b"': "a,b",
        "PATH=gs://b/x=1": "gs://b/x=1",
        'ODD=say "it\'s" \\n': 'say "it\'s" \\n',
        "RATE=1e-3": 0.001,
        "MANY=1_000": 1000,
        "CODE=007": "007",
        "OFF=false": False,
        "EMPTY=": "",
    }
    run = t5x(
        *("run", "--recipe=t5x", "--image=t5x:1", "--gin-file=a/run.gin", "--gin-file=b/run.gin"),
        *("--gin-search-paths=more,in_image", "--staging-bucket=gs://stage"),
        *(f"--gin={override}" for override in overrides),
    )
    (job,) = t5x.json("jobs", "list")
    assert re.fullmatch(r"t5x_job_\d{14}", job["displayName"])
    assert printed(run)["values"] == {
        **{"BASE": "image", "COMMON": "a", "SEARCHED": "é", "A": 1, "STEPS": 2},
        "MODEL_DIR": "gs://stage/t5x_jobs/" + job["displayName"],
        **{override.split("=")[0]: value for override, value in overrides.items()},
    }
    assert printed(run)["args"][0] == "--run_mode=train"
    assert "tfds" not in run.stdout
    assert job["jobSpec"]["workerPoolSpecs"][0]["machineSpec"] == {
        "machineType": "cloud-tpu",
        "acceleratorType": "TPU_V2",
        "acceleratorCount": 8,
    }


def test_t5x_does_not_write_over_a_users_config_gin(t5x):
    write_files(t5x.work, {"config.gin": "STEPS = 3"})
    words = ["--recipe=t5x", "--image=t5x:1", "--gin-file=config.gin", "--output=gs://out/run"]
    assert printed(t5x("run", *words))["values"]["STEPS"] == 3
    assert not (t5x.bucket("out") / "run/config.gin").exists()
    assert (t5x.bucket("out") / "run/gin-2/config.gin").read_text() == "STEPS = 3\n"


def test_t5x_infers_by_another_entry_point_and_never_shares_a_folder(t5x):
    words = ["--recipe=t5x", "--image=t5x:1", "--gin_files=b/run.gin", "--run_mode=infer"]
    for _ in range(3):
        t5x("submit", *words)
    got = printed(t5x("run", *words, "--tfds-data-dir=gs://tfds", "--accelerator=tpu-v3:32"))
    jobs = t5x.json("jobs", "list")
    folder = f"local-bucket/t5x_jobs/{jobs[0]['displayName']}"
    assert got["program"] == "./t5x/t5x/infer.py"
    assert got["args"] == [
        f'--gin.MODEL_DIR="gs://{folder}"',
        "--tfds_data_dir=gs://tfds",
        f"--gin_file=/gcs/{folder}/run.gin",
    ]
    assert len({job["displayName"] for job in jobs}) == 4


@pytest.fixture
def t2t(shunter):
    trainer = """
        import importlib, json, os, sys
        from torch.utils.tensorboard import SummaryWriter
        words = sys.argv[1:]
        after = dict(zip(words, words[1:]))
        user = importlib.import_module(after["--t2t_usr_dir"])
        with SummaryWriter(after["--job-dir"].replace("gs://", "/gcs/") + "/eval") as writer:
            writer.add_scalar("metrics/bleu", float(after.get("--hp_layers", 0)), 10)
        role = json.loads(os.environ["TF_CONFIG"])["task"]["type"]
        print(json.dumps([words, user.problem.NAME, role]))
    """
    setup = "import setuptools as s; s.setup(name='tensor2tensor', packages=s.find_packages())"
    files = {
        "checkout/setup.py": setup,
        "checkout/tensor2tensor/__init__.py": "",
        "checkout/tensor2tensor/bin/__init__.py": "",
        "checkout/tensor2tensor/bin/t2t_trainer.py": trainer,
        "mine/__init__.py": "from . import problem",
        "mine/problem.py": "NAME = 'poetry'",
        "mine/requirements.txt": "tensor2tensor==99\npytest",
    }
    write_files(shunter.work, files)
    folders = ["--t2t-checkout=checkout", "--t2t-usr-dir=mine", "--output-dir=gs://out/t2t"]
    return lambda *words: shunter("run", *T2T, *folders, *words)


def test_t2t_forwards_flags_and_packages_the_users_folder(shunter, t2t):
    assert printed(t2t("--", "--hparams=a=1,b=2", "--worker_gpu", "4")) == [
        [
            *("--model=transformer", "--problem=ende", "--data_dir=gs://data/ende"),
            *("--output_dir=gs://out/t2t", "--worker_gpu=4", "--hparams=a=1,b=2"),
            *("--t2t_usr_dir", "t2t_usr_dir_internal", "--job-dir", "gs://out/t2t"),
        ],
        "poetry",
        "master",
    ]
    (job,) = shunter.http("GET", "/v1/projects/local-project/jobs").data["jobs"]
    assert re.fullmatch(r"transformer_ende_t2t_\d{8}_\d{6}", job["jobId"])
    assert job["trainingInput"]["masterType"] == "complex_model_m_p100"


def test_t2t_tunes_by_its_summaries(t2t):
    run = t2t(
        *("--json", "--tune=layers=choice(2,6)", "--autotune-objective=metrics/bleu"),
        *("--autotune-maximize=false", "--autotune-parallel-trials=2"),
    )
    trials = json.loads(run.stdout)["trainingOutput"]["trials"]
    assert [(t["hyperparameters"], t["finalMetric"]["objectiveValue"]) for t in trials] == [
        ({"hp_layers": "2"}, 2),
        ({"hp_layers": "6"}, 6),
    ]


def test_t2t_prefixes_each_parameter_once(shunter):
    ranges = ["--tune=a=int(1,2)", "--tune=hp_b=int(1,2)", "--autotune-objective=x"]
    job = json.loads(shunter("run", "--dry-run", *T2T, "--output-dir=gs://out", *ranges).stdout)
    assert [spec["parameterId"] for spec in job["studySpec"]["parameters"]] == ["hp_a", "hp_b"]


@pytest.mark.parametrize(
    ("flags", "machine", "count"),
    [
        ("--worker-gpu=0", "n1-standard-4", None),
        ("--worker-gpu=0 --master-type=large_model", "n1-highmem-8", None),
        ("", "n1-standard-8", 1),
        ("--worker-gpu=8", "n1-standard-32", 8),
        ("--worker-gpu=4 --master-type=complex_model_m_v100", "n1-standard-16", 4),
        ("--use-tpu", "cloud-tpu", 8),
    ],
)
def test_t2t_chooses_its_machine(shunter, flags, machine, count):
    (pool,) = pools_of(shunter, *T2T, "--output-dir=gs://out", *flags.split())
    assert (pool["machineSpec"]["machineType"], pool["machineSpec"].get("acceleratorCount")) == (
        machine,
        count,
    )


def test_model_garden_stages_its_files_and_scales_its_batch(shunter):
    trainer = """
        import json, os, sys
        flags = [word.split("=", 1) for word in sys.argv[1:]]
        files = [open(value).read() for name, value in flags if name == "--config_file"]
        if os.environ["RANK"] == "0":
            print(json.dumps([{**dict(flags), "--config_file": files}]))
    """
    write_files(shunter.work, {"code/train.py": trainer, "a/x.yaml": "first", "b/x.yaml": "second"})
    run = shunter(
        *("run", "code", "--recipe=model-garden", "--experiment=bert/sentence_prediction"),
        *("--config-file=a/x.yaml", "--config-file=b/x.yaml", "--batch-size=32", "--workers=3"),
        *("--accelerator=a100:4", "--param=task.input=gs://d/a,gs://d/b", "--param=shape=[1,2]"),
        "--output=gs://out/bert",
    )
    assert printed(run)[0] == {
        "--experiment": "bert/sentence_prediction",
        "--mode": "train",
        "--model_dir": "gs://out/bert/model",
        "--config_file": ["first", "second"],
        "--params_override": "runtime.distribution_strategy=multi_worker_mirrored,"
        "runtime.num_gpus=4,runtime.all_reduce_alg=nccl,task.train_data.global_batch_size=384,"
        'task.validation_data.global_batch_size=384,task.input="gs://d/a,gs://d/b",shape=[1,2]',
    }


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--recipe=t5", "There are model-garden, t2t, t5x"),
        ("--recipe=t5x", "needs --gin-file"),
        ("--recipe=t5x --gin-file=no.gin", "no.gin: No such file"),
        ("--recipe=t5x --gin-file=loop.gin", "loop.gin includes itself"),
        ("--recipe=t5x --gin-file=ok.gin --run-mode=test", "train, eval or infer"),
        ("--recipe=t5x --gin-file=ok.gin --gin=STEPS", '"STEPS" is not KEY=VALUE'),
        ("--recipe=t5x --gin-file=ok.gin --accelerator=t4", "tpu-v2 or tpu-v3"),
        ("--recipe=t5x --gin-file=ok.gin --workers=2", "one replica"),
        ("T2T --output-dir=/tmp/x", "--output-dir must be a gs:// path"),
        ("T2T --output-dir=gs://out --data-dir=data", "--data-dir must be a gs:// path"),
        ("T2T --output-dir=gs://out --worker-gpu=2", "0, 1, 4 or 8"),
        ("T2T --output-dir=gs://out --master-type=standard", "standard_p100,standard_gpu"),
        ("T2T --output-dir=gs://out -- --job-dir=x", "passes --job-dir itself"),
        ("T2T --output-dir=gs://out -- --cloud_mlengine", "Leave out --cloud_mlengine"),
        ("T2T --output-dir=gs://out -- --hparams_range=r", "Give the ranges with --tune"),
        ("T2T --output-dir=gs://out -- --ps_replicas=1", "one machine"),
        ("T2T --output-dir=gs://out --tune=a=int(1,2)", "needs --autotune-objective"),
        ("--recipe=model-garden --experiment=x --batch-size=big", "whole number"),
    ],
)
def test_a_recipe_refuses_what_cannot_work(shunter, words, message):
    write_files(shunter.work, {"ok.gin": "", "loop.gin": "include 'loop.gin'"})
    assert message in shunter("run", *words.replace("T2T", " ".join(T2T)).split(), status=2).stderr


def test_the_manuals_recipe_works_from_the_users_folder(shunter):
    text = (ROOT / "docs/recipes.md").read_text().split("```yaml\n")[1].split("```")[0]
    write_files(shunter.work.parent, {"recipes/finetune.yaml": text})
    write_files(shunter.work, {"train.py": ECHO, "c.yaml": ""})
    assert "finetune" in shunter("recipes").stdout
    assert "--layer" in shunter("run", "--recipe=finetune", "--help").stdout
    words = ["--settings=c.yaml", "--layer=${x}", "--layer=b: c", "--fast", "--", "--more"]
    got = printed(shunter("run", "train.py", "--recipe=finetune", *words))
    assert got[1:] == ["--unfreeze=${x}", "--unfreeze=b: c", "--precision=bf16", "--more"]
    assert got[0].startswith("--settings=/gcs/")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("jobs: {}", 'r.yaml:1: error: unknown section "jobs". Did you mean "job"?'),
        ("job: {}\noptions:\n  x1: {requird: true}", 'r.yaml:3: error: unknown field "requird"'),
        ("job: {}\noptions: {image: {}}", "there is a flag --image already"),
        (
            "job:\n  displayName: ${nmae}",
            'r.yaml:2: there is no variable "nmae". Did you mean "name"?',
        ),
        ("job:\n  displayName: ${name | loud}", 'there is no filter "loud"'),
        ("let: {a: [1, 2]}\njob:\n  displayName: " + "${a}" * 40, "r.yaml:3: it comes to over"),
    ],
)
def test_a_mistake_in_a_recipe_is_told_with_its_line(shunter, text, message):
    write_files(shunter.work, {"r.yaml": text})
    assert message in shunter("run", "--recipe", "r.yaml", status=2).stderr
