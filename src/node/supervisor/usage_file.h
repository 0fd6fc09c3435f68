#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/status.h"

// What a replica used over time: a line for each sample, of these numbers in decimal. Only add
// numbers at the end.
namespace shunter::supervisor {

struct Usage {
  Nanos time = 0;
  // Thousandths of a core, since the sample before.
  int64_t cpu = 0;
  int64_t memory_bytes = 0;
  // The mean over its GPUs, and their sums. With no GPU the size is 0.
  int64_t gpu_percent = 0;
  int64_t gpu_memory_bytes = 0;
  int64_t gpu_size_bytes = 0;
};

inline constexpr std::string_view kUsageEnding = ".usage";

// The file that lies beside a replica's log.
std::string UsageFileOf(std::string_view log_file);
Status AppendUsage(const std::string& path, const Usage& usage);
// `line` is without its newline.
std::optional<Usage> ParseUsage(std::string_view line);

}  // namespace shunter::supervisor
