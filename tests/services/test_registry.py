"""The model registry: versions, their files, evaluations and `shunter models`."""

import os

from harness import PARENT, pool, wait_for
from members import Member
from served import (
    V1,
    batch_job,
    begin_upload,
    deploy,
    ended,
    error_of,
    files_of,
    finish,
    make_endpoint,
    model_with,
    ok,
    upload,
)

MODEL = f"{PARENT}/models/m"
NEW, NEXT = {"modelId": "m"}, {"parentModel": MODEL}


def copies(shunter):
    return sorted(path.name for path in shunter.state.glob("buckets/shunter-models*/*"))


def test_the_sdk_registers_evaluates_exports_and_serves_a_model_of_a_prebuilt_image(shunter):
    shunter.bucket("b")
    shunter.python("""
        import io, json, joblib
        from google.cloud import aiplatform, aiplatform_v1, storage
        from sklearn.linear_model import LinearRegression

        aiplatform.init(project="local-project")
        bucket = storage.Client().bucket("b")

        def upload(factor, **more):
            joblib.dump(LinearRegression().fit([[0], [1]], [0, factor]), saved := io.BytesIO())
            bucket.blob("m/model.joblib").upload_from_string(saved.getvalue())
            image = "us-docker.pkg.dev/vertex-ai/prediction/sklearn-cpu.1-5:latest"
            return aiplatform.Model.upload(image, artifact_uri="gs://b/m", display_name="m", **more)

        old = upload(2)
        new = upload(3, parent_model=old.resource_name)
        assert dict(old.update(display_name="n", labels={"a": "b"}).labels) == {"a": "b"}
        assert [(m.display_name, m.version_id) for m in aiplatform.Model.list()] == [("n", "2")]

        api = aiplatform_v1.ModelServiceClient(
            client_options={"api_endpoint": "us-central1-aiplatform.googleapis.com"})
        made = api.import_model_evaluation(
            parent=old.versioned_resource_name, model_evaluation={"display_name": "test"})
        assert [one.display_name for one in old.list_model_evaluations()] == ["test"]
        assert new.list_model_evaluations() == []
        assert old.get_model_evaluation(made.name.split("/")[-1]).resource_name == made.name

        folder = old.export_model("custom-trained", "gs://b/export")["artifactOutputUri"]
        blob = bucket.blob(folder.removeprefix("gs://b/") + "/model.joblib")
        assert round(joblib.load(io.BytesIO(blob.download_as_bytes())).coef_[0]) == 2

        endpoint = aiplatform.Endpoint.create("e")
        endpoint.deploy(old.copy("us-central1"), machine_type="n1-standard-2")
        for raw in (False, True):
            reply = endpoint.predict([[1], [10]], use_raw_predict=raw)
            assert [round(one) for one in reply.predictions] == [2, 20]
        endpoint.delete(force=True)
    """)


def test_a_version_keeps_its_files_and_its_deletion_frees_only_them(shunter, bucket):
    first = model_with(shunter, 2, NEW)
    with (bucket / "model/factor").open("r+") as file:
        file.write("3")
    (bucket / "model/steps/5").mkdir(parents=True)
    (bucket / "model/steps/5/weights").write_text("five")
    (bucket / "model/latest").symlink_to("/gcs/b/model/steps/5")
    second = upload(shunter, "gs://b/model/", NEXT)
    assert [(files_of(shunter, v) / "factor").read_text() for v in (first, second)] == ["2", "3"]
    assert (files_of(shunter, second) / "latest/weights").read_text() == "five"

    assert "is the default" in error_of(shunter, "DELETE", f"/v1/{first}:deleteVersion")
    ok(shunter, "DELETE", f"/v1/{second}:deleteVersion")
    assert "is the only" in error_of(shunter, "DELETE", f"/v1/{first}:deleteVersion")
    assert upload(shunter, "gs://b/model/factor", NEXT).endswith("@3")
    wait_for(lambda: len(copies(shunter)) == 2)
    ok(shunter, "DELETE", f"/v1/{MODEL}")
    wait_for(lambda: copies(shunter) == [])
    assert (bucket / "model/factor").read_text() == "3"


