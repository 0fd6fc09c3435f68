#include "services/console/usage_cache.h"

#include <fcntl.h>

#include "base/file.h"

namespace shunter::console {
namespace {

constexpr size_t kMaxStretches = 96;
constexpr size_t kUsageBlock = size_t{256} << 10U;

supervisor::Usage Greatest(const supervisor::Usage& a, const supervisor::Usage& b) {
  return {.time = std::max(a.time, b.time),
          .cpu = std::max(a.cpu, b.cpu),
          .memory_bytes = std::max(a.memory_bytes, b.memory_bytes),
          .gpu_percent = std::max(a.gpu_percent, b.gpu_percent),
          .gpu_memory_bytes = std::max(a.gpu_memory_bytes, b.gpu_memory_bytes),
          .gpu_size_bytes = std::max(a.gpu_size_bytes, b.gpu_size_bytes)};
}

}  // namespace

void UsageHistory::Add(const supervisor::Usage& sample) {
  latest_ = sample;
  if (count_ == kMaxStretches * samples_per_stretch_) {
    for (size_t i = 0; i < kMaxStretches / 2; ++i)
      peaks_[i] = Greatest(peaks_[2 * i], peaks_[(2 * i) + 1]);
    peaks_.resize(kMaxStretches / 2);
    samples_per_stretch_ *= 2;
  }
  if (count_++ % samples_per_stretch_ == 0) peaks_.push_back(sample);
  peaks_.back() = Greatest(peaks_.back(), sample);
}

UsageHistory UsageCache::Read(const std::string& path) {
  const StatusOr<Fd> file = Open(path, O_RDONLY | O_NONBLOCK);
  if (!file.ok()) return {};
  Progress progress = files_.Take(path).value_or(Progress());
  while (true) {
    const std::string block = ReadAt(file->Get(), progress.offset, kUsageBlock).value_or("");
    // The last line may still be being written.
    const size_t end = block.rfind('\n');
    if (end == std::string::npos) break;
    for (const std::string& line : Split(std::string_view(block).substr(0, end), '\n')) {
      if (const auto sample = supervisor::ParseUsage(line)) progress.history.Add(*sample);
    }
    progress.offset += static_cast<int64_t>(end) + 1;
  }
  files_.Put(path, progress);
  return progress.history;
}

}  // namespace shunter::console
