#pragma once

#include <string>

#include "api/spec/any_job.h"
#include "base/json.h"

namespace shunter::spec {

// What a caller gave of `job`, as a file that makes the same job again. A search keeps its seed.
Json Exported(AnyJob job);

// Text is quoted wherever some reader could take it for anything else.
std::string ToYaml(const Json& value);

}  // namespace shunter::spec
