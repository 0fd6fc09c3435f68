#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

// The GPUs that NVIDIA's driver reports. A static program cannot load the driver's library.
namespace shunter::node {

// A whole card, or a MIG slice of one.
struct Gpu {
  // Those of the card, in a slice too.
  std::string index;
  std::string card_uuid;
  std::string uuid;
  // "NVIDIA A100-SXM4-40GB", and in a slice "NVIDIA A100-SXM4-40GB MIG 1g.5gb".
  std::string model;

  bool IsSlice() const { return uuid != card_uuid; }
  // `name` is an index, or a UUID or its beginning. A card's name also stands for its slices.
  bool IsNamed(std::string_view name) const;

  bool operator==(const Gpu&) const = default;
};

// `cards` is the answer to `--query-gpu=index,uuid,name`, and `listing` that to `-L`, which alone
// shows slices. CUDA cannot use a card that has slices, so they take its place.
std::vector<Gpu> ParseGpus(std::string_view cards, std::string_view listing);

// NOT_FOUND if nvidia-smi is not on the PATH of `environment`, UNAVAILABLE if it gives no answer in
// time, and FAILED_PRECONDITION, with its words, if it fails.
StatusOr<std::vector<Gpu>> ListGpus(const StringMap& environment);

// Whether an error of ListGpus() means that the driver was upgraded under the running kernel.
bool IsDriverMismatch(const Status& failure);

}  // namespace shunter::node
