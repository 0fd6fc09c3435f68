#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace shunter::node {

// Among a gang's files, those below this folder are each for one replica. An agent writes only its
// own replicas', so that their number does not grow with the square of the gang's size.
inline constexpr std::string_view kReplicaFiles = "replicas/";

inline std::string ReplicaFile(std::string_view replica, std::string_view name) {
  return Format("{}{}/{}", kReplicaFiles, replica, name);
}

}  // namespace shunter::node
