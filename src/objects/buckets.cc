#include "objects/buckets.h"

#include <unistd.h>

#include <filesystem>

#include "base/crypto.h"
#include "objects/object_name.h"
#include "proto/records.pb.h"
#include "resource/names.h"

namespace shunter::objects {
namespace {

constexpr std::string_view kOneRequestSuffix = ".incoming";

bool IsLink(const std::string& path) {
  std::error_code error;
  return std::filesystem::is_symlink(path, error);
}

dev_t DeviceOf(const std::string& path) {
  struct stat info{};
  return stat(path.c_str(), &info) == 0 ? info.st_dev : 0;
}

std::string OwnStagingFolder(const Bucket& bucket) {
  return Format("{}/{}uploads", bucket.Folder(), kReservedPrefix);
}

}  // namespace

StatusOr<Bucket> Buckets::Open(const std::string& name) const {
  RETURN_IF_ERROR(resource::CheckBucketName(name));
  StatusOr<Bucket> bucket = Bucket::Open(name, FolderOf(name));
  if (!absl::IsNotFound(bucket.status())) return bucket;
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

Status Buckets::Create(const std::string& name, const Json& attributes) {
  RETURN_IF_ERROR(resource::CheckBucketName(name));
  if (mkdir(FolderOf(name).c_str(), 0777) != 0) {
    if (errno == EEXIST)
      return AlreadyExists("The bucket gs://{} already exists, and you own it.", name);
    return SystemError("Cannot make the bucket gs://{}", name);
  }
  RETURN_IF_ERROR(SyncFolder(root_));
  return attributes.empty() ? OkStatus() : SetAttributes(name, attributes);
}

Status Buckets::EnsureExists(const std::string& name) {
  const Status created = Create(name, Json::object());
  return absl::IsAlreadyExists(created) ? OkStatus() : created;
}

Status Buckets::Link(const std::string& name, const std::string& folder) const {
  const std::string link = FolderOf(name);
  if (!IsFolder(folder)) {
    return InvalidArgument(
        "The configuration gives the bucket {} the folder {}, which does not exist. Make it or "
        "mount it.",
        name, folder);
  }
  // remove() takes an old link or an empty folder, and nothing that holds data.
  if ((remove(link.c_str()) != 0 && errno != ENOENT) ||
      symlink(folder.c_str(), link.c_str()) != 0) {
    return SystemError("Cannot make {} the bucket {}; move {} away first", folder, name, link);
  }
  return OkStatus();
}

Status Buckets::KeepEmpty(const std::string& name) const {
  const std::string folder = FolderOf(name);
  // Running jobs have their mounts on it, so one that is there stays.
  if (IsLink(folder)) unlink(folder.c_str());
  RETURN_IF_ERROR(MakeFolders(folder));
  if (ListFolder(folder).value_or(Strings()).empty()) return OkStatus();
  return InvalidArgument(
      "The configuration marks the bucket {} public, which would hide the files in {}. Move them.",
      name, folder);
}

Status Buckets::Delete(const std::string& name) {
  ASSIGN_OR_RETURN(const Bucket bucket, Open(name));
  ASSIGN_OR_RETURN(const auto entries, bucket.Entries(""));
  if (!entries.empty())
    return Aborted("The bucket you tried to delete is not empty: gs://{} holds {}.", name,
                   Quoted(entries[0].key));
  RETURN_IF_ERROR(RemoveTree(OwnStagingFolder(bucket)));
  if (remove(bucket.Folder().c_str()) != 0) {
    if (errno != ENOTEMPTY) return SystemError("Cannot delete the bucket gs://{}", name);
    return Aborted(
        "The bucket you tried to delete is not empty: {} holds files that are not objects, such as "
        "links.",
        bucket.Folder());
  }
  RETURN_IF_ERROR(SyncFolder(root_));
  return store_->Write([&](store::Transaction& transaction) {
    RETURN_IF_ERROR(transaction.Delete(BucketKey(name)));
    return transaction.DeleteBelow(BucketKey(name));
  });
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

void Buckets::DropAbandonedStaging() const {
  Strings folders = {uploads_folder_};
  for (const std::string& name : Names().value_or(Strings())) {
    if (const StatusOr<Bucket> bucket = Open(name); bucket.ok())
      folders.push_back(OwnStagingFolder(*bucket));
  }
  for (const std::string& folder : folders) {
    for (const std::string& file : ListFolder(folder).value_or(Strings())) {
      if (file.ends_with(kOneRequestSuffix)) LogIfError(RemoveTree(Format("{}/{}", folder, file)));
    }
  }
}

}  // namespace shunter::objects
