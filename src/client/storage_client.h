#pragma once

#include <functional>
#include <string>

#include "client/connection.h"
#include "resource/names.h"

namespace shunter::client {

struct ObjectSummary {
  std::string name;
  int64_t size = 0;
  std::string updated;
  // It stands for the objects below it, and is not one itself.
  bool is_prefix = false;
};

class StorageClient {
 public:
  explicit StorageClient(Connection* connection) : connection_(connection) {}

  StatusOr<Strings> ListBuckets();
  // Says whether it was new.
  StatusOr<bool> EnsureBucket(const std::string& bucket);
  Status DeleteBucket(const std::string& bucket);

  struct Query {
    std::string prefix;
    std::string glob;
    bool recursive = false;
    size_t limit = SIZE_MAX;
  };
  // In order of name.
  Status List(const std::string& bucket, const Query& query,
              const std::function<Status(const ObjectSummary&)>& visit);
  StatusOr<ObjectSummary> Stat(const resource::ObjectUri& uri);

  // Each streams from or to a descriptor.
  Status Upload(int fd, const resource::ObjectUri& uri);
  Status Download(const resource::ObjectUri& uri, int fd);
  Status Copy(const resource::ObjectUri& from, const resource::ObjectUri& to);
  Status Delete(const resource::ObjectUri& uri);

 private:
  Connection* connection_;
};

}  // namespace shunter::client
