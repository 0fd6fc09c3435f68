#include "executor/engine/gpu_types.h"

#include <algorithm>
#include <cctype>

#include "base/gpu_names.h"

namespace shunter::executor {
namespace {

// A name taken apart: "a100" and 80 for NVIDIA_A100_80GB.
struct GpuName {
  // The words before its memory.
  std::string model;
  // 0 if it does not say.
  int64_t gigabytes = 0;
  bool is_slice = false;
};

GpuName ReadGpuName(std::string_view name) {
  constexpr int64_t kLargestMemory = 999;
  std::string plain = ToLower(name);
  // MIG's profiles are written as 3g.20gb, with or without the word.
  GpuName read{.is_slice = MatchesWildcard(plain, "*g.*gb*")};
  std::ranges::replace_if(plain, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  for (const std::string& word : Split(plain, ' ')) {
    read.is_slice |= word == "mig";
    const size_t end = std::min(word.find_first_not_of("0123456789"), word.size());
    const std::string unit = word.substr(end);
    const int64_t number = ParseInt(word.substr(0, end)).value_or(0);
    if (!read.model.empty() && number > 0 && number <= kLargestMemory &&
        (unit.empty() || unit == "g" || unit == "gb")) {
      read.gigabytes = number;
    } else if (read.gigabytes == 0 && word != "mega") {
      read.model += CardName(word);
    }
  }
  return read;
}

// Lower is better. Vertex's plain A100 is that of 40 GB.
std::optional<int> DistanceOf(std::string_view type, const node::Resources& wanted) {
  const GpuName offered = ReadGpuName(type);
  if (wanted.accelerator == kAnyGpu) return std::nullopt;
  if (IsCardName(wanted.accelerator)) {
    const bool is_card = NamesCard(type, wanted.accelerator) &&
                         (!offered.is_slice || CardName(type).ends_with(wanted.accelerator));
    return is_card ? std::optional(0) : std::nullopt;
  }
  GpuName asked = ReadGpuName(wanted.accelerator);
  if (asked.model == "a100" && asked.gigabytes == 0) asked.gigabytes = 40;
  if (offered.is_slice) return std::nullopt;
  if (NamesCard(type, Format("{}{}gb", asked.model, asked.gigabytes))) return 0;
  if (!NamesCard(type, asked.model)) return std::nullopt;
  if (offered.gigabytes == asked.gigabytes) return 0;
  // GKE keeps Vertex's names, in which this one has 40 GB.
  if (type == "nvidia-tesla-a100") return asked.gigabytes == 40 ? std::optional(0) : std::nullopt;
  if (offered.gigabytes == 0) return 1;
  return offered.gigabytes > asked.gigabytes ? std::optional(2) : std::nullopt;
}

}  // namespace

bool NamesAccelerator(std::string_view type, const node::Resources& wanted) {
  return DistanceOf(type, wanted).has_value();
}

Strings GpuTypesToTry(const std::set<std::string>& types, const node::Resources& wanted) {
  Strings order;
  Strings others;
  for (const std::string& type : types) {
    if (NamesAccelerator(type, wanted)) {
      order.push_back(type);
    } else if (!ReadGpuName(type).is_slice) {
      others.push_back(type);
    }
  }
  std::ranges::stable_sort(order, {},
                           [&](const std::string& type) { return DistanceOf(type, wanted); });
  if (IsCardName(wanted.accelerator) && !types.empty()) return order;
  // A request for any GPU could get a slice.
  if (order.size() + others.size() < types.size())
    order.insert(order.end(), others.begin(), others.end());
  order.emplace_back();
  return order;
}

std::string StandInNotice(const std::set<std::string>& types, std::string_view chosen,
                          const node::Resources& wanted) {
  if (types.empty() || wanted.accelerator == kAnyGpu || NamesAccelerator(chosen, wanted)) return "";
  return Format("The cluster has too few of {} for this job, so it asks for {}. The types are {}.",
                wanted.accelerator, chosen.empty() ? "any GPU" : chosen,
                Join({types.begin(), types.end()}, ", "));
}

}  // namespace shunter::executor
