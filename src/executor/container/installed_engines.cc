#include "executor/container/installed_engines.h"

#include "executor/engine/tool.h"

namespace shunter::executor {

InstalledEngines::InstalledEngines(const std::string& wanted)
    : fallback_(wanted.empty() ? "podman" : wanted) {
  for (const char* name : {"podman", "docker"}) {
    if ((wanted.empty() || wanted == name) && IsInstalled(name)) installed_.emplace_back(name);
  }
}

std::string InstalledEngines::For(const std::string& image) {
  const std::string holder = installed_.size() > 1 ? HolderOf(image) : "";
  return holder.empty() ? First() : holder;
}

std::string InstalledEngines::HolderOf(const std::string& image) {
  // A job is looked at several times on its way in. An image that is built next is soon found.
  constexpr Nanos kPresenceHolds = kMinute;
  constexpr Nanos kAbsenceHolds = 2 * kSecond;
  const std::scoped_lock lock(mutex_);
  Finding& finding = findings_[image];
  if (NowNanos() - finding.time < (finding.holder.empty() ? kAbsenceHolds : kPresenceHolds))
    return finding.holder;
  finding.holder.clear();
  for (const std::string& engine : installed_) {
    const StatusOr<ToolResult> found =
        RunTool({.command = {engine, "image", "inspect", "--format", "{{.Id}}", "--", image},
                 .patience = 5 * kSecond});
    if (!found.ok() || found->exit_code != 0) continue;
    finding.holder = engine;
    break;
  }
  finding.time = NowNanos();
  return finding.holder;
}

}  // namespace shunter::executor
