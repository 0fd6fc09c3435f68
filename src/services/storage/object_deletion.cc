#include <span>

#include "services/storage/buckets.h"
#include "services/storage/live_jobs.h"
#include "services/storage/object_name.h"
#include "services/storage/object_store.h"
#include "services/storage/tree_removal.h"

// The methods of ObjectStore that delete objects, folders and the index's entries.
namespace shunter::storage {
namespace {

bool IsMissing(const Bucket& bucket, const std::string& name) {
  const StatusOr<std::string> path = PathOfObject(name);
  if (!path.ok()) return true;
  return absl::IsNotFound(
      (name.ends_with('/') ? bucket.FindFolder(*path) : bucket.FindFile(*path)).status());
}

}  // namespace

Status ObjectStore::Delete(const Bucket& bucket, const std::string& name,
                           const Preconditions& conditions, Requester requester) {
  ASSIGN_OR_RETURN(const std::string path, PathOfObject(name));
  const MutexLock lock(LockOf(bucket, name));
  std::optional<Bucket::Occupant> expected;
  if (conditions.Any()) expected = bucket.OccupantOf(path);
  RETURN_IF_ERROR(
      FindMatching(bucket, name, conditions, expected ? Scrutiny::kContent : Scrutiny::kExistence)
          .status());
  const bool is_folder = name.ends_with('/');
  if (!is_folder) RETURN_IF_ERROR(bucket.RemoveFile(path, expected));
  const Strings kept =
      ReleaseFolders(bucket, is_folder ? name : FolderAbove(name), name, requester);
  return store_->WriteUrgently([&](store::Transaction& transaction) {
    for (const std::string& folder : kept)
      RETURN_IF_ERROR(DeletedFolders::Mark(transaction, bucket.Name(), folder));
    return transaction.Delete(ObjectKey(bucket.Name(), name));
  });
}

Status ObjectStore::DeleteFolder(const Bucket& bucket, const std::string& name) {
  if (!name.empty() && !name.ends_with('/'))
    return InvalidArgument("The prefix {} must end in a slash.", Quoted(name));
  TreeRemoval removal = EmptyFolder(bucket, name, /*keep_folders=*/AnyJobIsLive(*store_));
  if (absl::IsNotFound(removal.status))
    return NotFound("No such folder: {}/{}", bucket.Name(), name);
  for (std::string& folder : ReleaseFolders(bucket, name, name, Requester::kOther))
    removal.kept_folders.push_back(std::move(folder));
  std::string below = ObjectKey(bucket.Name(), name);
  below.pop_back();
  RETURN_IF_ERROR(store_->WriteUrgently([&](store::Transaction& transaction) {
    for (const std::string& folder : removal.kept_folders)
      RETURN_IF_ERROR(DeletedFolders::Mark(transaction, bucket.Name(), folder));
    // After a failure some objects are left, and they keep their metadata.
    return removal.status.ok() ? transaction.DeleteBelow(below) : OkStatus();
  }));
  return removal.status;
}

void ObjectStore::NoteNewFolders(const Bucket& bucket, const std::string& name) {
  for (std::string folder = name.ends_with('/') ? name : FolderAbove(name);
       !folder.empty() && IsMissing(bucket, folder); folder = FolderAbove(folder))
    made_.Note(ObjectKey(bucket.Name(), folder));
}

// On Google a prefix is gone with its last object. Left here, it would be an object itself.
Strings ObjectStore::ReleaseFolders(const Bucket& bucket, std::string folder,
                                    const std::string& deleted, Requester requester) {
  Strings kept;
  const StatusOr<std::vector<Nanos>> live = CreationsOfLiveJobs(*store_, 2);
  const auto may_remove = [&](const std::string& name) {
    if (!live.ok() || live->empty()) return live.ok();
    // A job that makes and deletes a folder through the API expects it to be gone from /gcs.
    return requester == Requester::kJob && live->size() == 1 &&
           made_.TimeOf(ObjectKey(bucket.Name(), name)) > live->front();
  };
  for (; !folder.empty(); folder = FolderAbove(folder)) {
    if (folder != deleted && IsIndexed(bucket, folder)) break;
    const StatusOr<std::string> path = PathOfObject(folder);
    if (!may_remove(folder) || !kept.empty() || !path.ok() || !bucket.RemoveEmptyFolder(*path).ok())
      kept.push_back(folder);
  }
  return kept;
}

StatusOr<int64_t> ObjectStore::DropStaleEntries(const Buckets& buckets, Nanos cutoff,
                                                bool dry_run) {
  ASSIGN_OR_RETURN(const Strings keys, store_->ReadFor([](const store::Snapshot& snapshot) {
    return snapshot.Names(BucketKey("*"));
  }));
  std::vector<ObjectIndexEntry> stale;
  std::string current;
  StatusOr<Bucket> bucket;
  bool is_gone = false;
  for (const std::string& key : keys) {
    const auto [bucket_name, rest] = Cut(Cut(key, "/").second, "/");
    if (bucket_name != current) {
      current = bucket_name;
      is_gone = buckets.IsGone(current);
      bucket = buckets.OpenIfMounted(current);
    }
    // The entry is read first: an upload stores its own only after its file is in place.
    StatusOr<ObjectIndexEntry> entry = store_->Get<ObjectIndexEntry>(key);
    if (!entry.ok() || entry->changed_nanos() >= cutoff) continue;
    const std::string name(Cut(rest, "/").second);
    if (is_gone ? buckets.IsGone(current)
                : bucket.ok() && !name.empty() && IsMissing(*bucket, name))
      stale.push_back(*std::move(entry));
  }
  // In parts, since a nearly full disk has no room for one large commit.
  constexpr size_t kAtOnce = 200;
  for (size_t first = 0; !dry_run && first < stale.size(); first += kAtOnce) {
    const auto part = std::span(stale).subspan(first, std::min(kAtOnce, stale.size() - first));
    RETURN_IF_ERROR(store_->WriteUrgently([&](store::Transaction& transaction) {
      for (const ObjectIndexEntry& entry : part) {
        const auto stored = transaction.Get<ObjectIndexEntry>(entry.name());
        if (stored.ok() && stored->generation() == entry.generation())
          RETURN_IF_ERROR(transaction.Delete(entry.name()));
      }
      return OkStatus();
    }));
  }
  return std::ssize(stale);
}

}  // namespace shunter::storage
