#pragma once

#include <functional>
#include <optional>
#include <string>

#include "objects/bucket.h"
#include "objects/glob.h"

namespace shunter::objects {

struct ListQuery {
  std::string prefix;
  std::string delimiter;
  // The first name that may be listed, and the first that may not; empty for no bound.
  std::string start;
  std::string end;
  bool include_trailing_delimiter = false;
  std::optional<Glob> glob;
  size_t limit = 1000;
};

struct ListPage {
  Strings objects;
  Strings prefixes;
  // The `start` of the next page, or empty after the last.
  std::string next;
};

// Lists names in byte order, reading only the folders that the page touches. A folder is an object
// if it is empty or `was_made_as_object` says so of its name.
StatusOr<ListPage> ListNames(const Bucket& bucket, const ListQuery& query,
                             const std::function<bool(const std::string&)>& was_made_as_object);

}  // namespace shunter::objects
