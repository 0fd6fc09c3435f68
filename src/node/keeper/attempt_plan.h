#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"
#include "node/attempt_folder.h"
#include "node/gang.h"
#include "node/sandbox/sandbox.h"

namespace shunter::node {

// All that an attempt's keeper is told.
struct AttemptPlan {
  Gang gang;
  Isolation isolation = Isolation::kNone;
  std::string buckets_folder;
  std::string environments_folder;
  std::string service_socket;
};

std::string SerializeAttemptPlan(const AttemptPlan& plan);
StatusOr<AttemptPlan> ReadAttemptPlan(const std::string& file);

}  // namespace shunter::node
