"""What one client stores, another reads back: over gRPC or REST, in v1 or v1beta1."""

import contextlib
import math
import re

import grpc
import pytest
from google.api_core import exceptions
from google.cloud import aiplatform_v1, aiplatform_v1beta1
from google.oauth2.credentials import Credentials
from google.protobuf import duration_pb2, json_format, timestamp_pb2
from harness import PARENT, ROOT, Shunter, pool
from studies import Study, X
from tracking import STORE, call, make_board, make_board_run, make_series, write_scalars

TRANSPORTS = ["grpc", "rest"]
SPEC = {
    "metrics": [{"metric_id": "loss"}],
    "parameters": [{"parameter_id": "x", "double_value_spec": {"max_value": 1}}],
}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    made = Shunter(tmp_path_factory.mktemp("wire"))
    yield made
    made.close()


@pytest.fixture
def connect(service):
    """Makes one of Google's generated clients, for the service's plain address."""
    address = service.variables["SHUNTER_URL"].removeprefix("http://")
    token = service.variables["SHUNTER_TOKEN"]

    class Bearer(grpc.UnaryUnaryClientInterceptor):
        def intercept_unary_unary(self, send, details, request):
            return send(details._replace(metadata=[("authorization", f"Bearer {token}")]), request)

    def make(client, transport):
        if transport == "rest":
            options = {"host": address, "url_scheme": "http", "credentials": Credentials(token)}
        else:
            channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
            options = {"channel": grpc.intercept_channel(channel, Bearer())}
        made = client(transport=client.get_transport_class(transport)(**options))
        return clients.enter_context(made)

    with contextlib.ExitStack() as clients:
        yield make


def test_a_list_in_a_query_keeps_all_its_values(service):
    board = make_board(service)
    run = make_board_run(service, board)
    names = [make_series(service, run, tag) for tag in ("loss", "accuracy", "rate")]
    for name in names:
        write_scalars(service, name, [(1, 0.5)])
    read = call(service, "GET", f"{board}:batchRead?" + "&".join(f"timeSeries={n}" for n in names))
    ids = [data["tensorboardTimeSeriesId"] for data in read["timeSeriesData"]]
    assert ids == [name.split("/")[-1] for name in names]
    for masks in ("readMask=name&readMask=displayName", "readMask.paths=name&readMask=displayName"):
        listed = call(service, "GET", f"{run}/timeSeries?{masks}")["tensorboardTimeSeries"]
        assert set(listed[0]) == {"name", "displayName"}


@pytest.mark.parametrize(
    "target",
    [
        f"/v1/{PARENT}/customJobs?filter=labels.a:*&filter=labels.b:*",
        f"/v1/{PARENT}/customJobs?pageSize=1&page_size=2",
        "/v1/projects/local-project/jobs?pageSize=1&pageSize=2",
        "/storage/v1/b?prefix=a&prefix=b",
        "/shunter/v1/console/job?name=a&name=b",
    ],
)
def test_two_values_for_a_single_parameter_are_refused(service, target):
    response = service.http("GET", target)
    assert (response.status, "takes one value" in response.data["error"]["message"]) == (400, True)


def test_the_same_value_twice_is_one(service):
    for path in (
        f"/v1/{PARENT}/customJobs?pageSize=1&pageSize=1",
        "/storage/v1/b?prefix=a&prefix=a",
    ):
        assert service.http("GET", path).status == 200


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_numbers_that_json_lacks_come_back_as_its_strings(connect, transport):
    artifact = aiplatform_v1.Artifact(
        metadata={"a": math.nan, "b": [{"c": -math.inf}, math.inf, 1]}
    )
    aiplatform_v1.Artifact.pb(artifact).metadata.fields["unset"].Clear()
    writer = connect(aiplatform_v1.MetadataServiceClient, "grpc")
    name = writer.create_artifact(parent=STORE, artifact=artifact).name
    reader = connect(aiplatform_v1.MetadataServiceClient, transport)
    [listed] = reader.list_artifacts({"parent": STORE, "filter": f'name="{name}"'})
    for found in (listed, reader.get_artifact(name=name)):
        # As the SDK's `metadata` property does.
        metadata = json_format.MessageToDict(type(found).pb(found))["metadata"]
        assert metadata == {"a": "NaN", "b": [{"c": "-Infinity"}, "Infinity", 1], "unset": None}


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_metadata_too_deep_to_be_read_back_is_refused(service, connect, transport):
    client = connect(aiplatform_v1.MetadataServiceClient, transport)
    deepest = 1
    for _ in range(25):
        deepest = {"in": deepest}
    name = client.create_context({"parent": STORE, "context": {"metadata": {"a": deepest}}}).name
    assert name in [context.name for context in client.list_contexts(parent=STORE)]
    assert call(service, "GET", name)["metadata"] == {"a": deepest}
    with pytest.raises(exceptions.BadRequest, match="nested 26 deep; the limit is 25"):
        client.create_context({"parent": STORE, "context": {"metadata": {"a": [deepest]}}})


