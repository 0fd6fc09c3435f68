#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/json.h"
#include "objects/bucket.h"
#include "objects/listing.h"
#include "objects/staged_file.h"
#include "proto/records.pb.h"
#include "store/store.h"

namespace shunter::objects {

struct Object {
  std::string bucket;
  std::string name;
  ObjectIndexEntry facts;

  // Its writable fields, such as contentType and metadata.
  Json Attributes() const;
};

struct OpenedObject {
  Object object;
  // Stays the same content even if the object is replaced. Closed for a folder.
  Fd file;
};

struct Preconditions {
  // Another generation is NOT_FOUND, as no old ones are kept. The rest fail as FAILED_PRECONDITION.
  std::optional<int64_t> generation;
  std::optional<int64_t> generation_match;
  std::optional<int64_t> generation_not_match;
  std::optional<int64_t> metageneration_match;
  std::optional<int64_t> metageneration_not_match;

  // `current` is null if there is no such object, which counts as generation 0.
  Status Check(const Object* current) const;
};

// Objects as files. The files are the truth; an index in the store adds what they cannot hold, and
// is believed only while a file is the one that its entry was made for. Thread-safe.
class ObjectStore {
 public:
  explicit ObjectStore(store::Store* store) : store_(store) {}

  StatusOr<OpenedObject> Open(const Bucket& bucket, const std::string& name,
                              const Preconditions& conditions);

  struct Page {
    std::vector<Object> objects;
    Strings prefixes;
    std::string next;
  };
  StatusOr<Page> List(const Bucket& bucket, const ListQuery& query);

  struct HashDemand {
    bool crc32c = false;
    bool md5 = false;
    // How much may be read for them.
    int64_t byte_budget = INT64_MAX;
  };
  // Computes, and remembers, the hashes that files written through /gcs do not have yet.
  void AddHashes(const Bucket& bucket, std::span<Object> objects, HashDemand demand);

  // Makes `content` the object, on disk before it returns.
  StatusOr<Object> Publish(const Bucket& bucket, const std::string& name, StagedFile& content,
                           const Json& attributes, const Preconditions& conditions);
  // `edit` changes the attributes.
  StatusOr<Object> Update(const Bucket& bucket, const std::string& name,
                          const Preconditions& conditions, const std::function<void(Json&)>& edit);
  Status Delete(const Bucket& bucket, const std::string& name, const Preconditions& conditions);

 private:
  // Held around each check-then-change of one name.
  std::mutex& LockOf(const Bucket& bucket, const std::string& name);
  StatusOr<OpenedObject> Find(const Bucket& bucket, const std::string& name);
  StatusOr<OpenedObject> FindMatching(const Bucket& bucket, const std::string& name,
                                      const Preconditions& conditions);
  bool IsIndexed(const Bucket& bucket, const std::string& name);
  Status Save(const Object& object);
  void RemoveEmptyFoldersAbove(const Bucket& bucket, std::string name);

  store::Store* store_;
  std::array<std::mutex, 64> locks_;
};

}  // namespace shunter::objects
