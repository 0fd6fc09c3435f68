#pragma once

#include <google/protobuf/struct.pb.h>

#include "base/json.h"

namespace shunter::console {

// A finite number stays one, and all else becomes text.
Json CellOf(const google::protobuf::Value& value);
Json CellsOf(const google::protobuf::Struct& values);

}  // namespace shunter::console
