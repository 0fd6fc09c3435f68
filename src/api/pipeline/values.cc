#include "api/pipeline/values.h"

#include <cmath>

#include "base/json_depth.h"

namespace shunter::pipeline {
namespace {

namespace pb = google::protobuf;

bool IsWhole(double number, double limit) {
  return std::abs(number) <= limit && number == std::floor(number);
}

bool HasType(const Json& value, ValueType type) {
  switch (type) {
    case ValueType::kAny:
      return true;
    case ValueType::kDouble:
      return value.is_number() && std::isfinite(value.get<double>());
    case ValueType::kInteger:
      return value.is_number_integer() ||
             (value.is_number() && IsWhole(value.get<double>(), 9.2e18));
    case ValueType::kString:
      return value.is_string();
    case ValueType::kBoolean:
      return value.is_boolean();
    case ValueType::kList:
      return value.is_array();
    case ValueType::kStruct:
    case ValueType::kFinalStatus:
      return value.is_object();
  }
  return false;
}

}  // namespace

std::string_view Describe(ValueType type) {
  constexpr std::array<std::string_view, 8> kNames = {
      "any value",     "a number", "an integer", "a string",
      "true or false", "a list",   "a struct",   "a task's final status"};
  return kNames.at(static_cast<size_t>(type));
}

std::string Shown(const Json& value) {
  if (value.is_string()) return Quoted(value.get_ref<const std::string&>());
  if (value.is_null()) return "empty";
  if (value.is_primitive()) return DumpJson(value);
  return value.is_array() ? "a list" : "a map";
}

bool HoldsPlaceholder(const Json& value) {
  return value.is_string() && Contains(value.get_ref<const std::string&>(), "{{$");
}

Json ToJson(const pb::Value& value) {
  switch (value.kind_case()) {
    case pb::Value::kNumberValue:
      if (IsWhole(value.number_value(), kMaxExactInteger))
        return static_cast<int64_t>(value.number_value());
      return value.number_value();
    case pb::Value::kStringValue:
      return value.string_value();
    case pb::Value::kBoolValue:
      return value.bool_value();
    case pb::Value::kStructValue:
      return ToJson(value.struct_value());
    case pb::Value::kListValue: {
      Json list = Json::array();
      for (const pb::Value& item : value.list_value().values()) list.push_back(ToJson(item));
      return list;
    }
    default:
      return nullptr;
  }
}

Json ToJson(const pb::Struct& value) {
  Json object = Json::object();
  for (const auto& [key, field] : value.fields()) object[key] = ToJson(field);
  return object;
}

pb::Value ToValue(const Json& json) {
  pb::Value value;
  if (json.is_number()) {
    value.set_number_value(json.get<double>());
  } else if (json.is_string()) {
    value.set_string_value(ToUtf8(json.get_ref<const std::string&>()));
  } else if (json.is_boolean()) {
    value.set_bool_value(json.get<bool>());
  } else if (json.is_object()) {
    *value.mutable_struct_value() = ToStruct(json);
  } else if (json.is_array()) {
    pb::ListValue& list = *value.mutable_list_value();
    for (const Json& item : json) *list.add_values() = ToValue(item);
  } else {
    value.set_null_value(pb::NULL_VALUE);
  }
  return value;
}

pb::Struct ToStruct(const Json& json) {
  pb::Struct result;
  if (!json.is_object()) return result;
  for (const auto& [key, field] : json.items())
    (*result.mutable_fields())[ToUtf8(key)] = ToValue(field);
  return result;
}

StatusOr<Json> Conformed(Json value, ValueType type) {
  if (!HasType(value, type))
    return InvalidArgument("must be {}, but is {}.", Describe(type), Shown(value));
  if (type == ValueType::kDouble) return Json(value.get<double>());
  if (type == ValueType::kInteger && value.is_number_float())
    return Json(static_cast<int64_t>(value.get<double>()));
  return value;
}

StatusOr<Json> ParseValue(std::string_view text, ValueType type) {
  if (type == ValueType::kString) return Json(text);
  const std::string_view trimmed = Trim(text);
  if (type == ValueType::kBoolean) {
    if (const std::string word = ToLower(trimmed); word == "true" || word == "false")
      return Json(word == "true");
  } else if (type == ValueType::kInteger || type == ValueType::kDouble) {
    // People write 007 and .5, which JSON does not allow.
    if (const std::optional<int64_t> whole = ParseInt(trimmed)) return Conformed(*whole, type);
    if (const auto number = ParseDouble(trimmed); number && std::isfinite(*number))
      return Conformed(*number, type);
  } else {
    StatusOr<Json> value = ParseJsonValue(text);
    if (value.ok()) return Conformed(*std::move(value), type);
    if (type == ValueType::kAny) return Json(text);
    return InvalidArgument("must be {} in JSON, such as {}, but is {}.", Describe(type),
                           type == ValueType::kList ? R"(["a", "b"])" : R"({"key": 1})",
                           Quoted(text));
  }
  return InvalidArgument("must be {}, but is {}.", Describe(type), Quoted(text));
}

std::string ValueText(const Json& value) {
  return value.is_string() ? value.get<std::string>() : DumpJson(value);
}

StatusOr<Json> ParseJsonValue(std::string_view text) {
  RETURN_IF_ERROR(CheckJsonDepth(text));
  Json value = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (value.is_discarded()) return InvalidArgument("{} is not valid JSON.", Quoted(text));
  return value;
}

}  // namespace shunter::pipeline
