#include "node/supervisor/usage_file.h"

#include <fcntl.h>

#include <optional>

#include "base/file.h"

namespace shunter::supervisor {
namespace {

// Two lines fit in it.
constexpr int64_t kWindow = 256;

std::optional<Usage> LastWholeLine(std::string_view text, bool is_file_start) {
  const Strings lines = Split(text, '\n');
  if (lines.size() < (is_file_start ? 2 : 3)) return std::nullopt;
  std::vector<int64_t> numbers;
  for (const std::string& word : Split(lines[lines.size() - 2], ' '))
    numbers.push_back(ParseInt(word).value_or(0));
  if (numbers.size() < 6) return std::nullopt;
  return Usage{.time = numbers[0],
               .cpu = numbers[1],
               .memory_bytes = numbers[2],
               .gpu_percent = numbers[3],
               .gpu_memory_bytes = numbers[4],
               .gpu_size_bytes = numbers[5]};
}

}  // namespace

std::string UsageFileOf(std::string_view log_file) {
  return Format("{}{}", log_file.substr(0, log_file.rfind('.')), kUsageEnding);
}

Status AppendUsage(const std::string& path, const Usage& usage) {
  ASSIGN_OR_RETURN(const Fd file, Open(path, O_WRONLY | O_CREAT | O_APPEND));
  return WriteAll(file.Get(),
                  Format("{} {} {} {} {} {}\n", usage.time, usage.cpu, usage.memory_bytes,
                         usage.gpu_percent, usage.gpu_memory_bytes, usage.gpu_size_bytes));
}

std::vector<Usage> ReadUsage(const std::string& path, int64_t most) {
  std::vector<Usage> samples;
  const StatusOr<Fd> file = Open(path, O_RDONLY | O_NONBLOCK);
  const int64_t size = file.ok() ? FileSize(file->Get()).value_or(0) : 0;
  for (int64_t i = 1; size > 0 && i <= most; ++i) {
    const int64_t end = size * i / most;
    const int64_t start = std::max<int64_t>(end - kWindow, 0);
    const std::optional<Usage> usage =
        LastWholeLine(ReadAt(file->Get(), start, end - start).value_or(""), start == 0);
    if (usage && (samples.empty() || usage->time != samples.back().time)) samples.push_back(*usage);
  }
  return samples;
}

}  // namespace shunter::supervisor