def test_two_pipelines_that_train_into_one_folder_keep_their_own_files(shunter):
    for word, request in (("one", NEW), ("two", NEXT)):
        inputs = {
            "workerPoolSpecs": [pool(f"mkdir -p /gcs/b/model; echo {word} > /gcs/b/model/w")],
            "baseOutputDirectory": {"outputUriPrefix": "gs://b"},
        }
        pipeline = {
            "displayName": "p",
            "trainingTaskDefinition": "gs://google-cloud-aiplatform/schema/trainingjob/definition/"
            "custom_task_1.0.0.yaml",
            "trainingTaskInputs": inputs,
            "modelToUpload": {"displayName": "m"},
        }
        name = ok(shunter, "POST", f"{V1}/trainingPipelines", pipeline | request)["name"]
        wait_for(lambda name=name: "endTime" in ok(shunter, "GET", f"/v1/{name}"))
    saved = [(files_of(shunter, f"{MODEL}@{n}") / "w").read_text() for n in (1, 2)]
    assert saved == ["one\n", "two\n"]


def test_what_cannot_be_registered_says_why_and_leaves_nothing(shunter, bucket):
    model_with(shunter, 1, NEW)
    for request, words in [
        ({"modelId": "m", "model": {"displayName": "m"}}, "ALREADY_EXISTS"),
        ({"modelId": "9m", "model": {"displayName": "m"}}, "modelId is"),
        ({"parentModel": MODEL + "x", "model": {}}, "NOT_FOUND"),
        (NEXT | {"model": {"versionAliases": ["1"]}}, "cannot be an alias"),
        (NEXT | {"model": {"artifactUri": "gs://b/../c"}}, "artifactUri is wrong"),
        (NEXT | {"model": {"artifactUri": "gs://none/m"}}, "bucket does not exist"),
    ]:
        assert words in error_of(shunter, "POST", f"{V1}/models:upload", request)
    (bucket / "model/other").symlink_to("/gcs/c/weights")
    for folder, words in (("gs://b/none", "holds no file"), ("gs://b/model", "is a link to")):
        assert words in ended(shunter, begin_upload(shunter, folder, NEXT))["error"]["message"]
    wait_for(lambda: len(copies(shunter)) == 1)
    assert len(ok(shunter, "GET", f"/v1/{MODEL}:listVersions")["models"]) == 1
    merge = f"/v1/{MODEL}@1:mergeVersionAliases"
    assert "always has" in error_of(shunter, "POST", merge, {"versionAliases": ["-default"]})
    assert "Only" in error_of(shunter, "PATCH", f"/v1/{MODEL}?updateMask=artifactUri", {})
    assert "ABORTED" in error_of(shunter, "PATCH", f"/v1/{MODEL}?updateMask=labels", {"etag": "1"})
    for condition, count in (("model=m", 1), ("model!=m", 0), ("display_name=x", 0)):
        assert len(ok(shunter, "GET", f"{V1}/models?filter={condition}").get("models", [])) == count


def test_a_copy_outlasts_a_crash_and_makes_one_version(shunter, bucket):
    (bucket / "model").mkdir()
    for number in range(3000):
        (bucket / f"model/{number}").write_text(str(number))
    operation = begin_upload(shunter, "gs://b/model", NEW)
    shunter.kill_service()
    shunter("jobs", "list")
    assert finish(shunter, operation)["modelVersionId"] == "1"
    assert len(os.listdir(files_of(shunter, MODEL))) == 3000
    assert len(copies(shunter)) == 1


