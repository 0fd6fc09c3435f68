#pragma once

#include <string>
#include <string_view>

#include "api/spec/job_shape.h"

namespace shunter::spec {

// `--attach` gives a job this label. Its replicas then run on terminals that a user can attach to,
// and nothing restarts them, since a signal that ends one is likely to be the user's Ctrl-C.
inline constexpr std::string_view kAttachLabel = "shunter_attach";

inline bool HasTerminals(const vertex::CustomJob& job) {
  return job.labels().count(std::string(kAttachLabel)) > 0;
}

}  // namespace shunter::spec
