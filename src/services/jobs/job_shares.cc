#include "services/jobs/job_shares.h"

#include <algorithm>

#include "api/spec/engine_settings.h"
#include "base/file.h"

namespace shunter::jobs {
namespace {

// People also write the whole path.
std::string MountTarget(std::string_view root, std::string_view mount_point) {
  ConsumePrefix(mount_point, root);
  return AbsolutePath(Format("{}{}", root, mount_point));
}

std::vector<node::Share> SharesOfPool(const vertex::WorkerPoolSpec& pool) {
  std::vector<node::Share> shares;
  for (const vertex::NfsMount& mount : pool.nfs_mounts()) {
    shares.push_back({.server = mount.server(),
                      .path = AbsolutePath(mount.path()),
                      .target = MountTarget("/mnt/nfs/", mount.mount_point())});
  }
  for (const vertex::LustreMount& mount : pool.lustre_mounts()) {
    shares.push_back({.server = mount.instance_ip() + "@tcp",
                      .path = AbsolutePath("/" + mount.filesystem()),
                      .target = MountTarget("/mnt/lustre/", mount.mount_point())});
  }
  return shares;
}

}  // namespace

StatusOr<std::vector<node::Share>> SharesOf(const vertex::CustomJobSpec& spec,
                                            const Config& config) {
  const bool engine_mounts = config.executor() == spec::kKubernetesExecutor;
  std::vector<node::Share> shares;
  for (const vertex::WorkerPoolSpec& pool : spec.worker_pool_specs()) {
    if (pool.replica_count() == 0) continue;
    if (engine_mounts && !pool.lustre_mounts().empty()) {
      return InvalidArgument(
          "Kubernetes has no volume type for lustreMounts. Remove them, and mount the file system "
          "in the service's pod template.");
    }
    for (node::Share& share : SharesOfPool(pool)) {
      if (!engine_mounts) {
        ASSIGN_OR_RETURN(share.folder, node::FindShare(share));
      }
      const auto other = std::ranges::find(shares, share.target, &node::Share::target);
      if (other == shares.end()) {
        shares.push_back(std::move(share));
      } else if (*other != share) {
        return InvalidArgument(
            "The job mounts two shares at {}, and here every replica sees the shares of all pools. "
            "Give each a mountPoint of its own.",
            share.target);
      }
    }
  }
  return shares;
}

}  // namespace shunter::jobs
