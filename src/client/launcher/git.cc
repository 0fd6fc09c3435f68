#include "client/launcher/git.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/file.h"
#include "client/launcher/tool_output.h"

namespace shunter::launcher {

std::string RepositoryOf(std::string folder) {
  while (folder != "/" && !Exists(folder + "/.git")) folder = ParentOf(folder);
  return folder == "/" ? "" : folder;
}

StatusOr<Strings> TrackedFiles(const std::string& folder) {
  if (RepositoryOf(folder).empty()) return Strings();
  ASSIGN_OR_RETURN(const std::string listed,
                   OutputOf({"git", "ls-files", "-z", "--recurse-submodules"}, folder));
  Strings files = Split(listed, '\0');
  files.pop_back();
  std::ranges::sort(files);
  return files;
}

StatusOr<Revision> RevisionOf(const std::string& folder) {
  Revision revision;
  if (RepositoryOf(folder).empty()) return revision;
  // Without optional locks, a commit that the user makes at this moment does not fail.
  ASSIGN_OR_RETURN(const std::string status,
                   OutputOf({"git", "--no-optional-locks", "status", "--porcelain=v2", "--branch",
                             "--no-ahead-behind", "--untracked-files=normal"},
                            folder));
  for (const std::string& line : Split(Trim(status), '\n')) {
    std::string_view rest = line;
    if (ConsumePrefix(rest, "# branch.oid ") && rest != "(initial)") revision.commit = rest;
    revision.dirty = revision.dirty || !line.starts_with('#');
  }
  return revision;
}

std::string VersionFromTags(const std::string& folder) {
  static const RE2 kDescription(R"((\d+(?:\.\d+)*(?:(?:a|b|rc)\d+)?)\S*-(\d+)-(g[0-9a-f]+)\n)");
  const std::string description =
      OutputOf({"git", "describe", "--tags", "--long", "--match", "*[0-9]*"}, folder).value_or("");
  std::string tag;
  std::string distance;
  std::string commit;
  if (!RE2::PartialMatch(description, kDescription, &tag, &distance, &commit)) return "0";
  return distance == "0" ? tag : Format("{}.post{}+{}", tag, distance, commit);
}

}  // namespace shunter::launcher
