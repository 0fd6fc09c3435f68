#pragma once

#include <string>

#include "base/mutex.h"
#include "client/storage_client.h"

namespace shunter::mount {

// One generation of an object, read in ranges that grow while the reading goes straight on.
// Thread-safe.
class ObjectReader {
 public:
  ObjectReader(std::string bucket, client::ObjectSummary object)
      : bucket_(std::move(bucket)), object_(std::move(object)) {}

  // Fills `buffer`, unless the object ends first.
  StatusOr<size_t> Read(client::StorageClient& storage, int64_t offset, std::span<char> buffer);

 private:
  std::string bucket_;
  client::ObjectSummary object_;
  Mutex mutex_;
  int64_t start_ ABSL_GUARDED_BY(mutex_) = 0;
  std::string window_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter::mount
