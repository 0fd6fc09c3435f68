#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"

// An object's name is its path in the bucket's folder. A name that ends in a slash is a folder.
namespace shunter::objects {

// Files and folders whose names start so are shunter's own, and never objects.
inline constexpr std::string_view kReservedPrefix = ".shunter-";
inline constexpr size_t kLongestObjectName = 1024;

// The path, relative to the bucket, with no final slash. INVALID_ARGUMENT for a name that Google
// would refuse, or that a folder cannot hold without it meaning another place.
StatusOr<std::string> PathOfObject(std::string_view name);

// The part of an object's name that a folder's entry stands for, or nothing if it is no object.
std::optional<std::string> SegmentOfEntry(std::string_view entry);

}  // namespace shunter::objects
