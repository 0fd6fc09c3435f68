#pragma once

#include <string>
#include <string_view>

#include "services/storage/buckets.h"

namespace shunter::tensorboard {

// The bytes of images and graphs. They are objects, at the paths where the SDK's uploader puts
// them: tensorboard-ID/EXPERIMENT/RUN/SERIES/BLOB. Thread-safe.
class Blobs {
 public:
  explicit Blobs(storage::Buckets* buckets) : buckets_(buckets) {}

  Status MakeBucket() const;
  // Returns its id, which is the same for the same bytes.
  StatusOr<std::string> Put(const std::string& series, std::string_view bytes) const;
  StatusOr<std::string> Get(const std::string& series, const std::string& id) const;
  // These two take the stored name of a Tensorboard, or of anything in one.
  void RemoveAllOf(const std::string& resource) const;
  int64_t SizeOf(const std::string& resource) const;

 private:
  std::string FolderOf(const std::string& resource) const;

  storage::Buckets* buckets_;
};

}  // namespace shunter::tensorboard
