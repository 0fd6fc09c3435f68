"""Vizier studies for tests, over REST."""

from harness import PARENT

X = {"parameterId": "x", "doubleValueSpec": {"minValue": -2, "maxValue": 2}}


def measurement(step=0, **metrics):
    return {"stepCount": step, "metrics": [{"metricId": k, "value": v} for k, v in metrics.items()]}


def parameters(**given):
    return [{"parameterId": name, "value": value} for name, value in given.items()]


def values(trial):
    return {entry["parameterId"]: entry["value"] for entry in trial["parameters"]}


class Study:
    def __init__(self, shunter, name="study", parent=PARENT, **spec):
        self.shunter = shunter
        spec = {"metrics": [{"metricId": "loss", "goal": "MINIMIZE"}], "parameters": [X], **spec}
        self.name = self.post(f"{parent}/studies", displayName=name, studySpec=spec)["name"]

    def get(self, path):
        return self.shunter.http("GET", f"/v1/{path}").data

    def post(self, path, status=200, **body):
        response = self.shunter.http("POST", f"/v1/{path}", body)
        assert response.status == status, response.data
        return response.data if status == 200 else response.data["error"]["message"]

    def suggest(self, count=1, client="me", **more):
        path = f"{self.name}/trials:suggest"
        operation = self.post(path, suggestionCount=count, clientId=client, **more)
        assert self.get(operation["name"]) == operation
        return operation["response"].get("trials", [])

    def complete(self, trial, **metrics):
        result = {"finalMeasurement": measurement(**metrics)} if metrics else {}
        return self.post(trial["name"] + ":complete", **result)

    def measure(self, trial, step, status=200, **metrics):
        path = trial["name"] + ":addTrialMeasurement"
        return self.post(path, status, measurement=measurement(step, **metrics))

    def should_stop(self, trial):
        return (
            "shouldStop" in self.post(trial["name"] + ":checkTrialEarlyStoppingState")["response"]
        )

    def run(self, curve):
        """Returns the trial, and the step at which it was stopped."""
        [trial] = self.suggest()
        for step, loss in enumerate(curve, 1):
            self.measure(trial, step, loss=loss)
            if self.should_stop(trial):
                return self.complete(trial), step
        return self.complete(trial), None

    def optimal(self):
        answer = self.post(f"{self.name}/trials:listOptimalTrials")
        return [trial["id"] for trial in answer.get("optimalTrials", [])]
