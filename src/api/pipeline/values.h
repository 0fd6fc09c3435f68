#pragma once

#include <google/protobuf/struct.pb.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "api/pipeline/names.h"
#include "base/json.h"

// The values of a pipeline's parameters.
namespace shunter::pipeline {

// Values travel as doubles, which hold every whole number up to this.
inline constexpr int64_t kMaxExactInteger = int64_t{1} << 53U;

enum class ValueType : uint8_t {
  kAny,
  kDouble,
  kInteger,
  kString,
  kBoolean,
  kList,
  kStruct,
  kFinalStatus,
};

// For messages: "an integer", "a list".
std::string_view Describe(ValueType type);
// For messages: a scalar as it is written, or else its kind.
std::string Shown(const Json& value);

// Whether `value` is text that is not yet what it will be in a run.
bool HoldsPlaceholder(const Json& value);

// A Struct has only doubles, so whole numbers become integers here. Conformed() makes doubles again
// of those that are declared so.
Json ToJson(const google::protobuf::Value& value);
Json ToJson(const google::protobuf::Struct& value);
google::protobuf::Value ToValue(const Json& json);
// Empty unless `json` is an object.
google::protobuf::Struct ToStruct(const Json& json);

// `value` as one of `type`: 3.0 becomes 3 for an integer, and 3 becomes 3.0 for a double. The error
// continues a sentence about the value: "must be an integer, but is "three"."
StatusOr<Json> Conformed(Json value, ValueType type);

// Reads a flag or an output parameter's file: a string as it is, anything else as JSON, and
// booleans in either case. Errors are as for Conformed().
StatusOr<Json> ParseValue(std::string_view text, ValueType type);
// The reverse.
std::string ValueText(const Json& value);

// Any JSON value, nested at most 64 deep.
StatusOr<Json> ParseJsonValue(std::string_view text);

}  // namespace shunter::pipeline
