#include "executor/container/installed_engines.h"

#include "executor/container/image_store.h"
#include "executor/container/podman_gpus.h"

namespace shunter::executor {
namespace {

// Many machines have docker's client with a daemon that is never started, or is closed to this
// user. Jobs must not wait for that one.
bool IsUnused(const Status& failure, const EngineContext& context) {
  return absl::IsPermissionDenied(failure) ||
         (ContainerTool::FoundNoDaemon(failure) && Lookup(context, "DOCKER_CONTEXT") == "default");
}

}  // namespace

InstalledEngines::InstalledEngines(const std::string& wanted)
    : fallback_(wanted.empty() ? "podman" : wanted) {
  for (const char* name : {"podman", "docker"}) {
    if ((wanted.empty() || wanted == name) && IsInstalled(name)) installed_.emplace_back(name);
  }
}

std::string InstalledEngines::For(const std::string& image, const std::string& gpu) {
  if (installed_.size() < 2) return First();
  const std::string holder = HolderOf(image);
  if (holder == "docker") return "docker";
  if (gpu.empty() || PodmanKnows(gpu)) return "podman";
  const ContainerTool docker("docker", ContainerTool::CurrentContext("docker"));
  const Status found = InspectImage(docker, image, 5 * kSecond).status();
  // podman's copy may have been built here, and docker would pull another build.
  return found.ok() || (absl::IsNotFound(found) && holder.empty()) ? "docker" : "podman";
}

bool InstalledEngines::PodmanKnows(const std::string& gpu) {
  if (NowNanos() < podman_trusted_until_) return true;
  if (!PodmanKnowsGpu(ContainerTool("podman", ContainerTool::CurrentContext("podman")), gpu))
    return false;
  podman_trusted_until_ = NowNanos() + kMinute;
  return true;
}

std::string InstalledEngines::HolderOf(const std::string& image) {
  const MutexLock lock(mutex_);
  Finding& finding = findings_[image];
  if (NowNanos() >= finding.expiry) finding = Search(image, finding.holder);
  return finding.holder;
}

InstalledEngines::Finding InstalledEngines::Search(const std::string& image,
                                                   const std::string& last_holder) const {
  // A job is looked at several times on its way in. An image that is built next is soon found.
  constexpr Nanos kPresenceHolds = kMinute;
  constexpr Nanos kDoubtHolds = 15 * kSecond;
  constexpr Nanos kAbsenceHolds = 2 * kSecond;
  std::string doubtful;
  for (const std::string& engine : installed_) {
    const EngineContext context = ContainerTool::CurrentContext(engine);
    const Status found = InspectImage(ContainerTool(engine, context), image, 5 * kSecond).status();
    if (found.ok()) return {.holder = engine, .expiry = NowNanos() + kPresenceHolds};
    if (absl::IsNotFound(found)) continue;
    if (engine == last_holder || (doubtful.empty() && !IsUnused(found, context))) doubtful = engine;
  }
  return {.holder = doubtful,
          .expiry = NowNanos() + (doubtful.empty() ? kAbsenceHolds : kDoubtHolds)};
}

}  // namespace shunter::executor
