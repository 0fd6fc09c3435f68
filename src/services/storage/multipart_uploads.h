#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "base/recent_cache.h"
#include "services/storage/buckets.h"
#include "services/storage/upload_order.h"

namespace shunter::storage {

// The XML API's uploads, whose parts come in any order and at the same time. An upload is a record,
// ID.multipart, and a folder, ID.parts, so it goes on after a restart of the service. One that is
// abandoned is removed with the resumable uploads, among whose files they lie. Thread-safe.
class MultipartUploads {
 public:
  static constexpr int64_t kMaxParts = 10000;
  // For each part but the last.
  static constexpr int64_t kMinPartSize = int64_t{5} << 20U;

  // A request must give all three.
  struct Name {
    std::string bucket;
    std::string object;
    std::string id;
  };
  struct Upload {
    std::string id;
    UploadOrder order;
    std::string parts_folder;
    Nanos start_time = 0;
  };
  struct Part {
    int64_t number = 0;
    // The MD5, in hexadecimal.
    std::string etag;
    int64_t size = 0;
    Nanos time = 0;

    bool operator==(const Part&) const = default;
  };

  MultipartUploads(std::string records_folder, const Buckets* buckets, ObjectStore* objects)
      : folder_(std::move(records_folder)), buckets_(buckets), objects_(objects) {}

  // Returns the upload's id.
  StatusOr<std::string> Begin(const Bucket& bucket, const UploadOrder& order) const;
  StatusOr<Upload> Find(const Name& name) const;
  // By the object's name, and then in the order in which they began.
  std::vector<Upload> List(const std::string& bucket) const;

  // Takes `content`, which has its MD5. It replaces any part of that number.
  Status PutPart(const Name& name, int64_t number, StagedFile& content);
  // Up to `limit` parts, from the first whose number is above `after`.
  StatusOr<std::vector<Part>> ListParts(const Name& name, int64_t after, size_t limit) const;

  // Joins the parts, of which only the numbers and ETags are given. `request` may promise hashes of
  // the whole. If that fails, the upload stays.
  StatusOr<Object> Complete(const Name& name, const std::vector<Part>& parts,
                            const http::Request& request);
  Status Abort(const Name& name);

 private:
  // While it lives, no other request changes the upload.
  class Turn;
  struct Completed {
    std::vector<Part> parts;
    Object object;
  };

  std::string RecordOf(std::string_view id) const;
  StatusOr<Upload> Load(const std::string& id) const;
  Status Remove(const Upload& upload) const;

  std::string folder_;
  const Buckets* buckets_;
  ObjectStore* objects_;
  Mutex mutex_;
  CondVar turn_ended_;
  std::set<std::string> busy_ ABSL_GUARDED_BY(mutex_);
  // Joining a large object can outlast a client's patience, and the client then asks again.
  RecentCache<Completed> completed_{/*budget=*/4 * kMaxParts};
};

}  // namespace shunter::storage
