#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/status.h"

// gRPC 1.51 checks a message's size only while it is compressed, so it is decompressed here.
namespace shunter::rpc {

// RESOURCE_EXHAUSTED past `limit` bytes.
StatusOr<std::string> Decompress(std::string_view message, size_t limit);

}  // namespace shunter::rpc
