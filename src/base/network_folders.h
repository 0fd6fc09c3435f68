#pragma once

#include <string>
#include <string_view>

namespace shunter {

// The name of the network file system that `path` is on, such as "NFS"; "" for any other.
std::string_view NetworkFileSystemOf(const std::string& path);

}  // namespace shunter
