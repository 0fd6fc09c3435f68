#include "services/tracking/tensorboard/blobs.h"

#include <filesystem>

#include "base/crypto.h"
#include "services/tracking/tensorboard/kinds.h"

namespace shunter::tensorboard {
namespace {

constexpr size_t kLargestBlob = size_t{64} << 20U;

std::string PathOf(const std::string& resource) {
  constexpr size_t kBoardId = 5;
  const Strings parts = Split(resource, '/');
  std::string path = "tensorboard-" + parts.at(kBoardId);
  for (size_t i = kBoardId + 2; i < parts.size(); i += 2) path += "/" + parts[i];
  return path;
}

}  // namespace

Status Blobs::MakeBucket() const { return buckets_->EnsureExists(std::string(kBlobBucket)); }

StatusOr<std::string> Blobs::Put(const std::string& series, std::string_view bytes) const {
  RETURN_IF_ERROR(MakeBucket());
  ASSIGN_OR_RETURN(const storage::Bucket bucket, buckets_->Open(std::string(kBlobBucket)));
  std::string id = Sha256(bytes).substr(0, 32);
  const std::string path = Format("{}/{}", PathOf(series), id);
  if (bucket.OpenFile(path).ok()) return id;
  ASSIGN_OR_RETURN(const auto draft, buckets_->Stage(bucket, /*with_md5=*/false));
  RETURN_IF_ERROR(draft->Append(bytes));
  RETURN_IF_ERROR(draft->Sync());
  RETURN_IF_ERROR(bucket.MoveIn(draft->Path(), path));
  return id;
}

StatusOr<std::string> Blobs::Get(const std::string& series, const std::string& id) const {
  if (id.empty() || id.starts_with('.') || Contains(id, "/") || Contains(id, {"\0", 1}))
    return InvalidArgument("{} is not the id of a blob.", Quoted(id));
  ASSIGN_OR_RETURN(const storage::Bucket bucket, buckets_->Open(std::string(kBlobBucket)));
  ASSIGN_OR_RETURN(const auto file, bucket.OpenFile(Format("{}/{}", PathOf(series), id)));
  return ReadToEnd(file.fd.Get(), kLargestBlob);
}

std::string Blobs::FolderOf(const std::string& resource) const {
  const StatusOr<storage::Bucket> bucket = buckets_->Open(std::string(kBlobBucket));
  const bool exists = bucket.ok() && bucket->OpenFolder(PathOf(resource)).ok();
  return exists ? Format("{}/{}", bucket->Folder(), PathOf(resource)) : "";
}

void Blobs::RemoveAllOf(const std::string& resource) const {
  if (const std::string folder = FolderOf(resource); !folder.empty())
    LogIfError(RemoveTree(folder));
}

int64_t Blobs::SizeOf(const std::string& resource) const {
  namespace fs = std::filesystem;
  int64_t size = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(FolderOf(resource), error);
       !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    std::error_code no_file;
    const uintmax_t bytes = entry->file_size(no_file);
    if (!no_file) size += static_cast<int64_t>(bytes);
  }
  return size;
}

}  // namespace shunter::tensorboard
