#include "supervisor/stray_output.h"

#include <filesystem>

#include "base/file.h"

namespace shunter::supervisor {
namespace {

namespace fs = std::filesystem;

// The deepest folder that holds everything below `root`, as "a/b/".
std::string CommonFolder(const std::string& root) {
  std::string common;
  while (true) {
    const std::string folder = Format("{}/{}", root, common);
    const Strings names = ListFolder(folder).value_or(Strings());
    std::error_code error;
    if (names.size() != 1 || !fs::is_directory(fs::symlink_status(folder + names[0], error))) {
      return common;
    }
    common += names[0] + "/";
  }
}

bool Move(const std::string& from, const std::string& to) {
  if (!MakeFolders(ParentOf(to)).ok()) return false;
  std::error_code error;
  fs::rename(from, to, error);
  if (!error) return true;
  fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::copy_symlinks, error);
  return !error && RemoveTree(from).ok();
}

}  // namespace

std::string StrayOutputFolder(const std::string& working_folder) { return working_folder + "/gs:"; }

std::optional<std::string> RescueStrayOutput(const std::string& replica,
                                             const std::string& working_folder,
                                             const std::string& rescue_folder) {
  const std::string stray = StrayOutputFolder(working_folder);
  if (!IsFolder(stray)) return std::nullopt;
  const std::string common = CommonFolder(stray);
  std::string warning = Format(
      "{0} made a local \"gs:\" folder: plain file calls do not understand gs://{1}, so nothing "
      "went to the bucket, and on Vertex it would be lost. Write to /gcs/{1} instead.",
      replica, common);
  if (Move(stray, rescue_folder)) warning += Format(" The files are kept in {}.", rescue_folder);
  return warning;
}

}  // namespace shunter::supervisor
