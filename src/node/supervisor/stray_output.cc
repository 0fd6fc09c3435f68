#include "node/supervisor/stray_output.h"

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

}  // namespace

std::string StrayOutputFolder(const std::string& working_folder) { return working_folder + "/gs:"; }

std::optional<std::string> ReportStrayOutput(const ReplicaPlan& plan) {
  const std::string stray = StrayOutputFolder(plan.working_folder);
  if (!IsFolder(stray)) return std::nullopt;
  const std::string warning = Format(
      "{0} made a local \"gs:\" folder: plain file calls do not understand gs://{1}, so nothing "
      "went there, and on Vertex it would be lost. Write to /gcs/{1} instead.",
      plan.name, CommonFolder(stray));
  const std::string kept = StrayOutputFolder(plan.files.kept_folder);
  const bool is_kept =
      plan.working_folder == plan.files.folder ||
      (CopyFolder({.from = stray, .to = kept, .link = true}).ok() && RemoveTree(stray).ok());
  return Format("{} The files are kept in {}.", warning, is_kept ? kept : stray);
}

}  // namespace shunter::supervisor
