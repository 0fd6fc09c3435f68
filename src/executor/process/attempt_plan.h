#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"
#include "executor/attempt_folder.h"
#include "executor/gang.h"

namespace shunter::executor {

// What bubblewrap can do on this machine. Stored as numbers: add at the end.
enum class Isolation : uint8_t {
  kNone,
  kMounts,
  // Each replica also has process ids of its own, so the kernel ends whatever it leaves behind.
  kMountsAndProcesses,
};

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

}  // namespace shunter::executor
