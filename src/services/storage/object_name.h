#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"

// An object's name is its path in the bucket's folder. A name that ends in a slash is a folder.
namespace shunter::storage {

// Files and folders whose names start so are shunter's own, and never objects.
inline constexpr std::string_view kReservedPrefix = ".shunter-";
// At the top of a bucket that is on another file system than the state folder.
inline constexpr std::string_view kStagingFolder = ".shunter-uploads";
inline constexpr size_t kLongestObjectName = 1024;

// The path, relative to the bucket, with no final slash. INVALID_ARGUMENT for a name that Google
// would refuse, or that a folder cannot hold without it meaning another place.
StatusOr<std::string> PathOfObject(std::string_view name);

// The same for a prefix that ends in a slash, or is "" for the whole bucket.
StatusOr<std::string> PathOfFolder(std::string_view prefix);

// "a/" for "a/b" and for "a/b/", and "" at the top.
std::string FolderAbove(std::string name);

// Whether a folder's entry is shunter's own, and stands for no object.
bool IsReserved(std::string_view entry);

// The part of an object's name that a folder's entry stands for, or nothing if it is no object.
std::optional<std::string> SegmentOfEntry(std::string_view entry);

}  // namespace shunter::storage
