#pragma once

#include <functional>
#include <optional>
#include <string>

#include "services/storage/bucket.h"
#include "services/storage/folder_cache.h"
#include "services/storage/glob.h"

namespace shunter::storage {

struct ListQuery {
  std::string prefix;
  std::string delimiter;
  // The first name that may be listed, and the first that may not; empty for no bound.
  std::string start;
  std::string end;
  bool has_page_token = false;
  bool include_trailing_delimiter = false;
  // Whether the page also tells of what cannot be listed as an object.
  bool include_skipped = false;
  std::optional<Glob> glob;
  size_t limit = 1000;
};

struct Skipped {
  // It need not be a legal name, nor even text.
  std::string name;
  Obstacle obstacle = Obstacle::kNone;
};

struct ListPage {
  Strings objects;
  Strings prefixes;
  std::vector<Skipped> skipped;
  // The `start` of the next page, or empty after the last.
  std::string next;
};

// What the store knows of folders. Each function takes a folder's name, with its final slash.
struct FolderRules {
  std::function<bool(const std::string&)> is_object;
  // It is neither an object nor a prefix.
  std::function<bool(const std::string&)> is_hidden;
};

// Lists names in byte order, reading only the folders that the page touches. A folder that may not
// be read is skipped, unless it is the one that the prefix names.
StatusOr<ListPage> ListNames(const Bucket& bucket, const ListQuery& query, const FolderRules& rules,
                             FolderCache& cache);

}  // namespace shunter::storage
