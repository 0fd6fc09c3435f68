#include "client/mount/object_reader.h"

#include <algorithm>

namespace shunter::mount {
namespace {

constexpr int64_t kSmallestWindow = int64_t{512} << 10U;
constexpr int64_t kLargestWindow = int64_t{32} << 20U;

}  // namespace

StatusOr<size_t> ObjectReader::Read(client::StorageClient& storage, int64_t offset,
                                    std::span<char> buffer) {
  const MutexLock lock(mutex_);
  const int64_t end = std::min(offset + std::ssize(buffer), object_.size);
  if (offset >= end) return 0;
  if (const int64_t held = start_ + std::ssize(window_); offset < start_ || end > held) {
    const bool straight_on = offset >= start_ && offset <= held;
    const int64_t length =
        std::clamp(straight_on ? 4 * std::ssize(window_) : 0, kSmallestWindow, kLargestWindow);
    std::string fresh;
    RETURN_IF_ERROR(storage.Read(bucket_, object_, offset,
                                 std::min(std::max(offset + length, end), object_.size),
                                 [&](std::string_view bytes) {
                                   fresh += bytes;
                                   return OkStatus();
                                 }));
    start_ = offset;
    window_ = std::move(fresh);
  }
  return window_.copy(buffer.data(), end - offset, offset - start_);
}

}  // namespace shunter::mount
