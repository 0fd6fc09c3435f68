#include "node/confinement/machine_view.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/file.h"

namespace shunter::node {
namespace {

void AddBothNames(const Strings& paths, std::set<std::string>& names) {
  for (const std::string& path : paths) {
    if (!path.starts_with('/')) continue;
    names.insert(AbsolutePath(path));
    if (const std::string real = RealPathOf(path); !real.empty()) names.insert(real);
  }
}

bool HasFolderAbove(std::string path, const auto& folders) {
  while (path != "/") {
    path = ParentOf(path);
    if (folders.contains(path)) return true;
  }
  return false;
}

void FindPrivateFiles(const std::string& folder, std::set<std::string>& found) {
  for (const std::string& path : PathsIn(folder)) {
    struct stat info{};
    if (lstat(path.c_str(), &info) != 0 || S_ISLNK(info.st_mode)) continue;
    const bool is_folder = S_ISDIR(info.st_mode);
    const mode_t needed = is_folder ? S_IROTH | S_IXOTH : S_IROTH;
    if ((info.st_mode & needed) != needed) {
      if (access(path.c_str(), is_folder ? X_OK : R_OK) == 0) found.insert(path);
    } else if (is_folder) {
      FindPrivateFiles(path, found);
    }
  }
}

}  // namespace

bool IsShown(const SandboxMounts& mounts, const std::string& path) {
  return mounts.contains(AbsolutePath(path)) || HasFolderAbove(AbsolutePath(path), mounts);
}

std::string RealPathOf(const std::string& path) {
  std::error_code missing;
  return std::filesystem::canonical(path, missing);
}

MachineView::MachineView(const Strings& hidden, const Strings& homes) {
  AddBothNames(hidden, hidden_);
  AddBothNames(homes, common_);
}

void MachineView::Show(const std::string& path) {
  const std::string real = path.starts_with('/') ? RealPathOf(path) : "";
  if (real.empty()) return;
  Add(real, real);
  if (const std::string named = AbsolutePath(path); named != real) Add(real, named);
}

void MachineView::ShowPublicPartOf(const std::string& folder) {
  FindPrivateFiles(folder, hidden_);
  Show(folder);
}

// A cover over what is left out would fall off when that file is replaced, as /etc/shadow is. So a
// folder that holds such a thing is shown entry by entry.
void MachineView::Add(const std::string& source, const std::string& target) {
  if (IsLeftOut(source) || IsLeftOut(target) || mounts_.contains(target)) return;
  std::error_code not_a_link;
  const std::string link = std::filesystem::read_symlink(source, not_a_link);
  if (!not_a_link) {
    mounts_[target] = {"--symlink", link, target};
  } else if (HoldsLeftOut(source) || HoldsLeftOut(target)) {
    for (const std::string& entry : PathsIn(source)) Add(entry, JoinPath(target, BaseName(entry)));
  } else {
    mounts_[target] = {"--ro-bind-try", source, target};
  }
}

bool MachineView::IsLeftOut(const std::string& path) const {
  return common_.contains(path) || hidden_.contains(path) || HasFolderAbove(path, hidden_);
}

bool MachineView::HoldsLeftOut(const std::string& folder) const {
  const auto has_part = [start = folder + "/"](const std::set<std::string>& paths) {
    const auto next = paths.lower_bound(start);
    return next != paths.end() && next->starts_with(start);
  };
  return has_part(hidden_) || has_part(common_);
}

SandboxMounts MachineView::Mounts() const {
  SandboxMounts needed;
  for (const auto& mount : mounts_) {
    if (!HasFolderAbove(mount.first, mounts_)) needed.insert(mount);
  }
  return needed;
}

}  // namespace shunter::node
