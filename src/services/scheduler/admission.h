#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/text.h"

// What there is to hand out, and what jobs ask and hold of it. policy.h decides between them.
namespace shunter::scheduler {

// A machine with no name is the service's own. A job that wants more GPUs than it has gets them
// all, and a job's group means nothing there.
struct Host {
  std::string name;
  std::string group;
  // No two hosts have an id in common.
  Strings gpus;

  bool operator==(const Host&) const = default;
};

struct Capacity {
  int replicas = 0;
  // 0 if memory is not counted.
  int64_t memory_mib = 0;
  std::vector<Host> hosts = {Host()};

  Strings Gpus() const;
  bool IsOwnMachine() const { return hosts.size() == 1 && hosts.front().name.empty(); }
};

struct Demand {
  int replicas = 0;
  // The sum of `gpus_by_rank`. Each replica's must be on one host.
  int gpus = 0;
  std::vector<int> gpus_by_rank;
  // If any are listed, only these GPUs will do.
  Strings among;
  // If it is set, only the hosts of this group will do.
  std::string group;
  int64_t memory_mib = 0;
};

// Jobs that are alike can share one.
struct Request {
  Demand demand;
  std::string member;
  // It orders only the member's own jobs, the highest first.
  int priority = 0;
  // It runs only on what no other job can use, and gives that back when one can.
  bool is_spot = false;
  // The longest that it can hold its room.
  Nanos length = kNever;
};

struct Waiting {
  std::string id;
  std::shared_ptr<const Request> request;
  Nanos since = 0;
  // Orders jobs that came at one moment. No two have the same.
  int64_t sequence = 0;
  // When it gives up.
  Nanos deadline = kNever;
};

struct Running {
  std::shared_ptr<const Request> request;
  Strings gpus;
  Nanos since = 0;
  // When its timeout will have freed its room.
  Nanos end = kNever;
  // A spot job that has been told to give way.
  bool is_leaving = false;
};

constexpr Nanos EndOf(Nanos start, Nanos length) {
  return start == kNever || length >= kNever - start ? kNever : start + length;
}

// Deals a job's GPUs to its replicas, which want wanted[i] each. When there are too few, each
// replica that wants any still gets one, shared with others.
std::vector<Strings> DealGpus(const Strings& gpus, std::span<const int> wanted);

}  // namespace shunter::scheduler
