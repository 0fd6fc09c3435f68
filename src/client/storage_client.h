#pragma once

#include <functional>
#include <string>

#include "api/resource/names.h"
#include "client/connection.h"

namespace shunter::client {

struct ObjectSummary {
  std::string name;
  int64_t size = 0;
  std::string updated;
  int64_t generation = 0;
  // Only StatContent() gives these. The hash is in base64, and may be missing.
  std::string crc32c;
  bool is_gzipped = false;
  // It stands for the objects below it, and is not one itself.
  bool is_prefix = false;
};

// A file or folder of a local bucket that cannot be given as an object.
struct SkippedFile {
  std::string name;
  std::string reason;
  // False for links, pipes and the like.
  bool has_content = false;
};

class StorageClient {
 public:
  explicit StorageClient(Connection* connection) : connection_(connection) {}

  bool IsGoogle() const { return connection_->IsGoogle(); }

  // A local service has one set of buckets for all projects.
  StatusOr<Strings> ListBuckets(const std::string& project, const std::string& prefix = "");
  Status CreateBucket(const std::string& bucket, const std::string& project,
                      const std::string& region);
  // Says whether it was new. At Google, where a typo would be billed, it makes none.
  StatusOr<bool> EnsureBucket(const std::string& bucket);
  Status DeleteBucket(const std::string& bucket);
  // For a shunter service. A bucket that is missing is made. Unless `owner` is empty, the bucket
  // becomes that member's.
  Status SetPrivate(const std::string& bucket, bool is_private, const std::string& owner);

  struct Query {
    std::string prefix;
    std::string glob;
    bool recursive = false;
    size_t limit = SIZE_MAX;
    // If set, it hears of what a shunter service leaves out of the listing.
    std::function<void(SkippedFile)> on_skipped;
  };
  // In order of name.
  Status List(const std::string& bucket, const Query& query,
              const std::function<Status(const ObjectSummary&)>& visit);
  StatusOr<ObjectSummary> Stat(const resource::ObjectUri& uri);
  // A shunter service may have to read the object for this.
  StatusOr<ObjectSummary> StatContent(const resource::ObjectUri& uri);

  // The bytes from `begin` up to `end` of that generation. After a cut it goes on where it was.
  Status Read(const std::string& bucket, const ObjectSummary& object, int64_t begin, int64_t end,
              const std::function<Status(std::string_view)>& take);

  // Each streams from or to a descriptor. `on_progress` hears how many bytes have gone. ABORTED
  // if the source changes meanwhile, and DATA_LOSS if its hash does on the way: an upload then
  // stores nothing. A download unpacks a gzip-encoded object.
  Status Upload(int fd, const resource::ObjectUri& uri,
                const std::function<void(int64_t)>& on_progress = nullptr);
  Status Download(const resource::ObjectUri& uri, int fd);
  Status Copy(const resource::ObjectUri& from, const resource::ObjectUri& to);
  Status Delete(const resource::ObjectUri& uri);
  // Deletes all below a prefix, including files that are no objects. Google has no such call.
  Status DeleteFolder(const resource::ObjectUri& prefix);

 private:
  StatusOr<Json> Get(const std::string& path);
  Status DownloadFromGoogle(const resource::ObjectUri& uri, int fd);

  Connection* connection_;
};

}  // namespace shunter::client
