"""Training pipelines and ML Engine jobs for tests."""

DEFINITIONS = "gs://google-cloud-aiplatform/schema/trainingjob/definition/"
SAVE = "folder=/gcs/${AIP_MODEL_DIR#gs://}; mkdir -p $folder; touch $folder/weights"


def pipeline(task, inputs):
    return {
        "displayName": "piped",
        "trainingTaskDefinition": f"{DEFINITIONS}{task}_task_1.0.0.yaml",
        "trainingTaskInputs": inputs,
        "modelToUpload": {"displayName": "model"},
    }


def legacy(*command, job_id="old", **more):
    master = {"imageUri": "host", "containerCommand": command}
    return {
        "jobId": job_id,
        "trainingInput": {"region": "us-east1", "masterConfig": master, **more},
    }
