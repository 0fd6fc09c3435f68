#pragma once

#include <string>

#include "base/json.h"
#include "objects/bucket.h"
#include "objects/staged_file.h"
#include "store/store.h"

namespace shunter::objects {

// The buckets: the folders, and the links to folders, in the one that replicas see as /gcs. Bucket
// names are global, as on Google, so projects play no part. Thread-safe.
class Buckets {
 public:
  Buckets(std::string root, std::string uploads_folder, store::Store* store)
      : root_(std::move(root)), uploads_folder_(std::move(uploads_folder)), store_(store) {}

  StatusOr<Bucket> Open(const std::string& name) const;
  StatusOr<Strings> Names() const;

  // `attributes` are the resource's writable fields, which are kept and have no effect.
  Status Create(const std::string& name, const Json& attributes);
  Status EnsureExists(const std::string& name);
  // Makes an existing folder the bucket `name`.
  Status Link(const std::string& name, const std::string& folder) const;
  // Makes the empty folder that a public bucket is mounted on.
  Status KeepEmpty(const std::string& name) const;
  // ABORTED unless it is empty. A linked folder is only unlinked.
  Status Delete(const std::string& name);

  Json Attributes(const std::string& name) const;
  Status SetAttributes(const std::string& name, const Json& attributes);

  // Where content waits to become an object of `bucket`: a folder on the same file system.
  std::string StagingFolder(const Bucket& bucket) const;
  StatusOr<std::unique_ptr<StagedFile>> Stage(const Bucket& bucket, bool with_md5) const;
  // Removes what requests were staging when the service last ended. Call it before serving.
  void DropAbandonedStaging() const;

 private:
  std::string FolderOf(const std::string& name) const { return Format("{}/{}", root_, name); }

  std::string root_;
  std::string uploads_folder_;
  store::Store* store_;
};

// The name of a bucket's record in the store. Those of its objects lie below it.
inline std::string BucketKey(std::string_view bucket) { return Format("b/{}", bucket); }

}  // namespace shunter::objects
