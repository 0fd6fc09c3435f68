#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

// The paths in a job's arguments and variables.
namespace shunter::spec {

// /gcs/BUCKET/PATH for gs://BUCKET/PATH.
std::string MountedPath(std::string_view uri);

// Replaces each path in `word` for which `replacement` gives another. A path is the whole word, all
// that follows an `=`, or what lies between spaces, commas, quotes and the like.
std::string WithPathsReplaced(
    std::string_view word,
    const std::function<std::optional<std::string>(const std::string&)>& replacement);

}  // namespace shunter::spec
