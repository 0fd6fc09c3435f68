#include "services/logs/entry_check.h"

#include "api/resource/json_values.h"
#include "services/logs/record_content.h"

namespace shunter::logs {
namespace {

namespace pb = google::protobuf;

Status CleanObject(const Strings& secrets, int depth, pb::Struct& object);

Status CleanValue(const Strings& secrets, int depth, pb::Value& value) {
  if (value.has_string_value()) supervisor::MaskSecrets(secrets, *value.mutable_string_value());
  if (!value.has_struct_value() && !value.has_list_value()) {
    resource::MakeValidJson(value);
    return OkStatus();
  }
  if (depth == kDeepestPayload)
    return InvalidArgument("Its payload is nested more than {} deep.", kDeepestPayload);
  if (value.has_struct_value())
    return CleanObject(secrets, depth + 1, *value.mutable_struct_value());
  for (pb::Value& item : *value.mutable_list_value()->mutable_values())
    RETURN_IF_ERROR(CleanValue(secrets, depth + 1, item));
  return OkStatus();
}

Status CleanObject(const Strings& secrets, int depth, pb::Struct& object) {
  for (auto& [key, value] : *object.mutable_fields())
    RETURN_IF_ERROR(CleanValue(secrets, depth, value));
  return OkStatus();
}

Status CleanPayload(const Strings& secrets, LogEntry& entry) {
  if (entry.has_text_payload()) supervisor::MaskSecrets(secrets, *entry.mutable_text_payload());
  if (entry.has_json_payload()) return CleanObject(secrets, 1, *entry.mutable_json_payload());
  if (!entry.has_proto_payload()) return OkStatus();
  pb::Struct object;
  if (!entry.proto_payload().UnpackTo(&object)) {
    return InvalidArgument(
        "Its protoPayload is of the type {}, and shunter takes only google.protobuf.Struct. Send "
        "a jsonPayload.",
        Quoted(entry.proto_payload().type_url()));
  }
  RETURN_IF_ERROR(CleanObject(secrets, 1, object));
  entry.mutable_proto_payload()->PackFrom(object);
  return OkStatus();
}

// Of a timestamp or a duration.
bool IsBetweenZeroAnd(Nanos most, const auto& time) {
  return time.seconds() >= 0 && time.seconds() <= most / kSecond && time.nanos() >= 0 &&
         time.nanos() < kSecond;
}

}  // namespace

Status CheckAndClean(const Strings& secrets, Nanos now, LogEntry& entry) {
  if (const size_t size = entry.ByteSizeLong(); size > supervisor::kLongestLogLine) {
    return InvalidArgument("It has {} bytes, which is over the limit of {} KiB.", size,
                           supervisor::kLongestLogLine >> 10U);
  }
  if (!IsBetweenZeroAnd(now + kDay, entry.timestamp()))
    return InvalidArgument("Its timestamp is before 1970, or over a day in the future.");
  if (!IsBetweenZeroAnd(kNever, entry.http_request().latency()))
    return InvalidArgument("Its httpRequest.latency is not a length of time.");
  for (auto& [key, value] : *entry.mutable_labels()) supervisor::MaskSecrets(secrets, value);
  if (entry.has_http_request())
    supervisor::MaskSecrets(secrets, *entry.mutable_http_request()->mutable_request_url());
  return CleanPayload(secrets, entry);
}

}  // namespace shunter::logs
