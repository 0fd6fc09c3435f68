#include "services/storage/folder_cache.h"

#include <algorithm>

namespace shunter::storage {

StatusOr<FolderCache::Entries> FolderCache::Read(const Bucket& bucket, const std::string& path,
                                                 bool is_first_page) {
  constexpr size_t kMinEntries = 1000;
  constexpr size_t kMaxFolders = 8;
  // A mounted object store need not change a folder's times.
  constexpr Nanos kMaxAge = kMinute;
  ASSIGN_OR_RETURN(const Bucket::Node folder, bucket.OpenFolder(path));
  const Nanos now = NowNanos();
  const Nanos changed = NanosOf(folder.info.st_ctim);
  const std::tuple version(folder.info.st_dev, folder.info.st_ino, changed);
  {
    const MutexLock lock(mutex_);
    std::erase_if(kept_, [&](const Kept& kept) {
      return now - kept.read_time > kMaxAge || (is_first_page && kept.version == version);
    });
    const auto found = std::ranges::find(kept_, version, &Kept::version);
    if (found != kept_.end()) return found->entries;
  }
  ASSIGN_OR_RETURN(std::vector<Bucket::Entry> read, bucket.Entries(path));
  auto entries = std::make_shared<const std::vector<Bucket::Entry>>(std::move(read));
  // Another change within the same tick of the file system's clock would not show.
  if (entries->size() >= kMinEntries && now - changed > TickOf(folder.info.st_ctim)) {
    const MutexLock lock(mutex_);
    kept_.push_front({.version = version, .read_time = now, .entries = entries});
    if (kept_.size() > kMaxFolders) kept_.pop_back();
  }
  return entries;
}

void FolderCache::Drop(const Entries& entries) {
  const MutexLock lock(mutex_);
  std::erase_if(kept_, [&](const Kept& kept) { return kept.entries == entries; });
}

}  // namespace shunter::storage
