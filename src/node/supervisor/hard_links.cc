#include "node/supervisor/hard_links.h"

#include <sys/stat.h>

#include <deque>
#include <filesystem>
#include <set>

#include "base/file.h"

namespace shunter::supervisor {
namespace {

constexpr int kMostEntriesRead = 2000;

// Adds each bucket's path in `text`, and the folder that it lies in.
void AddNamedFolders(std::string_view text, const std::string& buckets,
                     std::set<std::string>& folders) {
  for (const std::string& mark : {std::string("gs://"), buckets + "/"}) {
    for (std::string_view rest = Cut(text, mark).second; !rest.empty();
         rest = Cut(rest, mark).second) {
      const std::string path =
          AbsolutePath(JoinPath(buckets, rest.substr(0, rest.find_first_of(" \t\n\"',;)"))));
      if (path.starts_with(buckets + "/")) folders.insert({path, ParentOf(path)});
    }
  }
}

}  // namespace

std::optional<std::string> ReportHardLink(const ReplicaPlan& plan, Nanos start) {
  const std::string& buckets = plan.buckets_folder;
  std::set<std::string> seen = {buckets};
  for (const std::string& word : plan.command) AddNamedFolders(word, buckets, seen);
  for (const auto& [name, value] : plan.environment) AddNamedFolders(value, buckets, seen);
  int entries = 0;
  // The deepest come first, since a bucket's top may use up the limit.
  for (std::deque pending(seen.rbegin(), seen.rend()); !pending.empty(); pending.pop_front()) {
    const std::string folder = pending.front();
    struct stat info{};
    // Working files are kept by links of shunter's own.
    if (Contains(folder.substr(buckets.size()) + "/", "/workdir/") ||
        stat(folder.c_str(), &info) != 0 || (folder != buckets && NanosOf(info.st_mtim) < start))
      continue;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end;
         entry != end && ++entries <= kMostEntriesRead; entry.increment(error)) {
      const std::string path = entry->path();
      if (lstat(path.c_str(), &info) != 0) continue;
      if (S_ISDIR(info.st_mode) && seen.insert(path).second) pending.push_back(path);
      if (S_ISREG(info.st_mode) && info.st_nlink > 1 && NanosOf(info.st_ctim) >= start) {
        return Format(
            "/gcs{} is a hard link that was made while this job ran. On Vertex that fails, since "
            "its /gcs has none. Copy or rename the file instead.",
            path.substr(buckets.size()));
      }
    }
  }
  return std::nullopt;
}

}  // namespace shunter::supervisor
