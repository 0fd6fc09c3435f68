#pragma once

#include <set>
#include <string>

#include "api/store/store.h"
#include "base/json.h"
#include "base/mutex.h"
#include "services/storage/bucket.h"
#include "services/storage/deleted_folders.h"
#include "services/storage/staged_file.h"

namespace shunter::storage {

// The buckets: the folders, and the links to folders, in the one that replicas see as /gcs. Bucket
// names are global, as on Google, so projects play no part. Thread-safe.
class Buckets {
 public:
  struct Owner {
    // Empty for the service's own user.
    std::string member;
    bool is_private = false;
  };

  Buckets(std::string root, std::string uploads_folder, store::Store* store,
          std::string project = "")
      : root_(std::move(root)),
        uploads_folder_(std::move(uploads_folder)),
        store_(store),
        project_(std::move(project)),
        deleted_(store) {}

  StatusOr<Bucket> Open(const std::string& name) const;
  StatusOr<Strings> Names() const;
  // These two tell a bucket that was removed from a linked folder whose disk is away. Such a folder
  // is missing or empty, and so fails to open here.
  bool IsGone(const std::string& name) const;
  StatusOr<Bucket> OpenIfMounted(const std::string& name) const;

  // `attributes` are the resource's writable fields, which are kept and have no effect.
  Status Create(const std::string& name, const Json& attributes, Owner owner);
  // One that is new is shared, and `member`'s.
  Status EnsureExists(const std::string& name, const std::string& member = "");
  // Makes an existing folder the bucket `name`. Call it before serving.
  Status Link(const std::string& name, const std::string& folder);
  // Whether it is a link that Link() has not made. A job could make one, to any folder.
  bool IsStrayLink(const std::string& name) const;
  // Makes the empty folder that a public bucket is mounted on.
  Status KeepEmpty(const std::string& name) const;
  // Removes those folders again unless they are in `names`: each would pass for an empty bucket.
  void DropFormerPublic(const Strings& names) const;
  // ABORTED unless it is empty. A linked folder is only unlinked.
  Status Delete(const std::string& name);
  // Removes the folders and buckets that were deleted while jobs were live, if none is now.
  Status RemoveDeletedFolders();

  StatusOr<Owner> OwnerOf(const std::string& name) const;
  Status SetOwner(const std::string& name, const Owner& owner);
  // The private buckets of others than `member`, and stray links. None for "", the service's user.
  StatusOr<Strings> HiddenFrom(const std::string& member) const;
  store::Store& Records() const { return *store_; }

  // The id of the project of the buckets that were made without one.
  const std::string& DefaultProject() const { return project_; }
  Json Attributes(const std::string& name) const;
  Status SetAttributes(const std::string& name, const Json& attributes);

  // Where content waits to become an object of `bucket`: a folder on the same file system.
  std::string StagingFolder(const Bucket& bucket) const;
  StatusOr<std::unique_ptr<StagedFile>> Stage(const Bucket& bucket, bool with_md5) const;
  // Those of all buckets.
  Strings StagingFolders() const;
  // Removes what requests were staging when the service last ended. Call it before serving.
  void DropAbandonedStaging() const;

 private:
  std::string FolderOf(const std::string& name) const { return Format("{}/{}", root_, name); }
  Status Unmark(const std::string& name) const;
  Status RemoveFromDisk(const Bucket& bucket) const;
  // Says whether its mark can go.
  bool RemoveDeletedFolder(const DeletedFolders::Folder& folder) const;

  std::string root_;
  std::string uploads_folder_;
  store::Store* store_;
  std::string project_;
  DeletedFolders deleted_;
  std::set<std::string> linked_;
  // Keeps a bucket from being made again just as its deleted folder is removed.
  Mutex lifetime_mutex_;
};

// The name of a bucket's record in the store. Those of its objects lie below it.
inline std::string BucketKey(std::string_view bucket) { return Format("b/{}", bucket); }
inline std::string ObjectKey(std::string_view bucket, std::string_view name) {
  return Format("{}/o/{}", BucketKey(bucket), name);
}

// Ends the name of a staged file that lasts for one request.
inline constexpr std::string_view kOneRequestSuffix = ".incoming";

}  // namespace shunter::storage
