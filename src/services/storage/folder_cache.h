#pragma once

#include <list>
#include <memory>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "services/storage/bucket.h"

namespace shunter::storage {

// Keeps the sorted entries of large folders from one page of a listing to the next, since reading
// a folder again for each page would take quadratic time. Thread-safe.
class FolderCache {
 public:
  using Entries = std::shared_ptr<const std::vector<Bucket::Entry>>;

  // A listing's first page always reads the folder. A later one does only if it has changed.
  StatusOr<Entries> Read(const Bucket& bucket, const std::string& path, bool is_first_page);
  // For a listing that has come to the end of the folder.
  void Drop(const Entries& entries);

 private:
  struct Kept {
    // The folder's device, inode and time of change.
    std::tuple<dev_t, ino_t, Nanos> version;
    Nanos read_time = 0;
    Entries entries;
  };

  Mutex mutex_;
  // The latest comes first.
  std::list<Kept> kept_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter::storage
