"""autolog() and log_model(), with scikit-learn. Usage: autolog_sdk.py grpc|rest"""

import sys

from google.cloud import aiplatform, storage
from sklearn.linear_model import Ridge

X, Y = [[0.0], [1.0], [2.0]], [0.0, 2.0, 4.0]
storage.Client().create_bucket("staging")
aiplatform.init(experiment="fits", staging_bucket="gs://staging", api_transport=sys.argv[1])
aiplatform.autolog()
Ridge(alpha=2.0).fit(X, Y)
with aiplatform.start_run("named") as run:
    model = Ridge(alpha=0.5).fit(X, Y)
    aiplatform.log_model(model, input_example=X)
aiplatform.autolog(disable=True)

table = aiplatform.get_experiment_df().set_index("run_name")
assert sorted(table["param.alpha"]) == ["0.5", "2.0"]
assert set(table["state"]) == {"COMPLETE"}
assert table.loc["named", "metric.training_score"] == model.score(X, Y)
[logged] = run.get_experiment_models()
assert aiplatform.get_experiment_model(logged.name).load_model().coef_ == model.coef_
assert logged.get_model_info()["input_example"]["data"] == X
print("passed")
