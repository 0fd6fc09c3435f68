#pragma once

#include <string>

#include "base/status.h"

// The programs that jobs need, which `shunter` carries inside itself. Each version is unpacked to a
// path of its own, so that an upgrade leaves running jobs alone.
namespace shunter::node {

inline constexpr std::string_view kReducerFile = "shunter-reducer";
inline constexpr std::string_view kReduceLibraryFile = "libshunter-reduce.so";
inline constexpr std::string_view kNcclPluginFile = "libnccl-net-shunter.so";

// Returns the program's path, below `folder`.
StatusOr<std::string> UnpackSupervisorProgram(const std::string& folder);

// Returns the folder, below `folder`, that holds what WriteReductionFiles() writes.
StatusOr<std::string> UnpackReductionFiles(const std::string& folder);

// The reducer, the client library and its header, and the library again as NCCL's plugin.
Status WriteReductionFiles(const std::string& folder);

}  // namespace shunter::node
