"""Google's uploader sends the files that the service has read by itself, and the two must agree.

Usage: tensorboard_sdk.py TENSORBOARD JOB_ID FOLDER
"""

import sys

from google.cloud import aiplatform
from tensorboard.compat.proto.tensor_pb2 import TensorProto
from tensorboard.util.tensor_util import make_ndarray

board, job, folder = sys.argv[1:]
aiplatform.init(project="local-project")
api = aiplatform.Tensorboard(board).api_client


def content(series, point):
    if "scalar" in point:
        return point.scalar.value
    if "tensor" in point:
        return make_ndarray(TensorProto.FromString(point.tensor.value)).tolist()
    ids = [blob.id for blob in point.blobs.values]
    answers = api.read_tensorboard_blob_data({"time_series": series.name, "blob_ids": ids})
    return [blob.data for answer in answers for blob in answer.blobs]


def everything(experiment):
    found = {}
    for run in api.list_tensorboard_runs(parent=f"{board}/experiments/{experiment}"):
        for series in api.list_tensorboard_time_series(parent=run.name):
            points = api.export_tensorboard_time_series_data(tensorboard_time_series=series.name)
            values = [(point.step, content(series, point)) for point in points]
            found[run.display_name, series.display_name, series.plugin_name] = values
    return found


# The second time changes nothing.
for _ in range(2):
    aiplatform.upload_tb_log(
        tensorboard_id=board.split("/")[-1], tensorboard_experiment_name="sent", logdir=folder
    )
sent = {key: values for key, values in everything("sent").items() if key[2] != "profile"}
read = everything(job)
assert {plugin for _, _, plugin in read} == {"scalars", "histograms", "images", "text"}
assert sorted(read) == sorted(sent), (sorted(read), sorted(sent))
for key, values in sent.items():
    assert read[key] == values, (key, read[key], values)
assert read["torch", "picture", "images"][0][1][2].startswith(b"\x89PNG")

table = aiplatform.get_experiment_df(job).set_index("run_name")
assert set(table["state"]) == {"COMPLETE"}
assert table.loc["torch", "time_series_metric.double"] == 0.4
print("passed")
