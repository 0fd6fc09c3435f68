#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/duration.pb.h>
#include <google/protobuf/field_mask.pb.h>
#include <google/protobuf/message.h>
#include <google/protobuf/timestamp.pb.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/status.h"

// What is written once, by reflection, for every message.
namespace shunter::resource {

namespace pb = google::protobuf;

// By its snake_case or its camelCase name; null if there is none.
const pb::FieldDescriptor* FindField(const pb::Descriptor* type, std::string_view name);
// In camelCase.
Strings FieldNames(const pb::Descriptor* type);
Strings ValueNames(const pb::EnumDescriptor* type);
// ` Did you mean "x"?`, or "" if nothing is near.
std::string DidYouMean(std::string_view word, const Strings& candidates);

// Sets a single field that is not a message, or appends to a repeated one. The error says what was
// expected, such as "a whole number".
Status SetFromText(pb::Message& message, const pb::FieldDescriptor* field, std::string_view text);

// The value of a single field that is compared as a whole number, or nothing for any other.
std::optional<int64_t> NumberIn(const pb::Message& message, const pb::FieldDescriptor* field);

// Checks `mask` against `type`. An empty result keeps every field.
StatusOr<pb::FieldMask> CheckedReadMask(const pb::Descriptor* type, const pb::FieldMask& mask);

pb::Timestamp ToTimestamp(Nanos time);
Nanos FromTimestamp(const pb::Timestamp& time);
pb::Duration ToDuration(Nanos length);
// Saturates, far beyond any length that matters, so that adding it to a time cannot overflow.
Nanos FromDuration(const pb::Duration& length);

// The messages are v1's. The JSON of v1beta1 also has the fields of api/resource/beta_fields.h.
enum class ApiVersion : uint8_t { kV1, kV1Beta1 };
std::string ToJson(const pb::Message& message, bool indented = false,
                   ApiVersion version = ApiVersion::kV1);
enum class UnknownFields : uint8_t { kRefuse, kIgnore };
Status FromJson(std::string_view json, pb::Message& message, UnknownFields unknown_fields,
                ApiVersion version = ApiVersion::kV1);

}  // namespace shunter::resource
