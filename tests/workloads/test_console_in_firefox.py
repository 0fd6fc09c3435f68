"""The console's main paths in Firefox, on a team's service over TLS."""

from console_pages import HOLD, OUTPUT, submit
from event_files import append, scalars
from firefox import ENTER, open_firefox
from harness import pool
from pipeline_runs import Run, once
from teams import team_of


def test_a_member_follows_enters_and_retries_a_job_and_reads_a_run(shunter, folder):
    with team_of(shunter) as member, open_firefox(folder) as firefox:
        ada, bob = member("ada"), member("bob")
        out = shunter.bucket("out")
        firefox.open(ada.json("console")["url"])
        firefox.await_text("No jobs yet")
        submit(bob, "of-bob", pool("sleep 600"))
        submit(ada, "of-ada", pool(f"echo $((1 + 1))nd; {HOLD}; echo $((2 + 1))rd"), **OUTPUT)
        firefox.click("Queue")
        firefox.await_text("2 running, 0 waiting.")
        firefox.click("of-ada", "Logs")
        firefox.await_text("2nd")
        firefox.click("Shell")
        firefox.await_text("workerpool0-0:")
        firefox.type("Terminal input", f"echo $((6 * 7))-é{ENTER}")
        firefox.await_text("42-é")

        append(out / "job/logs/train", scalars("loss", [(1, 2), (2, 0.75)]))
        firefox.click("Curves")
        firefox.await_text("0.75")
        firefox.click("Logs")
        (out / "go").touch()
        firefox.await_text("3rd")
        firefox.click("Retry")
        firefox.await_text("It runs as ada.")
        firefox.click("Edit it first")
        firefox.type("Job file", "oops: 1")
        firefox.await_text("1 error")
        firefox.click("Undo all edits")
        firefox.await_text("No errors")
        firefox.click("Submit")
        firefox.await_text("Job completed successfully.")
        assert len(ada.json("jobs", "list")) == 3

        firefox.click("Pipelines")
        Run(shunter, once, "run-1", script="echo $((2 + 2))th >&2")
        firefox.click("run-1", "shell")
        firefox.await_text("4th")
        firefox.await_text("1 succeeded")
        firefox.click("Sign out")
        firefox.await_text("Sign in to shunter")
