#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "reduce/sockets.h"

namespace shunter::reduce {

inline constexpr size_t kMaxReducers = 256;

// How a rank takes part in a group. docs/reduction.md describes the variables behind each.
struct Settings {
  uint32_t rank = 0;
  uint32_t size = 1;
  std::vector<Endpoint> reducers;
  std::string secret;
  // Ranks with one address are on one machine, unless this differs.
  std::string host_id;
  // Sums and averages of float32 travel as bfloat16.
  bool narrow_wire = false;
  // How long to wait for a rank that is alive and late.
  Nanos timeout = 30 * kMinute;
  // How long to wait for a rank or reducer that says nothing.
  Nanos silence = 30 * kSecond;
  int threads = 1;

  // How long to wait for a reducer that says nothing. It is short, since the group does without.
  Nanos ReducerSilence() const { return std::min(3 * kSecond, silence / 3); }
};

// What a caller may give in place of the environment.
struct Choices {
  std::optional<int64_t> rank;
  std::optional<int64_t> size;
  std::optional<std::string> reducers;
  std::optional<std::string> secret;
  std::optional<std::string> wire;
  std::optional<double> timeout_seconds;
};

Settings ReadSettings(const Choices& choices);

// MASTER_ADDR:MASTER_PORT.
std::string MeetingAddressFromEnvironment();

}  // namespace shunter::reduce
