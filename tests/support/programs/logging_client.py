"""google-cloud-logging outside a job, over gRPC and then over REST."""

import datetime
import queue

import pytest
from google.api_core import exceptions
from google.cloud import logging
from google.cloud.logging_v2.services.logging_service_v2 import LoggingServiceV2Client
from google.protobuf import any_pb2, struct_pb2

PROJECT = "projects/local-project"
api = LoggingServiceV2Client()
packed = any_pb2.Any()
packed.Pack(struct_pb2.Struct(fields={"a": struct_pb2.Value(bool_value=True)}))

for name, use_grpc in (("by_grpc", True), ("by_rest", False)):
    logger = logging.Client(_use_grpc=use_grpc).logger(name, labels={"team": "vision"})
    earlier = datetime.datetime.now(datetime.UTC) - datetime.timedelta(hours=1)
    logger.log_text("Loss is flat", severity="WARNING", trace="t", http_request={"status": 200})
    logger.log_struct({"epoch": 1, "sizes": [1, None]})
    logger.log_proto(packed)
    with logger.batch() as batch:
        for _ in range(2):
            batch.log_text("sent twice", timestamp=earlier, insert_id="once")

    # The client adds an entry about itself to its first write.
    not_its_own = '-jsonPayload."logging.googleapis.com/diagnostic":*'
    once, text, struct, proto = logger.list_entries(filter_=not_its_own, page_size=1)
    assert (once.payload, once.timestamp, once.insert_id) == ("sent twice", earlier, "once")
    assert (text.payload, text.severity, text.trace) == ("Loss is flat", "WARNING", "t")
    assert (text.labels, text.http_request) == ({"team": "vision"}, {"status": 200})
    assert text.resource == logging.Resource("global", {"project_id": "local-project"})
    assert struct.payload == {"epoch": 1, "sizes": [1, None]}
    assert proto.payload["value"] == {"a": True}
    assert len(list(logger.list_entries(filter_="protoPayload.a=true OR FLAT"))) == 2

    assert list(api.list_logs(parent=PROJECT)) == [logger.full_name]
    logger.delete()
    assert list(logger.list_entries()) == []
    with pytest.raises(exceptions.NotFound):
        logger.delete()

# A loss that has diverged must not make the log unreadable.
logger = logging.Client().logger("diverged")
logger.log_struct({"loss": float("nan"), "norm": float("-inf")})
for use_grpc in (True, False):
    [entry] = logging.Client(_use_grpc=use_grpc).logger("diverged").list_entries()
    assert entry.payload == {"loss": "NaN", "norm": "-Infinity"}

requests = queue.Queue()
requests.put({"resource_names": [PROJECT], "filter": "severity>=ERROR"})
# This returns with the first answer, which is an empty one after some seconds.
tail = api.tail_log_entries(iter(requests.get, None))
for text, severity in (("calm", "INFO"), ("first", "ERROR"), ("second", "ALERT")):
    logger.log_text(text, severity=severity)
seen = []
while len(seen) < 2:
    seen += [entry.text_payload for entry in next(tail).entries]
assert seen == ["first", "second"]
tail.cancel()
requests.put(None)
with pytest.raises(exceptions.InvalidArgument, match="needs a time"):
    api.tail_log_entries(iter([{"resource_names": [PROJECT], "filter": "timestamp>soon"}]))
print("passed")
