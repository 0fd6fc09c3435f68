#pragma once

#include <string>

#include "base/status.h"

// The programs that jobs need, which `shunter` carries inside itself. Each version is unpacked to a
// path of its own, so that an upgrade leaves running jobs alone.
namespace shunter::node {

inline constexpr std::string_view kSupervisorFile = "shunter-supervisor";
inline constexpr std::string_view kReducerFile = "shunter-reducer";
inline constexpr std::string_view kReduceLibraryFile = "libshunter-reduce.so";
inline constexpr std::string_view kNcclPluginFile = "libnccl-net-shunter.so";

// Where the supervisor with this hash is unpacked, below `folder`.
std::string SupervisorPath(const std::string& folder, std::string_view sha256);
// Returns that of this version.
StatusOr<std::string> UnpackSupervisorProgram(const std::string& folder);

// Returns the folder, below `folder`, that holds what WriteReductionFiles() writes.
StatusOr<std::string> UnpackReductionFiles(const std::string& folder);

// node/remote/bootstrap_main.cc, which fetches the supervisor into a pod.
std::string_view BootstrapProgram();

// The reducer, the client library and its header, and the library again as NCCL's plugin.
Status WriteReductionFiles(const std::string& folder);

}  // namespace shunter::node
