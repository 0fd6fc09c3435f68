#include "node/supervisor/output_sync.h"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "base/file.h"

namespace shunter::supervisor {
namespace {

bool Names(const ReplicaPlan& plan, const std::string& bucket) {
  const auto has_it = [path = "/" + bucket](const std::string& text) {
    return Contains(text, path);
  };
  return std::ranges::any_of(plan.command, has_it) ||
         std::ranges::any_of(plan.environment, has_it, &StringMap::value_type::second);
}

}  // namespace

Status SyncOutput(const ReplicaPlan& plan) {
  Strings folders = {ParentOf(plan.log_file), plan.buckets_folder, plan.working_folder,
                     plan.files.kept_folder};
  // A bucket may be a link to another disk. Not all are followed, since one that leads to a dead
  // mount would hold up every job.
  for (const std::string& bucket : ListFolder(plan.buckets_folder).value_or(Strings())) {
    if (Names(plan, bucket)) folders.push_back(Format("{}/{}", plan.buckets_folder, bucket));
  }
  Status status;
  std::set<dev_t> synced;
  for (const std::string& folder : folders) {
    struct stat info{};
    if (stat(folder.c_str(), &info) == 0 && S_ISDIR(info.st_mode) &&
        synced.insert(info.st_dev).second)
      status.Update(SyncFileSystemOf(folder));
  }
  return status;
}

}  // namespace shunter::supervisor
