"""What the tests of the console share."""

import csv
import io
import json

MARKUP = "<img src=x onerror=alert(1)>"
HOLD = "until test -e /gcs/out/go; do sleep 0.05; done"
OUTPUT = {"baseOutputDirectory": {"outputUriPrefix": "gs://out/job"}}


def submit(shunter, name, *pools, labels=None, **spec):
    job = {
        "displayName": name,
        "labels": labels or {},
        "jobSpec": {"workerPoolSpecs": pools, **spec},
    }
    return shunter("submit", "-", input=json.dumps(job)).stdout.strip().split("/")[-1]


def column(page, table, number):
    return page.get_by_role("table", name=table).locator(f"tbody td:nth-child({number})")


def saved(page, button):
    with page.expect_download() as started:
        button.click()
    return started.value.suggested_filename, started.value.path().read_bytes()


def exported(page, table):
    """The rows of a table's CSV."""
    listing = page.locator(".listing", has=page.get_by_role("table", name=table))
    _, content = saved(page, listing.get_by_role("button", name="CSV"))
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
