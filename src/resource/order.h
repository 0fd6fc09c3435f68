#pragma once

#include <google/protobuf/message.h>

#include <functional>
#include <string_view>

#include "base/status.h"

namespace shunter::resource {

// Whether the first comes before the second.
using Ordering =
    std::function<bool(const google::protobuf::Message&, const google::protobuf::Message&)>;

// From a list such as "create_time desc, display_name". Null if the text is empty.
StatusOr<Ordering> CompileOrder(std::string_view text, const google::protobuf::Descriptor* type);

}  // namespace shunter::resource