def test_slices_belong_to_their_evaluation_and_go_with_the_version(shunter):
    model_with(shunter, 1, NEW)
    second = model_with(shunter, 2, NEXT)
    given = {"modelEvaluation": {"metrics": {"auc": 0.75}}}
    evaluation = ok(shunter, "POST", f"/v1/{second}/evaluations:import", given)["name"]
    slices = [{"slice": {"dimension": "label", "value": one}} for one in ("cat", "dog")]
    request = {"modelEvaluationSlices": slices}
    made = ok(shunter, "POST", f"/v1/{evaluation}/slices:batchImport", request)
    names = made["importedModelEvaluationSlices"]
    listed = ok(shunter, "GET", f"/v1/{evaluation}/slices")["modelEvaluationSlices"]
    assert [one["name"] for one in listed] == names
    assert ok(shunter, "GET", f"/v1/{names[1]}")["slice"]["value"] == "dog"
    assert "auc=0.75" in shunter("models", "describe", "m@2").stdout
    ok(shunter, "DELETE", f"/v1/{second}:deleteVersion")
    assert "NOT_FOUND" in error_of(shunter, "GET", f"/v1/{evaluation}")


def test_a_model_from_a_private_bucket_stays_private(shunter):
    ada, bob = Member(shunter, "ada"), Member(shunter, "bob")
    ada.ok("POST", "/storage/v1/b?predefinedAcl=private", {"name": "mine"})
    ada.ok("POST", "/upload/storage/v1/b/mine/o?uploadType=media&name=m/factor", "7")
    version, shared = upload(ada, "gs://mine/m", NEW), model_with(shunter, 1)
    private, public = (files_of(shunter, one).parent.name for one in (version, shared))
    endpoint = make_endpoint(ada)
    deploy(ada, endpoint, version)
    predict = ("POST", f"{endpoint}:predict", {"instances": [1]})
    assert ada.ok(*predict)["predictions"] == [{"of": 1, "factor": 7}]
    export = {"outputConfig": {"artifactDestination": {"outputUriPrefix": "gs://b/x"}}}
    theirs = {"model": {"displayName": "m", "artifactUri": "gs://mine/m"}}
    for request in [
        predict,
        ("GET", f"/storage/v1/b/{private}/o"),
        ("POST", f"{V1}/models:upload", theirs),
        ("POST", f"{V1}/models:upload", NEXT | {"model": {}}),
        ("POST", f"{V1}/models:copy", {"sourceModel": version}),
        ("POST", f"/v1/{version}:export", export),
        ("POST", f"{V1}/batchPredictionJobs", batch_job(version, "gs://b/in")),
        ("POST", f"{V1}/batchPredictionJobs", batch_job(shared, "gs://mine/in")),
        ("POST", f"{make_endpoint(bob)}:deployModel", {"deployedModel": {"model": version}}),
        ("POST", f"/upload/storage/v1/b/{public}/o?uploadType=media&name=x", "x"),
        ("POST", "/storage/v1/b", {"name": "shunter-models-private-0"}),
    ]:
        assert "bob may not" in bob.refused(*request)
    script = f"! touch /gcs/{public}/x && ls /gcs/{public} && ! ls /gcs/{private}"
    job = {"displayName": "j", "jobSpec": {"workerPoolSpecs": [pool(script)]}}
    assert shunter.wait(bob.make(f"{V1}/customJobs", job))["state"] == "JOB_STATE_SUCCEEDED"


def test_the_commands_manage_versions(shunter, bucket):
    (bucket / "m/part").mkdir(parents=True)
    for number, more in ((1, ["--", "./serve"]), (2, ["--alias", "new"])):
        (bucket / "m/part/weights").write_text(str(number))
        assert shunter("models", "upload", "m", "gs://b/m", *more).stdout == f"m@{number}\n"
    assert shunter.json("models", "describe", "m@new")["containerSpec"]["command"] == ["./serve"]
    shunter("models", "download", "m")
    assert (shunter.work / "m@1/part/weights").read_text() == "1"
    assert "already there" in shunter("models", "download", "m@2", "m@1", status=2).stderr
    shunter("models", "alias", "m@new", "default")
    assert shunter("models", "list").stdout.split("\n")[1].split()[:3] == ["m", "m", "2"]
    shunter("models", "delete", "m@1")
    assert [one["versionId"] for one in shunter.json("models", "describe", "m")["versions"]] == [
        "2"
    ]
    shunter("models", "delete", "m")
    assert "no model" in shunter("models", "describe", "m", status=1).stderr
