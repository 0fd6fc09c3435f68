#include "services/storage/content.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>

namespace shunter::storage {
namespace {

// A file that changed this recently may be a log that will grow during the download. Its checksum
// is taken first, which is quick because it is likely to be in the page cache.
constexpr Nanos kRecently = 10 * kMinute;
constexpr int64_t kMaxBytesReadTwice = int64_t{1} << 30U;

using BlockVisitor = std::function<Status(std::string_view block, bool is_last)>;

// Says whether the file had all of the range. It copies the bytes, where sendfile() would leave
// pages in the socket that a job could still write to.
StatusOr<bool> ForEachBlockIn(int fd, ByteRange range, const BlockVisitor& visit) {
  using Block = std::array<char, size_t{256} << 10U>;
  const auto block = std::make_unique_for_overwrite<Block>();
  while (range.first < range.end) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(
        fd, block->data(), std::min<size_t>(block->size(), range.end - range.first), range.first));
    if (count < 0) return SystemError("Cannot read an object");
    if (count == 0) return false;
    range.first += count;
    RETURN_IF_ERROR(visit({block->data(), static_cast<size_t>(count)}, range.first == range.end));
  }
  return true;
}

}  // namespace

StatusOr<Content> Content::Pin(OpenedObject opened, ByteRange range, Growth growth) {
  RETURN_IF_ERROR(opened.readable);
  Content content(std::move(opened), range);
  const OpenedObject& source = content.opened_;
  if (!source.file.IsOpen()) return content;
  const auto allows = [&](Activity activity) {
    return activity == Activity::kSettled ||
           (activity == Activity::kGrowing && growth == Growth::kAccept);
  };
  if (!allows(source.activity)) return content.ChangedError();

  const ObjectIndexEntry& facts = source.object.facts;
  const int64_t length = range.end - range.first;
  const bool times_suffice =
      source.activity == Activity::kSettled && source.system != FileSystem::kMemory;
  if (times_suffice && NowNanos() - facts.changed_nanos() > kRecently) return content;
  if (facts.has_crc32c() && length == facts.size()) {
    content.crc32c_ = facts.crc32c();
    return content;
  }
  if (times_suffice && length > kMaxBytesReadTwice) return content;

  Hasher hasher(/*with_md5=*/false);
  ASSIGN_OR_RETURN(const bool whole,
                   ForEachBlockIn(source.file.Get(), range, [&](std::string_view block, bool) {
                     hasher.Add(block);
                     return OkStatus();
                   }));
  ASSIGN_OR_RETURN(const Activity activity, ActivitySince(source.file.Get(), source.info));
  if (!whole || !allows(activity)) return content.ChangedError();
  content.crc32c_ = hasher.Result().crc32c;
  return content;
}

Status Content::Read(const std::function<Status(std::string_view)>& take) const {
  if (!opened_.file.IsOpen()) return OkStatus();
  Hasher hasher(/*with_md5=*/false);
  // Only the last check is needed. The others spare the rest of a download that will fail.
  constexpr int64_t kBlocksBetweenChecks = 32;
  int64_t blocks = 0;
  const auto check_and_take = [&](std::string_view block, bool is_last) -> Status {
    if (crc32c_) {
      hasher.Add(block);
      if (is_last && hasher.Result().crc32c != crc32c_) return ChangedError();
    } else if (is_last || ++blocks % kBlocksBetweenChecks == 0) {
      ASSIGN_OR_RETURN(const Activity activity, ActivitySince(opened_.file.Get(), opened_.info));
      if (activity != Activity::kSettled) return ChangedError();
    }
    return take(block);
  };
  ASSIGN_OR_RETURN(const bool whole, ForEachBlockIn(opened_.file.Get(), range_, check_and_take));
  return whole ? OkStatus() : ChangedError();
}

Status Content::ChangedError() const {
  return Aborted("gs://{}/{} changed while it was read. Try again when its writer has finished.",
                 Source().bucket, Source().name);
}

}  // namespace shunter::storage
