"""The model registry in the console."""

from console_pages import MARKUP, column
from harness import PARENT, pool
from playwright.sync_api import expect
from served import model_with

TRAINING = "gs://google-cloud-aiplatform/schema/trainingjob/definition/custom_task_1.0.0.yaml"


def test_a_model_has_its_versions_their_files_and_the_job_that_made_each(page, shunter):
    page.get_by_role("link", name="Models").click()
    expect(page.locator("main")).to_contain_text("No models yet")
    model = model_with(shunter, 2, displayName=MARKUP).split("@")[0]
    page.get_by_role("link", name=MARKUP).click()
    training = {
        "displayName": "second",
        "trainingTaskDefinition": TRAINING,
        "trainingTaskInputs": {
            "workerPoolSpecs": [pool("mkdir -p /gcs/b/p/model; touch /gcs/b/p/model/weights")],
            "baseOutputDirectory": {"outputUriPrefix": "gs://b/p"},
        },
        "parentModel": model,
        "modelToUpload": {"displayName": MARKUP},
    }
    assert shunter.http("POST", f"/v1/{PARENT}/trainingPipelines", training).status == 200
    expect(column(page, "Versions", 2)).to_have_text(["second", "Uploaded"])
    page.reload()
    page.get_by_role("button", name="Files").first.click()
    expect(page.get_by_role("table")).to_contain_text("weights")
    page.go_back()
    page.get_by_role("link", name="second").click()
    expect(page.get_by_role("region", name="Timeline")).to_contain_text("completed successfully")
