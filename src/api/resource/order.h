#pragma once

#include <google/protobuf/message.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/status.h"

namespace shunter::resource {

// Gives each message a string that sorts, byte by byte, where the message belongs.
using SortKey = std::function<std::string(const google::protobuf::Message&)>;

// From a list such as "create_time desc, display_name". Null if the text is empty.
StatusOr<SortKey> CompileOrder(std::string_view text, const google::protobuf::Descriptor* type);

// Eight bytes that sort as the number does.
std::string NumberKey(int64_t number);

}  // namespace shunter::resource
