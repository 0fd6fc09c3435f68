#include "api/resource/json_values.h"

#include <cmath>

namespace shunter::resource {

void MakeValidJson(google::protobuf::Value& value) {
  if (const double number = value.number_value(); std::isnan(number)) {
    value.set_string_value("NaN");
  } else if (std::isinf(number)) {
    value.set_string_value(number > 0 ? "Infinity" : "-Infinity");
  } else if (value.has_struct_value()) {
    for (auto& entry : *value.mutable_struct_value()->mutable_fields()) MakeValidJson(entry.second);
  } else if (value.has_list_value()) {
    for (google::protobuf::Value& item : *value.mutable_list_value()->mutable_values())
      MakeValidJson(item);
  } else if (value.kind_case() == google::protobuf::Value::KIND_NOT_SET) {
    value.set_null_value(google::protobuf::NULL_VALUE);
  }
}

}  // namespace shunter::resource
