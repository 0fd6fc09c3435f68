#pragma once

#include <string_view>

// What is seen of a worker's all-reduce, by which a job tells why its reducers were idle. The
// plugin and the replica's supervisor append lines to one file: a name from here, a space, and a
// detail.
namespace shunter::reduce::finding {

inline constexpr const char* kFileVariable = "SHUNTER_REDUCE_FINDINGS";

// The supervisor's. The first one's detail is the same for replicas in one network namespace.
inline constexpr std::string_view kNetwork = "network";
// With the loader's message.
inline constexpr std::string_view kUnloadable = "unloadable";
inline constexpr std::string_view kGlooRuns = "gloo-runs";
// With the reason why that process cannot find the plugin, if its variables show one.
inline constexpr std::string_view kNcclRuns = "nccl-runs";

// The plugin's.
inline constexpr std::string_view kOpened = "opened";
inline constexpr std::string_view kRdma = "rdma";
inline constexpr std::string_view kCollNetOff = "collnet-off";
inline constexpr std::string_view kJoined = "joined";
// With the error.
inline constexpr std::string_view kCannotStart = "cannot-start";

// The tuner's, of each communicator.
inline constexpr std::string_view kOneNode = "one-node";
inline constexpr std::string_view kSeveralNodes = "several-nodes";
// It all-reduced across nodes, and CollNet was not among the choices.
inline constexpr std::string_view kBypassed = "bypassed";

}  // namespace shunter::reduce::finding