def test_times_that_json_lacks_are_refused_and_early_ones_are_kept(service, connect):
    boards = connect(aiplatform_v1.TensorboardServiceClient, "grpc")
    series = make_series(service, make_board_run(service, make_board(service)), "loss")
    run, _, series_id = series.rpartition("/timeSeries/")

    def write(**time):
        point = {"wall_time": timestamp_pb2.Timestamp(**time), "scalar": {"value": math.nan}}
        data = {"tensorboard_time_series_id": series_id, "values": [point]}
        boards.write_tensorboard_run_data({"tensorboard_run": run, "time_series_data": [data]})

    # Milliseconds, mistaken for seconds.
    with pytest.raises(exceptions.InvalidArgument, match="wallTime is not a valid Timestamp"):
        write(seconds=1_800_000_000_000)
    write(seconds=-1, nanos=500_000_000)
    [point] = call(service, "GET", f"{series}:read")["timeSeriesData"]["values"]
    assert point == {"wallTime": "1969-12-31T23:59:59.500Z", "scalar": {"value": "NaN"}}

    [trial] = Study(service, "times").suggest()
    long = {"elapsed_duration": duration_pb2.Duration(seconds=10**15)}
    vizier = connect(aiplatform_v1.VizierServiceClient, "grpc")
    with pytest.raises(exceptions.InvalidArgument, match="elapsedDuration is not a valid Duration"):
        vizier.add_trial_measurement({"trial_name": trial["name"], "measurement": long})


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_v1beta1_study_keeps_its_fields_and_gets_its_own_types(connect, transport):
    vizier = connect(aiplatform_v1beta1.VizierServiceClient, transport)
    beta = {
        "transfer_learning_config": {"disable_transfer_learning": True},
        "convex_stop_config": {"max_num_steps": 9, "autoregressive_order": 4, "use_seconds": True},
    }
    study = {"display_name": f"beta-{transport}", "study_spec": SPEC | beta}
    name = vizier.create_study(parent=PARENT, study=study).name
    spec = vizier.get_study(name=name).study_spec
    assert spec.transfer_learning_config.disable_transfer_learning
    rule = spec.convex_automated_stopping_spec
    assert (rule.max_step_count, rule.min_measurement_count, rule.use_elapsed_duration) == (9, 4, 1)
    operation = vizier.suggest_trials({"parent": name, "suggestion_count": 2, "client_id": "me"})
    assert (len(operation.result().trials), operation.metadata.client_id) == (2, "me")


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_v1beta1_job_keeps_its_fields_and_its_log_names_them(service, connect, transport):
    jobs = connect(aiplatform_v1beta1.JobServiceClient, transport)
    machine = {
        "machineType": "n1-standard-4",
        "multihostGpuNodeCount": 2,
        "minGpuDriverVersion": "5",
    }
    body = {"displayName": "beta", "jobSpec": {"workerPoolSpecs": [pool("true", machine=machine)]}}
    job = aiplatform_v1beta1.CustomJob()
    json_format.ParseDict(body, type(job).pb(job))
    name = jobs.create_custom_job(parent=PARENT, custom_job=job).name
    service.wait(name)
    assert jobs.get_custom_job(name=name).job_spec == job.job_spec
    assert "no effect here: minGpuDriverVersion, multihostGpuNodeCount." in service.log(name)
    assert "Cannot find field" in call(service, "POST", f"{PARENT}/customJobs", body, status=400)


def test_two_stopping_rules_are_refused(service):
    rules = {"convexStopConfig": {}, "medianAutomatedStoppingSpec": {}}
    spec = {"metrics": [{"metricId": "loss"}], "parameters": [X], **rules}
    body = {"displayName": "two", "studySpec": spec}
    assert b"Keep one" in service.http("POST", f"/v1beta1/{PARENT}/studies", body).content


# The table leaves these out. docs/compatibility.md says what becomes of them.
NOT_KEPT = re.compile(
    "model_monitoring_|bias_configs|flex_start|scale_to_zero|full_fine_tuned|rollout_options|"
    "monitored_resource_labels|enable_secure_private|request_response_logging_schema|enable_otel|"
    "create_model_monitoring_|default_runtime|original_pipeline_job|pipeline_task_rerun|satisfies_"
)


def beta_only(stable, beta, seen):
    """The fields that the message `beta`, or one in it, has and `stable` lacks."""
    if beta.full_name in seen or not beta.full_name.startswith("google.cloud.aiplatform"):
        return
    seen.add(beta.full_name)
    for field in beta.fields:
        twin = stable and stable.fields_by_name.get(field.name)
        if twin:
            assert (twin.number, twin.type) == (field.number, field.type), field.full_name
        elif NOT_KEPT.match(field.name):
            continue
        else:
            yield field.number, field.name, field.json_name
        if field.message_type and field.message_type.name != "GcsSource":
            yield from beta_only(twin and twin.message_type, field.message_type, seen)


def test_the_table_of_v1beta1s_fields_is_what_the_sdk_has():
    page = (ROOT / "docs/compatibility.md").read_text()
    found, seen = set(), set()
    for served in re.findall(r"^\| `(?!Secret)\w+Service` \| ([^|]*)", page, re.M):
        for name in (f"{method}Request" for method in re.findall(r"\w+", served)):
            types = [
                getattr(api, name).pb().DESCRIPTOR for api in (aiplatform_v1, aiplatform_v1beta1)
            ]
            found.update(beta_only(*types, seen))
    table = (ROOT / "src/api/resource/beta_fields.cc").read_text()
    rows = re.findall(r'(\d+), "(\w+)", "(\w+)"', table.replace("kConvexStopConfigNumber", "8"))
    assert {(int(number), *names) for number, *names in rows} == found
