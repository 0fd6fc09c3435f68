"""From two bare machines to a job across them. tests/workloads has the other tests on Ray."""

import re
import shlex

from boxes import running_boxes
from harness import ROOT, processes_with, wait_for, write_files

TRAIN = """
    import os, socket, time
    port = int(os.environ["MASTER_PORT"])
    if os.environ["RANK"] == "0":
        peer = socket.create_server(("", port)).accept()[0].makefile().read()
        print("met", *sorted([socket.gethostname(), peer]))
        open("model", "w").write("weights")
    else:
        while (primary := socket.socket()).connect_ex((os.environ["MASTER_ADDR"], port)):
            time.sleep(0.05)
        primary.sendall(socket.gethostname().encode())
"""


def test_the_five_commands_of_the_docs_run_a_job_across_two_machines():
    block = (ROOT / "docs/team.md").read_text().split("```")[1].splitlines()[1:]
    commands = [words for line in block if (words := shlex.split(line, comments=True))]
    install, serve, install_again, join, run = commands
    # The machines have no way out, so ./dev has installed these two for them.
    assert install == install_again == ["pip", "install", "shunter-*.whl", "ray"]

    with running_boxes(2) as boxes:
        first = boxes.service(executor="")
        assert (serve[0], serve[-1], run[0]) == ("shunter", "&", "shunter")
        with first.start(*serve[1:-1]) as service:
            try:
                line = next(line for line in service.stderr if "shunter join" in line).strip()
                assert re.fullmatch(re.escape(" ".join(join)).replace(r"\.\.\.", r"\S+"), line)
                boxes.shell(1, line)
                write_files(first.work, {"train.py": TRAIN})
                assert "met box0 box1\n" in first(*run[1:]).stdout
                first("jobs", "download", "train", "out")
                assert next(first.work.glob("out/**/model")).read_text() == "weights"

                member = first("tokens", "create", "ada").stdout.strip()
                first("login", *line.split()[3:], input=member)
                assert "box1" in first("--target=10.77.0.1", "machines").stdout
                for words in (["add"], ["drain", "box1"]):
                    refusal = first("--target=10.77.0.1", "machines", *words, status=1).stderr
                    assert "ada may not" in refusal

                boxes.shell(1, "shunter leave --now")
                wait_for(lambda: first.machines() == {"box0": "ready"})
                first("stop")
                wait_for(lambda: not processes_with(f"{first.state}/"))
            finally:
                service.kill()


def test_without_ray_the_commands_say_what_is_missing(shunter):
    assert "--executor ray" in shunter("machines", status=1).stderr
    assert "has not joined before" in shunter("join", status=2).stderr
    assert "joined no service" in shunter("leave", status=1).stderr
    assert "holds no join token" in shunter("join", "https://127.0.0.1:1", status=2).stderr
    bad_name = shunter("join", "https://127.0.0.1:1", "--group=A,b", status=2)
    assert "cannot name a group" in bad_name.stderr
    shunter("stop")
    serve = shunter("serve", "--executor=ray", env={"PATH": str(shunter.work)}, status=1)
    assert "pip install ray" in serve.stderr
