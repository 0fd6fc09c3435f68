#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/store/store.h"
#include "services/storage/bucket.h"

namespace shunter::storage {

// On Google a prefix goes with its last object, and a job can write below it again. Here a job
// needs the folder for that, so while any job is live a deleted folder stays on disk. It has a mark
// in the store, which hides it from the API for as long as it holds no object.
//
// A folder is named by its prefix, with the final slash; "" is the bucket itself. A folder that was
// uploaded as an object never has a mark. Thread-safe.
class DeletedFolders {
 public:
  explicit DeletedFolders(store::Store* store) : store_(store) {}

  static Status Mark(store::Transaction& transaction, std::string_view bucket,
                     std::string_view folder);
  static Status Unmark(store::Transaction& transaction, std::string_view bucket,
                       std::string_view folder);
  bool IsMarked(std::string_view bucket, std::string_view folder) const;

  // Whether a listing would show anything below the folder.
  StatusOr<bool> HoldsObjects(const Bucket& bucket, const std::string& folder) const;
  bool IsHidden(const Bucket& bucket, const std::string& folder) const;

  struct Folder {
    std::string bucket;
    std::string name;
  };
  // Each comes before the folders that hold it.
  StatusOr<std::vector<Folder>> Marked() const;

 private:
  store::Store* store_;
};

}  // namespace shunter::storage
