#include "services/jobs/confiner.h"

#include <algorithm>
#include <array>

#include "api/spec/config.h"
#include "api/spec/owners.h"
#include "node/confinement/machine_view.h"
#include "services/storage/bucket_access.h"

namespace shunter::jobs {
namespace {

// podman and Apptainer would read such an image from the owner's files.
bool NamesLocalFile(std::string_view image) {
  static constexpr auto kTransports =
      std::to_array<std::string_view>({"dir", "oci", "oci-archive", "docker-archive",
                                       "containers-storage", "sif", "tarball", "ostree", "file"});
  return image.starts_with('/') || image.starts_with('.') || image.starts_with('~') ||
         (Contains(image, ":") && std::ranges::count(kTransports, Cut(image, ":").first) > 0);
}

Status CheckImagesOfMember(const vertex::CustomJob& job, const node::Gang& gang) {
  for (const vertex::WorkerPoolSpec& pool : job.job_spec().worker_pool_specs()) {
    const std::string& image = spec::ImageOf(pool);
    if (!NamesLocalFile(image) ||
        std::ranges::count(gang.replicas, image, &node::Replica::image) == 0)
      continue;
    return PermissionDenied(
        "The image {} names a file of the service's machine, which a member's job cannot read. "
        "Push "
        "it to a registry, or have the owner give it a name under `images` in the configuration.",
        Quoted(image));
  }
  return OkStatus();
}

}  // namespace

Status Confiner::Confine(const vertex::CustomJob& job, const std::string& member,
                         const StringMap& shell, node::Gang& gang) const {
  const Config::Members& members = config_->members();
  gang.confinement = {
      .member = member,
      .is_trusted = members.trust(),
      .program_path = Split(Lookup(shell, "PATH"), ':'),
      .shown_folders = {members.folders().begin(), members.folders().end()},
      .hidden_folders = {state_.Path(), state_.Shared(), spec::ConfigPath(), config_->tls().key()}};
  for (const Config::ImageRule& rule : config_->images()) {
    if (rule.use().starts_with('/')) gang.confinement.program_path.push_back(rule.use() + "/bin");
  }
  RETURN_IF_ERROR(CheckImagesOfMember(job, gang));
  RETURN_IF_ERROR(CheckShares(gang));
  return ChooseBuckets(gang);
}

// The machine's mounts may include the owner's home folder, or the service's own shared one. A
// folder below a listed share does not count, since a job could have made it a link.
Status Confiner::CheckShares(const node::Gang& gang) const {
  for (const node::Share& share : gang.shares) {
    const std::string name =
        share.folder.empty() ? Format("{}:{}", share.server, share.path) : share.folder;
    const auto names_it = [&](const std::string& listed) {
      return listed == name || (listed.starts_with('/') && node::RealPathOf(listed) == name);
    };
    if (std::ranges::any_of(config_->members().shares(), names_it)) continue;
    return PermissionDenied(
        "The job mounts {} at {}, which is not open to members. The service's owner can list it "
        "under `members.shares` in the configuration.",
        name, share.target);
  }
  return OkStatus();
}

Status Confiner::ChooseBuckets(node::Gang& gang) const {
  node::Confinement& confinement = gang.confinement;
  const std::string output(Cut(gang.kept_folder, "/").first);
  RETURN_IF_ERROR(buckets_->EnsureExists(output));
  // The first holds the code of everybody's jobs, and the others are places to mount on.
  confinement.read_only_buckets = {std::string(spec::kCodeBucket)};
  for (const node::Mount& mount : gang.mounts)
    confinement.read_only_buckets.push_back(mount.bucket);
  // Listed first, so that a bucket which is made private from its start is never among them.
  ASSIGN_OR_RETURN(confinement.buckets, buckets_->Names());
  std::ranges::copy_if(confinement.buckets, std::back_inserter(confinement.read_only_buckets),
                       storage::IsModelsBucket);
  ASSIGN_OR_RETURN(const Strings hidden, buckets_->HiddenFrom(confinement.member));
  for (const std::string& bucket : hidden) {
    if (bucket == output) {
      return PermissionDenied(
          "The job's output is in gs://{}, which is somebody else's private bucket. Choose another "
          "with --output.",
          bucket);
    }
    std::erase(confinement.buckets, bucket);
    confinement.hidden_folders.push_back(JoinPath(state_.Buckets(), bucket));
  }
  return OkStatus();
}

void RemoveOwnersFolders(StringMap& shell) {
  std::erase_if(shell, [](const auto& variable) {
    return std::ranges::any_of(
        std::array{"HOME", "TMPDIR", "XDG_CACHE_HOME", "HF_HOME", "HF_*_CACHE", "HF_TOKEN_PATH",
                   "TORCH_HOME", "KERAS_HOME", "*_CACHE_DIR", "*_CONFIG_FILE"},
        [&](std::string_view pattern) { return MatchesWildcard(variable.first, pattern); });
  });
}

}  // namespace shunter::jobs
