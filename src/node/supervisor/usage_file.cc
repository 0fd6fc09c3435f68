#include "node/supervisor/usage_file.h"

#include <fcntl.h>

#include <array>

#include "base/file.h"

namespace shunter::supervisor {
std::string UsageFileOf(std::string_view log_file) {
  return Format("{}{}", log_file.substr(0, log_file.rfind('.')), kUsageEnding);
}

Status AppendUsage(const std::string& path, const Usage& usage) {
  ASSIGN_OR_RETURN(const Fd file, Open(path, O_WRONLY | O_CREAT | O_APPEND));
  return WriteAll(file.Get(),
                  Format("{} {} {} {} {} {}\n", usage.time, usage.cpu, usage.memory_bytes,
                         usage.gpu_percent, usage.gpu_memory_bytes, usage.gpu_size_bytes));
}

std::optional<Usage> ParseUsage(std::string_view line) {
  std::array<int64_t, 6> numbers{};
  for (int64_t& number : numbers) {
    const auto [word, rest] = Cut(line, " ");
    const std::optional<int64_t> parsed = ParseInt(word);
    if (!parsed) return std::nullopt;
    number = *parsed;
    line = rest;
  }
  return Usage{.time = numbers[0],
               .cpu = numbers[1],
               .memory_bytes = numbers[2],
               .gpu_percent = numbers[3],
               .gpu_memory_bytes = numbers[4],
               .gpu_size_bytes = numbers[5]};
}

}  // namespace shunter::supervisor
