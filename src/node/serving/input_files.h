#pragma once

#include <string>

#include "node/serving/plan.h"

namespace shunter::serving {

// Where a replica finds what a gs:// path names. `buckets_folder` is its /gcs.
StatusOr<std::string> PathOfUri(const std::string& buckets_folder, std::string_view uri);

// The gs:// path of each file that the plan's inputs name, once. In a pattern, `*`, `?` and `[a-z]`
// stay within a folder, and `**` does not. NOT_FOUND for an input that names no file.
StatusOr<Strings> ListInputFiles(const std::string& buckets_folder, const BatchPlan& plan);

}  // namespace shunter::serving
