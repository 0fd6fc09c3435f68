#pragma once

#include <string>
#include <vector>

#include "client/storage_client.h"

namespace shunter::cli {

inline bool IsObjectUri(std::string_view path) { return path.starts_with("gs://"); }
inline std::string UriOf(std::string_view bucket, std::string_view object) {
  return Format("gs://{}/{}", bucket, object);
}
// `object` as the start of the names below it.
inline std::string AsPrefix(const std::string& object) {
  return object.empty() || object.ends_with('/') ? object : object + "/";
}

// A file or an object that a path on the command line stands for.
struct Match {
  // A local path, or a gs:// one.
  std::string path;
  // Its name below the folder that holds what the path named.
  std::string relative;
};

struct Expansion {
  std::vector<Match> matches;
  // The path named one file or object, not a folder or a pattern.
  bool single = false;
  // What is in the folder and cannot be copied, by whole paths.
  std::vector<client::SkippedFile> skipped;
};

// The query for a name with `*` or `?` in it, or nothing for a plain one.
std::optional<client::StorageClient::Query> PatternQuery(const std::string& object);

// A folder needs `recursive`. NOT_FOUND if nothing matches.
StatusOr<Expansion> Expand(client::StorageClient& storage, const std::string& path, bool recursive);

// `shunter storage cp`: sources first, the destination last. A file that cannot be copied is named
// on standard error, and the others are still copied before the error is returned.
Status CopyPaths(client::StorageClient& storage, const Strings& paths, bool recursive,
                 bool dry_run);

}  // namespace shunter::cli
