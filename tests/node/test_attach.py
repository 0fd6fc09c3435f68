"""`--attach`, with the real pdb. contract.py covers every executor."""

import json
import signal
import termios

from harness import python, wait_for, write_files
from terminals import Terminal

TRAINER = """
    import os
    loss = 6 * 7 + int(os.environ["RANK"])
    print("before", os.get_terminal_size() if os.isatty(0) else "")
    breakpoint()
    print("after")
"""


def test_a_job_that_failed_at_a_breakpoint_is_debugged_by_a_retry(shunter):
    write_files(shunter.work, {"code/train.py": TRAINER})
    advice = shunter("run", "code/train.py", status=1).stderr.split("`shunter ")[-1].split("`")[0]
    terminal = Terminal(shunter, *advice.split())
    terminal.until("columns=100, lines=30")
    terminal.until("(Pdb) ")
    terminal.type("p loss\r", "42\r\n(Pdb) ")
    terminal.type("c\r", "after")
    terminal.until("succeeded")
    assert terminal.process.wait() == 0
    assert terminal.shown.count(b"before") == 1
    assert termios.tcgetattr(terminal.end)[3] & termios.ECHO
    assert {"(Pdb) p loss", "42", "after"} <= set(shunter.output("train"))

    copy = json.loads(shunter("--json", "jobs", "retry", "train", "-f", status=1).stdout)
    assert "BdbQuit" in copy["error"]["message"]


def test_ctrl_c_goes_to_the_program_and_nothing_restarts_it(shunter):
    program = python("import time; print('started'); time.sleep(600)")
    terminal = Terminal(shunter, "run", "--name=slow", "--attach", "--", *program)
    terminal.until("started")
    terminal.type("\x03", "KeyboardInterrupt")
    terminal.until("failed")
    assert terminal.process.wait() == 1
    assert shunter.output("slow").count("started") == 1


def test_the_user_can_leave_come_back_and_take_a_workers_terminal(shunter):
    first = Terminal(
        shunter, "run", "--name=two", "--workers=2", "--attach", "--", *python(TRAINER)
    )
    first.until("(Pdb) ")
    first.process.send_signal(signal.SIGHUP)
    first.until("jobs attach")
    assert first.process.wait() == 129
    assert termios.tcgetattr(first.end)[3] & termios.ECHO

    shunter.kill_service()
    wait_for(lambda: "[workerpool1-0] before" in shunter.log("two"))
    for replica, loss in (("workerpool1-0", "43"), ("workerpool0-0", "42")):
        terminal = Terminal(shunter, "jobs", "attach", "two", replica)
        terminal.until("Attached")
        terminal.type("p loss\r", loss)
        terminal.type("c\r", "after")
        assert terminal.process.wait() == 0
    assert shunter.wait("two")["state"] == "JOB_STATE_SUCCEEDED"


def test_any_rank_of_torchrun_can_stop_in_the_debugger(shunter):
    program = python("import os\nif os.environ['RANK'] == '1': breakpoint()\nprint('went on')")
    words = ["run", "--accelerator=2", "--torchrun", "--attach", "--", *program]
    terminal = Terminal(shunter, *words)
    terminal.until("(Pdb) ")
    terminal.type("p 'local ' + os.environ['LOCAL_RANK']\r", "local 1")
    terminal.type("c\r", "succeeded")
    assert terminal.process.wait() == 0


def test_what_cannot_be_attached_to_says_why(shunter, vertex):
    search = ["--tune=x=int(1,2)", "--maximize=m"]
    assert "--trial" in shunter("run", "--attach", *search, "--", "true", status=2).stderr
    assert "--web-access" in vertex("run", "--attach", "--", "true", status=2).stderr
    assert "no such program" in shunter("run", "--attach", "--", "missing", status=1).stderr
    job = shunter("submit", "--", "sleep", "600").stdout.strip()
    assert "jobs shell" in shunter("jobs", "attach", job, status=2).stderr
