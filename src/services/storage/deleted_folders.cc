#include "services/storage/deleted_folders.h"

#include <algorithm>
#include <functional>

#include "base/encoding.h"
#include "proto/records.pb.h"
#include "services/storage/object_name.h"

namespace shunter::storage {
namespace {

constexpr std::string_view kCollection = "deletedFolders";

// The slashes are escaped so that all marks are in one collection.
std::string KeyOf(std::string_view bucket, std::string_view folder) {
  return Format("{}/{}", kCollection, PercentEncode(Format("{}/{}", bucket, folder)));
}

}  // namespace

Status DeletedFolders::Mark(store::Transaction& transaction, std::string_view bucket,
                            std::string_view folder) {
  ObjectIndexEntry mark;
  mark.set_name(KeyOf(bucket, folder));
  return transaction.Get<ObjectIndexEntry>(mark.name()).ok() ? OkStatus() : transaction.Put(mark);
}

Status DeletedFolders::Unmark(store::Transaction& transaction, std::string_view bucket,
                              std::string_view folder) {
  return transaction.Delete(KeyOf(bucket, folder));
}

bool DeletedFolders::IsMarked(std::string_view bucket, std::string_view folder) const {
  return store_->Get<ObjectIndexEntry>(KeyOf(bucket, folder)).ok();
}

StatusOr<bool> DeletedFolders::HoldsObjects(const Bucket& bucket, const std::string& folder) const {
  ASSIGN_OR_RETURN(const std::string path, PathOfFolder(folder));
  bool found = false;
  RETURN_IF_ERROR(bucket.ForEachEntry(path, [&](const Bucket::Entry& entry) {
    const std::string name = folder + entry.key;
    found = entry.obstacle == Obstacle::kNone && name.size() <= kLongestObjectName &&
            !(name.ends_with('/') && IsHidden(bucket, name));
    return !found;
  }));
  return found;
}

bool DeletedFolders::IsHidden(const Bucket& bucket, const std::string& folder) const {
  return IsMarked(bucket.Name(), folder) && !HoldsObjects(bucket, folder).value_or(true);
}

StatusOr<std::vector<DeletedFolders::Folder>> DeletedFolders::Marked() const {
  std::vector<Folder> folders;
  RETURN_IF_ERROR(store_->Read([&](const store::Snapshot& snapshot) {
    ObjectIndexEntry mark;
    return snapshot.Scan({.collection = std::string(kCollection)}, mark, [&](int64_t /*position*/) {
      const std::string decoded = PercentDecode(BaseName(mark.name()));
      const auto [bucket, name] = Cut(decoded, "/");
      folders.push_back({.bucket = std::string(bucket), .name = std::string(name)});
      return true;
    });
  }));
  std::ranges::sort(folders, std::greater(), &Folder::name);
  return folders;
}

}  // namespace shunter::storage
