#include "services/console/values.h"

#include <cmath>

#include "api/spec/experiment_shape.h"

namespace shunter::console {

Json CellOf(const google::protobuf::Value& value) {
  if (value.has_number_value() && std::isfinite(value.number_value())) return value.number_value();
  return spec::CellText(value);
}

Json CellsOf(const google::protobuf::Struct& values) {
  Json cells = Json::object();
  for (const auto& [key, value] : values.fields()) cells[key] = CellOf(value);
  return cells;
}

}  // namespace shunter::console
