#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/store/store.h"
#include "base/json.h"
#include "base/mutex.h"
#include "proto/records.pb.h"
#include "services/storage/bucket.h"
#include "services/storage/deleted_folders.h"
#include "services/storage/listing.h"
#include "services/storage/made_folders.h"
#include "services/storage/staged_file.h"

namespace shunter::storage {

struct Object {
  std::string bucket;
  std::string name;
  ObjectIndexEntry facts;

  // Its writable fields, such as contentType and metadata.
  Json Attributes() const;
  // Whether its MD5 has been known since its upload. One that is learnt later must not become the
  // ETag, since readers take a new ETag for a new version.
  bool HasMd5ETag() const;
};

struct OpenedObject {
  Object object;
  // Read it through Content, since a job may write to it. It is closed for a folder, and for a file
  // that may not be read.
  Fd file;
  Status readable;
  // The status that the object's facts were made from.
  struct stat info{};
  Activity activity = Activity::kSettled;
  FileSystem system = FileSystem::kOrdinary;
};

// How much is done to tell a file's version from its others.
enum class Scrutiny : uint8_t {
  // Nothing, so the generation must not be used.
  kExistence,
  // The file is settled: see file_changes.h.
  kTimes,
  // A file in memory, whose times prove nothing, is also read.
  kContent,
};

enum class Requester : uint8_t { kJob, kOther };

class Buckets;

struct Preconditions {
  // Another generation is NOT_FOUND, as no old ones are kept. The rest fail as FAILED_PRECONDITION.
  std::optional<int64_t> generation;
  std::optional<int64_t> generation_match;
  std::optional<int64_t> generation_not_match;
  std::optional<int64_t> metageneration_match;
  std::optional<int64_t> metageneration_not_match;

  bool Any() const;
  // `current` is null if there is no such object, which counts as generation 0.
  Status Check(const Object* current) const;
};

// Objects as files. The files are the truth; an index in the store adds what they cannot hold, and
// is believed only while a file is the one that its entry was made for. Thread-safe.
class ObjectStore {
 public:
  explicit ObjectStore(store::Store* store) : store_(store), deleted_(store) {}

  StatusOr<OpenedObject> Open(const Bucket& bucket, const std::string& name,
                              const Preconditions& conditions,
                              Scrutiny scrutiny = Scrutiny::kContent);

  struct Page {
    std::vector<Object> objects;
    Strings prefixes;
    std::vector<Skipped> skipped;
    std::string next;
    // The last name or prefix that the page covers, even if that object has since gone.
    std::string last;
  };
  StatusOr<Page> List(const Bucket& bucket, const ListQuery& query, Scrutiny scrutiny);

  struct HashDemand {
    bool crc32c = false;
    bool md5 = false;
    // How much may be read for them.
    int64_t byte_budget = INT64_MAX;

    bool IsMetBy(const ObjectIndexEntry& facts) const {
      return (!crc32c || facts.has_crc32c()) && (!md5 || !facts.md5().empty());
    }
  };
  // Computes, and remembers, the hashes that files written through /gcs do not have yet.
  void AddHashes(const Bucket& bucket, std::span<Object> objects, HashDemand demand);

  // Makes `content` the object, on disk before it returns.
  StatusOr<Object> Publish(const Bucket& bucket, const std::string& name, StagedFile& content,
                           const Json& attributes, const Preconditions& conditions);
  // `edit` changes the attributes.
  StatusOr<Object> Update(const Bucket& bucket, const std::string& name,
                          const Preconditions& conditions, const std::function<void(Json&)>& edit);
  Status Delete(const Bucket& bucket, const std::string& name, const Preconditions& conditions,
                Requester requester);
  // Deletes all below a prefix, including files that are no objects.
  Status DeleteFolder(const Bucket& bucket, const std::string& name);

  // Drops the index's entries from before `cutoff` whose files or buckets are gone, and counts
  // them.
  StatusOr<int64_t> DropStaleEntries(const Buckets& buckets, Nanos cutoff, bool dry_run);

 private:
  // Held around each check-then-change of one name.
  Mutex& LockOf(const Bucket& bucket, const std::string& name);
  StatusOr<OpenedObject> Find(const Bucket& bucket, const std::string& name, Scrutiny scrutiny,
                              Nanos asked_at);
  StatusOr<OpenedObject> FindMatching(const Bucket& bucket, const std::string& name,
                                      const Preconditions& conditions, Scrutiny scrutiny);
  // Gives a file in memory a new generation if its checksum has changed, and drops any hash that
  // has not been checked.
  void CheckContent(OpenedObject& opened, Scrutiny scrutiny);
  // Says whether the object now has hashes that are worth storing.
  bool ComputeHashes(const Bucket& bucket, Object& object, const HashDemand& demand);
  bool IsIndexed(const Bucket& bucket, const std::string& name);
  // A folder is an object if it was uploaded as one, or is empty and has not been deleted.
  bool IsFolderObject(const Bucket& bucket, const std::string& name);
  Status Save(const Object& object);
  // Notes the folders that an upload of `name` is about to make.
  void NoteNewFolders(const Bucket& bucket, const std::string& name);
  // Removes `folder` and those above it, as far as they are empty and no job needs them. Returns
  // the others, which are to be marked. It stops at a folder object other than `deleted`.
  Strings ReleaseFolders(const Bucket& bucket, std::string folder, const std::string& deleted,
                         Requester requester);

  store::Store* store_;
  DeletedFolders deleted_;
  MadeFolders made_;
  FolderCache folders_;
  std::array<Mutex, 64> locks_;
};

}  // namespace shunter::storage
