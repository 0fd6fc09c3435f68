"""`$(NAME)`: a parameter where the command wants it."""

import json

import pytest
from harness import pool, write_files
from tuning_jobs import finals, run, tuning_job

SHOW = 'printf "%s|" "$@" "${RATE-unset}"; echo \'{"score": 1}\' > "$CLOUD_ML_HP_METRIC_FILE"'
HYDRA_PROJECT = {
    "conf/config.yaml": "defaults: [optim: adam, _self_]\n",
    "conf/optim/adam.yaml": "lr: 0.5\nbonus: 100\n",
    "conf/optim/sgd.yaml": "lr: 0.5\nbonus: 200\n",
    "train.py": """
        import hydra

        @hydra.main(config_path="conf", config_name="config", version_base=None)
        def main(config):
            print("val_acc:", config.optim.bonus + config.optim.lr)

        if __name__ == "__main__":
            main()
    """,
}
SEARCH = ["--maximize", "acc", "--metric", r"acc=val_acc: (\S+)", "--algorithm", "grid"]


def choice(name, *values, **more):
    return {"parameterId": name, "categoricalValueSpec": {"values": values}, **more}


def shown(shunter, parameters, *arguments, rate="0"):
    replica = pool(["sh", "-c", SHOW, "sh"], args=arguments, env=[{"name": "RATE", "value": rate}])
    return shunter.output(
        run(shunter, tuning_job(replica, study={"parameters": parameters}))["name"]
    )


@pytest.mark.parametrize("how", [["train.py", "--"], ["--", "python3", "train.py"]], ids=str)
def test_a_hydra_script_is_tuned_as_it_is(shunter, how):
    write_files(shunter.work, HYDRA_PROJECT)
    ranges = ["--tune", "optim=choice(adam,sgd)", "--tune", "optim.lr=choice(1e-5,2)"]
    overrides = ["optim=$(optim)", "optim.lr=$(optim.lr)"]
    job = shunter.json("run", *SEARCH, *ranges, "--parallel", 2, *how, *overrides)
    assert finals(job) == [100.00001, 102, 200.00001, 202]


@pytest.mark.parametrize("override", ["optim.rate=$(lr)", "optim=sgd"])
def test_an_override_that_hydra_refuses_ends_the_search_at_once(shunter, override):
    write_files(shunter.work, HYDRA_PROJECT)
    words = ["run", *SEARCH, "--tune", "lr=choice(1,2,3)", "--", "python3", "train.py", override]
    assert len(json.loads(shunter("--json", *words, status=1).stdout)["trials"]) == 1


def test_each_process_of_torchrun_gets_the_placed_value(shunter):
    write_files(shunter.work, {"train.py": "import sys; print('val_acc:', *sys.argv[1:])"})
    words = ["train.py", *SEARCH, "--tune=x=int(3,4)", "--torchrun", "--workers=2", "--", "$(x)"]
    job = shunter.json("run", *words)
    assert finals(job) == [3, 4]
    assert sorted(line for line in shunter.output(job["name"]) if "val_acc" in line) == [
        f"val_acc: {x}" for x in (3, 3, 4, 4)
    ]


def test_a_placed_parameter_is_not_appended_and_its_value_stays_text(shunter):
    parameters = [choice("a.b", "$(RANK) $(c)", "it's"), choice("c", "1"), choice("d", "2")]
    arguments = ["x=$(a.b),$(a.b)", "$$(a.b)", "$$(d)", "$(RANK)"]
    assert shown(shunter, parameters, *arguments, rate="$(c)0") == [
        f"x={value},{value}|$(a.b)|$(d)|0|--d=2|10|" for value in ("$(RANK) $(c)", "it's")
    ]


def test_an_inactive_parameter_takes_its_word_and_its_flag_along(shunter):
    child = {"parentCategoricalValues": {"values": ["sgd"]}, "parameterSpec": choice("m", "9")}
    parameters = [choice("kind", "adam", "sgd", conditionalParameterSpecs=[child])]
    arguments = ["--quiet", "m=$(m)", "--momentum", "$(m)", "$(kind)-$(m)", "m is $(m)."]
    assert shown(shunter, parameters, *arguments, rate="$(m)") == [
        "--quiet|adam-|m is .|unset|",
        "--quiet|m=9|--momentum|9|sgd-9|m is 9.|9|",
    ]


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        (["t.py", "lr=$(rte)"], 2, 'not a parameter of the search. Did you mean "rate"?'),
        (["t.py", "lr=$(RATE)"], 2, 'Did you mean "rate"?'),
        (["t.py", "$(rate)", "$(decay)"], 2, "write $$(decay)"),
        (["sh", "-c", "t.py $(rte)"], 0, "a shell would run it"),
        (["t.py", "optim.rate="], 0, "single quotes"),
        (["sh", "-c", "t.py $(nproc) $(rate)", "$(RANK)", "$(HOME)", "$$(rte)"], 0, None),
    ],
)
def test_a_mistyped_name_is_caught_before_submission(shunter, command, status, message):
    search = ["--tune", "rate=log(1,2)", "--tune", "rank=int(1,2)", "--maximize", "acc"]
    said = shunter("run", "--dry-run", *search, "--", *command, status=status).stderr
    assert message in said if message else "warning" not in said


@pytest.mark.parametrize(
    ("code", "words", "status", "message"),
    [
        ("import hypertune", ["--", "lr=$(lr)"], 2, "Vertex does not fill in $(lr)"),
        ("", ["--metric", "acc=acc (.*)"], 2, "Vertex does not read a trial's output"),
        ("SummaryWriter()", [], 2, "train.py writes event files"),
        ("", [], 0, "Event files are not read"),
        ("import hypertune; SummaryWriter()", [], 0, None),
    ],
)
def test_what_vertex_cannot_do_is_refused_before_anything_is_sent(
    vertex, google, shunter, code, words, status, message
):
    write_files(shunter.work, {"code/train.py": code})
    search = ["--tune", "lr=log(1,2)", "--maximize", "acc"]
    dry_run = [] if status else ["--dry-run"]
    said = vertex("submit", "code", "--yes", *dry_run, *search, *words, status=status).stderr
    assert message in said if message else "warning" not in said
    assert google.requests == []
