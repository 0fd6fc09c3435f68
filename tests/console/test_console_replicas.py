"""What a job's page says of its replicas."""

import re

from console_pages import HOLD, column, submit
from harness import pool, wait_for
from playwright.sync_api import expect


def test_the_peak_is_that_of_every_sample(page, shunter):
    job = submit(shunter, "spiky", pool("true"))
    shunter.wait(job)
    [log] = shunter.state.glob(f"logs/*/{job}/*.workerpool0-0.log")
    mebibytes = [308 if second == 333 else 255 for second in range(600)]
    samples = (f"{second}000000000 0 {size << 20} 0 0 0\n" for second, size in enumerate(mebibytes))
    log.with_suffix(".usage").write_text("".join(samples))
    page.open(f"jobs/{job}")
    expect(column(page, "Replicas", 5)).to_have_text(["peak 308 MiB"])


def test_peers_show_as_stopping_and_only_the_one_that_failed_as_failed(page, shunter):
    out = shunter.bucket("out")
    slow_to_stop = f"trap '' TERM; touch /gcs/out/ready; {HOLD}"
    blaming = """
        until test -e /gcs/out/ready; do sleep 0.05; done
        echo 'The replica workerpool0-0 is away'; exit 3
    """
    page.open(f"jobs/{submit(shunter, 'pair', pool(slow_to_stop), pool(blaming))}")
    states = column(page, "Replicas", 2)
    expect(states).to_have_text(["Failed", "Stopping"])
    expect(page.locator("main")).to_contain_text("status 3. The other replicas are being stopped.")
    (out / "go").touch()
    expect(page.get_by_role("region", name="Failure")).to_contain_text("workerpool0-0 is away")
    expect(states).to_have_text(["Failed", "Ended"])


def test_a_restart_is_in_the_timeline_and_the_replicas_own_log(page, shunter):
    shunter.bucket("out")
    script = "test -e /gcs/out/once || { touch /gcs/out/once; kill -KILL $$; }"
    job = submit(shunter, "killed", pool(script))
    shunter.wait(job)
    wait_for(lambda: not any(shunter.state.glob("attempts/*")))
    page.open(f"jobs/{job}")
    news = "workerpool0-0 was killed by SIGKILL; restarting it (1 of 5)."
    events = page.get_by_role("region", name="Timeline").get_by_role("listitem")
    expect(events).to_contain_text(["Submitted.", news, "Job completed successfully."])
    expect(column(page, "Replicas", 2)).to_have_text([re.compile("1 restart")])
    page.get_by_role("link", name="workerpool0-0").click()
    expect(page.get_by_role("log")).to_contain_text(news)
