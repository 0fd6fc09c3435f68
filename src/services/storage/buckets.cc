#include "services/storage/buckets.h"

#include <unistd.h>

#include <algorithm>

#include "api/resource/names.h"
#include "base/crypto.h"
#include "proto/records.pb.h"
#include "services/storage/bucket_access.h"
#include "services/storage/live_jobs.h"
#include "services/storage/object_name.h"

namespace shunter::storage {
namespace {

// The only file in the folder of a public bucket.
constexpr std::string_view kPublicMark = ".shunter-public";

constexpr const char* kBucketOwners = "bucketOwners";

std::string OwnerKey(const std::string& bucket) { return Format("{}/{}", kBucketOwners, bucket); }

Status CheckMayBePrivate(const std::string& bucket, const Buckets::Owner& owner) {
  if (!IsCommonBucket(bucket) || (!owner.is_private && owner.member.empty())) return OkStatus();
  return InvalidArgument(
      "Every member's jobs use gs://{} by default, so it stays shared and the service's. Make "
      "another bucket private.",
      bucket);
}

dev_t DeviceOf(const std::string& path) {
  struct stat info{};
  return stat(path.c_str(), &info) == 0 ? info.st_dev : 0;
}

std::string OwnStagingFolder(const Bucket& bucket) {
  return Format("{}/{}", bucket.Folder(), kStagingFolder);
}

}  // namespace

StatusOr<Bucket> Buckets::Open(const std::string& name) const {
  RETURN_IF_ERROR(resource::CheckBucketName(name));
  StatusOr<Bucket> bucket = Bucket::Open(name, FolderOf(name));
  if (bucket.ok() ? !deleted_.IsHidden(*bucket, "") : !absl::IsNotFound(bucket.status()))
    return bucket;
  return NotFound(
      "The specified bucket does not exist. shunter has no gs://{0}, and never asks Google unless "
      "told to. Make it with `gsutil mb gs://{0}` or by copying into it with `shunter storage cp`. "
      "Or list it under `buckets` in the configuration: with a folder, or with `public: true` to "
      "read Google's.",
      name);
}

StatusOr<Strings> Buckets::Names() const {
  ASSIGN_OR_RETURN(Strings names, ListFolder(root_));
  std::erase_if(names, [this](const std::string& name) { return !Open(name).ok(); });
  return names;
}

bool Buckets::IsGone(const std::string& name) const {
  struct stat info{};
  return lstat(FolderOf(name).c_str(), &info) != 0 && errno == ENOENT;
}

StatusOr<Bucket> Buckets::OpenIfMounted(const std::string& name) const {
  ASSIGN_OR_RETURN(Bucket bucket, Open(name));
  if (bucket.IsLinked() && ListFolder(bucket.Folder()).value_or(Strings()).empty())
    return Unavailable("The folder of gs://{} may not be mounted.", name);
  return bucket;
}

Status Buckets::Create(const std::string& name, const Json& attributes, Owner owner) {
  RETURN_IF_ERROR(resource::CheckBucketName(name));
  if (IsCommonBucket(name)) owner.member.clear();
  RETURN_IF_ERROR(CheckMayBePrivate(name, owner));
  const MutexLock lock(lifetime_mutex_);
  const bool made = mkdir(FolderOf(name).c_str(), 0777) == 0;
  if (!made && errno != EEXIST) return SystemError("Cannot make the bucket gs://{}", name);
  const bool was_deleted = !made && deleted_.IsMarked(name, "") && !Open(name).ok();
  RETURN_IF_ERROR(Unmark(name));
  if (!made && !was_deleted) return AlreadyExists("The bucket gs://{} already exists.", name);
  RETURN_IF_ERROR(SetOwner(name, owner));
  RETURN_IF_ERROR(SyncFolder(root_));
  return attributes.empty() ? OkStatus() : SetAttributes(name, attributes);
}

Status Buckets::EnsureExists(const std::string& name, const std::string& member) {
  const Status created = Create(name, Json::object(), {.member = member});
  return absl::IsAlreadyExists(created) ? OkStatus() : created;
}

Status Buckets::Link(const std::string& name, const std::string& folder) {
  const std::string link = FolderOf(name);
  if (!IsFolder(folder)) {
    return InvalidArgument(
        "The configuration gives the bucket {} the folder {}, which does not exist. Make it or "
        "mount it.",
        name, folder);
  }
  if (!IsLink(link)) unlink(Format("{}/{}", link, kPublicMark).c_str());
  // remove() takes an old link or an empty folder, and nothing that holds data.
  if ((remove(link.c_str()) != 0 && errno != ENOENT) ||
      symlink(folder.c_str(), link.c_str()) != 0) {
    return SystemError("Cannot make {} the bucket {}; move {} away first", folder, name, link);
  }
  linked_.insert(name);
  return Unmark(name);
}

bool Buckets::IsStrayLink(const std::string& name) const {
  return !linked_.contains(name) && resource::CheckBucketName(name).ok() && IsLink(FolderOf(name));
}

Status Buckets::KeepEmpty(const std::string& name) const {
  const std::string folder = FolderOf(name);
  // Running jobs have their mounts on it, so one that is there stays.
  if (IsLink(folder)) unlink(folder.c_str());
  RETURN_IF_ERROR(MakeFolders(folder));
  RETURN_IF_ERROR(Unmark(name));
  const Strings files = ListFolder(folder).value_or(Strings());
  if (files.empty()) return WriteFile(Format("{}/{}", folder, kPublicMark), "");
  if (files == Strings{std::string(kPublicMark)}) return OkStatus();
  return InvalidArgument(
      "The configuration marks the bucket {} public, which would hide the files in {}. Move them.",
      name, folder);
}

void Buckets::DropFormerPublic(const Strings& names) const {
  for (const std::string& name : ListFolder(root_).value_or(Strings())) {
    const std::string folder = FolderOf(name);
    if (std::ranges::count(names, name) == 0 && !IsLink(folder) &&
        unlink(Format("{}/{}", folder, kPublicMark).c_str()) == 0)
      rmdir(folder.c_str());
  }
}

Status Buckets::Delete(const std::string& name) {
  RETURN_IF_ERROR(RemoveDeletedFolders());
  const MutexLock lock(lifetime_mutex_);
  ASSIGN_OR_RETURN(const Bucket bucket, Open(name));
  ASSIGN_OR_RETURN(const bool holds_objects, deleted_.HoldsObjects(bucket, ""));
  if (holds_objects) {
    return Aborted(
        "The bucket you tried to delete is not empty. `shunter storage rm -r gs://{}` deletes it "
        "with all that it holds.",
        name);
  }
  const bool stays = AnyJobIsLive(*store_);
  if (!stays) RETURN_IF_ERROR(RemoveFromDisk(bucket));
  return store_->Write([&](store::Transaction& transaction) {
    if (stays) RETURN_IF_ERROR(DeletedFolders::Mark(transaction, name, ""));
    RETURN_IF_ERROR(transaction.Delete(BucketKey(name)));
    // The configuration's buckets come back at the next start, as private as they were.
    if (!linked_.contains(name)) RETURN_IF_ERROR(transaction.Delete(OwnerKey(name)));
    return transaction.DeleteBelow(BucketKey(name));
  });
}

Status Buckets::RemoveFromDisk(const Bucket& bucket) const {
  RETURN_IF_ERROR(RemoveTree(OwnStagingFolder(bucket)));
  if (remove(bucket.Folder().c_str()) == 0) return SyncFolder(root_);
  if (errno != ENOTEMPTY) return SystemError("Cannot delete the bucket gs://{}", bucket.Name());
  return Aborted(
      "The bucket you tried to delete is not empty: {} holds files that are not objects, such as "
      "links. `shunter storage rm -r gs://{}` deletes those too.",
      bucket.Folder(), bucket.Name());
}

Status Buckets::RemoveDeletedFolders() {
  if (AnyJobIsLive(*store_)) return OkStatus();
  const MutexLock lock(lifetime_mutex_);
  ASSIGN_OR_RETURN(const auto marked, deleted_.Marked());
  std::vector<const DeletedFolders::Folder*> finished;
  for (const DeletedFolders::Folder& folder : marked) {
    if (AnyJobIsLive(*store_)) break;
    if (RemoveDeletedFolder(folder)) finished.push_back(&folder);
  }
  if (finished.empty()) return OkStatus();
  return store_->WriteUrgently([&](store::Transaction& transaction) {
    for (const DeletedFolders::Folder* folder : finished)
      RETURN_IF_ERROR(DeletedFolders::Unmark(transaction, folder->bucket, folder->name));
    return OkStatus();
  });
}

bool Buckets::RemoveDeletedFolder(const DeletedFolders::Folder& folder) const {
  const StatusOr<Bucket> bucket = Bucket::Open(folder.bucket, FolderOf(folder.bucket));
  if (!bucket.ok() || !deleted_.IsHidden(*bucket, folder.name)) return true;
  if (folder.name.empty()) {
    // A bucket that still holds files shows again, so that they can be found and deleted.
    RemoveFromDisk(*bucket).IgnoreError();
    return true;
  }
  // One that holds only files that are no objects stays hidden, or it would be an object itself.
  const StatusOr<std::string> path = PathOfObject(folder.name);
  return !path.ok() || bucket->RemoveEmptyFolder(*path).ok();
}

Status Buckets::Unmark(const std::string& name) const {
  if (!deleted_.IsMarked(name, "")) return OkStatus();
  return store_->Write([&](store::Transaction& transaction) {
    return DeletedFolders::Unmark(transaction, name, "");
  });
}

StatusOr<Buckets::Owner> Buckets::OwnerOf(const std::string& name) const {
  const StatusOr<BucketOwner> record = store_->Get<BucketOwner>(OwnerKey(name));
  if (absl::IsNotFound(record.status())) return Owner();
  RETURN_IF_ERROR(record.status());
  return Owner{.member = record->member(), .is_private = record->is_private()};
}

Status Buckets::SetOwner(const std::string& name, const Owner& owner) {
  RETURN_IF_ERROR(CheckMayBePrivate(name, owner));
  ASSIGN_OR_RETURN(const Owner before, OwnerOf(name));
  if (before.member == owner.member && before.is_private == owner.is_private) return OkStatus();
  BucketOwner record;
  record.set_name(OwnerKey(name));
  record.set_member(owner.member);
  record.set_is_private(owner.is_private);
  return store_->Write([&](store::Transaction& transaction) { return transaction.Put(record); });
}

StatusOr<Strings> Buckets::HiddenFrom(const std::string& member) const {
  Strings hidden;
  if (member.empty()) return hidden;
  ASSIGN_OR_RETURN(const auto owners, store_->ReadFor([](const store::Snapshot& snapshot) {
    return snapshot.All<BucketOwner>(kBucketOwners);
  }));
  for (const BucketOwner& owner : owners) {
    if (owner.is_private() && owner.member() != member) hidden.push_back(BaseName(owner.name()));
  }
  ASSIGN_OR_RETURN(const Strings names, ListFolder(root_));
  for (const std::string& name : names) {
    if (IsStrayLink(name) && std::ranges::count(hidden, name) == 0) hidden.push_back(name);
  }
  return hidden;
}

Json Buckets::Attributes(const std::string& name) const {
  const auto entry = store_->Get<ObjectIndexEntry>(BucketKey(name)).value_or(ObjectIndexEntry());
  return ParseJsonObject(entry.attributes_json()).value_or(Json::object());
}

Status Buckets::SetAttributes(const std::string& name, const Json& attributes) {
  ObjectIndexEntry entry;
  entry.set_name(BucketKey(name));
  entry.set_attributes_json(DumpJson(attributes));
  return store_->Write([&](store::Transaction& transaction) { return transaction.Put(entry); });
}

std::string Buckets::StagingFolder(const Bucket& bucket) const {
  const bool beside_state =
      !IsLink(bucket.Folder()) && DeviceOf(bucket.Folder()) == DeviceOf(uploads_folder_);
  return beside_state ? uploads_folder_ : OwnStagingFolder(bucket);
}

StatusOr<std::unique_ptr<StagedFile>> Buckets::Stage(const Bucket& bucket, bool with_md5) const {
  return StagedFile::Open(
      Format("{}/{}{}", StagingFolder(bucket), RandomHex(12), kOneRequestSuffix),
      StagedFile::Lifetime::kOneRequest, with_md5);
}

Strings Buckets::StagingFolders() const {
  Strings folders = {uploads_folder_};
  for (const std::string& name : Names().value_or(Strings())) {
    // A job could make a link of that name, and what it leads to must not be cleared away.
    if (const StatusOr<Bucket> bucket = Open(name);
        bucket.ok() && !IsLink(OwnStagingFolder(*bucket)))
      folders.push_back(OwnStagingFolder(*bucket));
  }
  return folders;
}

void Buckets::DropAbandonedStaging() const {
  for (const std::string& folder : StagingFolders()) {
    for (const std::string& file : ListFolder(folder).value_or(Strings())) {
      if (file.ends_with(kOneRequestSuffix)) LogIfError(RemoveTree(Format("{}/{}", folder, file)));
    }
  }
}

}  // namespace shunter::storage
