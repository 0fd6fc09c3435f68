#include "node/colon_free_path.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/file.h"

namespace shunter::node {

StatusOr<std::string> ColonFreePath(const std::string& folder) { return PathFreeOf(":", folder); }

StatusOr<std::string> PathFreeOf(std::string_view separators, const std::string& folder) {
  const size_t last = folder.find_last_of(separators);
  if (last == std::string::npos) return folder;
  // One link serves all that is below the last name with a separator.
  const std::string target = folder.substr(0, folder.find('/', last));
  const std::string links = Format("/tmp/shunter-links-{}", geteuid());
  RETURN_IF_ERROR(MakeFolders(links));
  struct stat info{};
  if (lstat(links.c_str(), &info) != 0 || !S_ISDIR(info.st_mode) || info.st_uid != geteuid())
    return FailedPrecondition("{} belongs to another user. Have it removed.", links);
  const std::string link = Format("{}/{:.16}", links, Sha256(target));
  if (symlink(target.c_str(), link.c_str()) != 0 && errno != EEXIST)
    return SystemError("Cannot make {}", link);
  return link + folder.substr(target.size());
}

}  // namespace shunter::node
