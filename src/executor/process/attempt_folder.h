#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/status.h"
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
StatusOr<AttemptPlan> ParseAttemptPlan(std::string_view text);

// The files through which the service and an attempt's processes talk. They share nothing else, so
// a service that starts later, even a later version, can take the attempt over.
class AttemptFolder {
 public:
  explicit AttemptFolder(std::string path) : path_(std::move(path)) {}

  const std::string& Path() const { return path_; }
  std::string Plan() const { return path_ + "/plan.json"; }
  // Locked from before the keeper starts until the attempt's last process has gone.
  std::string Lock() const { return path_ + "/lock"; }
  // Made once, by the keeper, which then holds a record lock on it that gives away its pid.
  std::string Started() const { return path_ + "/started"; }
  std::string Stop() const { return path_ + "/stop"; }
  std::string Statuses() const { return path_ + "/status"; }
  std::string StatusOf(std::string_view replica) const {
    return Format("{}/{}", Statuses(), replica);
  }
  // What the keeper itself prints.
  std::string Errors() const { return path_ + "/errors"; }
  std::string Mounts() const { return path_ + "/mounts"; }
  // Everything else; the keeper removes it when it ends.
  std::string Scratch() const { return path_ + "/scratch"; }

 private:
  std::string path_;
};

}  // namespace shunter::executor
