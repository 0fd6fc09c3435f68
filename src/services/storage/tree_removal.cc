#include "services/storage/tree_removal.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/short_path.h"
#include "services/storage/object_name.h"

namespace shunter::storage {
namespace {

// It names each entry through its folder's descriptor, so no link that a job makes meanwhile can
// lead it out of the bucket, and no path grows too long.
class Remover {
 public:
  Remover(const Bucket* bucket, bool keep_folders) : bucket_(bucket), keep_folders_(keep_folders) {}

  TreeRemoval result;

  void Empty(const Fd& folder, const std::string& name) {
    const std::string path = PathThrough(folder);
    // Tools leave read-only folders in a job's output. In a folder of the user's own, the missing
    // permission may be deliberate.
    if (!bucket_->IsLinked() && access(path.c_str(), R_OK | W_OK | X_OK) != 0)
      chmod(path.c_str(), S_IRWXU);
    const StatusOr<Strings> entries = ListFolder(path);
    if (!entries.ok()) return Fail(name, entries.status());
    for (const std::string& entry : *entries) {
      // Uploads under way and live jobs need what shunter keeps there for them.
      if (keep_folders_ ? IsReserved(entry) : name.empty() && entry == kStagingFolder) continue;
      const std::string inner = name + SegmentOfEntry(entry).value_or(entry);
      Fail(inner, Remove(Format("{}/{}", path, entry), inner + "/"));
    }
    if (keep_folders_ && PathOfObject(name).ok()) result.kept_folders.push_back(name);
  }

 private:
  Status Remove(const std::string& path, const std::string& name_as_folder) {
    if (unlink(path.c_str()) == 0 || errno == ENOENT) return OkStatus();
    if (errno != EISDIR) return SystemError("Cannot remove it");
    // This also bounds the depth of the recursion.
    if (name_as_folder.size() > kLongestObjectName) return RemoveTree(path);
    ASSIGN_OR_RETURN(const Fd folder, Open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW));
    Empty(folder, name_as_folder);
    return keep_folders_ || rmdir(path.c_str()) == 0 ? OkStatus() : SystemError("Cannot remove it");
  }

  void Fail(const std::string& name, const Status& status) {
    if (status.ok() || absl::IsNotFound(status)) return;
    // The message's end is the reason, and its start a path that means nothing to the user.
    const std::string message = MessageOf(status);
    result.status.Update(
        {status.code(), Format("Cannot remove {} from gs://{}{}", Quoted(name), bucket_->Name(),
                               message.substr(std::min(message.rfind(": "), message.size())))});
  }

  const Bucket* bucket_;
  bool keep_folders_;
};

}  // namespace

TreeRemoval EmptyFolder(const Bucket& bucket, const std::string& folder, bool keep_folders) {
  const StatusOr<std::string> path = PathOfFolder(folder);
  const StatusOr<Bucket::Node> node = path.ok() ? bucket.FindFolder(*path) : path.status();
  if (!node.ok()) return {.status = node.status()};
  Remover remover(&bucket, keep_folders);
  remover.Empty(node->fd, folder);
  return std::move(remover.result);
}

}  // namespace shunter::storage
